import mpmath as mp
import numpy as np
from scipy import stats

from tests.records import Record
from tests.records.beta import log_beta_function
from tests.records.workload import Peer, Workload


def reference(value, alpha, beta, n):
    choices = mp.loggamma(n + 1) - mp.loggamma(value + 1) - mp.loggamma(n - value + 1)
    posterior = log_beta_function(alpha + value, beta + n - value)
    return choices + posterior - log_beta_function(alpha, beta)


def with_values(rng, alpha, beta, n):
    """Mostly likely counts, where the terms cancel; then any count, and the two ends."""
    likely = rng.binomial(n, rng.beta(alpha, beta))
    kind = rng.choice(4, len(n), p=[0.6, 0.2, 0.1, 0.1])
    value = np.choose(kind, [likely, rng.integers(n + 1), 0, n])
    return {"value": value, "alpha": alpha, "beta": beta, "n": n}


def ordinary(rng, rows):
    n = (10 ** rng.uniform(-0.2, 4, rows)).astype(int)
    return with_values(rng, *10 ** rng.uniform(-2, 4, (2, rows)), n)


def hard(rng, rows):
    alpha, beta = 10 ** rng.uniform(-8, 15, (2, rows))
    beta = np.where(rng.random(rows) < 0.4, alpha * rng.lognormal(size=rows), beta)
    return with_values(rng, alpha, beta, (10 ** rng.uniform(0, 9, rows)).astype(int))


def counts(rng, rows):
    n = rng.integers(5, 200, rows)
    return {"value": rng.binomial(n, rng.beta(4, 7, rows)), "n": n}


def shapes(design):
    p, kappa = design.main("p", -0.5, "logit"), design.other("kappa", 2.5, "log")
    return {"alpha": p * kappa, "beta": (1 - p) * kappa}


WORKLOAD = Workload(
    data=counts,
    parameters=shapes,
    density=Peer(
        "SciPy", lambda value, alpha, beta, n: stats.betabinom.logpmf(value, n, alpha, beta)
    ),
    draws=Peer(
        "NumPy", lambda rng, size, alpha, beta, n: rng.binomial(n, rng.beta(alpha, beta, size))
    ),
)

RECORD = Record(
    name="beta_binomial",
    reference=reference,
    ordinary=ordinary,
    hard=hard,
    typical={"value": 4, "alpha": 2.3, "beta": 5.1, "n": 14},
    invalid=[{"alpha": 0}, {"beta": -1}, {"alpha": np.inf}, {"n": -1}, {"n": 14.5}],
    impossible=[{"value": -1}, {"value": 15}, {"value": 2.5}, {"value": -30}, {"value": np.inf}],
    scales=("alpha", "beta"),
    support=(0, 14),
    workload=WORKLOAD,
)
