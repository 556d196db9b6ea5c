"""Time the seven-parameter hierarchical model of the Cavanagh data under nutpie.

    python -m benchmarks.cavanagh_full_model [--draws 1000] [--tune 400] [--chains 4] [--cores 1]

It is the example's model, with the bias and the three variabilities shared by all subjects.
"""

import argparse
import time
from typing import Any

import arviz as az
import nutpie
import pymc as pm

import fastops as fo
from examples.drift_diffusion import build_model, load_trials


def full_likelihood(name: str, *parameters: Any, observed: Any) -> None:
    bias = pm.Beta("bias", 10, 10)
    widest = 2 * pm.math.minimum(bias, 1 - bias)
    fo.DriftDiffusion(
        name,
        *parameters,
        bias=bias,
        drift_sd=pm.HalfNormal("drift_sd", 1),
        bias_range=pm.Deterministic("bias_range", widest * pm.Beta("bias_range_share", 1, 3)),
        non_decision_range=pm.HalfNormal("non_decision_range", 0.3),
        observed=observed,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--tune", type=int, default=400)
    parser.add_argument("--chains", type=int, default=4)
    parser.add_argument("--cores", type=int, default=1)
    options = vars(parser.parse_args())

    began = time.perf_counter()
    model = build_model(load_trials(), full_likelihood)
    compiled = nutpie.compile_pymc_model(model)
    ready, cpu = time.perf_counter(), time.process_time()
    idata = nutpie.sample(compiled, **options, seed=1, progress_bar=False)
    done, cpu = time.perf_counter(), time.process_time() - cpu

    summary = az.summary(idata, var_names=[rv.name for rv in model.unobserved_RVs], round_to=3)
    fo.show_config()
    print(summary[~summary.index.str.contains(r"\[\d")].to_string())
    print(f"\nLargest R-hat {summary.r_hat.max():.3f}", end=", ")
    print(f"least effective samples {summary.ess_bulk.min():.0f}", end=", ")
    print(f"divergences {int(idata.sample_stats.diverging.sum())}")
    print(f"Compiling {ready - began:.1f} s, sampling {done - ready:.1f} s ({cpu:.1f} s of CPU)")


if __name__ == "__main__":
    main()
