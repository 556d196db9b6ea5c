"""The Fisher information in closed form, where SymPy finds it in time."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations_with_replacement
from typing import Any

import sympy as sp

from fastops.symbolic.density import intervals_of
from fastops.symbolic.formula import Formula

_FEW = 16
_KINKS = (sp.Abs, sp.sign, sp.Min, sp.Max, sp.Heaviside, sp.floor, sp.ceiling, sp.Piecewise)


class OutOfTime(BaseException):
    """Not an Exception, since SymPy catches those and tries something else."""


def closed_form(
    formula: Formula, routes: tuple[str, ...], seconds: float
) -> tuple[str, list[sp.Expr]] | None:
    """The route that worked and the upper triangle by rows, in the formula's symbols."""
    try:
        with _time_limit(seconds):
            return _derive(formula, routes)
    except (OutOfTime, NotImplementedError, sp.PolynomialError, RecursionError):
        return None


def _derive(formula: Formula, routes: tuple[str, ...]) -> tuple[str, list[sp.Expr]] | None:
    if (
        "expectation" in routes
        and formula.logp.has(sp.Piecewise)
        and (points := _few_values(formula))
    ):
        return "expectation", _over_points(formula, points)
    # Twins that carry what is known of each symbol, which SymPy needs in order to simplify.
    twins = {}
    for x, interval in intervals_of(formula).items():
        assumptions = {"positive": True} if interval.low >= 0 else {"real": True}
        if x in formula.whole:
            assumptions = {"integer": True} | ({"nonnegative": True} if interval.low >= 0 else {})
        twins[x] = sp.Dummy(**assumptions)
    y, free = twins[formula.value], [twins[x] for x in formula.free]
    logp = formula.logp
    if formula.distribution is not None:
        logp = logp.replace(sp.Piecewise, _without_zeros)
    logp = logp.xreplace(twins)
    logp = sp.expand_log(sp.nsimplify(logp, rational=True), force=True)

    # Elsewhere the information is not minus the expected Hessian.
    edges = [*(c.xreplace(twins) for c in formula.support), *logp.atoms(*_KINKS)]
    edges += [y - bound.at.xreplace(twins) for bound in formula.bounds]
    if any(edge.has(y) and edge.has(*free) for edge in edges):
        return None

    scores = [sp.diff(logp, x) for x in free]
    hessian = [
        _by_statistic(-sp.diff(score, x), y) for i, score in enumerate(scores) for x in free[i:]
    ]
    route = "hessian" if all(set(entry) <= {1} for entry in hessian) else "expectation"
    if route not in routes:
        return None
    entries = _expected(
        hessian, [_by_statistic(score, y) for score in scores], formula, twins, logp
    )
    originals = {twin: x for x, twin in twins.items()}
    return (route, [entry.xreplace(originals) for entry in entries]) if entries else None


def _few_values(formula: Formula) -> list[int] | None:
    """The support, if it is a short list of whole numbers."""
    y = formula.value
    low, high = intervals_of(formula)[y][:2]
    if y not in formula.whole or high - low >= _FEW:
        return None
    if any(condition.free_symbols != {y} for condition in formula.support):
        return None
    candidates = range(int(low), int(high) + 1)
    return [k for k in candidates if all(c.subs(y, k) == sp.true for c in formula.support)]


def _over_points(formula: Formula, points: list[int]) -> list[sp.Expr]:
    masses = [sp.exp(formula.logp.subs(formula.value, k)) for k in points]
    slopes = [[sp.together(sp.diff(mass, x)) for x in formula.free] for mass in masses]
    return [
        sp.Add(
            *(d[i] * d[j] / sp.together(p) for p, d in zip(masses, slopes, strict=True) if p != 0)
        )
        for i, j in combinations_with_replacement(range(len(formula.free)), 2)
    ]


