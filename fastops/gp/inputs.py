"""Checks of a Gaussian process's inputs, made while the model is built.

PyMC lets most of these through, and they surface later as a NaN or a failed broadcast.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant, Variable
from pytensor.raise_op import CheckAndRaise


def checked_points(name: str, points: Any, cov_func: Any) -> Any:
    """The points as an array or a tensor, once they suit the covariance."""
    if not isinstance(points, Variable):
        points = _numbers(name, points)
    shape = known_shape(points)
    if len(shape) != 2:
        raise ValueError(
            f"{name} must have a row for each point and a column for each dimension, but its "
            f"shape is {shape}. For one dimension, pass {name}[:, None]."
        )
    if isinstance(cov_func, pm.gp.cov.Covariance) and shape[1] is not None:
        needed = cov_func.active_dims.max() + 1
        if shape[1] < needed:
            raise ValueError(f"The covariance reads {needed} columns, but {name} has {shape[1]}.")
    refuse_non_finite(name, points)
    return points


def guarded(name: str, points: Any) -> Any:
    """Data can be replaced after the model is built, so it is checked at each use too."""
    if not isinstance(points, SharedVariable):
        return points
    check = CheckAndRaise(ValueError, f"{name} must be finite, but it holds NaN or infinity.")
    return check(points, pt.all(pt.abs(points) < np.inf))


def check_covariance(cov_func: Any) -> None:
    for part in _parts(cov_func):
        if isinstance(part, pm.gp.cov.Stationary):
            _check_length_scales(part)
        elif not isinstance(part, pm.gp.cov.BaseCovariance):
            refuse_non_finite("A constant in the covariance", part)


def refuse_non_finite(name: str, x: Any) -> None:
    value = known_value(x)
    if value is not None and not np.isfinite(value).all():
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


def _parts(cov_func: Any) -> Iterator[Any]:
    """The covariances and numbers that a sum, product or power is made of."""
    if isinstance(cov_func, pm.gp.cov.Exponentiated):
        yield from _parts(cov_func.kernel)
    elif isinstance(cov_func, pm.gp.cov.Combination):
        for factor in cov_func._factor_list:
            yield from _parts(factor)
    elif not callable(cov_func) or isinstance(cov_func, pm.gp.cov.BaseCovariance):
        yield cov_func


def _check_length_scales(cov_func: Any) -> None:
    name, shape = type(cov_func).__name__, known_shape(cov_func.ls)
    # A subclass may give its length scales another meaning.
    if type(cov_func).__module__ != pm.gp.cov.__name__:
        return
    if shape and shape[-1] not in (None, 1, cov_func.n_dims):
        raise ValueError(
            f"{name} has {shape[-1]} length scales for {cov_func.n_dims} active dimensions."
        )
    value = known_value(cov_func.ls)
    if value is not None and not (np.abs(value) > 0).all():
        raise ValueError(f"A length scale of {name} is zero or NaN: {value}.")
