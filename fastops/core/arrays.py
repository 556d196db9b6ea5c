"""Running a kernel on NumPy arrays, with NumPy's broadcasting."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fastops import _core
from fastops.core import program
from fastops.core.kernel import Kernel
from fastops.core.program import Input, Output

_NATIVE_TYPES = {np.dtype(name): name for name in _core.TYPES}

# For each array, its dtype and which of its axes are not of length 1.
_Pattern = tuple[tuple[np.dtype, tuple[bool, ...]], ...]


def evaluate(
    kernel: Kernel, inputs: Sequence[Any], partials: tuple[int, ...] = (), linked: tuple = ()
) -> tuple[list[np.ndarray], bool]:
    """The log-density and the partials for some inputs, and whether all rows are valid."""
    arrays = tuple(map(as_numbers, inputs, kernel.inputs))
    *results, valid = _run(_density(kernel, _pattern(arrays), partials, linked), arrays)
    return results, bool(valid)


def sample(
    kernel: Kernel, parameters: Sequence[Any], size: Any, rng: np.random.Generator
) -> np.ndarray:
    """Draws of shape `size`, or of the parameters' shape if that is None."""
    arrays = tuple(map(as_numbers, parameters, kernel.inputs[1:]))
    if size is not None:
        frame = np.broadcast_to(0.0, size)
        if np.broadcast(*arrays, frame).shape != frame.shape:
            shapes = ", ".join(str(array.shape) for array in arrays)
            raise ValueError(f"Parameters of shapes {shapes} do not fit size {frame.shape}.")
        arrays += (frame,)
    draws, valid = _run(sampler(kernel, _pattern(arrays)), arrays, rng.bit_generator)
    if not valid:
        raise invalid_parameters(kernel)
    return draws.astype(np.int64) if 0 in kernel.counts else draws


def invalid_parameters(kernel: Kernel) -> ValueError:
    return ValueError(f"Invalid parameters: {kernel.name} needs {kernel.requirement}.")


def as_numbers(values: Any, name: str) -> np.ndarray:
    """An array of a type that the driver reads."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    array = np.asarray(values)
    if array.dtype in _NATIVE_TYPES:
        return array
    try:
        return array.astype(np.float64, casting="unsafe" if array.dtype == object else "same_kind")
    except (TypeError, ValueError) as error:
        raise TypeError(f"`{name}` must hold real numbers, not {array.dtype}.") from error


def _run(words: np.ndarray, arrays: tuple[np.ndarray, ...], *generator: Any) -> list[np.ndarray]:
    try:
        return _core.run(words, arrays, *generator)
    except ValueError as error:
        error.add_note(f"They are {', '.join(str(array.shape) for array in arrays)}.")
        raise


def _pattern(arrays: tuple[np.ndarray, ...]) -> _Pattern:
    return tuple([(a.dtype, tuple([n != 1 for n in a.shape]) if a.ndim else ()) for a in arrays])


def _inputs(pattern: _Pattern) -> tuple[int, list[Input]]:
    ndim = max((len(spans) for _, spans in pattern), default=0)
    return ndim, [
        Input(
            None,
            _NATIVE_TYPES[dtype],
            tuple(axis if span else -1 for axis, span in enumerate(spans, ndim - len(spans))),
        )
        for dtype, spans in pattern
    ]


@lru_cache(maxsize=1024)
def _density(
    kernel: Kernel, pattern: _Pattern, partials: tuple[int, ...], linked: tuple
) -> np.ndarray:
    ndim, inputs = _inputs(pattern)
    logp, slopes = program.density(kernel, [program.load(array) for array in inputs])
    outputs = [Output(value, tuple(range(ndim))) for value in [logp, *map(slopes.get, partials)]]
    return program.assemble(kernel, ndim, inputs, [*outputs, Output(None)], linked).array


@lru_cache(maxsize=1024)
def sampler(kernel: Kernel, pattern: _Pattern) -> np.ndarray:
    """The program that draws, for the parameters and then any array that lends its shape."""
    ndim, inputs = _inputs(pattern)
    parameters = [program.load(array) for array in inputs[: len(kernel.inputs) - 1]]
    outputs = [Output(program.draw(kernel, parameters), tuple(range(ndim))), Output(None)]
    return program.assemble(kernel, ndim, inputs, outputs).array
