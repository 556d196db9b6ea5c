import mpmath as mp
import numpy as np
from scipy import stats

from tests.records import Record
from tests.records.workload import Peer, Workload


def reference(value, psi, mu):
    if value == 0:
        return mp.log(1 - psi + psi * mp.exp(-mu))
    return mp.log(psi) + value * mp.log(mu) - mu - mp.loggamma(value + 1)


def with_values(rng, psi, mu):
    """Zeros, likely counts, where the terms cancel, and unlikely ones."""
    rows = len(mu)
    unlikely = np.ceil(mu * rng.lognormal(size=rows)).astype(int)
    value = np.choose(rng.choice(3, rows, p=[0.3, 0.5, 0.2]), [0, rng.poisson(mu), unlikely])
    return {"value": value, "psi": psi, "mu": mu}


def ordinary(rng, rows):
    return with_values(rng, rng.uniform(0.01, 0.99, rows), 10 ** rng.uniform(-2, 4, rows))


def hard(rng, rows):
    small = 10 ** rng.uniform(-15, 0, rows)
    psi = np.where(rng.random(rows) < 0.5, small, 1 - small)
    return with_values(rng, psi, 10 ** rng.uniform(-12, 14, rows))


def scipy_density(value, psi, mu):
    counted = np.log(psi) + stats.poisson.logpmf(value, mu)
    return np.where(value == 0, np.logaddexp(np.log1p(-psi), counted), counted)


WORKLOAD = Workload(
    data=lambda rng, rows: {"value": rng.poisson(3, rows) * (rng.random(rows) < 0.6)},
    parameters=lambda d: {"psi": d.other("psi", 0.4, "logit"), "mu": d.main("mu", 1, "log")},
    density=Peer("SciPy", scipy_density),
    draws=Peer(
        "NumPy", lambda rng, size, psi, mu: rng.poisson(mu, size) * (rng.random(size) < psi)
    ),
)

RECORD = Record(
    name="zero_inflated_poisson",
    reference=reference,
    ordinary=ordinary,
    hard=hard,
    typical={"value": 2, "psi": 0.6, "mu": 3.0},
    invalid=[{"psi": -0.1}, {"psi": 1.1}, {"mu": -1}, {"mu": np.inf}],
    impossible=[{"value": -1}, {"value": 2.5}, {"value": np.inf}, {"psi": 0}, {"mu": 0}],
    scales=("mu",),
    support=(0, np.inf),
    workload=WORKLOAD,
)
