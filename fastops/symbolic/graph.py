"""Expressions as a graph of the operations that kernels have.

Equal subexpressions are equal nodes, so they are shared. Sums and products are bracketed so that
what depends on few inputs comes together, and can be computed less often than once a row.
"""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any

from fastops.symbolic.ranges import ANYTHING, Range, range_of


class Node:
    """An operation on other nodes. `data` is the value of a number, or the position of an input.

    `inputs` has a bit for each input that it depends on. It lies in [`low`, `high`] wherever the
    parameters are valid and the value is in the support.
    """

    __slots__ = ("arguments", "data", "high", "inputs", "key", "low", "operation")
    low: float
    high: float

    def __init__(
        self, operation: str, *arguments: Node, data: Any = None, within: Range | None = None
    ) -> None:
        self.operation, self.arguments, self.data = operation, arguments, data
        # The key is the same in every process, so that the printed source is too.
        text = repr((operation, data, within, [argument.key for argument in arguments]))
        self.key: int = int.from_bytes(hashlib.blake2b(text.encode(), digest_size=12).digest())
        own = 1 << data if operation == "input" else 0
        self.inputs: int = reduce(int.__or__, (argument.inputs for argument in arguments), own)
        self.low, self.high = within or range_of(operation, [(a.low, a.high) for a in arguments])

    def __hash__(self) -> int:
        return self.key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.key == other.key

    @property
    def is_number(self) -> bool:
        return self.operation == "number"

    def __add__(self, other: Node | float) -> Node:
        return total([self, _node(other)])

    def __sub__(self, other: Node | float) -> Node:
        return self + -_node(other)

    def __rsub__(self, other: float) -> Node:
        return -self + other

    def __neg__(self) -> Node:
        return self * -1.0

    def __mul__(self, other: Node | float) -> Node:
        (a, x), (b, y) = _coefficient(self), _coefficient(_node(other))
        if ONE in (x, y):
            return _scaled(a * b, y if x == ONE else x)
        both = Node("square", x) if x == y else Node("mul", *sorted((x, y), key=hash))
        return _scaled(a * b, both)

    def __truediv__(self, other: Node) -> Node:
        return self * reciprocal(other)

    __radd__, __rmul__ = __add__, __mul__


def number(value: float) -> Node:
    value = float(value) + 0.0
    return Node("number", data=value, within=ANYTHING if math.isnan(value) else (value, value))


ZERO, ONE = number(0), number(1)
TRUE = Node("true", within=ANYTHING)


def reciprocal(x: Node) -> Node:
    if x.is_number:
        return number(1 / x.data if x.data else math.inf)
    coefficient, rest = _coefficient(x)
    inverse = rest.arguments[0] if rest.operation == "reciprocal" else Node("reciprocal", rest)
    return _scaled(1 / coefficient, inverse)


def absolute(x: Node) -> Node:
    return x if x.low >= 0 else -x if x.high <= 0 else Node("abs", x)


def exp(x: Node) -> Node:
    if x.operation == "log" and x.arguments[0].low >= 0:
        return x.arguments[0]
    return number(math.exp(x.data)) if x.is_number and x.data < 709 else Node("exp", x)


def log(x: Node) -> Node:
    """The logarithm, by log1p or log1mexp where the argument has lost digits to a 1."""
    if x.is_number:
        return number(math.log(x.data) if x.data > 0 else -math.inf if x.data == 0 else math.nan)
    if x.operation == "exp":
        return x.arguments[0]
    coefficient, rest = _coefficient(x)
    if coefficient == -1 and rest.operation == "expm1":
        return _log1mexp(*rest.arguments)
    terms = terms_of(x, whole=True)
    if terms.pop(ONE, 0) == 1:
        return Node("log1p", combine(terms))
    return Node("log", x)


def compare(operation: str, a: Node | float, b: Node | float) -> Node:
    """`operation` is less, less_equal or equal."""
    return Node(operation, _node(a), _node(b))


def negate(condition: Node) -> Node:
    return condition.arguments[0] if condition.operation == "not" else Node("not", condition)


def every(conditions: Iterable[Node]) -> Node:
    distinct = [c for c in dict.fromkeys(conditions) if c != TRUE]
    return reduce(lambda a, b: Node("and", a, b), distinct) if distinct else TRUE


def some(conditions: Iterable[Node]) -> Node:
    distinct = list(dict.fromkeys(conditions))
    if TRUE in distinct or any(negate(c) in distinct for c in distinct):
        return TRUE
    return reduce(lambda a, b: Node("or", a, b), distinct) if distinct else negate(TRUE)


def where(condition: Node, a: Node | float, b: Node | float) -> Node:
    a, b = _node(a), _node(b)
    if condition.operation == "not":
        return where(negate(condition), b, a)
    return a if condition == TRUE or a == b else Node("where", condition, a, b)


