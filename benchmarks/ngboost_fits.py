"""Whole NGBoost fits on fastops' distributions and on NGBoost's own.

python benchmarks/ngboost_fits.py [names] [--rows 2000] [--trees 100] [--seeds 2]
"""

import argparse
import time

import ngboost
import numpy as np
from scipy.special import expit

import fastops as fo

TRIALS = 20
TARGETS = {
    "BetaBinomial": 5,
    "LogitNormal": 2,
    "Beta": 1,
    "BetaBernoulli": 1,
    "BetaBinomialEstN": 1,
}


def outcomes(name: str, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    centre, precision = 0.8 * x[:, 0] - 0.5 * x[:, 1], np.exp(2.3 + 0.4 * x[:, 2])
    if name == "LogitNormal":
        return expit(rng.normal(centre, 2 / np.sqrt(precision)))
    share = rng.beta(expit(centre) * precision, expit(-centre) * precision).clip(1e-9, 1 - 1e-9)
    return (
        share if name == "Beta" else rng.binomial(1 if name == "BetaBernoulli" else TRIALS, share)
    )


def distribution(library: object, name: str) -> type:
    base = getattr(library, name)
    if name != "BetaBinomial":
        return base

    class KnownTrials(base):
        def __init__(self, params: np.ndarray) -> None:
            super().__init__(params, n=TRIALS)

        def fit(Y: np.ndarray) -> np.ndarray:
            return base.fit(Y, n=TRIALS)

    return KnownTrials


def fit(library: object, name: str, rows: int, trees: int, seed: int) -> list[float]:
    """The CPU seconds of a fit, and its mean score on new rows: at the end, and at its best."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3 * rows, 5))
    y = outcomes(name, x, rng)
    kind = ngboost.NGBClassifier if name == "BetaBernoulli" else ngboost.NGBRegressor
    model = kind(
        distribution(library, name),
        n_estimators=trees,
        learning_rate=0.02,
        verbose=False,
        random_state=seed,
    )
    np.random.seed(seed)
    start = time.process_time()
    model.fit(x[:rows], y[:rows])
    seconds = time.process_time() - start
    stages = model.staged_pred_dist(x[rows:])
    scores = [model.Manifold(stage._params).score(y[rows:]).mean() for stage in stages[::-4]]
    return [seconds, scores[0], min(scores)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(TARGETS))
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=2, help="data sets to average over")
    args = parser.parse_args()
    for name in args.names:
        ours, theirs = (
            np.mean([fit(library, name, args.rows, args.trees, i) for i in range(args.seeds)], 0)
            for library in (fo.ngboost, ngboost.distns)
        )
        print(
            f"{name:17} ours {ours[0]:5.2f} s  NGBoost's {theirs[0]:5.2f} s  "
            f"{theirs[0] / ours[0]:4.1f}x  target {TARGETS[name]}x  "
            f"held-out score {ours[1]:.4f} against {theirs[1]:.4f}, "
            f"at best {ours[2]:.4f} against {theirs[2]:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
