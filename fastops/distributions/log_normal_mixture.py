"""A mixture of two log-normal distributions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.continuous import PositiveContinuous
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.logprob.basic import logccdf
from pytensor.tensor import TensorVariable

from fastops.core.kernel import built_in
from fastops.distributions.base import KernelDistribution, KernelRV
from fastops.distributions.observed import Fault


class LogNormalMixtureRV(KernelRV):
    kernel = built_in("log_normal_mixture")

    def logcdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return _tail(pm.logcdf, value, params, at_0=-np.inf)

    def logccdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return _tail(logccdf, value, params, at_0=0)

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        yield from super().faults(value, **known)
        yield Fault(value <= 0, "is not positive")


class LogNormalMixture(KernelDistribution, PositiveContinuous):
    r"""A mixture of two log-normals. It stands for `pymc.Mixture` of two `pymc.LogNormal`.

    .. math::

        f(x) = \frac{w}{\sigma_1 x} \phi\left(\frac{\log x - \mu_1}{\sigma_1}\right)
             + \frac{1 - w}{\sigma_2 x} \phi\left(\frac{\log x - \mu_2}{\sigma_2}\right)

    The support is :math:`x > 0`. Observed data outside it is refused.

    Parameters
    ----------
    mu1, sigma1, mu2, sigma2 : tensor_like of float
        The mean and the standard deviation of :math:`\log x` in each component.
    weight : tensor_like of float
        The probability :math:`w` of the first component, from 0 to 1.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model():
    ...     weight = pm.Uniform("weight")
    ...     y = fo.LogNormalMixture("y", 0, 0.5, 1.5, 0.5, weight, observed=[0.8, 1.1, 4.7])
    """

    rv_op = LogNormalMixtureRV()

    @classmethod
    def dist(
        cls, mu1: Any, sigma1: Any, mu2: Any, sigma2: Any, weight: Any, **kwargs: Any
    ) -> TensorVariable:
        return super().dist([mu1, sigma1, mu2, sigma2, weight], **kwargs)

    def support_point(rv: Any, size: Any, *params: Any) -> Any:
        # The mean, as for PyMC's mixture.
        mu1, sigma1, mu2, sigma2, weight = (x.astype(rv.dtype) for x in params)
        mean = weight * pt.exp(mu1 + sigma1**2 / 2) + (1 - weight) * pt.exp(mu2 + sigma2**2 / 2)
        return mean if rv_size_is_none(size) else pt.full(size, mean)


def _tail(function: Any, value: TensorVariable, params: tuple, at_0: float) -> TensorVariable:
    """The mixture of a tail of each normal, at the logarithm."""
    mu1, sigma1, mu2, sigma2, weight = (x.astype("float64") for x in params)
    log_value = pt.log(pt.switch(value <= 0, 1.0, value.astype("float64")))
    first, second = (
        function(pm.Normal.dist(mu, sigma), log_value, warn_rvs=False)
        for mu, sigma in [(mu1, sigma1), (mu2, sigma2)]
    )
    tail = pt.switch(
        value <= 0, at_0, pt.logaddexp(pt.log(weight) + first, pt.log1p(-weight) + second)
    )
    return check_parameters(tail, weight >= 0, weight <= 1, msg="0 <= weight <= 1")
