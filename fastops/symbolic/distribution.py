"""The PyMC class of a formula."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.distribution import _support_point
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.distributions.transforms import _default_transform
from pymc.logprob.utils import CheckParameterValue

from fastops.distributions.base import LARGEST_COUNT, KernelRV, distribution_of
from fastops.distributions.observed import Fault
from fastops.symbolic.density import lowering_of
from fastops.symbolic.draws import draw
from fastops.symbolic.graph import ONE, ZERO, Node, in_order
from fastops.symbolic.operations import evaluate

if TYPE_CHECKING:
    from fastops.symbolic.compiled import CompiledFormula

# PyTensor's names for the operations that a bound may have, where they are not the graph's own.
_IN_PYTENSOR = {"less": "lt", "less_equal": "le", "equal": "eq", "and": "and_", "or": "or_"}
_IN_PYTENSOR |= {"not": "invert", "vanishing_mul": "mul", "gap": "sub", "atan": "arctan"}


class FormulaCheck(CheckParameterValue):
    """PyTensor pastes a check's message into C source, so there it has none of the user's names."""

    def c_code(self, *args: Any) -> str:
        return CheckParameterValue("parameters that meet the formula's constraints").c_code(*args)


class FormulaRV(KernelRV):
    __props__ = (*KernelRV.__props__, "compiled")

    def __init__(self, compiled: "CompiledFormula", **props: Any) -> None:
        self.compiled = compiled
        props.setdefault("name", compiled.name)
        super().__init__(props.pop("kernel", compiled.kernel), **props)

    def rng_fn(self, rng: np.random.Generator, *args: Any) -> np.ndarray:
        *params, size = args
        return draw(self.kernel, self.compiled.sampler, params, size, rng)

    def logp(self, value: Any, *params: Any) -> Any:
        checked = super().logp(value, *params).owner
        return FormulaCheck(checked.op.msg, checked.op.can_be_replaced_by_ninf)(*checked.inputs)

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        formula = self.compiled.formula
        yield Fault(np.isinf(value), "is infinite")
        if 0 in self.kernel.counts:
            yield Fault(value != np.floor(value), "is not a whole number")
            yield Fault(abs(value) > LARGEST_COUNT, "is beyond 2**53")
        inputs = [value, *(known[name] for name in self.parameters)]
        low, high = self.compiled.integrator.ends(inputs[1:])
        outside = (value < low) | (value > high)
        lowering = lowering_of(formula, ranged=False)
        for condition in formula.support:
            if condition.free_symbols == {formula.value}:
                outside = outside | ~evaluate([lowering.condition(condition)], inputs)[0]
        yield Fault(outside, "is outside the support")

    def ends(self, params: Sequence[Any]) -> tuple[Any, Any]:
        """The bounds as tensors; None where there is none."""
        integrator = self.compiled.integrator
        low, high = (
            [_tensor(x, params) for x in end] for end in (integrator.lower, integrator.upper)
        )
        return reduce(pt.maximum, low) if low else None, reduce(pt.minimum, high) if high else None


def distribution_for(compiled: "CompiledFormula") -> type:
    doc = f"A distribution from a formula, with parameters {', '.join(compiled.kernel.inputs[1:])}."
    return distribution_of(FormulaRV(compiled), doc)


@_support_point.register(FormulaRV)
def _starting_point(op: FormulaRV, rv: Any, rng: Any, size: Any, *params: Any) -> Any:
    low, high = op.ends(params)
    if low is None:
        point = pt.zeros(()) if high is None else high - 1
    elif op.compiled.integrator.discrete:
        point = pt.ceil(low)
    else:
        point = low + 1 if high is None else (low + high) / 2
    shape = pt.broadcast_shape(point, *params) if rv_size_is_none(size) else size
    return pt.broadcast_to(point, shape).astype(rv.dtype)


@_default_transform.register(FormulaRV)
def _transform(op: FormulaRV, rv: Any) -> Any:
    integrator = op.compiled.integrator
    ends = set(integrator.lower), set(integrator.upper)
    if integrator.discrete or not any(ends):
        return None
    if ends == ({ZERO}, set()):
        return transforms.log
    if ends == ({ZERO}, {ONE}):
        return transforms.logodds
    return transforms.Interval(bounds_fn=lambda rng, size, *params: op.ends(params))


def _tensor(root: Node, params: Sequence[Any]) -> Any:
    tensors: dict[Node, Any] = {}
    for node in in_order([root]):
        name = _IN_PYTENSOR.get(node.operation, node.operation)
        if node.is_number:
            tensors[node] = pt.constant(node.data, dtype="float64")
        elif node.operation == "input":
            tensors[node] = params[node.data - 1]
        elif hasattr(pt, name):
            tensors[node] = getattr(pt, name)(*(tensors[x] for x in node.arguments))
        else:
            raise NotImplementedError(
                f"A bound of the support has {name}. Make the bound a parameter of its own."
            )
    return tensors[root]
