"""Fewer rows with the same sums: repeated rows merged, and sufficient statistics."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastops.core import program
from fastops.core.kernel import Kernel
from fastops.core.program import Input, Instruction, Output, Value
from fastops.core.statistics import representative_weights

# Below this a call is all overhead.
FEWEST_ROWS = 32
# Weights cost a product for each output, so they must remove at least this share of the rows.
LEAST_SAVING = 0.1


def compress_rows(
    kernel: Kernel, ndim: int, outputs: Sequence[Output]
) -> tuple[int, Sequence[Output]]:
    """Outputs with the same totals from fewer rows, sorted by group, and the rows' new ndim."""
    arrays = [array for array in program.inputs_of(outputs) if array.by_row]
    if not arrays or any(axis >= 0 for output in outputs for axis in output.axes):
        return ndim, outputs
    instructions = program.in_order(output.value for output in outputs)
    value = _summarised_value(kernel, instructions, outputs)
    if not all(array.constant for array in arrays):
        # The driver can summarise one kind of data anew in each call.
        if arrays == [value] and kernel.statistics == "normal" and arrays[0].dtype == "float64":
            return ndim, _weighted(outputs, Value(Instruction("weight", value)))
        return ndim, outputs
    columns = dict(zip(arrays, _as_columns(arrays, ndim), strict=True))
    rows = len(columns[arrays[0]])
    if rows < FEWEST_ROWS:
        return ndim, outputs

    indexes = _indexes(instructions, outputs)
    keys = [columns[array] for array in dict.fromkeys(indexes + arrays) if array is not value]
    if _has_repeats(keys, rows):
        kept, weights = _merge(keys, columns[value] if value else None, kernel.statistics)
    else:
        kept, weights = np.arange(rows), np.ones(rows)
    weighted = len(kept) <= (1 - LEAST_SAVING) * rows
    if not weighted:
        if not indexes:
            return ndim, outputs
        kept = np.lexsort([columns[index] for index in indexes][::-1])

    chosen = {array: Input(columns[array][kept], array.dtype, (0,)) for array in arrays}
    outputs = program.substitute(outputs, {}, chosen)
    if weighted:
        outputs = _weighted(outputs, program.load(Input(weights, "float64", (0,))))
    return 1, outputs


def _weighted(outputs: Sequence[Output], weight: Value) -> list[Output]:
    return [
        replace(out, value=out.value and program.apply("multiply", out.value, weight))
        for out in outputs
    ]


def _indexes(instructions: Sequence[Instruction], outputs: Sequence[Output]) -> list[Input]:
    users: list[Instruction | Output] = [*instructions, *outputs]
    return list(dict.fromkeys(index for user in users for index in user.indexes))


def _as_columns(arrays: Sequence[Input], ndim: int) -> list[np.ndarray]:
    def aligned(array: Input) -> np.ndarray:
        lengths = dict(zip(array.axes, array.source.shape, strict=True))
        return array.source.reshape([lengths.get(axis, 1) for axis in range(ndim)])

    return [column.ravel() for column in np.broadcast_arrays(*map(aligned, arrays))]


def _has_repeats(keys: Sequence[np.ndarray], rows: int) -> bool:
    """Whether a full sort may pay. If a tenth of the rows repeat, so do 40 of this sample."""
    if not keys:
        return True
    size = min(rows, 20 * math.isqrt(rows))
    sample = np.random.default_rng(0).choice(rows, size, replace=False)
    sampled = [key[sample] for key in keys]
    return not _starts(sampled, np.lexsort(sampled)).all()


def _starts(keys: Sequence[np.ndarray], order: np.ndarray) -> np.ndarray:
    """Which rows, taken in this order, differ from the one before."""
    starts = np.arange(len(order)) == 0
    for key in keys:
        ordered = key[order]
        starts[1:] |= ordered[1:] != ordered[:-1]
    return starts


def _merge(
    keys: list[np.ndarray], value: np.ndarray | None, statistics: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to keep, and their weights."""
    columns = keys if value is None else [*keys, value]
    order = np.lexsort(columns[::-1])
    firsts = np.flatnonzero(_starts(columns, order))
    kept, weights = order[firsts], np.diff(firsts, append=len(order)).astype(float)
    if value is not None and statistics is not None:
        weights = representative_weights(statistics, value[kept], weights, _starts(keys, kept))
    return kept[weights > 0], weights[weights > 0]


def _summarised_value(
    kernel: Kernel, instructions: Sequence[Instruction], outputs: Sequence[Output]
) -> Input | None:
    """The input that holds the value, if every output is linear in its sufficient statistics."""
    if kernel.statistics is None or 0 in program.wanted_partials(kernel, outputs):
        return None
    stages = {i: kernel.stages[i.argument] for i in instructions if i.opcode == "stage"}
    loads = {i.reads[0].instruction for i, stage in stages.items() if stage.reads[0] == 0}
    if len(loads) != 1 or (load := loads.pop()).opcode != "load" or not load.argument.by_row:
        return None
    users = [i for i in instructions if i is not load and i.argument is load.argument]
    if users or load.argument in _indexes(instructions, outputs):
        return None

    # The degree of each result as a polynomial in the statistics; inf if it is none.
    degrees = {load: math.inf}
    for instruction in instructions:
        of_reads = [degrees[value.instruction] for value in instruction.reads]
        if instruction in stages:
            by_column = zip(stages[instruction].reads, of_reads, strict=True)
            if any(degree for column, degree in by_column if 0 < column < len(kernel.inputs)):
                return None
            degrees[instruction] = 1 if any(of_reads) else 0
        elif instruction is not load:
            degrees[instruction] = _degree(instruction.argument, of_reads)
    linear = all(degrees[out.value.instruction] <= 1 for out in outputs if out.value)
    return load.argument if linear else None


def _degree(function: object, degrees: Sequence[float]) -> float:
    if not any(degrees) or function in ("add", "subtract", "negative"):
        return max(degrees, default=0)
    if function == "multiply":
        return sum(degrees)
    if (function == "divide" and not degrees[1]) or (function == "choose" and not degrees[0]):
        return max(degrees)
    return math.inf
