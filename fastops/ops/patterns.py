"""Recognising the PyTensor nodes that the driver can stand in for, in PyTensor 2 and 3."""

from typing import Any

import pytensor.scalar as ps
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor import TensorType, subtensor
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise


def _classes(*names: str) -> tuple[type[Any], ...]:
    # Only PyTensor 2 has separate classes for a single index vector.
    return tuple(vars(subtensor)[name] for name in names if name in vars(subtensor))


GATHERS = _classes("AdvancedSubtensor", "AdvancedSubtensor1")
SCATTERS = _classes("AdvancedIncSubtensor", "AdvancedIncSubtensor1")

_FUNCTIONS = {
    ps.Add: "add",
    ps.Sub: "subtract",
    ps.Mul: "multiply",
    ps.TrueDiv: "divide",
    ps.Neg: "negative",
    ps.Sqr: "square",
    ps.Reciprocal: "reciprocal",
    ps.Sqrt: "sqrt",
    ps.Abs: "absolute",
    ps.Exp: "exp",
    ps.Expm1: "expm1",
    ps.Log: "log",
    ps.Log1p: "log1p",
    ps.Sigmoid: "logistic",
    ps.Softplus: "softplus",
    type(ps.maximum): "maximum",
    type(ps.minimum): "minimum",
    ps.Switch: "choose",
    ps.Cast: "identity",
    ps.Identity: "identity",
}
_PREDICATES = {
    ps.LT: "less",
    ps.LE: "less_equal",
    ps.GT: "greater",
    ps.GE: "greater_equal",
    ps.EQ: "equal",
    ps.NEQ: "not_equal",
    ps.AND: "minimum",
    ps.OR: "maximum",
}


def function_of(node: Apply | None) -> str | None:
    """The driver's name for an elementwise node. Integer arithmetic is left to PyTensor."""
    if node is None or not isinstance(node.op, Elemwise):
        return None
    if any(x.dtype.startswith("complex") for x in node.inputs):
        return None
    dtype = node.outputs[0].dtype
    names = _FUNCTIONS if dtype.startswith("float") else _PREDICATES if dtype == "bool" else {}
    return names.get(type(node.op.scalar_op))


def is_reshaping(node: Apply | None) -> bool:
    """Whether a node only adds or drops axes of length 1."""
    if node is None or not isinstance(node.op, DimShuffle):
        return False
    return list(node.op.shuffle) == sorted(node.op.shuffle)


def is_gather(node: Apply | None) -> bool:
    """Whether a node is `table[i, j, ...]`, with integer arrays of one shape on every axis."""
    return (
        node is not None
        and isinstance(node.op, GATHERS)
        and _index_every_axis(node.inputs[0], node.inputs[1:], node.outputs[0])
    )


def is_scatter(node: Apply) -> bool:
    """Whether a node is the gradient of such a gather: `table[i, j, ...] += rows`."""
    return (
        isinstance(node.op, SCATTERS)
        and not node.op.set_instead_of_inc
        and not getattr(node.op, "ignore_duplicates", False)
        and _index_every_axis(node.inputs[0], node.inputs[2:], node.inputs[1])
    )


def is_slice_of_data(variable: Variable) -> bool:
    node = variable.owner
    return (
        node is not None
        and isinstance(node.op, subtensor.Subtensor)
        and isinstance(node.inputs[0], SharedVariable)
    )


def has_extremum(fgraph: FunctionGraph, variable: Variable) -> bool:
    """Whether the graph takes a tensor's largest or smallest element."""
    return any(
        _FUNCTIONS.get(type(client.op.scalar_op)) in ("maximum", "minimum")
        if isinstance(client.op, CAReduce)
        else function_of(client) == "negative" and has_extremum(fgraph, client.outputs[0])
        for client, _ in fgraph.clients[variable]
    )


def subscripts(node: Apply) -> tuple[Any, ...]:
    """What stands between the brackets of an indexing node."""
    layout = getattr(node.op, "idx_list", None)
    given = tuple(node.inputs[1:])
    return subtensor.indices_from_subtensor(given, layout) if layout else given


def _index_every_axis(table: Variable, indexes: list[Variable], rows: Variable) -> bool:
    return len(indexes) == table.ndim and all(
        isinstance(index.type, TensorType)
        and "int" in index.dtype
        and index.type.broadcastable == rows.type.broadcastable
        for index in indexes
    )
