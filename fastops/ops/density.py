"""The one Op for every kernel: a log-density and its partials in one pass."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.replace import _vectorize_node

from fastops.core import program
from fastops.core.curvature import curvature
from fastops.core.kernel import Kernel
from fastops.core.program import Input, Output, Program, Value
from fastops.ops.base import DriverOp, readable, row_axes


class RowOp(DriverOp):
    """An Op on a kernel's inputs, which it broadcasts together.

    The inputs in `linked` are given as their log or their logit.
    """

    kernel: Kernel
    linked: tuple[int, ...]

    def results(self, inputs: Sequence[Value]) -> list[Value | None]:
        """A value for each output, and None for the scalar that reports validity."""
        raise NotImplementedError

    def output_types(self, rows: pt.TensorType) -> list[pt.TensorType]:
        raise NotImplementedError

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [readable(x) for x in inputs]
        if len(tensors) != len(self.kernel.inputs):
            raise TypeError(f"{self.kernel.name} takes {', '.join(self.kernel.inputs)}.")
        rows = pt.TensorType("float64", _broadcast_shape(self.kernel, tensors))
        return Apply(self, tensors, [output() for output in self.output_types(rows)])

    def program(self, node: Apply) -> Program:
        ndim = node.outputs[0].ndim
        return _program(self, ndim, tuple((x.dtype, row_axes(x, ndim)) for x in node.inputs))

    def __str__(self) -> str:
        return f"{type(self).__name__}{{{self.kernel.name}}}"


class Density(RowOp):
    """Gives each row's logp, whether all rows are valid, and the partials for `partials`."""

    __props__ = ("kernel", "linked", "partials")

    def __init__(
        self, kernel: Kernel, linked: tuple[int, ...] = (), partials: tuple[int, ...] | None = None
    ) -> None:
        self.kernel, self.linked = kernel, linked
        self.partials = kernel.differentiable if partials is None else partials

    def results(self, inputs: Sequence[Value]) -> list[Value | None]:
        logp, partials = program.density(self.kernel, inputs)
        return [logp, None, *(partials[i] for i in self.partials)]

    def output_types(self, rows: pt.TensorType) -> list[pt.TensorType]:
        return [rows, pt.dscalar, *[rows] * len(self.partials)]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True, False, *[True] * len(self.partials)] for _ in node.inputs]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Any]
    ) -> list[Variable]:
        gradients = []
        for i, x in enumerate(inputs):
            if not x.dtype.startswith("float") or i in self.kernel.counts:
                gradients.append(pt.zeros_like(x, dtype=pytensor.config.floatX))
            elif i not in self.partials:
                gradients.append(grad_not_implemented(self, i, x, self.why_fixed(i)))
            else:
                terms = [
                    cotangent * slope
                    for cotangent, slope in self._slopes(i, inputs, outputs, cotangents)
                    if not isinstance(cotangent.type, DisconnectedType)
                ]
                gradients.append(_sum_to(x, sum(terms[1:], terms[0])))
        return gradients

    L_op = pullback

    def _slopes(
        self, i: int, inputs: Sequence[Variable], outputs: Sequence[Variable], labels: Sequence[Any]
    ) -> list[tuple[Any, Variable]]:
        """Each differentiable output's label, and its derivative along input `i`."""
        second = Curvature(self.kernel, self.linked, self.partials, i)(*inputs, return_list=True)
        first = outputs[2 + self.partials.index(i)]
        return [(labels[0], first), *zip(labels[2:], second, strict=True)]

    def why_fixed(self, i: int) -> str:
        return f"`{self.kernel.inputs[i]}` of {self.kernel.name} is fixed, not differentiated."


class Curvature(RowOp):
    """The derivatives of the partials for `partials` along one input."""

    __props__ = ("kernel", "linked", "partials", "along")

    def __init__(
        self, kernel: Kernel, linked: tuple[int, ...], partials: tuple[int, ...], along: int
    ) -> None:
        self.kernel, self.linked, self.partials, self.along = kernel, linked, partials, along

    def results(self, inputs: Sequence[Value]) -> list[Value | None]:
        return [*curvature(self.kernel, inputs, self.partials, self.along)]

    def output_types(self, rows: pt.TensorType) -> list[pt.TensorType]:
        return [rows] * len(self.partials)

    def pullback(self, inputs: Sequence[Variable], *_: Any) -> list[Variable]:
        reason = "fastops has no third derivatives."
        return [grad_not_implemented(self, i, x, reason) for i, x in enumerate(inputs)]

    L_op = pullback


