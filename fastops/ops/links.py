"""Preparing a density's parameters before the graph is differentiated.

A kernel is handed the log or the logit of a parameter where the graph has it, and a gather from
one column of a table is put in the form whose gradient the driver can scatter.
"""

from collections.abc import Iterator
from typing import Any

import pytensor.tensor as pt
from pytensor.compile.ops import ViewOp
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorType
from pytensor.tensor.basic import Alloc
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import Reshape, SpecifyShape
from pytensor.tensor.subtensor import Subtensor

from fastops.ops import patterns
from fastops.ops.constants import is_data
from fastops.ops.density import Density

_INVERSES = {"log": "exp", "logit": "logistic"}
# These move or repeat the numbers of their first input, and change none.
_MOVES = (Alloc, DimShuffle, Reshape, SpecifyShape, Subtensor, ViewOp, *patterns.GATHERS)


def fold_links(fgraph: FunctionGraph, node: Apply) -> list[tuple[Variable, Variable]]:
    """The replacements that take exp and logistic links, and gathers, to a density."""
    return [*_link_inputs(fgraph, node), *_pick_columns_first(node)]


def _link_inputs(fgraph: FunctionGraph, node: Apply) -> list[tuple[Variable, Variable]]:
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


def _pick_columns_first(density: Apply) -> Iterator[tuple[Variable, Variable]]:
    """Turns `table[g, k]` and `table[g][:, k]` into `table[:, k][g]`."""
    for variable in ancestors(density.inputs):
        table, subscripts = _as_one_gather(variable.owner)
        rows = [x for x in subscripts if not _is_integer(x, 0)]
        if (
            0 < len(rows) < len(subscripts) == table.ndim
            and all(_is_integer(x, variable.ndim) for x in rows)
            # Data have no gradient, and may be far longer than the rows of a minibatch.
            and not is_data(table)
        ):
            column = table[tuple(x if _is_integer(x, 0) else slice(None) for x in subscripts)]
            yield variable, column[tuple(rows)]


def _as_one_gather(node: Apply | None) -> tuple[Any, tuple[Any, ...]]:
    """A table and its subscripts, of which there are none if the node is no gather."""
    if node is not None and isinstance(node.op, patterns.GATHERS):
        return node.inputs[0], patterns.subscripts(node)
    if node is not None and isinstance(node.op, Subtensor):
        table, inner = _as_one_gather(node.inputs[0].owner)
        outer, ndim = patterns.subscripts(node), node.outputs[0].ndim
        whole = all(map(_is_whole, (*inner[1:], *outer[:ndim])))
        if inner and whole and _is_integer(inner[0], ndim):
            return table, (inner[0], *outer[ndim:])
    return None, ()


def _is_whole(subscript: Any) -> bool:
    # PyTensor 2 holds a gather's slices as constants.
    given = subscript.data if isinstance(subscript, Constant) else subscript
    return isinstance(given, slice) and given == slice(None)


def _is_integer(subscript: Any, ndim: int) -> bool:
    kind = getattr(subscript, "type", None)
    return "int" in getattr(kind, "dtype", "") and ndim == (
        kind.ndim if isinstance(kind, TensorType) else 0
    )
