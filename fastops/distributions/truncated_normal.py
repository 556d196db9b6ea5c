"""The truncated normal distribution."""

import pymc as pm
from pymc.distributions import continuous

from fastops.core.kernel import built_in
from fastops.distributions.base import KernelDistribution
from fastops.distributions.bounds import BoundedRV


class TruncatedNormalRV(BoundedRV, continuous.TruncatedNormalRV):
    kernel = built_in("truncated_normal")


class TruncatedNormal(KernelDistribution, pm.TruncatedNormal):
    r"""A normal distribution restricted to an interval: a drop-in for `pymc.TruncatedNormal`.

    .. math::

        f(x) = \frac{\phi((x - \mu) / \sigma) / \sigma}
                    {\Phi((u - \mu) / \sigma) - \Phi((l - \mu) / \sigma)}

    The support is :math:`l \le x \le u`. Observed data outside constant bounds is refused.

    Parameters
    ----------
    mu : tensor_like of float, default 0
        The mean before truncation.
    sigma : tensor_like of float, default 1
        The standard deviation before truncation.
    tau : tensor_like of float, optional
        The precision, in place of `sigma`.
    lower, upper : tensor_like of float, optional
        The bounds :math:`l` and :math:`u`. Either may be infinite, in some rows or in all.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model():
    ...     mu = pm.Normal("mu")
    ...     y = fo.TruncatedNormal("y", mu, sigma=1, lower=0, observed=[0.3, 1.2, 0.7])
    """

    rv_op = TruncatedNormalRV()