def row_logp(kernel: Kernel, *inputs: Any) -> Variable:
    """Each row's logp. A row with invalid parameters gets -inf."""
    return _logp_and_validity(kernel, inputs)[0]


def checked_logp(kernel: Kernel, *inputs: Any) -> Variable:
    """Each row's logp, under PyMC's check of the parameters."""
    from pymc.logprob.utils import CheckParameterValue

    logp, valid = _logp_and_validity(kernel, inputs)
    return CheckParameterValue(kernel.requirement, True)(logp, valid > 0)


def logp_function(kernel: Kernel) -> Callable[..., Variable]:
    """`row_logp` with the kernel's own names and defaults."""
    return _Logp(kernel)


class _Logp:
    """A likelihood's log-density on tensors, one logp a row. Invalid rows give -inf."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.__name__ = f"{kernel.name}_logp"
        self.__signature__ = kernel.signature

    def __call__(self, *args: Any, **kwargs: Any) -> Variable:
        return row_logp(self.kernel, *self.kernel.bind(*args, **kwargs))


def _logp_and_validity(kernel: Kernel, inputs: Sequence[Any]) -> tuple[Variable, Variable]:
    node = Density(kernel).make_node(*inputs)
    logp, valid = node.outputs[:2]
    if not any(x.dtype == "float64" for x in node.inputs):
        logp = logp.astype(pytensor.config.floatX)
    return logp, valid


@lru_cache(maxsize=512)
def _program(op: RowOp, ndim: int, layouts: tuple[tuple[str, tuple[int, ...]], ...]) -> Program:
    inputs = [Input(None, dtype, axes) for dtype, axes in layouts]
    results = op.results([program.load(x) for x in inputs])
    outputs = [Output(value, () if value is None else tuple(range(ndim))) for value in results]
    return program.assemble(op.kernel, ndim, inputs, outputs, op.linked)


def _broadcast_shape(kernel: Kernel, inputs: Sequence[Variable]) -> tuple[int | None, ...]:
    shape: list[int | None] = []
    for axis in range(-max(x.ndim for x in inputs), 0):
        lengths = {x.type.shape[axis] for x in inputs if x.ndim >= -axis} - {1}
        known = lengths - {None}
        if len(known) > 1:
            given = zip(kernel.inputs, inputs, strict=True)
            shapes = ", ".join(f"{name} {x.type.shape}" for name, x in given if x.ndim)
            raise ValueError(f"The shapes given to {kernel.name} do not broadcast: {shapes}.")
        shape.append(next(iter(known or lengths or {1})))
    return tuple(shape)


def _sum_to(x: Variable, rows: Variable) -> Variable:
    """Sum over the axes along which `x` was broadcast."""
    spanned = row_axes(x, rows.ndim)
    axes = [axis for axis in range(rows.ndim) if axis not in spanned]
    if axes:
        rows = rows.sum(axes, keepdims=True).dimshuffle(*range(rows.ndim - x.ndim, rows.ndim))
    return rows.astype(x.dtype)


@_vectorize_node.register(RowOp)
def _vectorize(op: RowOp, node: Apply, *batched: Variable) -> Any:
    ndim = node.outputs[0].ndim
    aligned = [
        pt.expand_dims(new, tuple(range(new.ndim - old.ndim, new.ndim - 2 * old.ndim + ndim)))
        if new.ndim > old.ndim
        else new
        for old, new in zip(node.inputs, batched, strict=True)
    ]
    outputs = list(op.make_node(*aligned).outputs)
    batch_ndim = outputs[0].ndim - ndim
    if isinstance(op, Density) and batch_ndim:
        # One bad member must not condemn the batch; its own rows are -inf anyway.
        outputs[1] = pt.ones((1,) * batch_ndim, "float64")
    return outputs
