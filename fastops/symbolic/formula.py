"""What the user gave, checked: a log-density, its symbols, its support and its constraints."""

import keyword
import re
import types
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from fastops import _core
from fastops.symbolic import domains
from fastops.symbolic.domains import conditions_of, expression

# The most operations, symbols and numbers in a formula, and the deepest nesting.
LARGEST_SIZE, LARGEST_DEPTH = 2000, 50

# The keywords of `stats` and of PyMC's classes, which a parameter must not hide.
_TAKEN = {"value", "self", "cls", "size", "random_state", "name", "rng", "shape", "dims"}
_TAKEN |= {"observed", "initval", "total_size", "transform", "default_transform"}


@dataclass(frozen=True)
class Formula:
    logp: sp.Expr
    value: sp.Symbol
    params: tuple[sp.Symbol, ...]
    fixed: frozenset[sp.Symbol]
    support: tuple[Boolean, ...]
    constraints: tuple[Boolean, ...]
    # The distribution of the `sympy.stats` variable that this came from, if any.
    distribution: Any = None

    @property
    def symbols(self) -> tuple[sp.Symbol, ...]:
        return (self.value, *self.params)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The Python name of each symbol."""
        return ("value", *map(python_name, self.params))

    @cached_property
    def whole(self) -> frozenset[sp.Symbol]:
        conditions = self.support + self.constraints
        return frozenset(x for x in self.symbols if domains.is_whole(x) in conditions)

    @property
    def free(self) -> tuple[sp.Symbol, ...]:
        """The parameters that have a partial derivative."""
        return tuple(x for x in self.params if x not in self.fixed | self.whole)

    @cached_property
    def bounds(self) -> list[domains.Bound]:
        """The bounds on the value: those stated, and those beyond which the formula is not real."""
        implied = domains.implied(self.logp, self.value)
        return list(dict.fromkeys(domains.bounds_of([*self.support, *implied], self.value)))

    @property
    def requirement(self) -> str:
        named = dict(zip(self.symbols, map(sp.Symbol, self.names), strict=True))
        whole = {domains.is_whole(x): f"a whole {named[x]}" for x in self.params}
        stated = [whole.get(c) or _describe(c, named) for c in self.constraints]
        return ", ".join(dict.fromkeys(["finite parameters", *stated]))


def read_formula(
    logp: Any,
    value: Any,
    params: Any,
    support: Any = None,
    constraints: Any = (),
    fixed: Any = (),
) -> Formula:
    """The arguments of `from_sympy`, checked."""
    logp = expression(logp, "The log-density")
    if not isinstance(logp, sp.Expr):
        raise TypeError(f"The log-density must be an expression, not {type(logp).__name__}.")
    check_size(logp)
    symbols, fixed = _symbols(params, "params"), _symbols(fixed, "fixed")
    symbols += [x for x in fixed if x not in symbols]
    required = [c for x in symbols for c in domains.assumed(x)]
    if isinstance(params, Mapping):
        required += [c for x, d in params.items() if d is not None for c in conditions_of(d, x)]
    for constraint in _listed(constraints):
        if not isinstance(constraint, bool | Boolean):
            raise TypeError(f"A constraint must be a condition such as a < b, not {constraint!r}.")
        required += conditions_of(constraint, sp.S.Zero)

    distribution, inside = None, []
    if value is not None and not (isinstance(value, sp.Symbol) or _is_variable(value)):
        raise TypeError(f"`value` must be a SymPy symbol, not {type(value).__name__}.")
    if _is_variable(logp):
        # The variable has its own support, which the given symbol's assumptions might contradict.
        given, value = value, sp.Dummy("value", real=True)
        distribution = _distribution_of(logp)
        inside = conditions_of(distribution.set, value)
        logp = _log_density(distribution, value)
        required += _requirements_of(distribution)
        if support is not None:
            inside += [c.xreplace({given: value}) for c in conditions_of(support, given or value)]
    elif any(map(_is_variable, sp.preorder_traversal(logp))):
        raise ValueError(
            "Give one sympy.stats variable, not an expression in some. For that, "
            "sympy.log(sympy.stats.density(expression)(value)) is the log-density."
        )
    elif value is None:
        raise TypeError("A log-density needs `value`, the symbol of its variable.")
    else:
        inside = [] if support is None else conditions_of(support, value)
        # SymPy has dropped from a condition whatever the symbol's assumptions make true.
        if support is None or isinstance(support, bool | Boolean):
            inside += domains.assumed(value)
        elif value.is_integer:
            inside.append(domains.is_whole(value))

    formula = Formula(
        logp,
        value,
        tuple(symbols),
        frozenset(fixed),
        tuple(dict.fromkeys(inside)),
        tuple(dict.fromkeys(required)),
        distribution,
    )
    _check_symbols(formula)
    return formula


def python_name(symbol: Any) -> str:
    """An identifier for a symbol or a name: `lambda_` for lambda, `sigma_1` for \\sigma_{1}."""
    text = unicodedata.normalize("NFKC", getattr(symbol, "name", symbol))
    if not text.isidentifier():
        text = re.sub("_+", "_", "".join(c if f"_{c}".isidentifier() else "_" for c in text))
        text = text.strip("_") if text.strip("_").isidentifier() else f"p{text}"
    return text + "_" if keyword.iskeyword(text) or text in _TAKEN else text


def check_size(formula: sp.Basic) -> None:
    """Shared parts count each time, since SymPy's own walks visit them each time."""
    pending, size = [(formula, 1)], 0
    while pending:
        part, depth = pending.pop()
        size += 1
        if size > LARGEST_SIZE:
            raise ValueError(f"The formula is too large: the limit is {LARGEST_SIZE} parts.")
        if depth > LARGEST_DEPTH:
            raise ValueError(f"The formula is nested too deeply: the limit is {LARGEST_DEPTH}.")
        pending += [(argument, depth + 1) for argument in part.args]


