"""The beta distribution."""

from collections.abc import Iterator

import numpy as np
import pymc as pm
from pytensor.tensor.random import basic

from fastops.core.kernel import built_in
from fastops.distributions.base import KernelDistribution, KernelRV
from fastops.distributions.observed import Fault


class BetaRV(KernelRV, basic.BetaRV):
    kernel = built_in("beta")

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        yield Fault((value < 0) | (value > 1), "is outside [0, 1]")
        # The density at an end is 0 or infinite, unless the shape on that side is 1.
        yield Fault((value == 0) & (known["alpha"] != 1), "is exactly 0, while `alpha` is not 1,")
        yield Fault((value == 1) & (known["beta"] != 1), "is exactly 1, while `beta` is not 1,")


class Beta(KernelDistribution, pm.Beta):
    r"""The beta distribution: a drop-in for `pymc.Beta`.

    .. math::

        f(x) = \frac{x^{\alpha - 1} (1 - x)^{\beta - 1}}{B(\alpha, \beta)}

    The support is :math:`0 < x < 1`. Observed data outside it is refused, though 0 is allowed
    if `alpha` is the constant 1, and 1 if `beta` is.

    Parameters
    ----------
    alpha, beta : tensor_like of float, optional
        The shapes, both positive.
    mu : tensor_like of float, optional
        The mean, given with `sigma` or `nu` in place of the shapes.
    sigma : tensor_like of float, optional
        The standard deviation, below :math:`\sqrt{\mu (1 - \mu)}`.
    nu : tensor_like of float, optional
        The precision :math:`\alpha + \beta`.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model():
    ...     mu = pm.math.sigmoid(pm.Normal("logit_mu"))
    ...     y = fo.Beta("y", mu=mu, nu=pm.Exponential("nu", 0.1), observed=[0.2, 0.35, 0.3])
    """

    rv_op = BetaRV()
