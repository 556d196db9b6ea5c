import mpmath as mp
import numpy as np

from tests.records import Record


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
)
