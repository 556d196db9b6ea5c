import mpmath as mp
import numpy as np
from scipy import stats
from scipy.special import expit, logit

from tests.records import Record
from tests.records.workload import Peer, Workload


def reference(value, mu, sigma):
    z = (mp.log(value / (1 - value)) - mu) / sigma
    return -(z**2) / 2 - mp.log(sigma * mp.sqrt(2 * mp.pi) * value * (1 - value))


def ordinary(rng, rows):
    mu, sigma = rng.normal(0, 2, rows), 10 ** rng.uniform(-1, 0.5, rows)
    return {"value": expit(rng.normal(mu, sigma)), "mu": mu, "sigma": sigma}


def hard(rng, rows):
    near_0, near_1 = 10 ** rng.uniform(-300, -1, rows), 1 - 10 ** rng.uniform(-15.9, -1, rows)
    return {
        "value": np.where(rng.random(rows) < 0.5, near_0, near_1),
        "mu": rng.normal(size=rows) * 10 ** rng.uniform(-2, 6, rows),
        "sigma": 10 ** rng.uniform(-8, 8, rows),
    }


def scipy_density(value, mu, sigma):
    return stats.norm.logpdf(logit(value), mu, sigma) - np.log(value * (1 - value))


WORKLOAD = Workload(
    data=lambda rng, rows: {"value": expit(rng.normal(-0.5, 1, rows))},
    parameters=lambda d: {"mu": d.main("mu", -0.5), "sigma": d.other("sigma", 0, "log")},
    density=Peer("SciPy", scipy_density),
    draws=Peer("NumPy", lambda rng, size, mu, sigma: expit(rng.normal(mu, sigma, size))),
)

RECORD = Record(
    name="logit_normal",
    reference=reference,
    ordinary=ordinary,
    hard=hard,
    typical={"value": 0.3, "mu": -0.4, "sigma": 0.8},
    invalid=[{"sigma": 0}, {"sigma": -1}, {"sigma": np.inf}, {"mu": np.inf}],
    impossible=[{"value": value} for value in (-0.1, 0, 1, 1.5, np.inf)],
    scales=("sigma",),
    support=(0, 1),
    workload=WORKLOAD,
)
