"""The zero-inflated Poisson distribution."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.distribution import Discrete
from pymc.distributions.shape_utils import rv_size_is_none
from pytensor.tensor import TensorVariable

from fastops.core.kernel import built_in
from fastops.distributions.base import KernelDistribution, KernelRV
from fastops.distributions.observed import Fault


class ZeroInflatedPoissonRV(KernelRV):
    kernel = built_in("zero_inflated_poisson")

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        yield from super().faults(value, **known)
        for name in ("psi", "mu"):
            yield Fault((value > 0) & (known[name] == 0), f"is positive, while `{name}` is 0,")


class ZeroInflatedPoisson(KernelDistribution, Discrete):
    r"""Poisson counts with extra zeros: a drop-in for `pymc.ZeroInflatedPoisson`.

    .. math::

        f(x) = (1 - \psi) [x = 0] + \psi \frac{e^{-\mu} \mu^x}{x!}

    The support is :math:`x \in \{0, 1, 2, \ldots\}`. Observed data outside it is refused.

    Parameters
    ----------
    psi : tensor_like of float
        The probability that a count comes from the Poisson part, from 0 to 1.
    mu : tensor_like of float
        The mean of the Poisson part, at least 0.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model():
    ...     psi, mu = pm.Uniform("psi"), pm.Exponential("mu", 0.2)
    ...     y = fo.ZeroInflatedPoisson("y", psi, mu, observed=[0, 0, 3, 0, 5, 2])
    """

    rv_op = ZeroInflatedPoissonRV()

    @classmethod
    def dist(cls, psi: Any, mu: Any, **kwargs: Any) -> TensorVariable:
        return super().dist([psi, mu], **kwargs)

    def support_point(rv: Any, size: Any, psi: Any, mu: Any) -> Any:
        # As for PyMC's mixture.
        point = pt.round(psi * pt.floor(mu))
        return point if rv_size_is_none(size) else pt.full(size, point)
