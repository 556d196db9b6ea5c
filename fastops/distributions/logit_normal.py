"""The logit-normal distribution."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.continuous import get_tau_sigma
from pymc.distributions.distribution import Continuous
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.logprob.basic import logccdf
from pytensor.tensor import TensorVariable

from fastops.core.kernel import built_in
from fastops.distributions.base import KernelDistribution, KernelRV
from fastops.distributions.observed import Fault


class LogitNormalRV(KernelRV):
    kernel = built_in("logit_normal")

    def logcdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return _tail(pm.logcdf, value, params, at_0=-np.inf, at_1=0)

    def logccdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return _tail(logccdf, value, params, at_0=0, at_1=-np.inf)

    def icdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return pt.sigmoid(pm.icdf(pm.Normal.dist(*params), value, warn_rvs=False))

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        yield Fault((value <= 0) | (value >= 1), "is not strictly between 0 and 1")


class LogitNormal(KernelDistribution, Continuous):
    r"""The logistic function of a normal variable: a drop-in for `pymc.LogitNormal`.

    .. math::

        f(x) = \frac{1}{\sigma x (1 - x)}
               \phi\left(\frac{\operatorname{logit}(x) - \mu}{\sigma}\right)

    The support is :math:`0 < x < 1`. Observed data outside it is refused.
    As in PyMC, a free variable has no default transform.

    Parameters
    ----------
    mu : tensor_like of float, default 0
        The mean of the logit.
    sigma, tau : tensor_like of float, optional
        Its standard deviation, or its precision. The default is 1.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model():
    ...     y = fo.LogitNormal("y", pm.Normal("mu"), sigma=0.5, observed=[0.2, 0.35, 0.3])
    """

    rv_op = LogitNormalRV()

    @classmethod
    def dist(cls, mu: Any = 0, sigma: Any = None, tau: Any = None, **kwargs: Any) -> TensorVariable:
        _, sigma = get_tau_sigma(tau=tau, sigma=sigma)
        return super().dist([mu, sigma], **kwargs)

    def support_point(rv: Any, size: Any, mu: Any, sigma: Any) -> Any:
        median = pt.broadcast_arrays(pt.sigmoid(mu.astype(rv.dtype)), sigma)[0]
        return median if rv_size_is_none(size) else pt.full(size, median)


def _tail(function: Any, value: TensorVariable, params: tuple, at_0: float, at_1: float) -> Any:
    """A tail of the normal at the logit. The ends are kept from it, and so from its gradient."""
    inside = pt.switch((value <= 0) | (value >= 1), 0.5, value)
    tail = function(pm.Normal.dist(*params), pt.log(inside) - pt.log1p(-inside), warn_rvs=False)
    return pt.switch(value <= 0, at_0, pt.switch(value >= 1, at_1, tail))
