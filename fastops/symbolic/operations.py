"""What each operation of the graph is: in C, in NumPy, and its derivative."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fastops.symbolic.graph import Node, compare, in_order, negate, reciprocal, where

# Rough costs, in multiplications.
CHEAP, DIVISION, TRANSCENDENTAL = 1, 4, 16


class Gated(NamedTuple):
    """A derivative that is 0 where the gate is false, whatever `slope` holds there."""

    slope: Node
    gate: Node


class Operation(NamedTuple):
    # A format for the arguments. Before a "@" is a call that gives a struct, which is made once.
    c: str
    numpy: Callable | None = None
    # Takes the derivative with respect to the result, the result and the arguments. Gives the
    # derivative with respect to each argument, or None for 0.
    pullback: Callable[..., Sequence[Node | Gated | None]] = lambda g, y, *x: [None] * len(x)
    cost: int = TRANSCENDENTAL
    is_mask: bool = False


def _mask(c: str, numpy: Callable | None) -> Operation:
    return Operation(c, numpy, cost=CHEAP, is_mask=True)


def _unless_zero(slope: Node, x: Node) -> Gated:
    return Gated(slope, negate(compare("equal", x, 0)))


def _exp_pullback(g: Node, y: Node, x: Node) -> list[Node | Gated]:
    return [_unless_zero(g * y, y) if x.low == -math.inf else g * y]


def _erf_gap_pullback(g: Node, y: Node, *x: Node) -> list[Gated]:
    slopes = [Node(f"log_erf_gap_by_{part}", *x) for part in ("upper", "lower", "width")]
    return [_unless_zero(g * slope, slope) for slope in slopes]


def _log_erf_gap(upper: Any, lower: Any, width: Any) -> Any:
    mirror = np.where(upper + lower > 0, -math.sqrt(2), math.sqrt(2))
    a, b = special.log_ndtr(mirror * upper), special.log_ndtr(mirror * lower)
    return math.log(2) + np.maximum(a, b) + np.log(-np.expm1(-abs(a - b)))


def _rising_pullback(g: Node, y: Node, start: Node, steps: Node, naive: Node) -> list[Any]:
    at_end, at_start = (Node("digamma", x) for x in (start + steps, start))
    return [g * Node("digamma_rise", start, steps, at_end - at_start), g * at_end, None]


def _bessel_i1_pullback(g: Node, y: Node, x: Node) -> list[Node]:
    over_x = where(compare("equal", x, 0), 0.5, y / x)
    return [g * (Node("bessel_i0", x) - over_x - Node("sign", x) * y)]


def _link(c: str, slope: Callable[[Node, Node], tuple[Node | float, Node | float]]) -> Operation:
    """A function of an input that may arrive linked. `slope` gives it for linked and for not."""

    def pullback(g: Node, y: Node, x: Node) -> list[Node]:
        return [g * where(Node("linked", x), *slope(y, x))]

    return Operation("if_linked({column}, " + c + ")", pullback=pullback)


OPERATIONS = {
    "true": _mask("(splat(0.0) == 0)", lambda: True),
    "less": _mask("({0} < {1})", np.less),
    "less_equal": _mask("({0} <= {1})", np.less_equal),
    "equal": _mask("({0} == {1})", np.equal),
    "not": _mask("~{0}", np.logical_not),
    "and": _mask("({0} & {1})", np.logical_and),
    "or": _mask("({0} | {1})", np.logical_or),
    "linked": _mask("everywhere(LINKED({column}))", None),
    "where": Operation(
        "where({0}, {1}, {2})",
        np.where,
        lambda g, y, c, a, b: [None, Gated(g, c), Gated(g, negate(c))],
        CHEAP,
    ),
    "add": Operation("{0} + {1}", np.add, lambda g, y, a, b: [g, g], CHEAP),
    "mul": Operation("{0} * {1}", np.multiply, lambda g, y, a, b: [g * b, g * a], CHEAP),
    "vanishing_mul": Operation(
        "vanishing_product({0}, {1})",
        lambda a, b: np.where(a == 0, 0, a * b),
        lambda g, y, a, b: [g * b, _unless_zero(g * a, a)],
        CHEAP,
    ),
    "gap": Operation(
        "gap({0}, {1})", lambda a, b: np.where(a == b, 0, a - b), lambda g, y, a, b: [g, -g], CHEAP
    ),
    "unless_finite": Operation("unless_finite({0})", cost=CHEAP),
    "square": Operation("vsquare({0})", np.square, lambda g, y, x: [2 * g * x], CHEAP),
    "reciprocal": Operation("1 / {0}", np.reciprocal, lambda g, y, x: [-(g * y) * y], DIVISION),
    "sqrt": Operation("vsqrt({0})", np.sqrt, lambda g, y, x: [0.5 * g / y], DIVISION),
    "abs": Operation("vabs({0})", np.abs, lambda g, y, x: [g * Node("sign", x)], CHEAP),
    "sign": Operation("vsign({0})", np.sign, cost=CHEAP),
    "floor": Operation("vfloor({0})", np.floor, cost=CHEAP),
    "exp": Operation("vexp({0})", np.exp, _exp_pullback),
    "bounded_exp": Operation(
        "vexp(vmin(709.0, {0}))", lambda x: np.exp(np.minimum(709, x)), _exp_pullback
    ),
    "expm1": Operation(
        "vexpm1({0})", np.expm1, lambda g, y, x: _exp_pullback(g, Node("exp", x), x)
    ),
    "log": Operation("vlog({0})", np.log, lambda g, y, x: [g / x]),
    "rough_log": Operation("rough_log({0})", lambda x: np.log(abs(x)), cost=DIVISION),
    "log1p": Operation("vlog1p({0})", np.log1p, lambda g, y, x: [g / (1 + x)]),
    "log1mexp": Operation(
        "vlog1mexp({0})",
        lambda x: np.where(x > -1, np.log(-np.expm1(x)), np.log1p(-np.exp(x))),
        lambda g, y, x: [_unless_zero(-g / Node("expm1", -x), y)],
    ),
    "log1p_square": Operation(
        "log1p_square({0})@value",
        lambda x: np.logaddexp(0, 2 * np.log(abs(x))),
        lambda g, y, x: [g * Node("log1p_square_slope", x)],
    ),
    "log1p_square_slope": Operation("log1p_square({0})@slope"),
    "sin": Operation("vsincos({0})@sine", np.sin, lambda g, y, x: [g * Node("cos", x)]),
    "cos": Operation("vsincos({0})@cosine", np.cos, lambda g, y, x: [-g * Node("sin", x)]),
    "atan": Operation("vatan({0})", np.arctan, lambda g, y, x: [g / (1 + x * x)]),
    "asinh": Operation(
        "vasinh({0})", np.arcsinh, lambda g, y, x: [g * Node("exp", -0.5 * Node("log1p_square", x))]
    ),
    "tanh": Operation("vtanh({0})@value", np.tanh, lambda g, y, x: [g * Node("tanh_slope", x)]),
    "tanh_slope": Operation("vtanh({0})@slope"),
    "erf": Operation(
        "verf({0})",
        special.erf,
        lambda g, y, x: _exp_pullback(g * (2 / math.sqrt(math.pi)), Node("exp", -x * x), -x * x),
    ),
    "log_erfc": Operation(
        "log_erfc({0})@value",
        lambda x: math.log(2) + special.log_ndtr(-math.sqrt(2) * x),
        lambda g, y, x: [_unless_zero(g * (slope := Node("log_erfc_slope", x)), slope)],
    ),
    "log_erfc_slope": Operation("log_erfc({0})@slope"),
    "log_erf_gap": Operation("log_erf_gap({0}, {1}, {2})@value", _log_erf_gap, _erf_gap_pullback),
    "log_erf_gap_by_upper": Operation("log_erf_gap({0}, {1}, {2})@by_upper"),
    "log_erf_gap_by_lower": Operation("log_erf_gap({0}, {1}, {2})@by_lower"),
    "log_erf_gap_by_width": Operation("log_erf_gap({0}, {1}, {2})@by_width"),
    "lgamma": Operation(
        "vlgamma_digamma({0})@lgamma", special.gammaln, lambda g, y, x: [g * Node("digamma", x)]
    ),
    "digamma": Operation(
        "vlgamma_digamma({0})@digamma", special.psi, lambda g, y, x: [g * Node("trigamma", x)]
    ),
    "trigamma": Operation("vtrigamma({0})", lambda x: special.polygamma(1, x)),
    "lgamma_rise": Operation(
        "lgamma_rise({0}, {1}, {2})", lambda start, steps, naive: naive, _rising_pullback, DIVISION
    ),
    "digamma_rise": Operation("digamma_rise({0}, {1}, {2})", cost=DIVISION),
    # These two are scaled by exp(-|x|).
    "bessel_i0": Operation(
        "vscaled_bessel({0})@i0",
        special.i0e,
        lambda g, y, x: [g * (Node("bessel_i1", x) - Node("sign", x) * y)],
    ),
    "bessel_i1": Operation("vscaled_bessel({0})@i1", special.i1e, _bessel_i1_pullback),
    "positive": _link("vexp({0}), {0}", lambda y, x: (y, 1)),
    "positive_log": _link("{0}, vlog({0})", lambda y, x: (1, reciprocal(x))),
    "share": _link("vlogistic({0}), {0}", lambda y, x: (y * Node("rest", x), 1)),
    "rest": _link("vlogistic(-{0}), 1 - {0}", lambda y, x: (-y * Node("share", x), -1)),
    "share_log": _link(
        "-vsoftplus(-{0}), vlog({0})", lambda y, x: (Node("rest", x), reciprocal(x))
    ),
    "rest_log": _link(
        "-vsoftplus({0}), vlog1p(-{0})", lambda y, x: (-Node("share", x), reciprocal(x - 1))
    ),
}


def evaluate(roots: Sequence[Node], inputs: Sequence[Any]) -> list[np.ndarray]:
    """Some nodes in NumPy, for what is too small a job to compile."""
    values: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for node in in_order(roots):
            if node.is_number:
                values[node] = np.float64(node.data)
            elif node.operation == "input":
                values[node] = np.asarray(inputs[node.data], np.float64)
            else:
                function: Any = OPERATIONS[node.operation].numpy
                values[node] = function(*(values[argument] for argument in node.arguments))
    return [np.asarray(values[root]) for root in roots]
