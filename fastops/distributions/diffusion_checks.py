"""What is worth a warning when a diffusion model is built: doubtful data, an impossible start."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.data import MinibatchOp
from pymc.initial_point import make_initial_point_expression
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph.basic import Variable
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable

from fastops.core import arrays
from fastops.core.rows import name_rows
from fastops.ops.constants import INTERPRETED, is_data
from fastops.trials import holds_trials, signed_problems, stray_warnings

_CURE = "Sample with pm.sample(initvals=fo.initvals(model))."
# Nobody sees a stimulus and moves a finger this quickly.
_ANTICIPATION_SECONDS = 0.1
_ANTICIPATION_SHARE_OF_MEDIAN = 0.25
# A limit beyond both of these is in another unit than the responses.
_LONGEST_LIMIT_SECONDS = 100.0
_LIMIT_OVER_SLOWEST = 50.0
_SIGN_FIRST = "a variable must hold signed times: pm.Data(name, fo.signed_rt(rt, choice))."


def too_fast(signed: np.ndarray, known: dict[str, np.ndarray]) -> np.ndarray:
    """The responses that come before the decision can begin, and that cannot be lapses."""
    time = np.abs(signed)
    return (time > 0) & (time <= known["non_decision"]) & _never_a_lapse(time, known)


def check_held_trials(name: str, observed: Variable) -> tuple[np.ndarray | None, list[str]]:
    """The signed times now in a `pm.Data`, or None for a placeholder, and the doubts about them."""
    if observed.owner is not None and isinstance(observed.owner.op, MinibatchOp):
        observed = observed.owner.inputs[observed.index]
    if not is_data(observed):
        return None, []
    held = np.asarray(observed.eval(mode=INTERPRETED), dtype=np.float64)
    if np.isnan(held).any():
        raise ValueError(f"The data of {name!r} is NaN in {name_rows(np.isnan(held))}.")
    if np.unique(held).size <= 1:
        if held.shape[1:] == (2,):
            return None, [f"Both columns of {name!r} will be read as times, as {_SIGN_FIRST}"]
        return None, []
    if holds_trials(held):
        raise ValueError(
            f"The data of {name!r} has a column of times and one of choices, but {_SIGN_FIRST}"
        )
    doubts = signed_problems(held) or stray_warnings(held)
    return held, [f"In the data of {name!r}: {doubt}" for doubt in doubts]


def start_warnings(name: str, rv: TensorVariable, signed: np.ndarray) -> list[str]:
    """Why sampling would fail at PyMC's default start, or give a fit that one trial dictates."""
    if isinstance(rv.owner.op, MinibatchRandomVariable):
        rv = rv.owner.inputs[0]
    op = rv.owner.op
    params = dict(zip(op.parameters, op.dist_params(rv.owner), strict=True))
    model = pm.modelcontext(None)
    estimated = free_ancestors(model, list(params.values()))
    try:
        start = at_default_start(model, estimated, params)
        _, valid = arrays.evaluate(op.kernel, [signed, *start.values()])
    except (ValueError, IndexError, AssertionError):
        # The parameters rest on placeholders or minibatches that do not fit the data yet.
        return []

    found = []
    fast = too_fast(signed, start)
    times = np.broadcast_to(np.abs(signed), fast.shape)
    if fast.any():
        row = _fastest(times, fast)
        found.append(
            f"Sampling cannot begin at this model's default start, where `non_decision` is above "
            f"{fast.sum()} of the responses in {name!r}. The fastest takes {times[row][0]:g} s, "
            f"in {name_rows(row)}, against a start of "
            f"{np.broadcast_to(start['non_decision'], row.shape)[row][0]:.3g} s. {_CURE}"
        )
    elif estimated and not valid:
        found.append(
            f"Sampling cannot begin at this model's default start, as {name!r} needs "
            f"{op.kernel.requirement}. {_CURE}"
        )
    if free_ancestors(model, [params["non_decision"]]):
        found += _anticipations(name, times, start)
    found += _limits_in_milliseconds(name, times, start)
    # Only data in a variable can have come this far with another fault.
    for rows, cause in op.faults(signed, **start | {"non_decision": np.array(np.nan)}):
        if rows.any():
            found.append(f"The observed value of {name!r} {cause} in {name_rows(rows, signed)}.")
    return found


def _never_a_lapse(time: np.ndarray, known: dict[str, np.ndarray]) -> np.ndarray:
    return (known.get("lapse", 0) == 0) | (time > known.get("lapse_window", np.inf))


def _anticipations(name: str, times: np.ndarray, start: dict[str, np.ndarray]) -> list[str]:
    if not (answered := times > 0).any():
        return []
    limit = min(_ANTICIPATION_SECONDS, _ANTICIPATION_SHARE_OF_MEDIAN * np.median(times[answered]))
    if not (rows := answered & (times < limit) & _never_a_lapse(times, start)).any():
        return []
    return [
        f"The responses of {name!r} in {name_rows(rows, times)}, are too fast to be decisions, and "
        f"would hold `non_decision` below {times[rows].min():g} s. Remove them, or allow for them "
        "with `lapse` and `lapse_window`."
    ]


def _limits_in_milliseconds(
    name: str, times: np.ndarray, start: dict[str, np.ndarray]
) -> list[str]:
    """Of the limits that the likelihood depends on, those far beyond every response."""
    slowest = times.max(initial=0)
    longest = max(_LONGEST_LIMIT_SECONDS, _LIMIT_OVER_SLOWEST * slowest)
    for key, used in {"deadline": times == 0, "lapse_window": start.get("lapse", 0) > 0}.items():
        limit = np.where(used, start.get(key, np.inf), np.inf)
        if (rows := np.isfinite(limit) & (limit > longest)).any():
            return [
                f"The `{key}` of {name!r} is {limit[rows].max():g}, but the slowest response takes "
                f"{slowest:g} s. It must be in seconds, not milliseconds."
            ]
    return []


def _fastest(times: np.ndarray, among: np.ndarray) -> np.ndarray:
    """A mask of one row."""
    return np.arange(times.size).reshape(times.shape) == np.where(among, times, np.inf).argmin()


def free_ancestors(model: pm.Model, variables: list[Variable]) -> list[TensorVariable]:
    """The model's estimated variables on which these depend."""
    used = set(ancestors(variables))
    return [rv for rv in model.free_RVs if rv in used]


def at_default_start(
    model: pm.Model, estimated: list[TensorVariable], params: dict[str, Variable]
) -> dict[str, Any]:
    """The values of `params` where PyMC would start `estimated`, their free ancestors."""
    outputs = list(params.values())
    if estimated:
        starts = make_initial_point_expression(
            free_rvs=estimated,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=model.rvs_to_initial_values,
        )
        replacements = dict(zip(estimated, starts, strict=True))
        outputs = clone_replace(outputs, replacements, rebuild_strict=False)
    with np.errstate(all="ignore"):
        return dict(zip(params, pytensor.function([], outputs, mode=INTERPRETED)(), strict=True))
