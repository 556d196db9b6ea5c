"""Folding what surrounds a density into one run of the driver.

Downstream of the density, the region takes in every elementwise node on its rows, up to the
sums and scatter-adds. Upstream it takes in elementwise nodes and gathers. It knows no pattern
of a whole gradient, so whatever it does not take in is simply stored row by row for PyTensor.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Sum

from fastops.core import program
from fastops.core.compression import compress_rows
from fastops.core.folding import fold_constants
from fastops.core.program import Input, Instruction, Output, Program, Value
from fastops.ops import patterns
from fastops.ops.base import DriverOp, readable, row_axes
from fastops.ops.constants import is_data


class Fused(DriverOp):
    """A density together with its surroundings. It exists only in compiled graphs."""

    __props__ = ("fused", "shapes")

    def __init__(self, fused: Program, shapes: tuple[tuple[int | None, ...], ...]) -> None:
        self.fused, self.shapes = fused, shapes

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, inputs, [pt.tensor(dtype="float64", shape=s) for s in self.shapes])

    def program(self, node: Apply) -> Program:
        return self.fused

    def __str__(self) -> str:
        return f"Fused{{{self.fused.kernel.name}}}"


def fuse(fgraph: FunctionGraph, density: Apply) -> list[tuple[Variable, Variable]]:
    """The replacements that put a `Fused` node in place of a density and its surroundings."""
    region = _Region(fgraph, density)
    leaving = region.outputs()
    kernel, linked = density.op.kernel, density.op.linked
    outputs: Sequence[Output] = list(leaving.values())
    ndim = region.ndim
    # An input that no stage reads still lends its shape.
    unread = [x for x in region.leaves if x not in program.inputs_of(outputs)]
    # Sufficient statistics are those of the value itself, not of its logit.
    if not unread and 0 not in linked:
        ndim, outputs = compress_rows(kernel, ndim, outputs)
    outputs = fold_constants(kernel, ndim, outputs, linked)
    inputs = [*program.inputs_of(outputs), *unread]

    fused = program.assemble(kernel, ndim, inputs, outputs, linked)
    op = Fused(fused, tuple(old.type.shape for old in leaving))
    results = op(*(pt.as_tensor_variable(array.source) for array in inputs), return_list=True)
    replacements = []
    for old, new in zip(leaving, results, strict=True):
        new = new.astype(old.dtype)
        if leaving[old].indexes and not _is_zero(old.owner.inputs[0]):
            new = old.owner.inputs[0] + new
        replacements.append((old, new))
    # Last first, so that a scatter onto an earlier result sees that one replaced too.
    return replacements[::-1]


class _Gather(NamedTuple):
    """`table[indexes]`, where `table` has the shape of `origin`."""

    table: Variable
    indexes: tuple[Variable, ...]
    origin: Variable

    def matches(self, other: "_Gather") -> bool:
        shape = self.origin.type.shape
        alike = None not in shape and shape == other.origin.type.shape
        return self.indexes == other.indexes and (alike or self.origin is other.origin)


class _Region:
    def __init__(self, fgraph: FunctionGraph, density: Apply) -> None:
        self.fgraph, self.density = fgraph, density
        self.pattern = density.outputs[0].type.broadcastable
        self.ndim = len(self.pattern)
        self.axes = row_axes(density.outputs[0], self.ndim)
        self.spanned = {axis for axis in self.axes if axis >= 0}
        self.dependent = set(density.outputs)
        self._constants: dict[object, Variable] = {}
        self._inputs: dict[tuple[Variable, tuple[int, ...]], Input] = {}
        self._gathers: dict[Variable, _Gather | None] = {}
        self._values: dict[tuple[Variable, tuple[int, ...]], Value] = {}

        results = density.op.results([self.value(x) for x in density.inputs])
        self.leaves = [array for array in self._inputs.values() if array.by_row]
        for variable, value in zip(density.outputs, results, strict=True):
            self._values[variable, row_axes(variable, self.ndim)] = value or Value(
                Instruction("valid")
            )

    def outputs(self) -> dict[Variable, Output]:
        """What the rest of the graph needs from the region, in the graph's order."""
        valid = self.density.outputs[1]
        rows = dict.fromkeys(x for x in self.density.outputs if x is not valid)
        scalars = {valid}  # These follow from validity, and are cheap to keep outside as well.
        absorbed: set[Apply] = set()
        totals: dict[Variable, Output] = {}
        for node in self.fgraph.toposort():
            sources = [x for x in node.inputs if x in self.dependent]
            if not sources:
                continue
            self.dependent.update(node.outputs)
            elementwise = patterns.function_of(node) or patterns.is_reshaping(node)
            if total := self._total(node, rows):
                totals[node.outputs[0]] = total
                absorbed.add(node)
            elif not elementwise or not all(x in rows or x in scalars for x in sources):
                continue
            elif all(x in scalars for x in sources):
                if all(node.outputs[0].type.broadcastable):
                    scalars.add(node.outputs[0])
            elif node.outputs[0].type.broadcastable == self.pattern and isinstance(
                node.op, Elemwise
            ):
                rows[node.outputs[0]] = None
                absorbed.add(node)

        def needed(variable: Variable) -> bool:
            return any(client not in absorbed for client, _ in self.fgraph.clients[variable])

        stored = {x: Output(self.value(x), self.axes) for x in rows if needed(x)}
        if not stored and not totals:
            # Only validity is read, but that takes running the kernel.
            stored = {
                self.density.outputs[0]: Output(self.value(self.density.outputs[0]), self.axes)
            }
        return ({valid: Output(None)} if needed(valid) else {}) | stored | totals

    def value(self, variable: Variable, axes: tuple[int, ...] | None = None) -> Value:
        key = (variable, row_axes(variable, self.ndim) if axes is None else axes)
        if key not in self._values:
            self._values[key] = self._compute(*key)
        return self._values[key]

    def _compute(self, variable: Variable, axes: tuple[int, ...]) -> Value:
        node = variable.owner
        if isinstance(variable, Constant) and all(variable.type.broadcastable):
            return program.constant(variable.data.item())
        if patterns.is_reshaping(node):
            moved = dict(zip(node.op.new_order, axes, strict=True))
            source = node.inputs[0]
            return self.value(source, tuple(moved.get(d, -1) for d in range(source.ndim)))
        # What is smaller than the rows, PyTensor computes at its own size.
        inside = variable in self.dependent
        by_row = self.spanned and self.spanned <= set(axes)
        # Our exp may differ from PyTensor's in the last bit, and `x == x.max()` would then fail.
        if inside or (by_row and not patterns.has_extremum(self.fgraph, variable)):
            function = patterns.function_of(node)
            if function == "identity" and not inside:
                # A cast that rounds was asked for.
                function = function if np.can_cast(node.inputs[0].dtype, variable.dtype) else None
            if function:
                return _apply(function, [self.value(x, _within(x, axes)) for x in node.inputs])
            if found := self._gather(variable):
                return program.load(self._table(found.table), *self._indexes(found.indexes, axes))
        return program.load(self._input(variable, axes))

    def _gather(self, variable: Variable) -> _Gather | None:
        """A tensor as one gather. PyTensor applies to the table what the driver cannot apply."""
        if variable not in self._gathers:
            node, found = variable.owner, None
            if patterns.is_gather(node):
                table, *indexes = node.inputs
                # The driver would copy a strided column whole, however few rows a minibatch has.
                if not patterns.is_slice_of_data(table):
                    found = _Gather(table, tuple(indexes), table)
            elif node and isinstance(node.op, Elemwise) and variable.dtype.startswith("float"):
                found = self._apply_to_tables(variable)
            self._gathers[variable] = found
        return self._gathers[variable]

    def _apply_to_tables(self, variable: Variable) -> _Gather | None:
        operands, first = [], None
        for x in variable.owner.inputs:
            if all(x.type.broadcastable):
                operands.append(x.dimshuffle())
                continue
            found = self._gather(x)
            if not found or is_data(found.origin) or not found.matches(first or found):
                return None
            first = found
            operands.append(found.table)
        if first is None:
            return None
        return first._replace(table=variable.owner.op.make_node(*operands).outputs[variable.index])

    def _total(self, node: Apply, rows: dict[Variable, None]) -> Output | None:
        if isinstance(node.op, Sum) and node.inputs[0] in rows:
            if not node.outputs[0].dtype.startswith("float"):
                return None
            summed = range(self.ndim) if node.op.axis is None else node.op.axis
            kept = tuple(axis for d, axis in enumerate(self.axes) if d not in summed)
            value = self.value(node.inputs[0])
            return Output(self._unchecked(value) if Output(value, kept).total else value, kept)
        if patterns.is_scatter(node) and node.inputs[1] in rows:
            table, values, *indexes = node.inputs
            like = self._independent_twin(table)
            usable = like is not None and table not in rows and table.dtype.startswith("float")
            if usable and self.dependent.isdisjoint(indexes):
                at = self._indexes(indexes, self.axes)
                return Output(self.value(values), like=self._table(like), indexes=at)
        return None

    def _unchecked(self, value: Value) -> Value:
        """Drops PyMC's check from a logp that is summed: an invalid row makes that -inf anyway."""
        if value.instruction.argument != "choose":
            return value
        test, logp, otherwise = value.instruction.reads
        is_check = (
            logp == self.value(self.density.outputs[0])
            and otherwise.instruction.argument == -np.inf
            and test.instruction.argument == "greater"
            and test.instruction.reads[0] == self.value(self.density.outputs[1])
            and test.instruction.reads[1].instruction.opcode == "constant"
            and test.instruction.reads[1].instruction.argument == 0
        )
        return logp if is_check else value

    def _independent_twin(self, table: Variable) -> Variable | None:
        """A tensor of a table's shape that can be computed before the region."""
        if table not in self.dependent:
            # A table that is an input already saves PyTensor from allocating zeros.
            known = (x for x, axes in self._inputs if x.type.shape == table.type.shape)
            return table if None in table.type.shape else next(known, table)
        node = table.owner
        if isinstance(node.op, patterns.SCATTERS):
            return self._independent_twin(node.inputs[0])
        if not isinstance(node.op, Elemwise):
            return None
        alike = (x for x in node.inputs if x.type.broadcastable == table.type.broadcastable)
        return next((x for x in map(self._independent_twin, alike) if x is not None), None)

    def _table(self, variable: Variable) -> Input:
        return self._input(variable, (-1,) * variable.ndim)

    def _indexes(self, variables: Sequence[Variable], axes: tuple[int, ...]) -> tuple[Input, ...]:
        return tuple(self._input(x, axes) for x in variables)

    def _input(self, variable: Variable, axes: tuple[int, ...]) -> Input:
        if isinstance(variable, Constant):
            # PyTensor may hold one index as several equal constants, which would split its groups.
            variable = self._constants.setdefault(variable.signature(), variable)
        if (variable, axes) not in self._inputs:
            self._inputs[variable, axes] = as_input(variable, axes)
        return self._inputs[variable, axes]


def as_input(variable: Variable, axes: tuple[int, ...]) -> Input:
    """A program's input for a tensor, with the data itself if that is constant."""
    tensor = readable(variable)
    if isinstance(variable, Constant):
        return Input(np.asarray(variable.data, tensor.dtype, order="C"), tensor.dtype, axes)
    return Input(tensor, tensor.dtype, axes)


def _within(operand: Variable, axes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(
        -1 if flat else a for flat, a in zip(operand.type.broadcastable, axes, strict=True)
    )


def _apply(function: str, arguments: Sequence[Value]) -> Value:
    if function == "identity":
        return arguments[0]
    if function in ("add", "multiply", "minimum", "maximum"):
        return reduce(lambda a, b: program.apply(function, a, b), arguments)
    return program.apply(function, *arguments)


def _is_zero(table: Variable) -> bool:
    value = pt.get_underlying_scalar_constant_value(table, raise_not_constant=False)
    return not isinstance(value, Variable) and value == 0
