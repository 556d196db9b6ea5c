"""Second derivatives of any kernel, by differencing its partials.

No one step suits every row: a mean of 1e8 may have a scale of 1, and a scale may be 1e-8. So
the differences are taken on a ladder of steps, and each row keeps the one that agrees best
with the step above it. At the edge of the valid region the differences are one-sided.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from fastops.core import program
from fastops.core.kernel import Kernel
from fastops.core.program import Value, apply, constant

RUNGS = 12
# The ladder runs from TOP * max(|x|, 1) to BOTTOM * min(|x|, 1), but spans at most SPAN.
TOP, BOTTOM, SPAN = 2.0**-4, 2.0**-26, 2.0**-60
# The relative noise of a partial. Without it, two steps lost in rounding could agree exactly.
NOISE = 1e-15


class _Point(NamedTuple):
    x: Value
    partials: list[Value]


def curvature(
    kernel: Kernel, inputs: Sequence[Value], partials: Sequence[int], along: int
) -> list[Value]:
    """The derivative of each partial along one input; 0 where logp is -inf."""

    def evaluate(x: Value) -> tuple[Value, _Point]:
        logp, slopes = program.density(kernel, [*inputs[:along], x, *inputs[along + 1 :]])
        possible = apply("greater", logp, constant(-math.inf))
        return possible, _Point(x, [slopes[i] for i in partials])

    possible, centre = evaluate(inputs[along])

    def neighbour(direction: str, step: Value) -> _Point:
        inside, moved = evaluate(apply(direction, centre.x, step))
        pairs = zip([moved.x, *moved.partials], [centre.x, *centre.partials], strict=True)
        x, *slopes = [apply("choose", inside, there, here) for there, here in pairs]
        return _Point(x, slopes)

    zero = constant(0)
    best, least = [zero] * len(partials), [constant(math.inf)] * len(partials)
    noise = [apply("multiply", apply("absolute", p), constant(NOISE)) for p in centre.partials]
    coarser: list[Value] = []
    for step in _ladder(centre.x):
        high, low = neighbour("add", step), neighbour("subtract", step)
        width = apply("subtract", high.x, low.x)
        estimates = [
            apply("divide", apply("subtract", above, below), width)
            for above, below in zip(high.partials, low.partials, strict=True)
        ]
        for j, previous in enumerate(coarser):
            change = apply("absolute", apply("subtract", estimates[j], previous))
            error = apply("add", change, apply("divide", noise[j], width))
            better = apply("less", error, least[j])
            best[j] = apply("choose", better, estimates[j], best[j])
            least[j] = apply("choose", better, error, least[j])
        coarser = estimates
    return [apply("choose", possible, value, zero) for value in best]


def _ladder(x: Value) -> list[Value]:
    size, one = apply("absolute", x), constant(1)
    top = apply("multiply", apply("maximum", size, one), constant(TOP))
    bottom = apply("multiply", apply("minimum", size, one), constant(BOTTOM))
    span = apply("maximum", apply("divide", bottom, top), constant(SPAN))
    ratio = apply("exp", apply("divide", apply("log", span), constant(RUNGS - 1)))
    steps = [top]
    while len(steps) < RUNGS:
        steps.append(apply("multiply", steps[-1], ratio))
    return steps
