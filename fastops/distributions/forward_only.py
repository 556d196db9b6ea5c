"""Refusing gradient samplers on a variable that is only for forward draws."""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.compile.ops import ViewOp
from pytensor.tensor import TensorVariable


class _NoGradient(ViewOp):
    __props__ = ("reason",)

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def pullback(self, *_: Any) -> list[TensorVariable]:
        # With PyTensor's own mark of a missing gradient, PyMC would quietly take a slice sampler.
        raise ValueError(self.reason)

    L_op = pullback


class ForwardOnly(Transform):
    """The identity, except that differentiating through it raises `reason`.

    PyMC gives a transform only to a variable that it would sample, so observed variables and
    predictive draws never meet it.
    """

    name = "forward"

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def forward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return value

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return _NoGradient(self.reason)(value)

    def log_jac_det(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        return pt.zeros_like(value)
