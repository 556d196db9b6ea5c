"""Where a symbol may lie: sets, pairs and assumptions as conditions, and the bounds in those."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean


class Bound(NamedTuple):
    at: sp.Expr
    is_lower: bool
    is_strict: bool


class Interval(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    low_is_open: bool = True
    high_is_open: bool = True

    @property
    def doubles(self) -> tuple[float, float]:
        """The smallest and the largest double in it."""
        return (
            math.nextafter(self.low, math.inf) if self.low_is_open else self.low,
            math.nextafter(self.high, -math.inf) if self.high_is_open else self.high,
        )


def expression(x: Any, what: str) -> Any:
    """A SymPy object from one, or from a number. Text is refused, since SymPy would evaluate it."""
    if isinstance(x, sp.Basic):
        return x
    if not isinstance(x, str | bytes | list | tuple | dict | set):
        try:
            return sp.sympify(x, strict=True)
        except sp.SympifyError:
            pass
    raise TypeError(f"{what} must be a SymPy expression or a number, not {type(x).__name__}.")


def conditions_of(domain: Any, x: sp.Expr) -> list[Boolean]:
    """What `x` must satisfy, given a SymPy set, a condition, or a pair of closed ends.

    Comparisons are left unevaluated, as a symbol's assumptions would make them plain truths.
    """
    if isinstance(domain, tuple | list) and len(domain) == 2:
        low, high = (end if end is None else expression(end, "A bound") for end in domain)
        return _between(-sp.oo if low is None else low, x, sp.oo if high is None else high)
    if isinstance(domain, sp.Interval):
        return _between(domain.start, x, domain.end, domain.left_open, domain.right_open)
    if domain in (sp.S.Naturals0, sp.S.Naturals, sp.S.Integers):
        return [is_whole(x), *_between(domain.inf, x, sp.oo)]
    if isinstance(domain, sp.Range):
        if domain.step == 1:
            return [is_whole(x), *_between(domain.start, x, domain.stop - 1)]
        steps = is_whole((x - domain.inf) / domain.step)
        return [is_whole(x), steps, *_between(domain.inf, x, domain.sup)]
    if isinstance(domain, sp.FiniteSet | set | frozenset):
        points = [expression(point, "A point of the support") for point in domain]
        members = sp.Or(*(sp.Eq(x, point, evaluate=False) for point in points))
        whole = [is_whole(x)] if all(point.is_integer for point in points) else []
        return [*whole, members, *_between(sp.Min(*points), x, sp.Max(*points))]
    if isinstance(domain, sp.Intersection):
        return [condition for part in domain.args for condition in conditions_of(part, x)]
    if isinstance(domain, sp.Union):
        parts = [conditions_of(part, x) for part in domain.args]
        whole = [is_whole(x)] if all(is_whole(x) in part for part in parts) else []
        return [*whole, sp.Or(*(sp.And(*part) for part in parts))]
    if isinstance(domain, sp.Contains):
        return conditions_of(domain.args[1], domain.args[0])
    if isinstance(domain, sp.And):
        return [condition for part in domain.args for condition in conditions_of(part, x)]
    if isinstance(domain, bool | Boolean) and not isinstance(domain, sp.Symbol):
        if domain in (False, sp.false):
            raise ValueError("A constraint or the support is never true.")
        return [] if domain in (True, sp.true) else [domain]
    raise TypeError(
        f"{domain!r} is no domain. Give a SymPy set such as Interval(0, 1) or S.Naturals0, "
        "a condition such as x > 0, or a pair (low, high)."
    )


def is_whole(x: sp.Expr) -> Boolean:
    return sp.Eq(sp.floor(x, evaluate=False), x, evaluate=False)


def assumed(x: sp.Symbol) -> list[Boolean]:
    """The conditions that a symbol was declared with."""
    conditions = [is_whole(x)] if x.is_integer else []
    if x.is_nonnegative:
        conditions += _between(sp.S.Zero, x, sp.oo, low_is_open=bool(x.is_positive))
    if x.is_nonpositive:
        conditions += _between(-sp.oo, x, sp.S.Zero, high_is_open=bool(x.is_negative))
    return conditions


def implied(logp: sp.Expr, x: sp.Symbol) -> list[Boolean]:
    """Conditions without which a formula is not real, such as x <= 1 for log(1 - x)."""
    return list(dict.fromkeys(c for c in _real_only_if(logp, x) if bounds_of([c], x)))


def bounds_of(conditions: Iterable[Boolean], x: sp.Symbol) -> list[Bound]:
    """The conditions that are linear in `x`, solved for it."""
    bounds = []
    for condition in conditions:
        if not (isinstance(condition, sp.Rel) and condition.rel_op in ("<", "<=", ">", ">=")):
            continue
        rest, varying = sp.expand_mul(condition.gts - condition.lts).as_independent(x, as_Add=True)
        slope, last = sp.factor_terms(varying).as_independent(x, as_Add=False)
        if last == x and (slope.is_positive or slope.is_negative):
            at = sp.expand_mul(-rest / slope)
            bounds.append(Bound(at, bool(slope.is_positive), "=" not in condition.rel_op))
    return bounds


def interval_of(bounds: Iterable[Bound], x: sp.Symbol) -> Interval:
    """What the bounds that are numbers leave of the finite doubles."""
    bounds = [bound for bound in bounds if bound.at.is_number]
    lows = [(float(b.at), b.is_strict) for b in bounds if b.is_lower]
    highs = [(-float(b.at), b.is_strict) for b in bounds if not b.is_lower]
    (low, low_is_open), (high, high_is_open) = (max([(-math.inf, True), *e]) for e in (lows, highs))
    if low > -high:
        raise ValueError(f"No value of {x} is at least {low} and at most {-high}.")
    return Interval(low, -high + 0.0, low_is_open, high_is_open)


def _between(
    low: sp.Expr, x: sp.Expr, high: sp.Expr, low_is_open: bool = False, high_is_open: bool = False
) -> list[Boolean]:
    above = sp.Rel(x, low, ">" if low_is_open else ">=", evaluate=False)
    below = sp.Rel(x, high, "<" if high_is_open else "<=", evaluate=False)
    return [above] * (low != -sp.oo) + [below] * (high != sp.oo)


def _real_only_if(formula: sp.Basic, x: sp.Symbol) -> Iterator[Boolean]:
    if isinstance(formula, sp.Piecewise) or not formula.has(x):
        return
    if isinstance(formula, sp.log) or (formula.is_Pow and not _may_be_whole(formula.exp)):
        yield sp.Ge(formula.args[0], 0, evaluate=False)
    elif isinstance(formula, sp.loggamma):
        yield sp.Gt(formula.args[0], 0, evaluate=False)
    for argument in formula.args:
        yield from _real_only_if(argument, x)


def _may_be_whole(power: sp.Expr) -> bool:
    return bool(power.is_integer or (power.is_Float and float(power).is_integer()))
