import mpmath as mp
import numpy as np
from scipy import stats

from tests.records import Record
from tests.records.workload import Peer, Workload


def reference(value, mu1, sigma1, mu2, sigma2, weight):
    first, second = mp.npdf(mp.log(value), mu1, sigma1), mp.npdf(mp.log(value), mu2, sigma2)
    return mp.log((weight * first + (1 - weight) * second) / value)


def ordinary(rng, rows):
    (mu1, mu2), (sigma1, sigma2) = rng.normal(0, 2, (2, rows)), rng.lognormal(0, 0.7, (2, rows))
    weight = rng.uniform(0.01, 0.99, rows)
    value = rng.lognormal(*np.where(rng.random(rows) < weight, [mu1, sigma1], [mu2, sigma2]))
    return dict(value=value, mu1=mu1, sigma1=sigma1, mu2=mu2, sigma2=sigma2, weight=weight)


def hard(rng, rows):
    """Far tails, where both components underflow, and weights at or next to their ends."""
    columns = ordinary(rng, rows)
    far, small = rng.random(rows) < 0.6, 10 ** rng.uniform(-15, -1, rows)
    columns["value"] = np.where(far, 10 ** rng.uniform(-200, 200, rows), columns["value"])
    columns["sigma1"] *= np.where(far, 10 ** rng.uniform(-6, 6, rows), 1)
    columns["weight"] = np.where(rng.random(rows) < 0.5, small, 1 - small)
    alike = ~far & (rng.random(rows) < 0.5)
    columns["mu2"] = np.where(alike, columns["mu1"] + 0.1, columns["mu2"])
    columns["sigma2"] = np.where(alike, columns["sigma1"], columns["sigma2"])
    columns["value"] = np.where(alike, np.exp(columns["mu1"]), columns["value"])
    columns["weight"] = np.where(alike, np.round(columns["weight"]), columns["weight"])
    return columns


def unknowns(design):
    return {
        "mu1": design.main("mu1", 0),
        "sigma1": design.other("sigma1", -0.7, "log"),
        "mu2": design.other("mu2", 1.5),
        "sigma2": design.other("sigma2", -0.7, "log"),
        "weight": design.unlink(design.unknown("weight"), "logit"),
    }


def pymc_model(pm, value, mu1, sigma1, mu2, sigma2, weight):
    parts = [pm.LogNormal.dist(mu1, sigma1), pm.LogNormal.dist(mu2, sigma2)]
    pm.Mixture("y", [weight, 1 - weight], parts, observed=value)


def scipy_density(value, mu1, sigma1, mu2, sigma2, weight):
    first = np.log(weight) + stats.lognorm.logpdf(value, sigma1, scale=np.exp(mu1))
    second = np.log1p(-weight) + stats.lognorm.logpdf(value, sigma2, scale=np.exp(mu2))
    return np.logaddexp(first, second)


def numpy_draws(rng, size, mu1, sigma1, mu2, sigma2, weight):
    first = rng.random(size) < weight
    return rng.lognormal(np.where(first, mu1, mu2), np.where(first, sigma1, sigma2))


WORKLOAD = Workload(
    data=lambda rng, rows: {"value": rng.lognormal(rng.choice([0.0, 1.5], rows), 0.5)},
    parameters=unknowns,
    model=Peer("PyMC", pymc_model),
    density=Peer("SciPy", scipy_density),
    draws=Peer("NumPy", numpy_draws),
)

RECORD = Record(
    name="log_normal_mixture",
    reference=reference,
    ordinary=ordinary,
    hard=hard,
    typical={"value": 1.4, "mu1": 0.2, "sigma1": 0.5, "mu2": 1.5, "sigma2": 0.4, "weight": 0.35},
    invalid=[{"sigma1": 0}, {"sigma2": -1}, {"weight": -0.1}, {"weight": 1.1}, {"mu2": np.inf}],
    impossible=[{"value": 0}, {"value": -1}, {"value": np.inf}],
    scales=("sigma1", "sigma2"),
    support=(0, np.inf),
    workload=WORKLOAD,
)
