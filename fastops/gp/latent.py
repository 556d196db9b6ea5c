"""The drop-in for `pm.gp.Latent`."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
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
        inputs.check_function("covariance", self.cov_func)
        inputs.check_function("mean", self.mean_func)
        inputs.refuse_non_finite("jitter", jitter)
        jitter = inputs.guarded(jitter, "X", X)
        return super().prior(name, X, n_outputs, reparameterize, jitter, **kwargs)

    def conditional(
        self, name: str, Xnew: Any, given: Any = None, jitter: Any = JITTER_DEFAULT, **kwargs: Any
    ) -> Variable:
        Xnew = inputs.checked_points("Xnew", Xnew, self.cov_func)
        inputs.refuse_non_finite("jitter", jitter)
        jitter = inputs.guarded(jitter, "Xnew", Xnew)
        if given is not None and "X" in given and "f" in given:
            given = {**given, "X": inputs.checked_points("X", given["X"], self.cov_func)}
            inputs.refuse_non_finite("f", given["f"])
            _check_length("f", inputs.known_shape(given["f"])[-1], given["X"])
            jitter = inputs.guarded(jitter, "X", given["X"])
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
        mean, cov = self.mean_func(X), stabilize(self.cov_func(X), jitter)
        for what, x in (("The mean", mean), ("The covariance", cov)):
            for length in set(inputs.known_shape(x)[-1:]) - {1}:
                _check_length(what, length, X)
        dims = kwargs.get("dims")
        _check_dims(dims, X)
        sized = any(kwargs.get(key) is not None for key in ("dims", "shape", "size"))
        if n_outputs == 1 and (not sized or isinstance(dims, str) or len(dims or ()) == 1):
            _refuse_column(mean, X)
        if not reparameterize:
            means = pt.stack([mean] * n_outputs) if n_outputs > 1 else mean
            return pm.MvNormal(name, mu=means, cov=cov, **kwargs)

        if not sized:
            kwargs["size"] = (n_outputs, X.shape[0]) if n_outputs > 1 else X.shape[0]
        v = pm.Normal(f"{name}_rotated_", mu=0.0, sigma=1.0, **kwargs)
        return pm.Deterministic(name, mean + cholesky_product(cov, v.T).T, dims=dims)

    def __radd__(self, other: Any) -> Any:
        # PyMC's own sum refuses a subclass on its right.
        return self + other if isinstance(other, pm.gp.Latent) else NotImplemented


def _check_dims(dims: Any, X: Any) -> None:
    last = dims if isinstance(dims, str) or not dims else dims[-1]
    length = pm.modelcontext(None).dim_lengths.get(last)
    if length is not None:
        _check_length(f"The dimension {last!r}", inputs.known_value(length), X)


def _refuse_column(mean: Any, X: Any) -> None:
    """A column would broadcast against the process, and make it a square matrix."""
    rows = inputs.known_shape(X)[0]
    if rows not in (None, 1) and inputs.known_shape(mean) == (rows, 1):
        raise ValueError(f"The mean has shape {(rows, 1)}, but X needs {(rows,)}. Flatten it.")


def _check_length(name: str, length: Any, X: Any) -> None:
    rows = inputs.known_shape(X)[0]
    if length is not None and rows is not None and length != rows:
        raise ValueError(f"{name} has length {length}, but X has {rows} rows.")
