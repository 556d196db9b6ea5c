"""Latent Gaussian processes: a drop-in for `pm.gp.Latent`, and the Op behind it."""

from fastops.gp import rewrite  # noqa: F401  (it registers itself)
from fastops.gp.latent import Latent
from fastops.gp.ops import cholesky_product

__all__ = ["Latent", "cholesky_product"]
