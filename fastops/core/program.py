"""Programs for the driver: what to load, compute and write for each row.

A program is built as a graph of `Value`s, and `assemble` turns it into the words that
csrc/abi.h lays out.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastops import __version__, _core
from fastops.core.kernel import Kernel

# Part of every cache key and symbol, so that an upgrade never loads stale compiled code.
VERSION_KEY = f"{__version__}_{_core.ABI_DIGEST}".replace(".", "_")


@dataclass(frozen=True, eq=False)
class Input:
    """An array. `axes` has, for each of its own axes, the axis of the rows it spans, or -1.

    `source` is a NumPy array if the data are constant, else whatever stands for them.
    """

    source: Any
    dtype: str
    axes: tuple[int, ...]

    @property
    def constant(self) -> bool:
        return isinstance(self.source, np.ndarray)

    @property
    def by_row(self) -> bool:
        return any(axis >= 0 for axis in self.axes)


@dataclass(frozen=True, eq=False)
class Instruction:
    opcode: str
    argument: Any = 0
    reads: tuple[Value, ...] = ()
    indexes: tuple[Input, ...] = ()
    writes: int = 1


class Value(NamedTuple):
    """One result of an instruction: a number for each row."""

    instruction: Instruction
    position: int = 0


@dataclass(frozen=True)
class Output:
    """A value summed over the axes not in `axes`, or at `indexes` into the shape of `like`.

    Without a value, it reports whether the parameters of every row were valid.
    """

    value: Value | None
    axes: tuple[int, ...] = ()
    like: Input | None = None
    indexes: tuple[Input, ...] = ()

    @property
    def total(self) -> bool:
        """Whether it is one number for all the rows."""
        return not self.indexes and all(axis < 0 for axis in self.axes)


class Layout(NamedTuple):
    """An assembled input or output. `like` is the number of an input, or -1."""

    dtype: str
    axes: tuple[int, ...]
    like: int = -1


@dataclass(frozen=True)
class Program:
    kernel: Kernel
    words: tuple[int, ...] = field(repr=False)
    inputs: tuple[Layout, ...]
    outputs: tuple[Layout, ...]

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(self.words, dtype=np.int64)

    def __getstate__(self) -> tuple[str, dict[str, Any]]:
        return VERSION_KEY, vars(self)

    def __setstate__(self, state: tuple[str, dict[str, Any]]) -> None:
        # The words name stages and columns, which another version may lay out differently.
        version, members = state
        if version != VERSION_KEY:
            raise ValueError(
                f"This was compiled by fastops {version}, and this process runs {VERSION_KEY}. "
                "Compile the model again, with the same fastops on every machine."
            )
        vars(self).update(members)

    def shape_sources(self, output: Layout) -> list[tuple[int, int] | None]:
        """For each axis of an output, an input and its axis of that length; None for 1."""
        if output.like >= 0:
            return [(output.like, d) for d in range(len(output.axes))]
        spans = {
            axis: (i, d)
            for i, layout in enumerate(self.inputs)
            for d, axis in enumerate(layout.axes)
            if axis >= 0
        }
        return [spans.get(axis) for axis in output.axes]


def constant(number: float) -> Value:
    return Value(Instruction("constant", float(number)))


def load(array: Input, *indexes: Input) -> Value:
    return Value(Instruction("gather" if indexes else "load", array, indexes=indexes))


def apply(function: str, *arguments: Value) -> Value:
    """An elementwise function from csrc/driver/functions.c."""
    return Value(Instruction("apply", function, arguments))


def kernel_columns(kernel: Kernel, inputs: Mapping[int, Value]) -> dict[int, Value]:
    """Every column of a kernel that these inputs determine, by number."""
    columns = dict(inputs)
    for number, stage in enumerate(kernel.stages):
        if all(column in columns for column in stage.reads):
            reads = tuple(columns[column] for column in stage.reads)
            instruction = Instruction("stage", number, reads, writes=len(stage.writes))
            columns |= {c: Value(instruction, i) for i, c in enumerate(stage.writes)}
    return columns


def density(kernel: Kernel, inputs: Sequence[Value]) -> tuple[Value, dict[int, Value]]:
    """A kernel's result, and its partials by the number of the input."""
    columns = kernel_columns(kernel, dict(enumerate(inputs)))
    partials = {i: columns[_core.FIRST_PARTIAL + i] for i in kernel.differentiable}
    return columns[_core.RESULT], partials


def draw(kernel: Kernel, parameters: Sequence[Value]) -> Value:
    """A random value for each row."""
    if kernel.draw is None:
        raise NotImplementedError(f"{kernel.name} has no sampler.")
    columns = kernel_columns(kernel, dict(enumerate(parameters, start=1)))
    return Value(Instruction("draw", 0, tuple(columns[c] for c in kernel.draw.reads)))


