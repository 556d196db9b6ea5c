"""Values against bounds that are in the data's units.

Single precision cannot hold a number such as 0.1. So a value counts as at a bound if it is exactly
that bound rounded to single precision, or the decimal that a constant bound was rounded from.
"""

from collections.abc import Iterator

import numpy as np
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor import TensorVariable

from fastops.distributions.observed import Fault, constant_value


def snapped(value: TensorVariable, *bounds: TensorVariable) -> TensorVariable:
    """The value, moved onto a bound where only single precision parts them."""
    # PyMC widens data as it takes it in, so its type no longer tells how it was saved.
    single, data = value.dtype == "float32", _is_data(value)
    for bound in bounds:
        if not (single or (data and _is_data(bound))):
            continue
        if (known := constant_value(bound)) is not None:
            if np.any((alias := _alias(known)) != known):
                value = pt.switch(pt.eq(value, alias), bound, value)
        elif bound.dtype == "float64":
            value = pt.switch(pt.eq(value, bound.astype("float32")), bound, value)
    return value


def out_of_bounds(value: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Iterator[Fault]:
    yield Fault((value < lower) & (value != _alias(lower)), "is below `lower`")
    yield Fault((value > upper) & (value != _alias(upper)), "is above `upper`")


def _alias(bound: np.ndarray) -> np.ndarray:
    """The same number as the other precision has it."""
    with np.errstate(over="ignore"):
        alias = np.array(bound.astype(np.float32), dtype=np.float64)
    single = alias == bound
    distinct, places = np.unique(alias[single], return_inverse=True)
    decimal = distinct.astype(np.float32).astype(str).astype(np.float64)
    # A whole number stands for itself.
    alias[single] = np.where(distinct == np.floor(distinct), distinct, decimal)[places]
    return alias


def _is_data(variable: TensorVariable) -> bool:
    return all(isinstance(root, Constant | SharedVariable) for root in graph_inputs([variable]))
