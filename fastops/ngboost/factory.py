"""The two functions that make NGBoost's classes from formulas."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy as sp
from ngboost.scores import LogScore
from scipy import stats

from fastops.ngboost.classes import Classification, KernelScore, Made, Regression
from fastops.ngboost.family import Family
from fastops.symbolic.domains import expression


def make_sympy_log_score(
    params: Sequence[tuple[sp.Symbol, bool]],
    y: sp.Symbol,
    score_expr: Any = None,
    sympy_dist: Any = None,
    extra_params: Sequence[Any] | Mapping[sp.Symbol, Any] | None = None,
    name: str | None = None,
    *,
    support: Any = None,
) -> type:
    """A `LogScore` with `score`, `d_score` and `metric`, for a distribution class of your own.

    It reads each parameter, in natural units, from the attribute named as its symbol. The
    arguments are those of `make_distribution`.
    """
    family = Family(params, y, sympy_dist, score_expr, extra_params, support)
    return _score_class(family, name or "SympyLogScore")


def make_distribution(
    params: Sequence[tuple[sp.Symbol, bool]],
    y: sp.Symbol,
    sympy_dist: Any = None,
    score_expr: Any = None,
    scipy_dist_cls: Any = None,
    scipy_kwarg_map: Mapping[str, Any] | None = None,
    extra_params: Sequence[Any] | Mapping[sp.Symbol, Any] | None = None,
    fit_fn: Callable | None = None,
    sample_fn: Callable | None = None,
    mean_fn: Callable | None = None,
    class_prob_exprs: Sequence[Any] | None = None,
    name: str = "SympyDistribution",
    *,
    support: Any = None,
) -> Any:
    """A distribution for `NGBRegressor(Dist=...)` or, given class probabilities, `NGBClassifier`.

    Parameters
    ----------
    params : list of (sympy.Symbol, bool)
        Each parameter, and whether NGBoost fits its logarithm.
    y : sympy.Symbol
        The outcome.
    sympy_dist : sympy.stats variable, optional
        The distribution, from which the score is derived.
    score_expr : sympy.Expr, optional
        Minus the log-likelihood.
    scipy_dist_cls, scipy_kwarg_map : optional
        The same distribution in SciPy, and its arguments as expressions in the parameters. It
        then gives the draws, the mean, the quantiles and SciPy's other methods.
    extra_params : list of sympy.Symbol or (sympy.Symbol, default), or dict, optional
        Parameters that are not fitted. They are keywords of the class and of its `given`.
    fit_fn : callable, optional
        ``fit_fn(Y)`` gives the internal parameters to start from. By default they are the
        maximum-likelihood estimates.
    sample_fn, mean_fn : callable, optional
        ``sample_fn(self, m)`` and ``mean_fn(self)`` replace the generated methods.
    class_prob_exprs : list of sympy.Expr, optional
        The probabilities of the classes 0, 1, and so on. Alone, they define the score too.
    name : str, optional
        The name of the class.
    support : sympy.Set, condition or (low, high), optional
        Where `y` may lie, as for `fastops.from_sympy`.
    """
    if (scipy_dist_cls is None) != (scipy_kwarg_map is None):
        raise ValueError("`scipy_dist_cls` and `scipy_kwarg_map` go together.")
    if scipy_kwarg_map and isinstance(scipy_dist_cls, stats.rv_continuous | stats.rv_discrete):
        try:
            scipy_dist_cls(**dict.fromkeys(scipy_kwarg_map, 1))
        except TypeError as error:
            reason = str(error).removeprefix("_parse_args() ")
            raise ValueError(f"With `scipy_kwarg_map`, {scipy_dist_cls.name} {reason}.") from None
    if class_prob_exprs is not None:
        if scipy_dist_cls is not None or mean_fn is not None:
            raise ValueError(
                "A classifier, with `class_prob_exprs`, takes no `scipy_dist_cls` or `mean_fn`."
            )
        if len(class_prob_exprs) < 2:
            raise ValueError(
                "`class_prob_exprs` needs a probability for each of 2 or more classes."
            )
        if sympy_dist is None and support is None:
            support = sp.Range(len(class_prob_exprs))
        if sympy_dist is None and score_expr is None:
            shares = [expression(p, "A class's probability") for p in class_prob_exprs]
            pieces = [(-sp.log(p), sp.Eq(y, k, evaluate=False)) for k, p in enumerate(shares)]
            score_expr = sp.Piecewise(*pieces[1:], (pieces[0][0], True), evaluate=False)
            if sp.cancel(total := sp.Add(*shares)) != 1:
                score_expr += sp.log(total)

    family = Family(params, y, sympy_dist, score_expr, extra_params, support)
    members: dict[str, Any] = {
        "family": family,
        "title": name,
        "n_params": len(params),
        "scores": [_score_class(family, f"{name}LogScore")],
        "defaults": family.defaults,
    }
    for key, function in {"fit_fn": fit_fn, "sample_fn": sample_fn, "mean_fn": mean_fn}.items():
        members[key] = function and staticmethod(function)
    if class_prob_exprs is None:
        arguments = scipy_kwarg_map or {}
        nodes = family.nodes(list(arguments.values()), "`scipy_kwarg_map`")
        members |= {
            "scipy_dist_cls": scipy_dist_cls,
            "scipy_arguments": dict(zip(arguments, nodes, strict=True)),
        }
    else:
        members["probabilities"] = family.nodes(class_prob_exprs, "`class_prob_exprs`")
        members["n_classes"] = len(class_prob_exprs)

    made = Made(name, (Regression if class_prob_exprs is None else Classification,), members)
    for taken in family.names:
        if taken == "_params" or hasattr(made, taken) or hasattr(members["scores"][0], taken):
            raise ValueError(f"A parameter cannot be called `{taken}`: the class needs that name.")
    return made


def _score_class(family: Family, name: str) -> type:
    # NGBoost knows a score by its last base.
    return Made(name, (KernelScore, LogScore), {"family": family})
