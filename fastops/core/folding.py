"""Computing the terms of constant data once, when a program is built."""

from collections.abc import Sequence

from fastops import _core
from fastops.core import program
from fastops.core.kernel import Kernel
from fastops.core.program import Input, Instruction, Output, Value


def fold_constants(
    kernel: Kernel, ndim: int, outputs: Sequence[Output], linked: Sequence[int]
) -> list[Output]:
    """The same outputs, reading from new constant inputs what depends on constant rows alone."""
    instructions = program.in_order(output.value for output in outputs)
    spans: dict[Instruction, frozenset[int]] = {}
    for instruction in instructions:
        if _is_constant(kernel, instruction, spans):
            arrays = [instruction.argument, *instruction.indexes]
            own = [axis for x in arrays if isinstance(x, Input) for axis in x.axes if axis >= 0]
            inherited = (spans[value.instruction] for value in instruction.reads)
            spans[instruction] = frozenset(own).union(*inherited)

    # Scalars are left alone: the driver computes them once a call, which costs next to nothing.
    frontier = dict.fromkeys(
        value
        for instruction in instructions
        if instruction not in spans
        for value in instruction.reads
        if spans.get(value.instruction) and not _is_float64_load(value.instruction)
    )
    wanted = program.wanted_partials(kernel, outputs)
    folded: dict[Value, Value] = {}
    for spanned in dict.fromkeys(spans[value.instruction] for value in frontier):
        axes = tuple(sorted(spanned))
        values = [value for value in frontier if spans[value.instruction] == spanned]
        terms = [Output(value, axes) for value in values]
        inputs = program.inputs_of(terms)
        words = program.assemble(kernel, ndim, inputs, terms, linked, wanted).array
        results = _core.run(words, tuple(array.source for array in inputs))
        for value, result in zip(values, results, strict=True):
            folded[value] = program.load(Input(result, "float64", axes))
    return program.substitute(outputs, folded, {})


def _is_float64_load(instruction: Instruction) -> bool:
    return instruction.opcode == "load" and instruction.argument.dtype == "float64"


def _is_constant(kernel: Kernel, instruction: Instruction, known: dict) -> bool:
    if instruction.opcode in ("load", "gather"):
        return all(array.constant for array in (instruction.argument, *instruction.indexes))
    if instruction.opcode == "stage" and instruction.argument == len(kernel.stages) - 1:
        return False  # It also reports validity.
    return instruction.opcode in ("constant", "apply", "stage") and all(
        value.instruction in known for value in instruction.reads
    )
