"""Starting values at which every trial of a diffusion model is possible.

A trial is possible where some inequalities hold, chiefly non_decision < rt. Samplers add a uniform
jitter to every unconstrained value, so the inequalities must hold around the start as well. The
search begins at PyMC's default start. It draws a jitter, and wherever that breaks an inequality it
steps along the gradient until the linearised inequality holds: the relaxation method for linear
inequalities. That moves only what has to move, whatever the model's links and hierarchy.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.blocking import DictToArrayBijection, RaveledVars
from pymc.pytensorf import compile as compile_graph
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply
from pytensor.graph.traversal import ancestors
from pytensor.tensor import TensorVariable

from fastops.core.rows import name_rows
from fastops.ops.density import Density

# The search takes less time than compiling its graph would.
_INTERPRETED = Mode(linker="py", optimizer="merge")
# PyMC's and nutpie's jitter, then smaller ones for models that cannot bear it.
_JITTERS = (1.0, 0.1, 0.0)
_MOST_STEPS = 400
_PASSES_IN_A_ROW = 20
# Stepping past an inequality's edge ends the search in finitely many steps.
_OVERSHOOT = 1.5
_MARGIN = 1e-4
# PyMC tries 11 jitters, and with fewer than this share valid one chain in 300 fails.
_SAFE_SHARE = 0.4
# A start that takes more than the fastest few trials for lapses is on a plateau.
_LAPSE_SHARE = 0.02

# From a point to the total by which it breaks the inequalities, and that total's gradient.
_Shortfall = Callable[[np.ndarray], list[np.ndarray]]


def initvals(model: Any = None) -> dict[str, np.ndarray]:
    """Starting values at which every trial is possible, for `pm.sample(initvals=...)`.

    They stay possible under the samplers' jitter. The model is not changed.

    Parameters
    ----------
    model : pymc.Model, bambi.Model or hssm.HSSM, optional
        By default the model of the enclosing `with` block. Its diffusion likelihoods may be
        `DriftDiffusion` variables or uses of `fo.ops.drift_diffusion_logp`.

    Returns
    -------
    dict
        A value for each variable that bears on whether a trial is possible.

    Raises
    ------
    ValueError
        If the priors leave no such values, naming the parameter and the rows.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model() as model:
    ...     non_decision = pm.LogNormal("non_decision", -1.5)
    ...     y = fo.DriftDiffusion("y", 1, 1.5, non_decision, observed=[0.31, -0.8, 0.6])
    >>> bool(fo.initvals(model)["non_decision"] < 0.31)
    True
    """
    model = _pymc_model(model)
    nodes = _diffusion_nodes(model)
    breaches = [breach for node in nodes for breach in _breaches(node)]
    if not breaches:
        return {}
    total = pt.add(*(amount.sum() for _, amount in breaches))
    used = set(ancestors([total]))
    values = [value for value in model.value_vars if value in used]
    point = model.initial_point(random_seed=0)
    moving = [value for value in values if value.dtype.startswith("float")]
    start = DictToArrayBijection.map({value.name: point[value.name] for value in moving})

    def compiled(outputs: list) -> Callable[[np.ndarray], list[np.ndarray]]:
        function = compile_graph(
            model.value_vars, outputs, random_seed=0, mode=_INTERPRETED, on_unused_input="ignore"
        )
        return lambda x: function(
            **DictToArrayBijection.rmap(RaveledVars(x, start.point_map_info), point)
        )

    gradient = pt.grad(total, moving, disconnected_inputs="ignore")
    evaluate = compiled([total, pt.concatenate([pt.zeros(0), *(g.ravel() for g in gradient)])])
    with np.errstate(all="ignore"):
        for node in nodes:
            _refuse_nan(node, compiled(list(node.inputs))(start.data))
        found = _search(evaluate, start.data)
        if evaluate(found)[0] != 0:
            raise _no_start(breaches, compiled([amount for _, amount in breaches])(found))
        _warn_if_jitter_breaks(evaluate, found)
    rvs = [model.values_to_rvs[value] for value in values]
    natural = compiled(model.replace_rvs_by_values(rvs))(found)
    return {rv.name: np.array(value) for rv, value in zip(rvs, natural, strict=True)}


def _pymc_model(model: Any) -> pm.Model:
    if hasattr(model, "pymc_model"):  # HSSM
        return model.pymc_model
    if hasattr(model, "backend") and hasattr(model, "formula"):  # Bambi
        if not model.built:
            model.build()
        return model.backend.model
    if not isinstance(model, pm.Model | None):
        raise TypeError(f"initvals takes a PyMC, Bambi or HSSM model, not {type(model).__name__}.")
    return pm.modelcontext(model)


def _diffusion_nodes(model: pm.Model) -> list[Apply]:
    terms = model.logp([*model.observed_RVs, *model.potentials], sum=False)
    nodes = dict.fromkeys(variable.owner for variable in ancestors(terms) if variable.owner)
    return [
        node
        for node in nodes
        if isinstance(node.op, Density) and node.op.kernel.name.startswith("drift_diffusion")
    ]


def _breaches(node: Apply) -> list[tuple[str, TensorVariable]]:
    """For each inequality, by how much each row breaks it: 0 where it holds."""
    given = dict(zip(node.op.kernel.inputs, node.inputs, strict=True))
    time = pt.abs(node.inputs[0])
    ceiling = pt.switch(time > 0, time, np.inf)
    if "lapse" in given:
        ordered = pt.sort(ceiling.ravel())
        early = ordered[(_LAPSE_SHARE * ordered.size).astype("int64")]
        may_lapse = (given["lapse"] > 0) & (time < given["lapse_window"])
        ceiling = pt.switch(may_lapse, pt.maximum(ceiling, early), ceiling)
    reach = given.get("bias_range", 0) / 2
    positive = {
        "`non_decision` below the response time": ceiling - given["non_decision"],
        "`threshold` above 0": given["threshold"],
        "`bias` - `bias_range` / 2 above 0": given["bias"] - reach,
        "`bias` + `bias_range` / 2 below 1": 1 - given["bias"] - reach,
    }
    positive |= {f"`{n}` above 0": given[n] for n in ("deadline", "lapse_window") if n in given}
    at_least_zero = ["non_decision", "drift_sd", "bias_range", "non_decision_range", "lapse"]
    slacks = [(name, slack > 0, slack) for name, slack in positive.items()]
    slacks += [(f"`{n}` at least 0", given[n] >= 0, given[n]) for n in at_least_zero if n in given]
    if "lapse" in given:
        slacks.append(("`lapse` at most 1", given["lapse"] <= 1, 1 - given["lapse"]))
        spare = given["deadline"] - time
        slacks.append(("`deadline` at or after the response time", spare >= 0, spare))
    return [(name, pt.switch(holds, 0, _MARGIN - slack)) for name, holds, slack in slacks]


def _refuse_nan(node: Apply, inputs: list[np.ndarray]) -> None:
    """An empty cell in a covariate or a column of deadlines leaves no start to search for."""
    for name, values in reversed(list(zip(node.op.kernel.inputs, inputs, strict=True))):
        if (rows := np.isnan(values)).any():
            place = f" in {name_rows(rows)}" if rows.size > 1 else ""
            raise ValueError(
                f"`{name}` is NaN at the default start{place}. Look for missing values in the data "
                "that it is made from. A trial with no deadline has a `deadline` of infinity."
            )


def _search(shortfall: _Shortfall, point: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    for jitter in _JITTERS:
        visited, passes = [], 0
        for _ in range(_MOST_STEPS):
            amount, gradient = shortfall(point + rng.uniform(-jitter, jitter, point.shape))
            passes = passes + 1 if amount == 0 else 0
            if passes >= _PASSES_IN_A_ROW and shortfall(point)[0] == 0:
                return point
            step = _OVERSHOOT * amount * gradient / (gradient @ gradient)
            if np.isfinite(step).all():
                point = point - step / np.abs(step).max(initial=1)
            visited.append(point)
        # No point bears this jitter. The middle of those visited bears it most often.
        point = np.mean(visited[_MOST_STEPS // 2 :], axis=0)
    return point


def _warn_if_jitter_breaks(shortfall: _Shortfall, point: np.ndarray) -> None:
    jitters = np.random.default_rng(1).uniform(-1, 1, (50, point.size))
    if (share := np.mean([shortfall(point + jitter)[0] == 0 for jitter in jitters])) < _SAFE_SHARE:
        warnings.warn(
            f"These values are possible, but only {share:.0%} of the points to which a sampler "
            "jitters them are, as the priors allow values that the model does not. Give "
            "`non_decision` a prior on positive values or a log link, or sample without jitter: "
            'pm.sample(nuts_sampler="pymc", init="adapt_diag", initvals=...).',
            stacklevel=3,
        )


def _no_start(breaches: list[tuple[str, TensorVariable]], amounts: list[np.ndarray]) -> ValueError:
    name, rows = next(
        (name, amount != 0)
        for (name, _), amount in zip(breaches, amounts, strict=True)
        if amount.any()
    )
    place = f" in {name_rows(rows)}" if rows.size > 1 else ""
    return ValueError(
        f"Found no values within the priors that put {name}{place}. Widen the priors, or allow "
        "for stray fast trials with `lapse`."
    )
