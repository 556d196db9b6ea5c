"""The kernels on NumPy arrays, one object for each likelihood: `fo.stats.truncated_normal`.

Importing this loads neither PyMC nor PyTensor.
"""

from typing import Any

from fastops.core.kernel import built_in, likelihood_names
from fastops.stats.bounded import Bounded
from fastops.stats.diffusion import DriftDiffusion
from fastops.stats.likelihood import likelihood_of

__all__ = likelihood_names()

censored_normal = Bounded(built_in("censored_normal"))
drift_diffusion = DriftDiffusion(built_in("drift_diffusion"))
truncated_normal = Bounded(built_in("truncated_normal"))


def __getattr__(name: str) -> Any:
    name = name.replace("lognormal_", "log_normal_")  # Both spellings are common.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, likelihood_of(built_in(name)))


def __dir__() -> list[str]:
    return __all__
