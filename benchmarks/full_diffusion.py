"""Time the seven-parameter diffusion model beside hddm-wfpt, and the cost of a missed trial.

    python -m benchmarks.full_diffusion

Ours is one logp and gradient of a whole model whose drift varies by trial. hddm-wfpt's is the
value alone at err=1e-8, by the call that HSSM makes, on the first of the same trials.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
from hddm_wfpt import wfpt

import fastops as fo
from benchmarks.likelihoods.models import compile_gradient

TRIALS, PEER_TRIALS, DEADLINE = 10_000, 500, 1.5
COVARIATE = np.random.default_rng(0).normal(size=TRIALS)
DRIFT = 0.8 + 0.3 * COVARIATE
FIVE = {"threshold": 1.5, "non_decision": 0.2, "bias": 0.4, "drift_sd": 1.0}
SEVEN = FIVE | {"bias_range": 0.2, "non_decision_range": 0.2}


def gradient(trials: np.ndarray, parameters: dict[str, float], **fixed: float) -> Callable:
    """Every parameter is free, and within about 1% of the value that drew the trials."""
    with pm.Model() as model:
        drift = 0.8 + 0.03 * pm.Normal("drift") + (0.3 + 0.03 * pm.Normal("slope")) * COVARIATE
        free = {
            name: pm.math.exp(np.log(value) + 0.03 * pm.Normal(name))
            for name, value in parameters.items()
        }
        fo.DriftDiffusion("trials", drift, **free, **fixed, observed=trials)
    call = compile_gradient(model, "Numba")
    if not np.isfinite(call()[0]):
        raise RuntimeError("The model is impossible at the point that would be timed.")
    return call


def peer(trials: np.ndarray) -> Callable:
    trials, drift = trials[:PEER_TRIALS], DRIFT[:PEER_TRIALS]
    # Its non-decision time is the middle of the range.
    middle = SEVEN["non_decision"] + SEVEN["non_decision_range"] / 2
    shared = [SEVEN[name] for name in ("drift_sd", "threshold", "bias", "bias_range")]
    columns = [np.full(PEER_TRIALS, x) for x in (*shared, middle, SEVEN["non_decision_range"])]

    def call() -> np.ndarray:
        return wfpt.wiener_logp_array(trials, drift, *columns, 1e-8)

    differences = abs(call() - fo.stats.drift_diffusion.logpdf(trials, drift, **SEVEN))
    print(f"hddm-wfpt's logp differs from ours by a median of {np.median(differences):.0e}")
    return call


def nanoseconds(call: Callable[[], Any], trials: int = TRIALS) -> float:
    """The fastest of a second's calls, for each trial."""
    best, stop = np.inf, time.thread_time() + 1
    while (began := time.thread_time()) < stop:
        call()
        best = min(best, time.thread_time() - began)
    return best / trials * 1e9


def draws(parameters: dict[str, float], **fixed: float) -> np.ndarray:
    return fo.stats.drift_diffusion.rvs(DRIFT, **parameters, **fixed, random_state=1)


def main() -> None:
    fo.show_config()
    theirs = nanoseconds(peer(draws(SEVEN)), PEER_TRIALS)
    response = nanoseconds(gradient(draws(SEVEN), SEVEN))
    print(f"hddm-wfpt, value alone       {theirs:9.1f} ns a trial")
    print(f"seven parameters             {response:9.1f} ns, {theirs / response:.0f}x as fast")
    all_but_one_missed = np.r_[-0.9, np.zeros(TRIALS - 1)]
    miss = nanoseconds(gradient(all_but_one_missed, SEVEN, deadline=DEADLINE))
    print(f"  a miss                     {miss:9.1f} ns, {miss / response:.1f}x a response")

    late = draws(FIVE, deadline=DEADLINE)
    without_ranges = {
        "five parameters": gradient(draws(FIVE), FIVE),
        "  with a lapse": gradient(draws(FIVE), FIVE | {"lapse": 0.05}, lapse_window=20.0),
        f"  with {np.mean(late == 0):.0%} missed": gradient(late, FIVE, deadline=DEADLINE),
    }
    for name, call in without_ranges.items():
        print(f"{name:29}{nanoseconds(call):9.1f} ns")


if __name__ == "__main__":
    main()
