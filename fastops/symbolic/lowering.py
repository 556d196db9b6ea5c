"""From a SymPy expression to a graph that stays right in the tails."""

import math
from collections.abc import Callable, Mapping
from functools import cache, reduce

import sympy as sp
from sympy.codegen import cfunctions

from fastops.symbolic import cancellation, graph
from fastops.symbolic.cancellation import Erfc, ErfDifference
from fastops.symbolic.domains import conditions_of
from fastops.symbolic.graph import ZERO, Node, compare, where
from fastops.symbolic.scaled import Scaled, scaled_sum

# Larger whole powers go by the logarithm.
LARGEST_PLAIN_POWER = 16

_PRIMITIVES = {
    sp.sin: "sin",
    sp.cos: "cos",
    sp.atan: "atan",
    sp.tanh: "tanh",
    sp.asinh: "asinh",
    sp.erf: "erf",
    sp.sign: "sign",
    sp.floor: "floor",
}


def _gamma(x: sp.Expr) -> sp.Expr:
    return sp.gamma(x, evaluate=False)


def _extreme(order: Callable) -> Callable:
    return lambda *xs: reduce(lambda a, b: sp.Piecewise((a, order(a, b)), (b, True)), xs)


# Functions that others express.
_DEFINITIONS: dict[type, Callable[..., sp.Expr]] = {
    sp.erfc: Erfc,
    sp.erf2: lambda a, b: ErfDifference(b, a),
    sp.factorial: lambda n: _gamma(n + 1),
    sp.binomial: lambda n, k: _gamma(n + 1) / (_gamma(k + 1) * _gamma(n - k + 1)),
    sp.beta: lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    sp.RisingFactorial: lambda x, k: _gamma(x + k) / _gamma(x),
    sp.FallingFactorial: lambda x, k: _gamma(x + 1) / _gamma(x - k + 1),
    sp.tan: lambda x: sp.sin(x) / sp.cos(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.asin: lambda x: 2 * sp.atan(x / (1 + sp.sqrt((1 - x) * (1 + x)))),
    sp.acos: lambda x: 2 * sp.atan(sp.sqrt((1 - x) / (1 + x))),
    sp.sinh: lambda x: (sp.exp(x) - sp.exp(-x)) / 2,
    sp.cosh: lambda x: (sp.exp(x) + sp.exp(-x)) / 2,
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
    sp.coth: lambda x: 1 / sp.tanh(x),
    sp.acosh: lambda x: 2 * sp.asinh(sp.sqrt((x - 1) / 2)),
    sp.atanh: lambda x: (sp.log(1 + x) - sp.log(1 - x)) / 2,
    sp.ceiling: lambda x: -sp.floor(-x, evaluate=False),
    sp.Mod: lambda a, b: a - b * sp.floor(a / b),
    sp.Max: _extreme(sp.Ge),
    sp.Min: _extreme(sp.Le),
    sp.Heaviside: lambda x, middle: sp.Piecewise((0, x < 0), (1, x > 0), (middle, True)),
    sp.KroneckerDelta: lambda a, b: sp.Piecewise((1, sp.Eq(a, b)), (0, True)),
    # SymPy brings these in for symbols that are not declared real.
    sp.re: lambda x: x,
    sp.im: lambda x: sp.S.Zero,
    sp.conjugate: lambda x: x,
    sp.UnevaluatedExpr: lambda x: x,
    cfunctions.log1p: lambda x: sp.log(1 + x),
    cfunctions.expm1: lambda x: sp.exp(x) - 1,
}
_RELATIONS = {"<": "less", "<=": "less_equal", "==": "equal", "!=": "equal"}


class UnsupportedFormula(ValueError):
    """A formula has something that no kernel can compute."""


class Lowering:
    """Turns expressions in some symbols into nodes.

    `parameters` has a bit for each input that is neither data nor fixed.
    """

    def __init__(self, symbols: Mapping[sp.Symbol, Node], parameters: int = 0) -> None:
        self.symbols, self.parameters = symbols, parameters
        self.value, self.scaled = cache(self._value), cache(self._scaled)

    def _value(self, x: sp.Expr) -> Node:
        if x.is_Symbol:
            return self.symbols[x]
        if x.is_number:
            return graph.number(_real(x))
        if x.is_Add:
            return self._sum(x)
        if x.is_Mul:
            return self._product(x)
        if isinstance(x, sp.Piecewise):
            return self._choose(x, self.value, math.nan)
        if isinstance(x, sp.log):
            return self.log(x.args[0])
        if isinstance(x, sp.Abs):
            return graph.absolute(self.value(x.args[0]))
        if isinstance(x, sp.loggamma):
            return self._loggamma(self.value(x.args[0]))
        if isinstance(x, sp.polygamma) and x.args[0] in (0, 1):
            return Node("trigamma" if x.args[0] else "digamma", self.value(x.args[1]))
        if x.func in _PRIMITIVES:
            return Node(_PRIMITIVES[x.func], self.value(x.args[0]))
        if x.func in _DEFINITIONS:
            return self.value(_DEFINITIONS[x.func](*x.args))
        if x.is_Pow and _is_polynomial_factor(x):
            return self._product(x)
        if x.is_Pow or x.func in (sp.exp, sp.gamma, sp.besseli, Erfc, ErfDifference):
            return self.scaled(x).value()
        raise _unsupported(x)

    def log(self, x: sp.Expr) -> Node:
        if isinstance(x, sp.Piecewise):
            return self._choose(x, self.log, math.nan)
        return cancellation.with_differences_paired(self.scaled(x).log(), self.parameters)

    def condition(self, x: sp.Basic) -> Node:
        if x in (sp.true, sp.false):
            return graph.TRUE if x else graph.negate(graph.TRUE)
        if isinstance(x, sp.And | sp.Or):
            return (graph.every if isinstance(x, sp.And) else graph.some)(
                map(self.condition, x.args)
            )
        if isinstance(x, sp.Not):
            return graph.negate(self.condition(x.args[0]))
        if isinstance(x, sp.ITE):
            return self.condition(x.to_nnf(simplify=False))
        if isinstance(x, sp.Contains):
            return graph.every(map(self.condition, conditions_of(x.args[1], x.args[0])))
        if not isinstance(x, sp.Rel):
            raise _unsupported(x)
        x = x.reversed if x.rel_op in (">", ">=") else x
        holds = compare(_RELATIONS[x.rel_op], self.value(x.lhs), self.value(x.rhs))
        return graph.negate(holds) if x.rel_op == "!=" else holds

    def _scaled(self, x: sp.Expr) -> Scaled:
        if x.is_number:
            return _scaled_number(x)
        if x.is_Mul:
            return reduce(Scaled.__mul__, map(self.scaled, x.args))
        if x.is_Add:
            return self._scaled_sum(x)
        if x.is_Pow:
            return self._power(*x.args)
        if isinstance(x, sp.exp):
            return Scaled(exponent=self.value(x.args[0]))
        if isinstance(x, sp.Piecewise):
            weight = self._choose(x, lambda branch: self.scaled(branch).mantissa(), math.nan)
            exponent = self._choose(x, lambda branch: self.scaled(branch).exponent, 0)
            return Scaled.of(weight) * Scaled(exponent=exponent)
        if isinstance(x, sp.Abs):
            inner = self.scaled(x.args[0])
            return Scaled.of(graph.absolute(inner.mantissa())) * Scaled(exponent=inner.exponent)
        if isinstance(x, sp.gamma):
            z = self.value(x.args[0])
            negative = graph.every([compare("less", z, 0), _is_odd(Node("floor", z))])
            # At a pole the sign is of no account, and must not turn 1 / gamma into NaN.
            negative = graph.every([negative, compare("less", Node("floor", z), z)])
            sign = Scaled() if z.low >= 0 or x.args[0].is_integer else _sign(negative)
            return sign * Scaled(exponent=Node("lgamma", z))
        if isinstance(x, Erfc):
            return Scaled(exponent=Node("log_erfc", self.value(x.args[0])))
        if isinstance(x, ErfDifference):
            upper, lower = x.args
            # Factoring cancels the mean from (b - mean) / sd - (a - mean) / sd.
            width = self.value(sp.factor_terms(upper - lower))
            size = Node("log_erf_gap", self.value(upper), self.value(lower), width)
            return _sign(compare("less", width, 0)) * Scaled(exponent=size)
        if isinstance(x, sp.besseli):
            if x.args[0] not in (0, 1):
                raise UnsupportedFormula("Formulas may have besseli of order 0 or 1 only.")
            z = self.value(x.args[1])
            return Scaled(1.0, {Node(f"bessel_i{x.args[0]}", z): 1}, graph.absolute(z))
        if x.func in _DEFINITIONS:
            return self.scaled(_DEFINITIONS[x.func](*x.args))
        return Scaled.of(self.value(x))

    def _sum(self, x: sp.Expr) -> Node:
        if (simpler := _without_cancellation(x)) != x:
            if not simpler.is_Add:
                return self.value(simpler)
            x = simpler
        if len(x.args) == 2 and any(term.has(sp.exp, sp.Pow) for term in x.args):
            a, b = map(self.scaled, x.args)
            if a.factors == b.factors and a.coefficient == -b.coefficient:
                return scaled_sum([a, b]).value()
        addition = graph.total(map(self.value, x.args))
        return cancellation.with_differences_paired(addition, self.parameters)

    def _scaled_sum(self, x: sp.Expr) -> Scaled:
        x = _without_cancellation(x)
        if not x.is_Add:
            return self.scaled(x)
        terms = [self.scaled(term) for term in x.args]
        if len(terms) == 2 and (square := _one_plus_square(*terms)):
            return square
        return scaled_sum(terms)

    def _product(self, x: sp.Expr) -> Node:
        factors = list(sp.Mul.make_args(x))
        logs = [factor for factor in factors if isinstance(factor, sp.log)]
        if len(logs) == 1 and len(factors) > 1:
            factors.remove(logs[0])
            return graph.vanishing_product(self.value(sp.Mul(*factors)), self.value(logs[0]))
        return reduce(Scaled.__mul__, map(self._factor, factors)).value()

    def _factor(self, x: sp.Expr) -> Scaled:
        """As `scaled`, but for a product that is wanted itself, so that sums can stay plain."""
        base, power = x.as_base_exp()
        if _is_polynomial_factor(x):
            return Scaled.of(self.value(base)) ** float(power)
        if base.is_Add and _is_plain(power) and not base.has(sp.exp, sp.erf, sp.erfc):
            return Scaled.of(self.value(base)) ** float(power)
        return self.scaled(x)

    def _power(self, base: sp.Expr, power: sp.Expr) -> Scaled:
        if _is_plain(power):
            return self.scaled(base) ** float(power)
        exponent = self.value(power)
        if not power.is_integer or self.value(base).low >= 0:
            return Scaled(exponent=graph.vanishing_product(exponent, self.log(base)))
        size = graph.vanishing_product(exponent, self.log(sp.Abs(base, evaluate=False)))
        negative = graph.every([compare("less", self.value(base), 0), _is_odd(exponent)])
        return _sign(negative) * Scaled(exponent=size)

    def _loggamma(self, z: Node) -> Node:
        # Below 0 SymPy's loggamma is complex, though the C function is log |gamma|.
        return Node("lgamma", z) + (0 if z.low >= 0 else where(compare("less", z, 0), math.nan, 0))

    def _choose(self, x: sp.Piecewise, lower: Callable[[sp.Expr], Node], otherwise: float) -> Node:
        result = graph.number(otherwise)
        for branch, condition in reversed(x.args):
            result = where(self.condition(condition), lower(branch), result)
        return result


def _without_cancellation(x: sp.Expr) -> sp.Expr:
    x = cancellation.with_complement_reduced(cancellation.with_erfs_merged(x))
    return cancellation.with_logistics_merged(x)


def _one_plus_square(one: Scaled, term: Scaled) -> Scaled | None:
    """c + (positive factors) z^2, in a form that does not overflow before z does."""
    if one.factors or min(one.coefficient, term.coefficient) <= 0:
        return None
    if one.exponent != ZERO or term.exponent != ZERO or 2 not in term.factors.values():
        return None
    if not all(
        power % 2 == 0 or (x.low > 0 and power % 1 == 0) for x, power in term.factors.items()
    ):
        return None
    halves = {x: power / 2 for x, power in term.factors.items()}
    root = Scaled(math.sqrt(term.coefficient / one.coefficient), halves).mantissa()
    return Scaled(one.coefficient, exponent=Node("log1p_square", root))


def _is_plain(power: sp.Expr) -> bool:
    return power.is_Number and abs(power) <= LARGEST_PLAIN_POWER and (2 * float(power)).is_integer()


def _is_polynomial_factor(x: sp.Expr) -> bool:
    base, power = x.as_base_exp()
    return base.is_Add and _is_plain(power) and power >= 1


def _is_odd(x: Node) -> Node:
    return compare("less", Node("floor", 0.5 * x), 0.5 * x)


def _sign(negative: Node) -> Scaled:
    return Scaled.of(where(negative, -1, 1))


def _real(x: sp.Expr) -> float:
    value = x.evalf(25)
    if not (value.is_Number and value.is_extended_real):
        raise UnsupportedFormula(f"The formula has {x}, which is not a real number.")
    return float(value)


def _scaled_number(x: sp.Expr) -> Scaled:
    """A constant such as 200! has a logarithm, though it is no double."""
    value = _real(x)
    if 1e-100 < abs(value) < 1e100 or x.is_zero or x.is_infinite:
        return Scaled(value)
    size = _real(sp.log(abs(x.evalf(25))))
    return Scaled(math.copysign(1, value), exponent=graph.number(size))


def _unsupported(x: sp.Basic) -> UnsupportedFormula:
    return UnsupportedFormula(f"Formulas cannot have `{type(x).__name__}`, as in {str(x)[:200]}.")
