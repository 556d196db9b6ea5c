import mpmath as mp
import numpy as np

from tests.records import Record


def rows(rng, n):
    return {"value": rng.normal(size=n), "mu": rng.normal(size=n), "sigma": rng.lognormal(size=n)}


RECORD = Record(
    name="normal_trial",
    reference=lambda value, mu, sigma: mp.log(mp.npdf(value, mu, sigma)),
    ordinary=rows,
    hard=rows,
    typical={"value": 0.3, "mu": 0.1, "sigma": 1.2},
    invalid=[{"sigma": 0}],
    impossible=[{"value": np.inf}],
    scales=("sigma",),
    support=(-np.inf, np.inf),
)
