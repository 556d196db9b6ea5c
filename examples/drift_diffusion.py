"""Fit a hierarchical drift diffusion model to 3,988 choices by 14 people, and check the fit.

    python examples/drift_diffusion.py

Each person chose between two stimuli whose reward rates they had learnt: both good (WW), both poor
(LL) or one of each (WL). The upper boundary is the better stimulus.

Data: Cavanagh, Wiecki, Cohen, Figueroa, Samanta, Sherman and Frank (2011), "Subthalamic nucleus
stimulation reverses mediofrontal influence over decision threshold", Nature Neuroscience 14. The
file is from the hddm package, under the licence in cavanagh_theta.LICENSE.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import arviz as az
import pandas as pd
import pymc as pm
from pymc.distributions.transforms import Interval

import fastops as fo

# The posterior mean and SD of the group's threshold in HDDM's tutorial, whose model is not quite
# this one.
PUBLISHED_THRESHOLD = (1.975, 0.094)


def load_trials() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("cavanagh_theta.csv"))


def build_model(trials: pd.DataFrame, likelihood: Callable = fo.DriftDiffusion) -> pm.Model:
    """Drift by person and stimulus pair; threshold and non-decision time by person.

    `likelihood` is called as `fo.DriftDiffusion` is.
    """
    subject, subjects = pd.factorize(trials.subj_idx, sort=True)
    stimulus, stimuli = pd.factorize(trials.stim, sort=True)
    fastest = trials.rt.groupby(subject).min().to_numpy()

    with pm.Model(coords={"subject": subjects, "stimulus": stimuli}) as model:
        drift = pm.Normal(
            "drift",
            pm.Normal("drift_mean", 0, 2, dims="stimulus"),
            pm.HalfNormal("drift_spread", 1),
            dims=("subject", "stimulus"),
        )
        threshold = pm.Gamma(
            "threshold",
            mu=pm.Gamma("threshold_mean", mu=1.5, sigma=0.75),
            sigma=pm.HalfNormal("threshold_spread", 0.5),
            dims="subject",
        )
        # The data rules out times above a person's fastest response. Sampling within those limits
        # leaves the posterior as it is, and spares NUTS a wall.
        non_decision = pm.Gamma(
            "non_decision",
            mu=pm.Gamma("non_decision_mean", mu=0.3, sigma=0.2),
            sigma=pm.HalfNormal("non_decision_spread", 0.2),
            dims="subject",
            default_transform=Interval(bounds_fn=lambda *_: (0, fastest)),
        )
        likelihood(
            "rt",
            drift[subject, stimulus],
            threshold[subject],
            non_decision[subject],
            observed=trials,
        )
    return model


def save_plot(idata: Any, trials: pd.DataFrame, path: Path) -> None:
    panels = fo.plots.response_times(idata, by=trials.stim)
    panels[0].figure.savefig(path, dpi=150)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sampler", choices=["nutpie", "pymc"], help="nutpie by default")
    parser.add_argument("--start-method", choices=["fork", "spawn"], help="for PyMC's sampler")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--plot", type=Path, default=Path("drift_diffusion.png"))
    options = parser.parse_args()

    trials = load_trials()
    with build_model(trials):
        idata = pm.sample(
            options.draws,
            chains=4,
            cores=min(4, os.cpu_count() or 1),
            nuts_sampler=options.sampler or ("pymc" if options.start_method else "nutpie"),
            mp_ctx=options.start_method,
            random_seed=2011,
        )
        thinned = idata.sel(draw=slice(None, None, 10))
        predicted = pm.sample_posterior_predictive(thinned, random_seed=2011)

    summary = az.summary(idata, round_to=3)
    print(summary[summary.index.str.contains("_mean|_spread")].to_string())
    print(f"\nLargest R-hat of all {len(summary)} parameters: {summary.r_hat.max():.3f}")
    ours = summary.loc["threshold_mean"]
    print(f"Group threshold: {ours['mean']:.3f}, SD {ours['sd']:.3f}", end="; ")
    print("HDDM's tutorial: {}, SD {}".format(*PUBLISHED_THRESHOLD))
    save_plot(predicted, trials, options.plot)
    print(f"Saved predicted against observed times in {options.plot}")


if __name__ == "__main__":
    main()
