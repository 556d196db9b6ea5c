"""Recover a smooth rate from 100 counts, half of which are zero whatever the rate.

    python examples/latent_gp.py

The log rate is a latent Gaussian process, and the counts are zero-inflated Poisson.
"""

import argparse
import time
from pathlib import Path
from types import ModuleType
from typing import Any

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm

import fastops as fo

TRUTH = {"length_scale": 0.1, "mean": 2.0, "p": 0.5}


def simulate(seed: int = 2017) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The places, the counts, and the true rate at the first 50 places, which are a grid."""
    rng = np.random.default_rng(seed)
    grid = np.linspace(0, 1, 50)
    cov = np.exp(-0.5 * ((grid[:, None] - grid) / TRUTH["length_scale"]) ** 2)
    factor = np.linalg.cholesky(cov + 1e-6 * np.eye(50))
    rate = np.exp(TRUTH["mean"] + factor @ rng.normal(size=50))
    places = np.concatenate([grid, rng.random(50)])
    return places[:, None], np.concatenate([rng.poisson(rate), np.zeros(50, int)]), rate


def build_model(X: np.ndarray, counts: np.ndarray, library: ModuleType = fo) -> pm.Model:
    """With `library=pm`, the same model in stock PyMC."""
    dimensions = X.shape[1]
    with pm.Model() as model:
        length_scale = pm.Gamma("length_scale", 2, 2, shape=dimensions if dimensions > 1 else ())
        gp = library.gp.Latent(
            mean_func=pm.gp.mean.Constant(pm.Gamma("mean", 2, 1)),
            cov_func=pm.gp.cov.ExpQuad(dimensions, length_scale),
        )
        rate = pm.math.exp(gp.prior("f", X=X))
        library.ZeroInflatedPoisson("counts", psi=pm.Beta("p", 1, 1), mu=rate, observed=counts)
    return model


def sample(model: pm.Model, draws: int = 1000, **options: Any) -> Any:
    # The counts pin the rate down, so the rotated values are strongly correlated: small steps.
    return pm.sample(draws, model=model, target_accept=0.95, random_seed=2017, **options)


def rate_band(idata: Any, points: int) -> np.ndarray:
    """The 2.5%, 50% and 97.5% points of the rate on the grid."""
    return np.quantile(
        np.exp(idata.posterior["f"].values[..., :points]), [0.025, 0.5, 0.975], (0, 1)
    )


def save_plot(
    X: np.ndarray, counts: np.ndarray, rate: np.ndarray, band: np.ndarray, path: Path
) -> None:
    grid = X[: len(rate), 0]
    figure, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
    axes.fill_between(grid, band[0], band[2], alpha=0.25, label="95% interval")
    axes.plot(grid, band[1], label="Recovered rate")
    axes.plot(grid, rate, "k--", label="True rate")
    axes.plot(X[:, 0], counts, ".", color="0.4", label="Counts")
    axes.set(xlabel="Place", ylabel="Count")
    axes.legend()
    figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sampler", choices=["pymc", "nutpie"], default="nutpie")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--plot", type=Path, default=Path("latent_gp.png"))
    options = parser.parse_args()

    X, counts, rate = simulate()
    start = time.perf_counter()
    idata = sample(
        build_model(X, counts), options.draws, chains=options.chains, nuts_sampler=options.sampler
    )
    seconds = time.perf_counter() - start

    summary = az.summary(idata, var_names=list(TRUTH), round_to=3)
    summary.insert(0, "truth", TRUTH)
    print(summary.to_string())
    band = rate_band(idata, len(rate))
    covered = ((band[0] < rate) & (rate < band[2])).sum()
    print(f"\nThe 95% interval holds the true rate at {covered} of {len(rate)} places.")
    speed = summary.ess_bulk.min() / seconds
    print(f"{seconds:.1f} s with compilation; {speed:.1f} effective samples a second.")
    save_plot(X, counts, rate, band, options.plot)
    print(f"Saved the recovered rate against the true one in {options.plot}")


if __name__ == "__main__":
    main()
