import mpmath as mp
import numpy as np
from scipy import stats

from tests.records import Record
from tests.records.workload import Peer, Workload


def log_beta_function(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def reference(value, alpha, beta):
    powers = (alpha - 1) * mp.log(value) + (beta - 1) * mp.log1p(-value)
    return powers - log_beta_function(alpha, beta)


def with_values(rng, alpha, beta, margin):
    """Mostly likely values, where the terms cancel. A few shapes are exactly 1."""
    rows = len(alpha)
    alpha, beta = np.where(rng.random((2, rows)) < 0.05, 1.0, [alpha, beta])
    value = np.where(rng.random(rows) < 0.7, rng.beta(alpha, beta), rng.random(rows))
    return {"value": value.clip(margin, 1 - max(margin, 2e-16)), "alpha": alpha, "beta": beta}


def ordinary(rng, rows):
    return with_values(rng, *10 ** rng.uniform(-1, 3.5, (2, rows)), margin=1e-4)


def hard(rng, rows):
    alpha, beta = 10 ** rng.uniform(-8, 15, (2, rows))
    beta = np.where(rng.random(rows) < 0.4, alpha * rng.lognormal(size=rows), beta)
    return with_values(rng, alpha, beta, margin=1e-280)


def shapes(design):
    mu, nu = design.main("mu", -0.5, "logit"), design.other("nu", 2.4, "log")
    return {"alpha": mu * nu, "beta": (1 - mu) * nu}


WORKLOAD = Workload(
    data=lambda rng, rows: {"value": rng.beta(4, 7, rows)},
    parameters=shapes,
    density=Peer("SciPy", lambda value, alpha, beta: stats.beta.logpdf(value, alpha, beta)),
    draws=Peer("NumPy", lambda rng, size, alpha, beta: rng.beta(alpha, beta, size)),
)

RECORD = Record(
    name="beta",
    reference=reference,
    ordinary=ordinary,
    hard=hard,
    typical={"value": 0.3, "alpha": 2.3, "beta": 5.1},
    invalid=[{"alpha": 0}, {"beta": -1}, {"alpha": np.inf}],
    impossible=[{"value": -0.1}, {"value": 0}, {"value": 1}, {"value": 1.5}, {"value": np.inf}],
    scales=("alpha", "beta"),
    support=(0, 1),
    workload=WORKLOAD,
)
