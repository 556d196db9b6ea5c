"""Checking observed data when a model is built, before PyMC's casts hide what is wrong."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from pymc.data import MinibatchOp
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorVariable

from fastops.core.arrays import as_numbers
from fastops.core.rows import name_rows
from fastops.ops.constants import constant_value


class Fault(NamedTuple):
    """Where observations are impossible, and why: `cause` goes on from "the value"."""

    rows: np.ndarray
    cause: str


def checked_observations(name: str, rv: TensorVariable, observed: Any) -> Any:
    """What to hand PyMC as `observed`, unless no parameter of `rv` could produce it."""
    op = rv.owner.op
    if isinstance(observed, Variable):
        _check_variable(name, rv, observed)
        return observed
    values = _as_floats(observed)
    known = _known_parameters(name, rv, values.shape)
    _refuse_faults(name, op, values, known)
    if rv.dtype == "float32":
        with np.errstate(over="ignore"):
            rounded = values.astype(np.float32).astype(np.float64)
        _refuse_faults(name, op, rounded, known, " It was rounded to float32, the variable's type.")
    missing = np.isnan(values)
    if rv.dtype.startswith("int"):
        # PyMC narrows signed integers to 32 or 16 bits on the way, and leaves unsigned ones.
        values = np.where(missing, 0, values).astype(np.int64 if np.any(values < 0) else np.uint64)
    return np.ma.MaskedArray(values, missing) if missing.any() else values


def _check_variable(name: str, rv: TensorVariable, observed: Variable) -> None:
    op = rv.owner.op
    batched = observed.owner is not None and isinstance(observed.owner.op, MinibatchOp)
    if batched:
        observed = observed.owner.inputs[observed.index]
    if isinstance(observed, SharedVariable):
        # It may hold a placeholder. Impossible data shows as -inf later, unless a cast hides it.
        values = _as_floats(observed.get_value(borrow=True))
        cut = np.abs(values - np.trunc(values)) > 0
        if rv.dtype.startswith("int") and cut.any():
            fault = Fault(cut, "is not a whole number")
            warnings.warn(f"{_describe(name, values, fault)} PyMC cuts it to one.", stacklevel=4)
    elif (data := constant_value(observed)) is not None:
        values = _as_floats(data)
        if np.isnan(values).any():
            fault = Fault(np.isnan(values), "is missing")
            raise ValueError(f"{_describe(name, values, fault)} PyMC imputes arrays, not tensors.")
        known = _known_parameters(name, rv, () if batched else values.shape)
        if batched:
            known = {key: v if v.size == 1 else np.array(np.nan) for key, v in known.items()}
        _refuse_faults(name, op, values, known)


def _as_floats(observed: Any) -> np.ndarray:
    """The data in double precision, with NaN where it is missing."""
    if hasattr(observed, "isnull") and (missing := np.asarray(observed.isnull())).any():
        observed = np.where(missing, np.nan, np.asarray(observed, dtype=object))
    return as_numbers(observed, "observed").astype(np.float64)


def _known_parameters(name: str, rv: TensorVariable, shape: tuple) -> dict[str, np.ndarray]:
    known = {}
    op = rv.owner.op
    for key, parameter in zip(op.parameters, op.dist_params(rv.owner), strict=True):
        lengths = parameter.type.shape
        for length, observed in zip(reversed(lengths), reversed(shape), strict=False):
            if length not in (None, 1, observed) and observed != 1:
                raise ValueError(
                    f"The data of {name!r} has shape {shape}, "
                    f"which does not fit `{key}` of shape {lengths}."
                )
        value = constant_value(parameter)
        known[key] = np.asarray(np.nan if value is None else value, dtype=np.float64)
    return known


def _refuse_faults(
    name: str, op: Any, values: np.ndarray, known: dict[str, np.ndarray], note: str = ""
) -> None:
    for rows, cause in op.faults(values, **known):
        fault = Fault(rows & ~np.isnan(values), cause)
        if fault.rows.any():
            raise ValueError(
                f"{_describe(name, values, fault)} No {op._print_name[0]} can produce that.{note}"
            )


def _describe(name: str, values: np.ndarray, fault: Fault) -> str:
    return f"The observed value of {name!r} {fault.cause} in {name_rows(fault.rows, values)}."
