"""Check that the full diffusion model's posterior intervals are calibrated.

    python -m benchmarks.diffusion_calibration [--studies 100] [--trials 150]

Each study draws all seven parameters and a lapse rate from the prior, simulates trials with a
deadline, and fits them. If the draws, the density and its gradient agree, the truth's rank among
the posterior draws is uniform, and so each interval covers it as often as it claims.
"""

import argparse

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
from scipy import stats

import fastops as fo

DEADLINE = 1.8
PRIORS = {
    "drift": (pm.Normal, 0.5, 1),
    "threshold": (pm.LogNormal, 0.3, 0.2),
    "non_decision": (pm.LogNormal, -1.3, 0.2),
    "bias": (pm.Uniform, 0.35, 0.65),
    "drift_sd": (pm.Uniform, 0, 1.5),
    "bias_range": (pm.Uniform, 0, 0.6),
    "non_decision_range": (pm.Uniform, 0, 0.3),
    "lapse": (pm.Beta, 2, 60),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--trials", type=int, default=150)
    options = parser.parse_args()

    with pm.Model() as model:
        params = {name: prior(name, *args) for name, (prior, *args) in PRIORS.items()}
        trials = pm.Data("trials", np.zeros(options.trials))
        fo.DriftDiffusion("y", **params, deadline=DEADLINE, observed=trials)
        prior = pm.sample_prior_predictive(options.studies, random_seed=1)
    compiled = nutpie.compile_pymc_model(model, initial_points={"non_decision": 0.1})

    ranks, divergences = [], 0
    for study, simulated in enumerate(prior.prior_predictive["y"].values[0]):
        with_data = compiled.with_data(trials=simulated)
        idata = nutpie.sample(
            with_data, draws=400, tune=300, chains=1, seed=study, progress_bar=False
        )
        divergences += int(idata.sample_stats.diverging.sum())
        truth = {name: float(prior.prior[name][0, study]) for name in PRIORS}
        ranks.append({name: float((idata.posterior[name] < truth[name]).mean()) for name in PRIORS})

    rank = pd.DataFrame(ranks)
    table = pd.DataFrame(
        {f"{p:.0%} covers": ((rank - 0.5).abs() < p / 2).mean() for p in (0.5, 0.9)}
    )
    overall = table.mean()
    table["p of uniform ranks"] = [stats.kstest(rank[name], "uniform").pvalue for name in rank]
    table.loc["all"] = overall
    print(table.to_string(float_format="{:.3f}".format, na_rep=""))
    print(f"{options.studies} studies of {options.trials} trials; {divergences} divergences in all")


if __name__ == "__main__":
    main()