def check_known(parts: Iterable[sp.Basic], symbols: Sequence[sp.Symbol], what: str) -> None:
    stray = {x for part in parts for x in part.free_symbols} - set(symbols)
    if stray:
        listed = ", ".join(sorted(f"`{x}`" for x in stray))
        message = f"{what} has {listed}, which is not among {', '.join(map(str, symbols))}."
        if set(map(str, stray)) & set(map(str, symbols)):
            message += " Symbols of one name differ if their assumptions do."
        raise ValueError(message)


def _check_symbols(formula: Formula) -> None:
    if len(formula.symbols) > _core.MAX_INPUTS:
        raise ValueError(
            f"The formula has {len(formula.params)} parameters: "
            f"the limit is {_core.MAX_INPUTS - 1}."
        )
    if formula.value in formula.params:
        raise ValueError(f"`{formula.value}` is both the value and a parameter.")
    for name in formula.names:
        if formula.names.count(name) > 1:
            raise ValueError(f"Two parameters are called `{name}`.")
    for part in (formula.logp, *formula.support, *formula.constraints):
        check_size(part)
    check_known([formula.logp], formula.symbols, "The formula")
    check_known(formula.support, formula.symbols, "The support")
    check_known(formula.constraints, formula.params, "A constraint")


def _listed(given: Any) -> list[Any]:
    if isinstance(given, set | frozenset):
        raise TypeError("Give a list, not a set: the order matters.")
    if given is None:
        return []
    is_one = isinstance(given, sp.Basic | str) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def _symbols(given: Any, what: str) -> list[sp.Symbol]:
    is_set = what == "fixed" and isinstance(given, set | frozenset)
    symbols = sorted(given, key=str) if is_set else _listed(given)
    for x in symbols:
        if not isinstance(x, sp.Symbol):
            raise TypeError(f"`{what}` must hold SymPy symbols, not {x!r}.")
    return symbols


def _describe(condition: Boolean, named: Mapping[sp.Symbol, sp.Symbol]) -> str:
    with sp.evaluate(False):
        return str(condition.xreplace(named))


def _is_variable(x: Any) -> bool:
    # Asked by its attribute, since importing sympy.stats takes longer than a cached load.
    return isinstance(x, sp.Basic) and hasattr(x, "pspace")


def _distribution_of(variable: sp.Basic) -> Any:
    distribution: Any = getattr(variable.pspace, "distribution", None)
    if not isinstance(getattr(distribution, "set", None), sp.Set | set) or isinstance(
        distribution.set, sp.ProductSet
    ):
        raise ValueError(f"{variable} is not a scalar variable with plain parameters.")
    return distribution


def _log_density(distribution: Any, value: sp.Symbol) -> sp.Expr:
    density = distribution.pmf(value) if hasattr(distribution, "pmf") else distribution.pdf(value)
    return sp.log(density, evaluate=False)


def _requirements_of(distribution: Any) -> list[Boolean]:
    """The conditions in a distribution's `check`, which passes over any that it cannot decide."""
    found: list[Boolean] = []

    def record(conditions: Any, message: str) -> None:
        found.extend(c for c in _listed(conditions) if isinstance(c, sp.Rel | sp.And | sp.Or))

    check = getattr(distribution, "check", None)
    if isinstance(check, types.FunctionType):
        scope = check.__globals__ | {"_value_check": record}
        types.FunctionType(check.__code__, scope)(*distribution.args)
    return [part for condition in found for part in conditions_of(condition, sp.S.Zero)]
