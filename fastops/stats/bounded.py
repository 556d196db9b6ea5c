"""Likelihoods whose last two parameters are bounds in the data's units."""

from typing import Any

import numpy as np

from fastops.core.arrays import as_numbers
from fastops.core.kernel import Kernel
from fastops.stats.likelihood import Continuous


class Bounded(Continuous):
    """A single-precision value that is a bound, rounded, counts as at that bound."""

    def _select(self, *args: Any, **kwargs: Any) -> tuple[Kernel, list[Any]]:
        kernel, (value, *parameters) = super()._select(*args, **kwargs)
        value = np.asanyarray(value)
        if value.dtype.kind == "f" and value.dtype.itemsize < 8:
            precision, value = value.dtype, as_numbers(value, "value").astype(np.float64)
            for bound in map(as_numbers, parameters[-2:], kernel.inputs[-2:]):
                with np.errstate(over="ignore"):
                    value = np.where(value == bound.astype(precision), bound, value)
        return kernel, [value, *parameters]
