"""Values against bounds that are in the data's units.

Data saved in single precision cannot hold a bound such as 0.1. A value that is exactly the bound
rounded to single precision therefore counts as at the bound.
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
        if bound.dtype != "float64" or not (single or (data and _is_data(bound))):
            continue
        known = constant_value(bound)
        if known is None or np.any(_rounded(known) != known):
            value = pt.switch(pt.eq(value, bound.astype("float32")), bound, value)
    return value


def out_of_bounds(value: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> Iterator[Fault]:
    yield Fault((value < lower) & (value != _rounded(lower)), "is below `lower`")
    yield Fault((value > upper) & (value != _rounded(upper)), "is above `upper`")


def _rounded(bound: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return bound.astype(np.float32)


def _is_data(variable: TensorVariable) -> bool:
    return all(isinstance(root, Constant | SharedVariable) for root in graph_inputs([variable]))
