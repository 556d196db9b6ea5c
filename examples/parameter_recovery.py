"""A parameter-recovery study on dask.distributed: simulate, fit and compare, many times at once.

    python examples/parameter_recovery.py                        on this machine's cores
    python examples/parameter_recovery.py --scheduler ADDRESS    on a cluster

It tries a built-in likelihood and one from a formula. The formula's kernel travels as C source,
so each worker compiles it once for its own processor, and needs a compiler and the same fastops.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import sympy as sp
from dask.distributed import Client

import fastops as fo


class Study(NamedTuple):
    name: str
    distribution: Any
    stats: Any
    # Each parameter is uniform on its range, in the simulations and in the prior.
    ranges: dict[str, tuple[float, float]]


def diffusion() -> Study:
    ranges = {"drift": (-2, 2), "threshold": (0.8, 2.5), "non_decision": (0.1, 0.5)}
    return Study("diffusion", fo.DriftDiffusion, fo.stats.drift_diffusion, ranges)


def ex_gaussian() -> Study:
    x, mu = sp.symbols("x mu", real=True)
    sigma, tau = sp.symbols("sigma tau", positive=True)
    tail = sp.erfc((sigma / tau - (x - mu) / sigma) / sp.sqrt(2))
    density = sp.exp((mu - x) / tau + sigma**2 / (2 * tau**2)) * tail / (2 * tau)

    def draw(mu: Any, sigma: Any, tau: Any, rng: np.random.Generator, size: Any) -> np.ndarray:
        return rng.normal(mu, sigma, size) + rng.exponential(tau, size)

    compiled = fo.from_sympy(sp.log(density), x, [mu, sigma, tau], sampler=draw, name="ExGaussian")
    ranges = {"mu": (0.3, 0.7), "sigma": (0.03, 0.1), "tau": (0.1, 0.4)}
    return Study("ex-Gaussian", compiled.distribution, compiled.stats, ranges)


def recover(study: Study, seed: int, trials: int) -> pd.DataFrame:
    """Simulate one data set and fit it. Gives a line for each parameter."""
    rng = np.random.default_rng(seed)
    truth = {name: rng.uniform(*ends) for name, ends in study.ranges.items()}
    times = study.stats.rvs(**truth, size=trials, random_state=rng)
    with pm.Model():
        ranges = dict(study.ranges)
        if "non_decision" in ranges:
            # The data rules out times above the fastest response. Leaving them out of the prior
            # keeps the posterior as it is, and lets NUTS start anywhere.
            low, high = ranges["non_decision"]
            ranges["non_decision"] = low, pm.Data("limit", min(high, np.abs(times).min()))
        unknowns = {name: pm.Uniform(name, *ends) for name, ends in ranges.items()}
        # With the data in `pm.Data`, later fits find the compiled model in the cache.
        study.distribution("time", **unknowns, observed=pm.Data("times", times))
        # The cluster is the parallelism, so a fit takes one core.
        fit = pm.sample(
            chains=2, cores=1, nuts_sampler="nutpie", random_seed=rng, progressbar=False
        )
    lines = []
    for name, true in truth.items():
        low, median, high = np.quantile(fit.posterior[name], [0.05, 0.5, 0.95])
        lines.append((study.name, name, true, median, low <= true <= high))
    return pd.DataFrame(lines, columns=["study", "parameter", "true", "estimate", "covered"])


def run(client: Client, studies: list[Study], fits: int, trials: int) -> pd.DataFrame:
    jobs = [
        client.submit(recover, study, seed, trials) for study in studies for seed in range(fits)
    ]
    return pd.concat(client.gather(jobs), ignore_index=True)


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    errors = results.assign(error=results.estimate - results.true)
    return errors.groupby(["study", "parameter"], sort=False).agg(
        bias=("error", "mean"), error_sd=("error", "std"), in_90_percent=("covered", "mean")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scheduler", help="the address of a running dask scheduler")
    parser.add_argument("--fits", type=int, default=20, help="for each likelihood")
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    # PyTensor compiles in one thread at a time, so a worker is a process with one thread.
    local = {"threads_per_worker": 1, "dashboard_address": None}
    with Client(options.scheduler) if options.scheduler else Client(**local) as client:
        results = run(client, [diffusion(), ex_gaussian()], options.fits, options.trials)
    print(summarise(results).round(3))


if __name__ == "__main__":
    main()
