"""The censored normal distribution, of Tobit models."""

from typing import Any

import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous
from pymc.distributions.shape_utils import rv_size_is_none
from pytensor.tensor import TensorVariable

from fastops.core.kernel import built_in
from fastops.distributions.base import KernelDistribution
from fastops.distributions.bounds import BoundedRV


class CensoredNormalRV(BoundedRV):
    kernel = built_in("censored_normal")


class CensoredNormal(KernelDistribution, Continuous):
    r"""A normal variable recorded as the bound wherever it passes one.

    It stands for `pymc.Censored(name, pymc.Normal.dist(mu, sigma), lower, upper)`.

    .. math::

        f(x) = \begin{cases}
            \Phi((l - \mu) / \sigma) & x = l \\
            \phi((x - \mu) / \sigma) / \sigma & l < x < u \\
            1 - \Phi((u - \mu) / \sigma) & x = u
        \end{cases}

    The support is :math:`l \le x \le u`. Observed data outside constant bounds is refused.
    Data that equals a bound rounded to single precision counts as censored.

    Parameters
    ----------
    mu, sigma : tensor_like of float
        The mean and the standard deviation before censoring.
    lower, upper : tensor_like of float, optional
        The bounds :math:`l` and :math:`u`. Either may be infinite, in some rows or in all.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model():
    ...     mu = pm.Normal("mu")
    ...     y = fo.CensoredNormal("y", mu, sigma=1, lower=0, observed=[0, 0, 1.2, 0.4])
    """

    rv_op = CensoredNormalRV()

    @classmethod
    def dist(
        cls, mu: Any = 0, sigma: Any = 1, lower: Any = None, upper: Any = None, **kwargs: Any
    ) -> TensorVariable:
        return super().dist(cls.rv_op.kernel.bind(0.0, mu, sigma, lower, upper)[1:], **kwargs)

    def support_point(rv: Any, size: Any, mu: Any, sigma: Any, lower: Any, upper: Any) -> Any:
        # PyMC 5 stores a small whole number in one byte, where a sum would overflow.
        lower, upper = lower.astype(rv.dtype), upper.astype(rv.dtype)
        # As for `pymc.Censored`: inside the bounds, away from their point masses.
        inside = pt.switch(
            pt.isinf(lower),
            pt.switch(pt.isinf(upper), 0, upper - 1),
            pt.switch(pt.isinf(upper), lower + 1, (lower + upper) / 2),
        )
        if rv_size_is_none(size):
            return pt.broadcast_arrays(inside, mu, sigma)[0]
        return pt.full(size, inside)
