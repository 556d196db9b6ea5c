"""Numbers held as a product of powers times an exponential, so that none overflows.

A density as people write it is a sum of products of exponentials. In this form its logarithm
needs none of them. Weights stay outside the exponent, which keeps the derivative at a weight of 0.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from fastops.symbolic import graph
from fastops.symbolic.graph import ONE, ZERO, Node, absolute, compare, total, where


@dataclass(frozen=True)
class Scaled:
    """coefficient * prod(factor^power) * exp(exponent). Powers are multiples of 1/2."""

    coefficient: float = 1.0
    factors: Mapping[Node, float] = field(default_factory=dict)
    exponent: Node = ZERO

    @staticmethod
    def of(x: Node) -> Scaled:
        return Scaled(x.data) if x.is_number else Scaled(factors={x: 1})

    def __mul__(self, other: Scaled) -> Scaled:
        powers = defaultdict(float, self.factors)
        for factor, power in other.factors.items():
            powers[factor] += power
        factors = {factor: power for factor, power in powers.items() if power}
        return Scaled(self.coefficient * other.coefficient, factors, self.exponent + other.exponent)

    def __pow__(self, power: float) -> Scaled:
        base = self if power.is_integer() else self._without_signs()
        if not all((2 * power * p).is_integer() for p in base.factors.values()):
            return Scaled(exponent=power * self.log())
        factors = {factor: power * p for factor, p in base.factors.items()}
        with np.errstate(all="ignore"):
            coefficient = float(np.power(base.coefficient, power))
        return Scaled(coefficient, factors, power * base.exponent)

    def mantissa(self) -> Node:
        """All but the exponential. (a / b)^2 is not split, as a^2 alone might overflow."""
        bases = defaultdict(list)
        for factor, power in self.factors.items():
            if power % 1:
                factor, power = Node("sqrt", factor), 2 * power
            bases[int(abs(power))].append(factor if power > 0 else graph.reciprocal(factor))
        powers = [_power(graph.product(group), n) for n, group in bases.items() if n > 1]
        return self.coefficient * graph.product([*bases[1], *powers])

    def value(self) -> Node:
        return self.mantissa() * graph.exp(self.exponent)

    def log(self) -> Node:
        """NaN where the number is negative."""
        terms = [self.exponent, graph.log(graph.number(abs(self.coefficient)))]
        signed = self._signed_factors()
        sign = math.copysign(1, self.coefficient)
        for factor, power in self.factors.items():
            if signed == [factor] and not _is_unit(factor):
                terms.append(power * graph.log(sign * factor))
            elif not _is_unit(factor):
                terms.append(power * graph.log(factor if power % 1 else absolute(factor)))
        if len(signed) > 1 or any(map(_is_unit, signed)) or (sign < 0 and not signed):
            signs = sign * graph.product(Node("sign", factor) for factor in signed)
            terms.append(where(compare("less", signs, 0), math.nan, 0) if signed else _NAN)
        return total(terms)

    def _signed_factors(self) -> list[Node]:
        return [x for x, power in self.factors.items() if x.low < 0 and power % 2 == 1]

    def _without_signs(self) -> Scaled:
        """The same number in factors that are not negative unless it is."""
        signed = self._signed_factors()
        if len(signed) > 1 or self.coefficient < 0:
            return Scaled(1.0, {self.mantissa(): 1}, self.exponent)
        factors = [
            Scaled(factors={absolute(factor) if power % 2 == 0 else factor: power})
            for factor, power in self.factors.items()
        ]
        return reduce(Scaled.__mul__, factors, Scaled(self.coefficient, exponent=self.exponent))


_NAN = graph.number(math.nan)


def scaled_sum(addends: Iterable[Scaled]) -> Scaled:
    """A sum, scaled by its largest term."""
    terms = list(addends)
    if all(term.exponent == ZERO for term in terms):
        return Scaled.of(total(term.mantissa() for term in terms))
    shared = _shared(terms)
    by_exponent = defaultdict(list)
    for term in terms:
        factors = {x: power for x, power in term.factors.items() if x not in shared.factors}
        exponent = term.exponent - shared.exponent
        by_exponent[exponent].append(Scaled(term.coefficient, factors).mantissa())
    weighted = [(total(weights), exponent) for exponent, weights in by_exponent.items()]
    if len(weighted) == 2 and weighted[0][0].is_number and weighted[1][0].is_number:
        return shared * _sum_of_exponentials(*weighted[0], *weighted[1])
    weight, exponent = reduce(_weighted_sum, weighted)
    return shared * Scaled.of(weight) * Scaled(exponent=exponent)


def _shared(terms: list[Scaled]) -> Scaled:
    """The factors, and the terms of the exponent, that all have."""

    def common(first: Mapping[Node, float], *others: Mapping[Node, float]) -> dict[Node, float]:
        return {x: n for x, n in first.items() if all(other.get(x) == n for other in others)}

    exponent = graph.combine(common(*(graph.terms_of(term.exponent) for term in terms)))
    return Scaled(1.0, common(*(term.factors for term in terms)), exponent)


def _sum_of_exponentials(a: Node, x: Node, b: Node, y: Node) -> Scaled:
    """a exp(x) + b exp(y) for numbers a and b, to full relative accuracy."""
    if ZERO in (a, b):
        return Scaled(a.data + b.data, exponent=y if a == ZERO else x)
    size = abs(a.data)
    y += math.log(abs(b.data) / size)
    if x.low >= y.high or y.low >= x.high:
        first = graph.TRUE if x.low >= y.high else graph.negate(graph.TRUE)
    else:
        first = compare("less", y, x)
    larger, smaller = where(first, x, y), where(first, y, x)
    # The range is known here, and shows that 1 - exp(gap) is not negative.
    gap = Node("gap", smaller, larger, within=(-math.inf, 0))
    if a.data * b.data > 0:
        return Scaled(a.data, exponent=larger + Node("log1p", Node("exp", gap)))
    difference = Scaled(a.data, {-Node("expm1", gap): 1}, larger)
    return Scaled.of(where(first, 1, -1)) * difference


def _weighted_sum(p: tuple[Node, Node], q: tuple[Node, Node]) -> tuple[Node, Node]:
    """a exp(x) + b exp(y), as a weight and an exponent. It takes one exponential."""
    (a, x), (b, y) = p, q
    first = compare("less", y + _rough_log(b), x + _rough_log(a))
    larger = where(first, x, y)
    # A term with a weight of 0 is the smaller one, even if its exponent is far larger.
    ratio = Node("bounded_exp", Node("gap", where(first, y, x), larger))
    return where(first, a, b) + where(first, b, a) * ratio, larger


def _is_unit(x: Node) -> bool:
    """Whether a node is a choice between 1 and -1."""
    return x.operation == "where" and {*x.arguments[1:]} == {ONE, -ONE}


def _rough_log(x: Node) -> Node:
    return graph.log(absolute(x)) if x.is_number else Node("rough_log", x)


def _power(x: Node, n: int) -> Node:
    if n == 1:
        return x
    half = _power(x, n // 2)
    return half * half * (x if n % 2 else ONE)
