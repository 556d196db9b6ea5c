"""Compiled log-density and gradient kernels for PyMC.

Names load on first use, so that `fastops.stats` works without importing PyMC.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastops.core.kernel import class_name, likelihood_names

if TYPE_CHECKING:  # For editors and type checkers. A name that is not here is `Any` to them.
    from fastops import bambi as bambi
    from fastops import gp as gp
    from fastops import hssm as hssm
    from fastops import ngboost as ngboost
    from fastops import ops as ops
    from fastops import plots as plots
    from fastops import stats as stats
    from fastops.acceleration import accelerate as accelerate
    from fastops.config import show_config as show_config
    from fastops.distributions.beta import Beta as Beta
    from fastops.distributions.beta_binomial import BetaBinomial as BetaBinomial
    from fastops.distributions.censored_normal import CensoredNormal as CensoredNormal
    from fastops.distributions.drift_diffusion import DriftDiffusion as DriftDiffusion
    from fastops.distributions.log_normal_mixture import LogNormalMixture as LogNormalMixture
    from fastops.distributions.logit_normal import LogitNormal as LogitNormal
    from fastops.distributions.truncated_normal import TruncatedNormal as TruncatedNormal
    from fastops.distributions.zero_inflated_poisson import (
        ZeroInflatedPoisson as ZeroInflatedPoisson,
    )
    from fastops.starts import initvals as initvals
    from fastops.symbolic import from_sympy as from_sympy
    from fastops.trials import signed_rt as signed_rt

__version__ = "0.1.0"

_SUBMODULES = ["bambi", "gp", "hssm", "ngboost", "ops", "plots", "stats"]
_HOMES = {
    "accelerate": "acceleration",
    "from_sympy": "symbolic",
    "initvals": "starts",
    "show_config": "config",
    "signed_rt": "trials",
    **{class_name(name): f"distributions.{name}" for name in likelihood_names()},
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"fastops.{name}")
    if name in _HOMES:
        return getattr(import_module(f"fastops.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'fastops' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
