"""Handing a kernel the log or the logit of a parameter, where the graph has it."""

import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.basic import Alloc
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import Reshape, SpecifyShape
from pytensor.tensor.subtensor import Subtensor

from fastops.ops import patterns
from fastops.ops.density import Density

_INVERSES = {"log": "exp", "logit": "logistic"}
# These move or repeat the numbers of their first input, and change none.
_MOVES = (Alloc, DimShuffle, Reshape, SpecifyShape, Subtensor, ViewOp, *patterns.GATHERS)


def fold_links(fgraph: FunctionGraph, node: Apply) -> list[tuple[Variable, Variable]]:
    """The replacements that take exp and logistic links into a density."""
    op: Density = node.op
    inputs, links = list(node.inputs), {}
    for i, link in op.kernel.links.items():
        if i not in op.linked and (found := _before(inputs[i], _INVERSES[link])) is not None:
            inputs[i], links[i] = found, link
    if not links:
        return []
    linked = Density(op.kernel, tuple(sorted([*op.linked, *links])), op.partials)
    outputs = list(linked.make_node(*inputs).outputs)
    # In a graph that is differentiated already, PyTensor cancels this against the chain rule.
    for position, i in enumerate(op.partials, start=2):
        if i in links:
            outputs[position] /= node.inputs[i]
            if links[i] == "logit":
                outputs[position] /= pt.sigmoid(-inputs[i])
    return [pair for pair in zip(node.outputs, outputs, strict=True) if fgraph.clients[pair[0]]]


def _before(variable: Variable, function: str) -> Variable | None:
    """The tensor that `function` maps onto this one, if the graph shows it."""
    node = variable.owner
    if node is None:
        return None
    if patterns.function_of(node) == function:
        return node.inputs[0]
    if patterns.function_of(node) == "identity":
        return _before(node.inputs[0], function)
    if isinstance(node.op, _MOVES) and (source := _before(node.inputs[0], function)) is not None:
        return node.op(source, *node.inputs[1:])
    return None
