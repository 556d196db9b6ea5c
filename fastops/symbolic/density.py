"""A formula as the graph of a kernel: its result, its partials and its checks."""

import math
from collections.abc import Mapping
from functools import partial, reduce
from typing import NamedTuple

import sympy as sp

from fastops.symbolic import domains, graph
from fastops.symbolic.derivatives import gradient
from fastops.symbolic.domains import Interval
from fastops.symbolic.formula import Formula
from fastops.symbolic.graph import Node, compare, every, where
from fastops.symbolic.lowering import Lowering, UnsupportedFormula
from fastops.symbolic.ranges import ANYTHING

# The operations whose derivatives no kernel has.
_LAST_DERIVATIVES = {"trigamma": "polygamma(1, x)"}


class Density(NamedTuple):
    inputs: list[Node]
    logp: Node
    # 0 in the support, 1 outside it, and NaN for a value that is.
    outside: Node
    valid: Node
    partials: dict[int, Node]
    # For an input that may arrive as its log or its logit, which.
    links: dict[int, str]


def lowering_of(formula: Formula, ranged: bool = True) -> Lowering:
    """For expressions in a formula's symbols. If `ranged`, it may take them to be valid."""
    symbols = {
        x: Node("input", data=i, within=interval.doubles if ranged else ANYTHING)
        for i, (x, interval) in enumerate(intervals_of(formula).items())
    }
    return Lowering(symbols, sum(symbols[x].inputs for x in formula.free))


def density_of(formula: Formula) -> Density:
    lowering, intervals = lowering_of(formula), intervals_of(formula)
    inputs = list(lowering.symbols.values())
    # The conditions are what make the ranges true, so they must not rely on them.
    plain = lowering_of(formula, ranged=False)

    def beyond_intervals(conditions: tuple[sp.Basic, ...], about: tuple[sp.Symbol, ...]) -> Node:
        rest = every(plain.condition(c) for c in conditions if not _is_bound(c, about))
        return graph.replace([rest], dict(zip(plain.symbols.values(), inputs, strict=True)))[0]

    roots = [
        lowering.value(formula.logp),
        beyond_intervals(formula.support, (formula.value,)),
        beyond_intervals(formula.constraints, formula.params),
    ]
    nodes = set(graph.in_order(roots[:1]))
    links = {
        x.data: link
        for symbol in formula.free
        if (link := _link_for(x := lowering.symbols[symbol], intervals[symbol], nodes))
    }
    replacements: dict[Node, Node] = {}
    for i, link in links.items():
        replacements |= _linked_forms(inputs[i], link)
    logp, inside, valid = graph.replace(roots, replacements)

    value, *params = zip(inputs, intervals.values(), strict=True)
    off_support = where(compare("equal", inputs[0], inputs[0]), 1, math.nan)
    outside = where(every([_within(*value), inside]), 0, off_support)
    if params:
        # A parameter without bounds is the likeliest to vary by row, so it is added last.
        params.sort(key=lambda pair: pair[1] == Interval())
        faults = [_fault(x, interval, x.data in links) for x, interval in params]
        valid = every([compare("equal", reduce(partial(Node, "add"), faults), 0), valid])
    free = [
        x for symbol, x in lowering.symbols.items() if symbol not in formula.fixed | formula.whole
    ]
    for node in nodes:
        if node.operation in _LAST_DERIVATIVES and any(node.inputs & x.inputs for x in free):
            raise UnsupportedFormula(f"{_LAST_DERIVATIVES[node.operation]} has no derivative here.")
    partials = {x.data: slope for x, slope in zip(free, gradient(logp, free), strict=True)}
    return Density(inputs, logp, outside, valid, partials, links)


def intervals_of(formula: Formula) -> dict[sp.Symbol, Interval]:
    bounds = {x: domains.bounds_of(formula.constraints, x) for x in formula.params}
    return {
        x: domains.interval_of(b, x) for x, b in ({formula.value: formula.bounds} | bounds).items()
    }


def _is_bound(condition: sp.Basic, about: tuple[sp.Symbol, ...]) -> bool:
    """Whether an input's interval says all that a condition does."""
    symbols = condition.free_symbols
    return any(symbols == {x} and domains.bounds_of([condition], x) for x in about)


def _within(x: Node, interval: Interval) -> Node:
    above = compare("less" if interval.low_is_open else "less_equal", interval.low, x)
    below = compare("less" if interval.high_is_open else "less_equal", x, interval.high)
    return every([above, below])


def _fault(x: Node, interval: Interval, may_be_linked: bool) -> Node:
    """0 if a parameter is valid, else NaN. As numbers these can be terms, and add up cheaply."""
    if interval == Interval():
        return Node("unless_finite", x)
    fault = where(_within(x, interval), 0, math.nan)
    if not may_be_linked:
        return fault
    linked = where(_within(x, interval._replace(low=-math.inf, high=math.inf)), 0, math.nan)
    return where(Node("linked", x), linked, fault)


def _link_for(x: Node, interval: Interval, nodes: set[Node]) -> str | None:
    """A link saves a logarithm, and keeps it exact where the input itself would round off."""
    if interval[:2] == (0, math.inf) and graph.log(x) in nodes:
        # A scale is needed itself, and the link would only add to what each row reads.
        return None if graph.reciprocal(x) in nodes else "log"
    if interval[:2] == (0, 1) and {graph.log(x), graph.log(1 - x), 1 - x} & nodes:
        return "logit"
    return None


def _linked_forms(x: Node, link: str) -> Mapping[Node, Node]:
    if link == "log":
        forms = {x: "positive", graph.log(x): "positive_log"}
    else:
        forms = {x: "share", 1 - x: "rest", graph.log(x): "share_log", graph.log(1 - x): "rest_log"}
    return {node: Node(operation, x) for node, operation in forms.items()}
