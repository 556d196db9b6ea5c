"""Ops that run in an extension module, from Python and from PyTensor's C back end."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Variable
from pytensor.link.c.op import COp

from fastops import _core
from fastops.core.program import VERSION_KEY, Program


class NativeOp(COp):
    """Hands some words and its inputs to `module`. Every output is a new float64 array."""

    module: ModuleType

    def words(self, node: Apply) -> np.ndarray:
        raise NotImplementedError

    def shape_sources(self, node: Apply) -> Sequence[Sequence[tuple[int, int] | None]]:
        """For each axis of each output, an input and its axis of that length; None for 1."""
        raise NotImplementedError

    def infer_shape(self, *args: Any) -> list[tuple]:
        # PyTensor 2 passes the graph first.
        node, shapes = args[-2:]
        return [
            tuple(1 if at is None else shapes[at[0]][at[1]] for at in sources)
            for sources in self.shape_sources(node)
        ]

    def perform(self, node: Apply, inputs: Sequence[Any], storage: Sequence[list]) -> None:
        arrays = tuple(np.asarray(x, var.dtype) for x, var in zip(inputs, node.inputs, strict=True))
        for cell, result in zip(storage, self.module.run(self.words(node), arrays), strict=True):
            cell[0] = result

    def c_code(
        self, node: Apply, name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        words = ", ".join(f"{word % 2**64}ULL" for word in self.words(node).tolist())
        capsule = f"{self.module.__name__}.execute_capsule"
        keep_results = "".join(
            f"""
            Py_XDECREF({output});
            {output} = (PyArrayObject *)PyList_GET_ITEM(results, {i});
            Py_INCREF({output});"""
            for i, output in enumerate(outputs)
        )
        return f"""
        {{
            /* fastops {VERSION_KEY} */
            typedef PyObject *Execute(const void *, PyObject *, const void *);
            static const npy_uint64 program[] = {{{words}}};
            static Execute *execute = NULL;
            if (!execute) execute = (Execute *)PyCapsule_Import("{capsule}", 0);
            PyObject *arrays = execute ? PyTuple_Pack({len(inputs)}, {", ".join(inputs)}) : NULL;
            PyObject *results = arrays ? execute(program, arrays, NULL) : NULL;
            Py_XDECREF(arrays);
            if (!results) {sub["fail"]}
            {keep_results}
            Py_DECREF(results);
        }}
        """

    def c_code_cache_version(self) -> tuple:
        return (int.from_bytes(VERSION_KEY.encode(), "big"),)


class DriverOp(NativeOp):
    """Subclasses say which program a node runs in the driver."""

    module = _core

    def program(self, node: Apply) -> Program:
        raise NotImplementedError

    def words(self, node: Apply) -> np.ndarray:
        return self.program(node).array

    def shape_sources(self, node: Apply) -> list[list[tuple[int, int] | None]]:
        program = self.program(node)
        return [program.shape_sources(output) for output in program.outputs]


def readable(variable: Any) -> Variable:
    """A tensor of a type that the driver reads."""
    tensor = pt.as_tensor_variable(variable)
    if tensor.dtype in _core.TYPES:
        return tensor
    if tensor.dtype.startswith("complex"):
        raise TypeError(f"A likelihood takes real numbers, not {tensor.dtype}.")
    return tensor.astype("int64" if tensor.dtype.startswith("uint") else "float64")


def row_axes(variable: Variable, ndim: int) -> tuple[int, ...]:
    """The axes of the rows that a tensor spans when it is broadcast to `ndim` dimensions."""
    pattern = variable.type.broadcastable
    return tuple(-1 if flat else axis for axis, flat in enumerate(pattern, ndim - len(pattern)))
