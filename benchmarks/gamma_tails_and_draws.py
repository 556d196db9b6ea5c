"""Time the beta, beta-binomial and zero-inflated Poisson CDFs and samplers, by regime.

    python -m benchmarks.gamma_tails_and_draws

Our CDFs also give their partials; SciPy's do not.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special, stats

import fastops as fo
from fastops.core.arrays import evaluate
from fastops.core.kernel import built_in

ROWS = 10_000
RNG = np.random.default_rng(0)


def report(label: str, ours: Callable, peer: Callable, rows: int = ROWS) -> None:
    times = [
        min(timeit.repeat(call, timer=time.thread_time, number=1, repeat=9)) / rows * 1e9
        for call in (ours, peer)
    ]
    print(f"{label:48} ours {times[0]:7.1f} ns  peer {times[1]:9.1f} ns")


def logcdf(name: str, *inputs: object) -> Callable:
    return partial(evaluate, built_in(f"{name}__logcdf"), inputs, (1, 2))


def beta(a: float, b: float) -> None:
    ours = partial(fo.stats.beta.rvs, a, b, size=ROWS, random_state=RNG)
    report(f"beta({a}, {b}) draws", ours, partial(RNG.beta, a, b, ROWS))
    y = ours()
    report(
        f"beta({a}, {b}) logcdf", logcdf("beta", y, a, b), lambda: np.log(special.betainc(a, b, y))
    )


def beta_binomial(a: float, b: float, n: int) -> None:
    label = f"beta_binomial({a}, {b}, {n})"
    ours = partial(fo.stats.beta_binomial.rvs, a, b, n, size=ROWS, random_state=RNG)
    report(f"{label} draws", ours, lambda: RNG.binomial(n, RNG.beta(a, b, ROWS)))
    if n <= 1000:  # SciPy adds up every term.
        k = ours()[:200]
        peer = partial(stats.betabinom.logcdf, k, n, a, b)
        report(f"{label} logcdf", logcdf("beta_binomial", k, a, b, n), peer, len(k))


def zero_inflated_poisson(psi: float, mu: float) -> None:
    label = f"zero_inflated_poisson({psi}, {mu})"
    ours = partial(fo.stats.zero_inflated_poisson.rvs, psi, mu, size=ROWS, random_state=RNG)
    report(f"{label} draws", ours, lambda: RNG.poisson(mu, ROWS) * (RNG.random(ROWS) < psi))
    k = ours()
    cdf = logcdf("zero_inflated_poisson", k, psi, mu)
    report(f"{label} logcdf", cdf, lambda: np.log1p(-psi * special.pdtrc(k, mu)))


if __name__ == "__main__":
    for shapes in [(0.5, 0.5), (0.5, 3), (4.3, 7.1), (400, 700)]:
        beta(*shapes)
    for parameters in [(0.5, 0.5, 20), (4, 7, 10), (4, 7, 100), (4, 7, 1000), (400, 700, 10**6)]:
        beta_binomial(*parameters)
    for rate in (3, 30, 3000):
        zero_inflated_poisson(0.6, rate)
