"""Sample the example's model with nutpie, on fastops' likelihood and on HSSM's.

    python -m benchmarks.cavanagh_sampling [--draws 1000] [--tune 400] [--chains 4]

Each side runs in a process of its own with an empty compilation cache, one chain at a time.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm

import fastops as fo
from examples.drift_diffusion import build_model, load_trials


def hssm_likelihood() -> Any:
    from hssm.likelihoods import logp_ddm

    def likelihood(name: str, drift: Any, threshold: Any, non_decision: Any, observed: Any) -> None:
        trials = np.c_[observed.rt, 2 * observed.response - 1]
        pm.Potential(name, logp_ddm(trials, drift, threshold / 2, 0.5, non_decision))

    return likelihood


def fit(side: str, options: dict[str, int]) -> tuple[dict[str, float], pd.DataFrame]:
    """The times of one fit, and its posterior's summary."""
    likelihood = fo.DriftDiffusion if side == "fastops" else hssm_likelihood()
    began = time.perf_counter()
    model = build_model(load_trials(), likelihood)
    compiled = nutpie.compile_pymc_model(model)
    ready, cpu = time.perf_counter(), time.process_time()
    idata = nutpie.sample(compiled, **options, cores=1, seed=1, progress_bar=False)
    done, cpu = time.perf_counter(), time.process_time() - cpu
    summary = az.summary(idata, var_names=[rv.name for rv in model.free_RVs], round_to=8)
    gradients = float(idata.sample_stats.n_steps.sum() + idata.warmup_sample_stats.n_steps.sum())
    return {
        "sampling (s)": done - ready,
        "sampling, CPU (s)": cpu,
        "a gradient (µs)": 1e6 * (done - ready) / gradients,
        "least effective samples a second": summary.ess_bulk.min() / (done - ready),
        "wall time with compilation (s)": done - began,
        "largest R-hat": summary.r_hat.max(),
        "divergences": float(idata.sample_stats.diverging.sum()),
    }, summary


def fit_afresh(side: str, options: dict[str, int]) -> tuple[dict[str, float], pd.DataFrame]:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={cache}"
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(fit, side, options).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--tune", type=int, default=400)
    parser.add_argument("--chains", type=int, default=4)
    options = vars(parser.parse_args())

    our_times, ours = fit_afresh("fastops", options)
    their_times, theirs = fit_afresh("HSSM", options)
    table = pd.DataFrame({"fastops": our_times, "HSSM": their_times})
    table["HSSM / fastops"] = table.HSSM / table.fastops
    fo.show_config()
    print(table.to_string(float_format="{:.4g}".format, na_rep=""))

    gap = (ours["mean"] - theirs["mean"]).abs()
    errors = gap / np.hypot(ours.mcse_mean, theirs.mcse_mean)
    widths = ours.sd / theirs.sd
    print(f"\nOver {len(gap)} parameters, the posterior means differ by at most")
    print(f"{(gap / theirs.sd).max():.3f} SD, or {errors.max():.1f} Monte Carlo errors.")
    print(f"The ratio of posterior SDs runs from {widths.min():.3f} to {widths.max():.3f}.")


if __name__ == "__main__":
    main()
