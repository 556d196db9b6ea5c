"""Values against bounds that are in the data's units.

Single precision cannot hold a number such as 0.1. So a value counts as at a bound if it is exactly
that bound rounded to single precision, or the decimal that a constant bound was rounded from.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from fastops.core.kernel import Kernel
from fastops.ops.constants import constant_value, is_data
from fastops.ops.density import row_logp

# Data in any precision is likely to hold multiples of this.
_ROUND_STEP = 1 / 16


class BoundedLogp:
    """A likelihood's log-density on tensors, one logp a row. Invalid rows give -inf.

    A value that only single precision parts from `lower` or `upper` counts as at that bound.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.__name__ = f"{kernel.name}_logp"
        self.__signature__ = kernel.signature

    def __call__(self, *args: Any, **kwargs: Any) -> TensorVariable:
        value, *params = map(pt.as_tensor_variable, self.kernel.bind(*args, **kwargs))
        return row_logp(self.kernel, snapped(value, *params[-2:]), *params)


def snapped(value: TensorVariable, lower: TensorVariable, upper: TensorVariable) -> TensorVariable:
    """The value, moved onto a bound where only single precision parts them."""
    # PyMC widens data as it takes it in, so its type no longer tells how it was saved.
    single, data = value.dtype == "float32", is_data(value)
    moved = value
    for bound, is_inside in ((lower, np.greater), (upper, np.less)):
        if not (single or (data and is_data(bound))):
            continue
        if (known := constant_value(bound)) is not None:
            if np.all((other := alias(known)) == known):
                continue
            at_bound = pt.eq(value, other)
            # A bound of 5 - 1e-9 is meant to leave 5 inside, unless the data is all single.
            is_round = other / _ROUND_STEP == np.floor(other / _ROUND_STEP)
            if np.any(doubtful := is_round & is_inside(other, known)):
                at_bound &= pt.eq(value, value.astype("float32")).all() | ~doubtful
        elif bound.dtype == "float64":
            at_bound = pt.eq(value, bound.astype("float32")) & pt.neq(value, bound)
        else:
            continue
        moved = pt.switch(at_bound, bound, moved)
    return moved


def alias(bound: np.ndarray) -> np.ndarray:
    """The same number as the other precision has it."""
    with np.errstate(over="ignore"):
        other = np.array(bound.astype(np.float32), dtype=np.float64)
    single = other == bound
    distinct, places = np.unique(other[single], return_inverse=True)
    decimal = distinct.astype(np.float32).astype(str).astype(np.float64)
    # A whole number stands for itself.
    other[single] = np.where(distinct == np.floor(distinct), distinct, decimal)[places]
    return other
