"""Interval arithmetic in doubles: which values a node of the graph can take.

The ends are rounded as the kernel rounds, so a product that can underflow includes 0.
"""

import math
from collections.abc import Callable

import numpy as np

Range = tuple[float, float]
ANYTHING = (-math.inf, math.inf)

_INCREASING: dict[str, Callable] = {
    "exp": np.exp,
    "bounded_exp": np.exp,
    "expm1": np.expm1,
    "log": lambda x: np.log(np.maximum(x, 0)),
    "log1p": lambda x: np.log1p(np.maximum(x, -1)),
    "sqrt": lambda x: np.sqrt(np.maximum(x, 0)),
    "atan": np.arctan,
    "tanh": np.tanh,
}
_BOUNDED = {
    "sin": (-1.0, 1.0),
    "cos": (-1.0, 1.0),
    "erf": (-1.0, 1.0),
    "sign": (-1.0, 1.0),
    "log1p_square": (0.0, math.inf),
    "log1mexp": (-math.inf, 0.0),
    "log_erfc": (-math.inf, 1.0),
    "bessel_i0": (0.0, 1.0),
}


def range_of(operation: str, arguments: list[Range]) -> Range:
    if operation in _BOUNDED:
        return _BOUNDED[operation]
    with np.errstate(all="ignore"):
        ends = _candidates(operation, *(np.array(ends) for ends in arguments))
    # An end that is inf - inf says nothing; 0 * inf lies between the other products.
    if operation != "mul" and np.isnan(ends).any():
        return ANYTHING
    ends = np.nan_to_num(ends, nan=0, posinf=np.inf, neginf=-np.inf)
    return float(ends.min()), float(ends.max())


def _candidates(operation: str, *arguments: np.ndarray) -> np.ndarray:
    """Values among which are the smallest and the largest result."""
    x = arguments[-1]
    if operation in _INCREASING:
        return _INCREASING[operation](x)
    if operation == "add":
        return arguments[0] + x
    if operation in ("mul", "vanishing_mul"):
        return np.outer(arguments[0], x)
    if operation in ("abs", "square"):
        sizes = np.append(abs(x), np.clip(0, *x))
        return sizes if operation == "abs" else sizes**2
    if operation == "reciprocal" and (x[0] >= 0 or x[1] < 0):
        return 1 / (x + 0.0)
    if operation == "where":
        return np.append(arguments[1], x)
    return np.array(ANYTHING)