def vanishing_product(weight: Node, logarithm: Node) -> Node:
    """weight * logarithm, which is 0 where the weight is, as the logarithm of 0^0 is."""
    if weight.is_number or weight.low > 0 or weight.high < 0:
        return weight * logarithm
    if math.isfinite(logarithm.low) and math.isfinite(logarithm.high):
        return weight * logarithm
    return Node("vanishing_mul", weight, logarithm)


def terms_of(x: Node, whole: bool = False) -> dict[Node, float]:
    """A node as a sum, term by coefficient. The constant is the coefficient of ONE.

    Unless `whole`, a sum such as `value - mu` stays one term, since it is often exact.
    """
    terms: dict[Node, float] = defaultdict(float)
    pending = [(1.0, x)]
    while pending:
        outer, node = pending.pop()
        inner, node = _coefficient(node)
        if node.operation == "add" and (whole or not any(map(_is_bare, node.arguments))):
            pending += [(outer * inner, argument) for argument in node.arguments]
        else:
            terms[node] += outer * inner
    return {term: coefficient for term, coefficient in terms.items() if coefficient}


def total(addends: Iterable[Node]) -> Node:
    addends = [addend for addend in addends if addend != ZERO]
    if len(addends) == 1:
        return addends[0]
    terms: dict[Node, float] = defaultdict(float)
    for addend in addends:
        for term, coefficient in terms_of(addend).items():
            terms[term] += coefficient
    return combine(terms)


def combine(terms: Mapping[Node, float]) -> Node:
    """The inverse of `terms_of`."""
    groups = _by_inputs(term for term in terms if terms[term] and term != ONE)
    groups.sort(key=lambda group: not all(map(_is_bare, group)))
    addends = [[_scaled(terms[term], term) for term in group] for group in groups]
    if terms.get(ONE):
        host = next((group for group in addends if not all(map(_is_bare, group))), None)
        if host is None:
            addends.append(host := [])
        host.append(number(terms[ONE]))
    return _bracketed(lambda a, b: Node("add", a, b), addends) if addends else ZERO


def product(factors: Iterable[Node]) -> Node:
    groups = _by_inputs(factors)
    return _bracketed(Node.__mul__, groups) if groups else ONE


def in_order(roots: Iterable[Node]) -> list[Node]:
    """Every node behind some roots, each after its arguments."""
    ordered: dict[Node, None] = {}
    pending = [(root, False) for root in roots][::-1]
    while pending:
        node, expanded = pending.pop()
        if expanded:
            ordered[node] = None
        elif node not in ordered:
            pending += [(node, True), *((a, False) for a in reversed(node.arguments))]
    return list(ordered)


def replace(roots: list[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    new = dict(replacements)
    for node in in_order(roots):
        if node not in new:
            arguments = [new[argument] for argument in node.arguments]
            new[node] = Node(node.operation, *arguments, data=node.data) if arguments else node
    return [new[root] for root in roots]


def _log1mexp(x: Node) -> Node:
    """log(1 - exp(x)). For x = -exp(u) it tends to u, which is there after x has underflowed."""
    plain = Node("log1mexp", x)
    coefficient, rest = _coefficient(
        x.arguments[0] if x.operation == "gap" and x.arguments[1] == ZERO else x
    )
    if coefficient >= 0 or rest.operation != "exp":
        return plain
    u = rest.arguments[0] + math.log(-coefficient)
    return where(compare("less", u, -40), u, plain)


def _node(x: Node | float) -> Node:
    return x if isinstance(x, Node) else number(x)


def _coefficient(x: Node) -> tuple[float, Node]:
    if x.is_number:
        return x.data, ONE
    if x.operation == "mul" and x.arguments[0].is_number:
        return x.arguments[0].data, x.arguments[1]
    return 1.0, x


def _scaled(coefficient: float, x: Node) -> Node:
    if coefficient == 0 or x == ONE:
        return number(coefficient)
    return x if coefficient == 1 else Node("mul", number(coefficient), x)


def _is_bare(x: Node) -> bool:
    return _coefficient(x)[1].operation == "input"


def _by_inputs(nodes: Iterable[Node]) -> list[list[Node]]:
    """Groups with the same inputs. Those with the value, which is input 0, come last."""
    groups = defaultdict(list)
    for node in sorted(nodes, key=lambda x: (x.inputs & 1, x.inputs.bit_count(), x.inputs, x.key)):
        groups[node.inputs].append(node)
    return list(groups.values())


def _bracketed(operation: Callable[[Node, Node], Node], groups: list[list[Node]]) -> Node:
    return reduce(operation, (reduce(operation, group) for group in groups))
