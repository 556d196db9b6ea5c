"""Reverse-mode differentiation of the graph.

A derivative carries gates: conditions outside which it is 0. They are applied as late as
possible, and by selection, so that the NaN of a branch not taken never meets a multiplication.
"""

from collections import defaultdict
from collections.abc import Sequence

from fastops.symbolic.graph import (
    ONE,
    TRUE,
    ZERO,
    Node,
    every,
    in_order,
    negate,
    some,
    total,
    where,
)
from fastops.symbolic.operations import OPERATIONS, Gated

_Part = tuple[Node, tuple[Node, ...]]


def gradient(root: Node, inputs: Sequence[Node]) -> list[Node]:
    wanted = sum(x.inputs for x in inputs)
    parts: dict[Node, list[_Part]] = defaultdict(list, {root: [(ONE, ())]})
    for node in reversed(in_order([root])):
        if not (node.arguments and parts[node]):
            continue
        slope, gates = _merged(parts[node])
        pulled = OPERATIONS[node.operation].pullback(slope, node, *node.arguments)
        for argument, part in zip(node.arguments, pulled, strict=True):
            if part is not None and argument.inputs & wanted:
                own, gate = part if isinstance(part, Gated) else (part, TRUE)
                parts[argument].append((own, gates if gate in (TRUE, *gates) else (*gates, gate)))
    merged = [_merged(parts[x]) if parts[x] else (ZERO, ()) for x in inputs]
    return [where(every(gates), slope, 0) for slope, gates in merged]


def _merged(parts: list[_Part]) -> _Part:
    """The sum of some parts, under the gates that they share."""
    shared = tuple(gate for gate in parts[0][1] if all(gate in gates for _, gates in parts))
    slopes = defaultdict(list)
    for slope, gates in parts:
        slopes[every(gate for gate in gates if gate not in shared)].append(slope)
    either = some(slopes)
    if len(slopes) == 2 and negate(first := next(iter(slopes))) in slopes:
        return where(first, *map(total, slopes.values())), shared
    merged = total(where(gate, total(group), 0) for gate, group in slopes.items())
    return merged, shared if either == TRUE else (*shared, either)
