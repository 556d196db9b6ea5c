"""The beta-binomial distribution."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from pytensor.tensor.random import basic

from fastops.core.kernel import built_in
from fastops.distributions.base import KernelDistribution, KernelRV
from fastops.distributions.observed import Fault
from fastops.ops.constants import constant_value


class BetaBinomialRV(KernelRV, basic.BetaBinomialRV):
    kernel = built_in("beta_binomial")
    parameters = ("n", "alpha", "beta")

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        yield from super().faults(value, **known)
        yield Fault(value > known["n"], "is more than the `n` trials")


class BetaBinomial(KernelDistribution, pm.BetaBinomial):
    r"""Successes at a rate drawn from a beta distribution: a drop-in for `pymc.BetaBinomial`.

    .. math::

        f(x) = \binom{n}{x} \frac{B(x + \alpha, n - x + \beta)}{B(\alpha, \beta)}

    The support is :math:`x \in \{0, 1, \ldots, n\}`. Observed data outside it is refused.

    Parameters
    ----------
    alpha, beta : tensor_like of float
        The shapes of the beta distribution, both positive.
    n : tensor_like of int
        The number of trials.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model():
    ...     alpha, beta = pm.Exponential("shapes", 0.1, shape=2)
    ...     y = fo.BetaBinomial("y", alpha, beta, n=[20, 19, 24], observed=[0, 4, 9])
    """

    rv_op = BetaBinomialRV()

    @classmethod
    def dist(cls, alpha: Any, beta: Any, n: Any, *args: Any, **kwargs: Any) -> TensorVariable:
        # PyMC would cut 2.5 trials to 2, and turn NaN into a huge negative number.
        trials = constant_value(pt.as_tensor_variable(n))
        if trials is not None and np.any(broken := ~np.isfinite(trials) | (trials != trials // 1)):
            raise ValueError(f"`n` must hold whole numbers, not {trials[broken][0]}.")
        return super().dist(alpha, beta, n, *args, **kwargs)
