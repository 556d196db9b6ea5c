"""Whole NGBoost fits on fastops' distributions and on NGBoost's own.

python benchmarks/ngboost_fits.py [names] [--rows 2000] [--trees 60]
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


def fit(library: object, name: str, rows: int, trees: int, seed: int) -> tuple[float, float]:
    """The CPU seconds of a fit, and its mean score on as many new rows."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(2 * rows, 5))
    y = outcomes(name, x, rng)
    kind = ngboost.NGBClassifier if name == "BetaBernoulli" else ngboost.NGBRegressor
    model = kind(
        distribution(library, name),
        n_estimators=trees,
        learning_rate=0.05,
        verbose=False,
        random_state=seed,
    )
    np.random.seed(seed)
    start = time.process_time()
    model.fit(x[:rows], y[:rows])
    seconds = time.process_time() - start
    return seconds, model.Manifold(model.pred_param(x[rows:]).T).score(y[rows:]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(TARGETS))
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--trees", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name in args.names:
        (ours, our_score), (theirs, their_score) = (
            fit(library, name, args.rows, args.trees, args.seed)
            for library in (fo.ngboost, ngboost.distns)
        )
        print(
            f"{name:17} ours {ours:6.2f} s  NGBoost's {theirs:6.2f} s  {theirs / ours:5.1f}x  "
            f"target {TARGETS[name]}x  held-out score {our_score:.4f} against {their_score:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
