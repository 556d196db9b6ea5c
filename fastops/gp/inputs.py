"""Checks of a Gaussian process's inputs, made while the model is built.

PyMC lets most of these through, and they surface later as a NaN or a failed broadcast.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import find_rng_nodes
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.traversal import ancestors
from pytensor.raise_op import CheckAndRaise

# Where PyMC's means and covariances keep numbers, besides length scales.
_NUMBERS = {"A", "b", "alpha", "B", "c", "d", "kappa", "offset", "period", "power", "sigma", "W"}
_ARGUMENT_NAMES = {"A": "coeffs", "b": "intercept"}


def checked_points(name: str, points: Any, cov_func: Any) -> Any:
    """The points as an array or a tensor, once they suit the covariance."""
    columns = max(map(_columns_read, _addends_and_factors(cov_func)))
    # Where no covariance of PyMC's reads them, the points can be whatever the user's own takes.
    if not isinstance(points, Variable) and (columns or not hasattr(points, "shape")):
        points = _numbers(name, points)
    shape = known_shape(points)
    if not shape or (columns and len(shape) != 2):
        raise ValueError(
            f"{name} must have a row for each point and a column for each dimension, but its "
            f"shape is {shape}. For one dimension, pass {name}[:, None]."
        )
    if columns and shape[1] is not None and shape[1] < columns:
        raise ValueError(f"The covariance reads {columns} columns, but {name} has {shape[1]}.")
    refuse_non_finite(name, points)
    return points


def guarded(jitter: Any, name: str, points: Any) -> Any:
    """The jitter, behind a check of points that come from data, which can be replaced later.

    Every use of a covariance reads its jitter, and the user's functions get the points untouched.
    Latent points are not checked: where they are not finite, the sampler must reject and go on.
    """
    if not isinstance(points, Variable) or find_rng_nodes([points]):
        return jitter
    if not any(isinstance(x, SharedVariable) for x in ancestors([points])):
        return jitter
    check = CheckAndRaise(ValueError, f"{name} must be finite, but it holds NaN or infinity.")
    return check(pt.as_tensor_variable(jitter), pt.all(pt.abs(points) < np.inf))


def check_function(what: str, function: Any) -> None:
    """Refuse the constants of a mean or a covariance that can only give NaN."""
    if not callable(function):
        refuse_non_finite(f"A constant in the {what}", function)
    # A subclass may give its attributes another meaning.
    if not _is_pymcs(function):
        return
    if isinstance(function, pm.gp.cov.Stationary):
        _check_length_scales(function)
    attributes = vars(function)
    for name in sorted(_NUMBERS & attributes.keys()):
        label = f"{_ARGUMENT_NAMES.get(name, name)!r} of {type(function).__name__} in the {what}"
        refuse_non_finite(label, attributes[name])
    inner = [attributes[name] for name in ("m1", "m2", "kernel", "cov_func") if name in attributes]
    for part in [*inner, *attributes.get("_factor_list", [])]:
        check_function(what, part)


def refuse_non_finite(name: str, x: Any) -> None:
    value = known_value(x)
    if value is not None and value.dtype.kind == "f" and not np.isfinite(value).all():
        where = tuple(np.argwhere(~np.isfinite(value))[0].tolist())
        place = f" at {list(where)}" if where else ""
        raise ValueError(f"{name} must be finite, but it is {value[where]}{place}.")


def known_shape(x: Any) -> tuple[int | None, ...]:
    """The present shape of data, and the static shape of any other tensor."""
    value = known_value(x)
    return x.type.shape if value is None else value.shape


def known_value(x: Any) -> np.ndarray | None:
    if isinstance(x, SharedVariable):
        return np.asarray(x.get_value(borrow=True))
    if isinstance(x, Variable):
        return np.asarray(x.data) if isinstance(x, Constant) else None
    return np.asarray(x)


def _numbers(name: str, points: Any) -> np.ndarray:
    if np.ma.is_masked(points):
        raise ValueError(f"{name} has masked values, but every point needs all its coordinates.")
    array = np.asarray(points)
    if array.dtype.kind in "fiub":
        return array
    problem = f"{name} must hold real numbers, but its dtype is {array.dtype}"
    if array.dtype != object:
        raise TypeError(f"{problem}.")
    try:
        return array.astype(float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{problem}: {error}") from error


def _is_pymcs(function: Any) -> bool:
    return type(function).__module__ in (pm.gp.cov.__name__, pm.gp.mean.__name__)


def _addends_and_factors(cov_func: Any) -> Iterator[Any]:
    """The covariances and numbers that a sum, product or power is made of."""
    if isinstance(cov_func, pm.gp.cov.Exponentiated):
        yield from _addends_and_factors(cov_func.kernel)
    elif isinstance(cov_func, pm.gp.cov.Combination):
        for factor in cov_func._factor_list:
            yield from _addends_and_factors(factor)
    else:
        yield cov_func


def _columns_read(part: Any) -> int:
    """How many columns PyMC's own code reads for this part of a covariance."""
    stock = _is_pymcs(part) and isinstance(part, pm.gp.cov.Covariance)
    if stock or isinstance(part, pm.gp.cov.Stationary):
        return max(part.active_dims.max() + 1, -part.active_dims.min())
    return 0


def _check_length_scales(cov_func: Any) -> None:
    name, shape = type(cov_func).__name__, known_shape(cov_func.ls)
    if shape and shape[-1] not in (None, 1, cov_func.n_dims):
        raise ValueError(
            f"{name} has {shape[-1]} length scales for {cov_func.n_dims} active dimensions."
        )
    value = known_value(cov_func.ls)
    if value is not None and not (np.abs(value) > 0).all():
        raise ValueError(f"A length scale of {name} is zero or NaN: {value}.")
