import mpmath as mp
import numpy as np
from scipy import stats

from tests.records import Record
from tests.records.workload import Peer, Workload


def normal_mass(mu, sigma, lower, upper):
    a, b = (lower - mu) / sigma, (upper - mu) / sigma
    return mp.ncdf(-a) - mp.ncdf(-b) if a > 0 else mp.ncdf(b) - mp.ncdf(a)


def reference(value, mu, sigma, lower, upper):
    if not lower <= value <= upper:
        return -mp.inf
    return mp.log(mp.npdf(value, mu, sigma) / normal_mass(mu, sigma, lower, upper))


def rows(rng, near, width, sigma, origin):
    """The nearer bound and the width are in SDs. Half are mirrored, and some are unbounded."""
    n = len(near)
    upper = origin + sigma * width
    reach = np.minimum(width, np.maximum(-2 * near, 0) + 5 / np.maximum(near, 1))
    value = np.minimum(origin + sigma * reach * rng.random(n), upper)
    lower = np.where(rng.random(n) < 0.1, -np.inf, origin)
    upper = np.where(rng.random(n) < 0.2, np.inf, upper)
    sign = rng.choice([-1, 1], n)
    return {
        "value": sign * value,
        "mu": sign * (origin - sigma * near),
        "sigma": sigma,
        "lower": np.minimum(sign * lower, sign * upper),
        "upper": np.maximum(sign * lower, sign * upper),
    }


def ordinary(rng, n):
    width = 10 ** rng.uniform(-1.5, 1.2, n)
    return rows(rng, rng.uniform(-4, 6, n), width, rng.lognormal(size=n), rng.normal(size=n))


def hard(rng, n):
    near = rng.choice([-1, 1, 1], n) * 10 ** rng.uniform(rng.choice([-13, 0, 0], n), 5)
    width, sigma = 10 ** rng.uniform(-12, 3, n), 10 ** rng.uniform(-4, 10, n)
    origin = sigma * rng.choice([0, 1, 100], n) * rng.normal(size=n)
    return rows(rng, near, width, sigma, origin)


def scipy_arguments(mu, sigma, lower, upper):
    return (lower - mu) / sigma, (upper - mu) / sigma, mu, sigma


def scipy_draws(rng, size, **inputs):
    return stats.truncnorm.rvs(*scipy_arguments(**inputs), size=size, random_state=rng)


WORKLOAD = Workload(
    data=lambda rng, n: {"value": rng.uniform(0, 3, n), "lower": 0.0, "upper": 3.0},
    parameters=lambda d: {"mu": d.main("mu", 1), "sigma": d.other("sigma", 0, "log")},
    density=Peer("SciPy", lambda value, **x: stats.truncnorm.logpdf(value, *scipy_arguments(**x))),
    draws=Peer("SciPy", scipy_draws),
)

RECORD = Record(
    name="truncated_normal",
    reference=reference,
    ordinary=ordinary,
    hard=hard,
    typical={"value": 0.7, "mu": 1.0, "sigma": 1.2, "lower": 0.0, "upper": 3.0},
    invalid=[{"sigma": 0}, {"sigma": -1}, {"sigma": np.inf}, {"mu": np.inf}, {"lower": 4}],
    impossible=[{"value": -0.1}, {"value": 3.1}, {"value": np.inf}, {"value": -np.inf}],
    scales=("sigma",),
    support=(0.0, 3.0),
    workload=WORKLOAD,
)
