"""Prediction intervals from NGBoost, with a ready distribution and with one from a formula.

python examples/ngboost_intervals.py
"""

import argparse

import numpy as np
import sympy as sp
from ngboost import NGBRegressor
from scipy.special import expit

import fastops as fo


def kumaraswamy() -> type:
    """Its gradient, metric, starting point, mean and quantiles all come from the one formula."""
    a, b, y = sp.symbols("a b y", positive=True)
    return fo.ngboost.make_distribution(
        params=[(a, True), (b, True)],
        y=y,
        score_expr=-sp.log(a * b * y ** (a - 1) * (1 - y**a) ** (b - 1)),
        support=sp.Interval.open(0, 1),
        name="Kumaraswamy",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trees", type=int, default=80)
    trees = parser.parse_args().trees

    # Shares whose mean depends on two predictors, and whose spread on a third.
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 3))
    mean, precision = expit(np.sin(2 * x[:, 0]) + 0.3 * x[:, 1]), np.exp(3 + 0.5 * x[:, 2])
    share = rng.beta(mean * precision, (1 - mean) * precision)
    train, test = slice(2000), slice(2000, None)

    for distribution in (fo.ngboost.Beta, fo.ngboost.LogitNormal, kumaraswamy()):
        model = NGBRegressor(
            distribution, n_estimators=trees, learning_rate=0.04, verbose=False, random_state=0
        )
        predicted = model.fit(x[train], share[train]).pred_dist(x[test])
        low, high = predicted.interval(0.9)
        print(
            f"{distribution.__name__:12} 90% intervals cover "
            f"{np.mean((low <= share[test]) & (share[test] <= high)):.1%} of new rows, "
            f"mean width {np.mean(high - low):.3f}, "
            f"score {-predicted.logpdf(share[test]).mean():.3f}, "
            f"metric by {distribution.fisher_route()}"
        )


if __name__ == "__main__":
    main()
