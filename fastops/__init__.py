"""Compiled log-density and gradient kernels for PyMC.

Names load on first use, so that `fastops.stats` works without importing PyMC.
"""

from importlib import import_module
from typing import Any

from fastops.core.kernel import likelihood_names

__version__ = "0.1.0"

_SUBMODULES = ["bambi", "gp", "hssm", "ngboost", "ops", "plots", "stats"]
_HOMES = {
    "accelerate": "acceleration",
    "from_sympy": "symbolic",
    "initvals": "starts",
    "show_config": "config",
    "signed_rt": "trials",
    **{name.title().replace("_", ""): f"distributions.{name}" for name in likelihood_names()},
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
