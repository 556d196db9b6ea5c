"""The drop-in for `pm.gp.Latent`."""

from typing import Any

import pymc as pm
from pymc.gp.util import JITTER_DEFAULT, stabilize
from pytensor.graph.basic import Variable

from fastops.gp import inputs
from fastops.gp.ops import cholesky_product


class Latent(pm.gp.Latent):
    r"""A latent Gaussian process, with the arguments, variables and posterior of `pm.gp.Latent`.

    .. math:: f = \mu(X) + \operatorname{chol}(k(X, X) + \text{jitter} \, I) \, v,
              \qquad v \sim N(0, I)

    Examples
    --------
    >>> import numpy as np, pymc as pm, fastops as fo
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> with pm.Model():
    ...     ls = pm.Gamma("ls", 2, 2)
    ...     gp = fo.gp.Latent(cov_func=pm.gp.cov.Matern52(1, ls))
    ...     f = gp.prior("f", X=X)
    """

    def prior(
        self,
        name: str,
        X: Any,
        n_outputs: int = 1,
        reparameterize: bool = True,
        jitter: Any = JITTER_DEFAULT,
        **kwargs: Any,
    ) -> Variable:
        X = inputs.checked_points("X", X, self.cov_func)
        inputs.check_covariance(self.cov_func)
        if isinstance(self.mean_func, pm.gp.mean.Constant):
            inputs.refuse_non_finite("The mean", self.mean_func.c)
        inputs.refuse_non_finite("jitter", jitter)
        return super().prior(name, X, n_outputs, reparameterize, jitter, **kwargs)

    def conditional(
        self, name: str, Xnew: Any, given: Any = None, jitter: Any = JITTER_DEFAULT, **kwargs: Any
    ) -> Variable:
        Xnew = inputs.checked_points("Xnew", Xnew, self.cov_func)
        inputs.refuse_non_finite("jitter", jitter)
        if given is not None and "X" in given and "f" in given:
            given = {**given, "X": inputs.checked_points("X", given["X"], self.cov_func)}
            inputs.refuse_non_finite("f", given["f"])
            _check_length("f", inputs.known_shape(given["f"])[-1], given["X"])
        return super().conditional(name, Xnew, given, jitter, **kwargs)

    prior.__doc__ = pm.gp.Latent.prior.__doc__
    conditional.__doc__ = pm.gp.Latent.conditional.__doc__

    def _build_prior(
        self,
        name: str,
        X: Any,
        n_outputs: int = 1,
        reparameterize: bool = True,
        jitter: Any = JITTER_DEFAULT,
        **kwargs: Any,
    ) -> Variable:
        if not reparameterize:
            return super()._build_prior(name, X, n_outputs, reparameterize, jitter, **kwargs)

        mean = self.mean_func(X)
        cov = stabilize(self.cov_func(inputs.guarded("X", X)), jitter)
        for what, x in (("The mean", mean), ("The covariance", cov)):
            for length in set(inputs.known_shape(x)[-1:]) - {1}:
                _check_length(what, length, X)
        if "dims" in kwargs:
            _check_dims(kwargs["dims"], X)
        else:
            kwargs = dict(size=(n_outputs, X.shape[0]) if n_outputs > 1 else X.shape[0], **kwargs)
        v = pm.Normal(f"{name}_rotated_", mu=0.0, sigma=1.0, **kwargs)
        return pm.Deterministic(name, mean + cholesky_product(cov, v.T).T, dims=kwargs.get("dims"))

    def __radd__(self, other: Any) -> Any:
        # PyMC's own sum refuses a subclass on its right.
        return self + other if isinstance(other, pm.gp.Latent) else NotImplemented


def _check_dims(dims: Any, X: Any) -> None:
    last = dims if isinstance(dims, str) or not dims else dims[-1]
    length = pm.modelcontext(None).dim_lengths.get(last)
    if length is not None:
        _check_length(f"The dimension {last!r}", inputs.known_value(length), X)


def _check_length(name: str, length: Any, X: Any) -> None:
    rows = inputs.known_shape(X)[0]
    if length is not None and rows is not None and length != rows:
        raise ValueError(f"{name} has length {length}, but X has {rows} rows.")
