"""The diffusion model's public arguments, and the kernel that serves them."""

import math
from inspect import Parameter, Signature
from numbers import Real
from typing import Any

from fastops.core.kernel import Kernel, built_in

_REQUIRED = ("value", "drift", "threshold", "non_decision")
_DEFAULTS = {
    "bias": 0.5,
    "drift_sd": 0,
    "bias_range": 0,
    "non_decision_range": 0,
    "lapse": 0,
    "lapse_window": None,
    "deadline": None,
}


def _signature(optional: Any) -> Signature:
    required = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in _REQUIRED]
    return Signature(required + [Parameter(k, optional, default=v) for k, v in _DEFAULTS.items()])


# `bias` is keyword-only because other packages put it before the non-decision time.
SIGNATURE = _signature(Parameter.KEYWORD_ONLY)
_BY_POSITION = _signature(Parameter.POSITIONAL_OR_KEYWORD)


def select_kernel(*args: Any, **kwargs: Any) -> tuple[Kernel, list[Any]]:
    """The cheapest kernel for the arguments of `SIGNATURE`, and its inputs in order.

    Any argument may come by position, as `pm.CustomDist` passes them. Arrays and tensors are
    never inspected: only plain numbers count as an option that is switched off.
    """
    inputs = full_inputs(*args, **kwargs)
    *ranges_and_lapse, window, deadline = inputs[6:]
    plain = all(_is(x, 0) for x in ranges_and_lapse)
    if plain and _is(window, math.inf) and _is(deadline, math.inf):
        return built_in("drift_diffusion"), inputs[:6]
    return built_in("drift_diffusion__full"), inputs


def full_inputs(*args: Any, **kwargs: Any) -> list[Any]:
    """All eleven inputs. None takes the default, and no deadline or window is infinity."""
    given = _BY_POSITION.bind(*args, **kwargs).arguments
    inputs = dict.fromkeys(_REQUIRED) | _DEFAULTS
    inputs |= {name: x for name, x in given.items() if x is not None}
    for name in _REQUIRED:
        if inputs[name] is None:
            raise TypeError(f"drift_diffusion needs `{name}`.")
    if inputs["deadline"] is None:
        inputs["deadline"] = math.inf
    if inputs["lapse_window"] is None:
        inputs["lapse_window"] = inputs["deadline"]
    if _is(inputs["lapse_window"], math.inf) and not _is(inputs["lapse"], 0):
        raise ValueError(
            "A lapse needs a window: give `lapse_window`, the longest time in seconds that a "
            "stray response can take, or a `deadline`, which it defaults to."
        )
    return [float(x) if type(x) is int else x for x in inputs.values()]


def _is(x: Any, number: float) -> bool:
    return isinstance(x, Real) and x == number
