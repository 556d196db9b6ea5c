"""The distributions that come ready, each from its formula."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from scipy import special, stats

from fastops.ngboost.factory import make_distribution

alpha, beta, sigma, n = sp.symbols("alpha beta sigma n", positive=True)
mu, y = sp.symbols("mu y", real=True)
SHAPES = [(alpha, True), (beta, True)]
# A count says little of alpha + beta. Undamped, the natural gradient is mostly noise in that sum,
# and the tree for each shape fits it.
SHAPE_DAMPING = 0.2
UNIT = sp.Interval.open(0, 1)
COUNTS = sp.Intersection(sp.S.Naturals0, sp.Interval(0, n), evaluate=False)
BETA_BINOMIAL = -sp.log(sp.binomial(n, y) * sp.beta(y + alpha, n - y + beta) / sp.beta(alpha, beta))


def _beta() -> type:
    return make_distribution(
        SHAPES,
        y,
        score_expr=-sp.log(y ** (alpha - 1) * (1 - y) ** (beta - 1) / sp.beta(alpha, beta)),
        support=UNIT,
        scipy_dist_cls=stats.beta,
        scipy_kwarg_map={"a": alpha, "b": beta},
        name="Beta",
    )


def _beta_bernoulli() -> type:
    shares = [beta / (alpha + beta), alpha / (alpha + beta)]
    return make_distribution(SHAPES, y, class_prob_exprs=shares, name="BetaBernoulli")


def _beta_binomial() -> type:
    made = make_distribution(
        SHAPES,
        y,
        score_expr=BETA_BINOMIAL,
        support=COUNTS,
        extra_params=[(n, 1)],
        scipy_dist_cls=stats.betabinom,
        scipy_kwarg_map={"n": n, "a": alpha, "b": beta},
        name="BetaBinomial",
    )
    made.scores[0].damping = SHAPE_DAMPING
    return _summed(made)


def _beta_binomial_est_n() -> type:
    made = make_distribution(
        [*SHAPES, (n, True)],
        y,
        score_expr=BETA_BINOMIAL,
        support=COUNTS,
        fit_fn=_fit_with_unknown_trials,
        name="BetaBinomialEstN",
    )
    # The shapes can do nearly all that n can. Undamped, n would wander down to the counts at
    # hand and rule out new ones.
    made.scores[0].damping = np.array([SHAPE_DAMPING, SHAPE_DAMPING, 1.0])
    return _summed(made)


def _logit_normal() -> type:
    z = (sp.log(y / (1 - y)) - mu) / sigma
    return make_distribution(
        [(mu, False), (sigma, True)],
        y,
        score_expr=z**2 / 2 + sp.log(sigma * sp.sqrt(2 * sp.pi) * y * (1 - y)),
        support=UNIT,
        # Johnson's bounded family is the logit-normal.
        scipy_dist_cls=stats.johnsonsb,
        scipy_kwarg_map={"a": -mu / sigma, "b": 1 / sigma},
        mean_fn=_logit_normal_mean,
        name="LogitNormal",
    )


def _summed(made: Any) -> type:
    """Spares a fit the seconds in which SymPy would fail to find the metric."""
    made.family.compiled.fisher.routes = ("sum", "quadrature")
    return made


def _fit_with_unknown_trials(Y: Any) -> np.ndarray:
    """By moments. The likelihood says little of n, so it starts well above every count."""
    trials = 2 * np.max(Y) + 10
    share = np.clip(np.mean(Y) / trials, 1e-3, None)
    inflation = np.var(Y) / (trials * share * (1 - share))
    correlation = np.clip((inflation - 1) / (trials - 1), 1e-3, 0.9)
    return np.log([*np.array([share, 1 - share]) * (1 / correlation - 1), trials])


def _logit_normal_mean(self: Any) -> Any:
    """By the trapezoidal rule, on a step that resolves the logistic function of the widest row."""
    z = np.linspace(-9, 9, int(np.clip(30 * np.max(self.sigma), 37, 5001)))
    weights = special.softmax(-(z**2) / 2)
    return sum(w * special.expit(self.mu + self.sigma * x) for x, w in zip(z, weights, strict=True))


RECIPES: dict[str, Callable[[], type]] = {
    "Beta": _beta,
    "BetaBernoulli": _beta_bernoulli,
    "BetaBinomial": _beta_binomial,
    "BetaBinomialEstN": _beta_binomial_est_n,
    "LogitNormal": _logit_normal,
}