def _expected(
    entries: list[dict], scores: list[dict], formula: Formula, twins: dict, logp: sp.Expr
) -> list[sp.Expr] | None:
    """The scores have a mean of 0. In an exponential family that gives every mean needed."""
    means = {t: sp.Dummy() for terms in entries + scores for t in terms if t != 1}

    def mean(terms: dict) -> sp.Expr:
        return sp.Add(*(weight * means.get(t, 1) for t, weight in terms.items()))

    expected = [mean(entry) for entry in entries]
    if not any(entry.has(*means.values()) for entry in expected):
        return expected
    # As symbols, special functions cannot slow the elimination.
    equations = [mean(score) for score in scores]
    opaque = {f: sp.Dummy() for equation in equations for f in equation.atoms(sp.Function)}
    solutions = sp.linsolve([e.xreplace(opaque) for e in equations], list(means.values()))
    if not solutions:
        return None
    restored = {symbol: f for f, symbol in opaque.items()}
    known = dict(zip(means.values(), next(iter(solutions)).xreplace(restored), strict=True))
    expected = [sp.factor(entry.xreplace(known)) for entry in expected]
    for statistic, symbol in means.items():
        if any(entry.has(symbol) for entry in expected):
            value = _total(statistic, formula, twins, logp) / _total(1, formula, twins, logp)
            if value.has(sp.Integral, sp.Sum, sp.Piecewise, sp.nan, sp.oo, -sp.oo, sp.zoo):
                return None
            expected = [sp.factor(entry.xreplace({symbol: value})) for entry in expected]
    return expected


def _total(statistic: Any, formula: Formula, twins: dict, logp: sp.Expr) -> sp.Expr:
    if len(formula.support) > len(formula.bounds) + (formula.value in formula.whole):
        raise NotImplementedError("The support is no interval.")
    low = sp.Max(-sp.oo, *(b.at.xreplace(twins) for b in formula.bounds if b.is_lower))
    high = sp.Min(sp.oo, *(b.at.xreplace(twins) for b in formula.bounds if not b.is_lower))
    if formula.value in formula.whole:
        if any(bound.is_strict for bound in formula.bounds if bound.at in (low, high)):
            raise NotImplementedError("An end is open.")
        return sp.summation(statistic * sp.exp(logp), (twins[formula.value], low, high))
    return sp.integrate(statistic * sp.exp(logp), (twins[formula.value], low, high))


def _by_statistic(x: sp.Expr, y: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """An expression as a sum of functions of `y`, with their weights."""
    weights: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(_multiplied_out(x, y)):
        weight, statistic = term.as_independent(y, as_Add=False)
        weights[statistic] = weights.get(statistic, 0) + weight
    return {t: weight for t, weight in weights.items() if t == 1 or sp.cancel(weight) != 0}


def _multiplied_out(x: sp.Expr, y: sp.Symbol) -> sp.Expr:
    """As `expand`, but what is free of `y` stays as written, and so as accurate."""
    hidden: dict[sp.Expr, sp.Dummy] = {}

    def hide(part: sp.Expr) -> sp.Expr:
        if part.is_Atom or not isinstance(part, sp.Expr):
            return part
        if not part.has(y):
            return hidden.setdefault(part, sp.Dummy())
        return part.func(*map(hide, part.args)) if part.is_Add or part.is_Mul else part

    expanded = sp.expand(hide(x), power_base=False, power_exp=False, log=False)
    return expanded.xreplace({symbol: part for part, symbol in hidden.items()})


def _without_zeros(*pieces: Any) -> sp.Expr:
    """sympy.stats repeats the support in some densities, as a branch of 0."""
    nonzero = [piece for piece in pieces if piece[0] != 0]
    return nonzero[0][0] if len(nonzero) == 1 else sp.Piecewise(*pieces)


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """By a profiling hook, which unlike a signal works on any thread and on Windows."""
    deadline, previous = time.thread_time() + seconds, sys.getprofile()
    calls = 0

    def check(frame: Any, event: str, argument: Any) -> None:
        nonlocal calls
        calls += 1
        # An import that is cut short would leave half a module behind.
        if calls % 1024 == 0 and time.thread_time() > deadline and not _is_importing(frame):
            raise OutOfTime

    sys.setprofile(check)
    try:
        yield
    finally:
        sys.setprofile(previous if callable(previous) else None)


def _is_importing(frame: Any) -> bool:
    while frame.f_code is not closed_form.__code__:
        if frame.f_code.co_name == "<module>":
            return True
        frame = frame.f_back
    return False
