"""The bare Ops, one logp a row: `fo.ops.truncated_normal_logp(value, mu, sigma, lower, upper)`.

They serve as the `logp` of `pm.CustomDist`, in `pm.Potential` and in plain PyTensor.
"""

from typing import Any

from fastops.core import diffusion
from fastops.core.kernel import built_in, likelihood_names
from fastops.ops import numba_bridge, rewrites  # noqa: F401  (they register themselves)
from fastops.ops.bounds import BoundedLogp
from fastops.ops.density import logp_function, row_logp

__all__ = [f"{name}_logp" for name in likelihood_names()]

censored_normal_logp = BoundedLogp(built_in("censored_normal"))
truncated_normal_logp = BoundedLogp(built_in("truncated_normal"))


def drift_diffusion_logp(*args: Any, **kwargs: Any) -> Any:
    """The diffusion model's log-density of signed times, one logp a row."""
    kernel, inputs = diffusion.select_kernel(*args, **kwargs)
    return row_logp(kernel, *inputs)


drift_diffusion_logp.__signature__ = diffusion.SIGNATURE  # type: ignore[attr-defined]


def __getattr__(name: str) -> Any:
    name = name.replace("lognormal_", "log_normal_")  # Both spellings are common.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, logp_function(built_in(name.removesuffix("_logp"))))


def __dir__() -> list[str]:
    return __all__