def in_order(values: Iterable[Value | None]) -> list[Instruction]:
    """The instructions behind some values, each after those that it reads."""
    ordered: dict[Instruction, None] = {}

    def visit(instruction: Instruction) -> None:
        if instruction not in ordered:
            for value in instruction.reads:
                visit(value.instruction)
            ordered[instruction] = None

    for value in values:
        if value is not None:
            visit(value.instruction)
    return list(ordered)


def inputs_of(outputs: Sequence[Output]) -> list[Input]:
    """The arrays that some outputs depend on."""
    found: list[Input] = []
    for instruction in in_order(output.value for output in outputs):
        if isinstance(instruction.argument, Input):
            found += [instruction.argument, *instruction.indexes]
    for output in outputs:
        if output.like is not None:
            found += [output.like, *output.indexes]
    return list(dict.fromkeys(found))


def wanted_partials(kernel: Kernel, outputs: Sequence[Output]) -> set[int]:
    """The inputs whose partials some outputs depend on."""
    values = [output.value for output in outputs if output.value is not None]
    values += [value for instruction in in_order(values) for value in instruction.reads]
    columns = {
        kernel.stages[instruction.argument].writes[position]
        for instruction, position in values
        if instruction.opcode == "stage"
    }
    return {column - _core.FIRST_PARTIAL for column in columns if column >= _core.FIRST_PARTIAL}


def substitute(
    outputs: Sequence[Output], values: Mapping[Value, Value], inputs: Mapping[Input, Input]
) -> list[Output]:
    """The same outputs, with some values and some inputs exchanged for others."""
    copies: dict[Instruction, Instruction] = {}

    def copied(value: Value) -> Value:
        return values.get(value) or Value(copies[value.instruction], value.position)

    def exchanged(arrays: Iterable[Input]) -> tuple[Input, ...]:
        return tuple(inputs.get(array, array) for array in arrays)

    for old in in_order(output.value for output in outputs):
        argument = inputs.get(old.argument, old.argument)
        reads = tuple(map(copied, old.reads))
        copies[old] = replace(old, argument=argument, reads=reads, indexes=exchanged(old.indexes))
    return [
        replace(out, value=out.value and copied(out.value), indexes=exchanged(out.indexes))
        for out in outputs
    ]


def assemble(
    kernel: Kernel,
    ndim: int,
    inputs: Sequence[Input],
    outputs: Sequence[Output],
    linked: Iterable[int] = (),
    wanted: Iterable[int] | None = None,
) -> Program:
    """A program over rows of `ndim` axes. An input that nothing reads still lends its shape."""
    if max([ndim, *(len(array.axes) for array in inputs)]) > _core.MAX_DIMS:
        raise ValueError(f"fastops takes arrays of at most {_core.MAX_DIMS} dimensions.")
    numbers = {array: i for i, array in enumerate(inputs)}
    input_layouts = tuple(Layout(array.dtype, array.axes) for array in inputs)
    output_layouts = tuple(
        Layout("float64", output.axes)
        if output.like is None
        else Layout("float64", (-1,) * len(output.like.axes), numbers[output.like])
        for output in outputs
    )
    sinks = [_sink(output, number) for number, output in enumerate(outputs, start=len(inputs))]
    instructions = in_order(Value(sink) for sink in sinks)
    read = dict.fromkeys(value for instruction in instructions for value in instruction.reads)
    registers = {value: number for number, value in enumerate(read)}

    wanted = wanted_partials(kernel, outputs) if wanted is None else wanted
    words = [kernel.identifier, sum(1 << i for i in wanted), sum(1 << i for i in linked), ndim]
    words += [len(inputs), len(outputs), len(registers), len(instructions)]
    for layout in input_layouts + output_layouts:
        words += [_core.TYPES[layout.dtype], len(layout.axes), layout.like, *layout.axes]
    for instruction in instructions:
        words += [_core.OPCODES[instruction.opcode], _encode(instruction.argument, numbers)]
        words += [len(instruction.reads), instruction.writes, len(instruction.indexes)]
        words += [registers[value] for value in instruction.reads]
        words += [registers.get(Value(instruction, i), -1) for i in range(instruction.writes)]
        words += [numbers[index] for index in instruction.indexes]
    return Program(kernel, tuple(words), input_layouts, output_layouts)


def _sink(output: Output, number: int) -> Instruction:
    if output.value is None:
        return Instruction("report", number, writes=0)
    if output.indexes:
        return Instruction("scatter", number, (output.value,), output.indexes, writes=0)
    last = output.value.instruction
    reads = last.reads if output.total and last.argument == "multiply" else (output.value,)
    return Instruction("sum", number, reads, writes=0)


def _encode(argument: Input | str | float | int, numbers: Mapping[Input, int]) -> int:
    if isinstance(argument, Input):
        return numbers[argument]
    if isinstance(argument, str):
        return _core.FUNCTIONS[argument]
    if isinstance(argument, float):
        return int(np.float64(argument).view(np.int64))
    return argument
