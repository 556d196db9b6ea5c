"""Random variables whose last two parameters are bounds in the data's units."""

from collections.abc import Iterator

import numpy as np
from pytensor.tensor import TensorVariable

from fastops.distributions.base import KernelRV
from fastops.distributions.observed import Fault
from fastops.ops.bounds import alias, snapped


class BoundedRV(KernelRV):
    """A value that only single precision parts from a bound counts as at that bound."""

    def logp(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return super().logp(snapped(value, *params[-2:]), *params)

    def logcdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return super().logcdf(snapped(value, *params[-2:]), *params)

    def logccdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return super().logccdf(snapped(value, *params[-2:]), *params)

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        yield from super().faults(value, **known)
        lower, upper = known["lower"], known["upper"]
        yield Fault((value < lower) & (value != alias(lower)), "is below `lower`")
        yield Fault((value > upper) & (value != alias(upper)), "is above `upper`")
