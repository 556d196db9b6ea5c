import mpmath as mp
import numpy as np
from scipy import stats

from tests.records import Record
from tests.records.workload import Peer, Workload


def reference(value, mu, sigma, lower, upper):
    if not lower <= value <= upper:
        return -mp.inf
    if value == lower:
        return mp.log(mp.ncdf((value - mu) / sigma))
    if value == upper:
        return mp.log(mp.ncdf((mu - value) / sigma))
    return mp.log(mp.npdf(value, mu, sigma))


def rows(rng, z, sigma):
    """Values at z SDs from mu. A third are at each bound, and some bounds are infinite."""
    n = len(z)
    value, side = sigma * rng.normal(size=n), rng.integers(-1, 2, n)
    below, above = np.where(rng.random((2, n)) < 0.3, np.inf, sigma * rng.lognormal(size=(2, n)))
    return {
        "value": value,
        "mu": value - sigma * z,
        "sigma": sigma,
        "lower": np.where(side < 0, value, value - below),
        "upper": np.where(side > 0, value, value + above),
    }


def ordinary(rng, n):
    return rows(rng, 2.5 * rng.normal(size=n), rng.lognormal(size=n))


def hard(rng, n):
    z = rng.choice([-1, 1], n) * 10 ** rng.uniform(-2, 5, n)
    return rows(rng, z, 10 ** rng.uniform(-8, 8, n))


def pymc_model(pm, value, mu, sigma, lower):
    pm.Censored("y", pm.Normal.dist(mu, sigma), lower=lower, upper=None, observed=value)


def scipy_density(value, mu, sigma, lower):
    return np.where(
        value == lower, stats.norm.logcdf(lower, mu, sigma), stats.norm.logpdf(value, mu, sigma)
    )


WORKLOAD = Workload(
    data=lambda rng, n: {"value": np.maximum(0, rng.normal(0.5, 1, n)), "lower": 0.0},
    parameters=lambda d: {"mu": d.main("mu", 0.5), "sigma": d.other("sigma", 0, "log")},
    model=Peer("PyMC", pymc_model),
    density=Peer("SciPy", scipy_density),
    draws=Peer(
        "NumPy", lambda rng, size, mu, sigma, lower: rng.normal(mu, sigma, size).clip(lower)
    ),
)

RECORD = Record(
    name="censored_normal",
    reference=reference,
    ordinary=ordinary,
    hard=hard,
    typical={"value": 0.7, "mu": 1.0, "sigma": 1.2, "lower": 0.0, "upper": 3.0},
    invalid=[{"sigma": 0}, {"sigma": -1}, {"sigma": np.inf}, {"mu": np.inf}, {"lower": 4}],
    impossible=[{"value": -0.1}, {"value": 3.1}, {"value": np.inf}, {"value": -np.inf}],
    scales=("sigma",),
    support=(0.0, 3.0),
    atoms=(0.0, 3.0),
    workload=WORKLOAD,
)
