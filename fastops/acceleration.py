"""`fo.accelerate`: a copy of a model, with kernels behind the distributions that we know."""

import copy
import logging
import sys
from collections.abc import Callable, Container, Iterator
from types import MethodType
from typing import Any

import pymc as pm
from pymc.distributions.censored import CensoredRV
from pymc.distributions.distribution import PartialObservedRV, create_partial_observed_rv
from pymc.distributions.mixture import MixtureRV
from pymc.logprob.transforms import IntervalTransform
from pymc.model.fgraph import deepcopy_shared_variable
from pymc.pytensorf import find_rng_nodes
from pymc.util import treedict, treelist
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.traversal import ancestors

from fastops.distributions.stock import equivalent
from fastops.gp.ops import CovarianceOp
from fastops.gp.rewrite import swap_cholesky_products
from fastops.ops.constants import constant_value

# A child of PyMC's logger, so it is shown and silenced with PyMC's own messages.
_log = logging.getLogger("pymc.fastops")

# These take their density from the distributions among their inputs.
_WRAPPERS = (CensoredRV, MinibatchRandomVariable, MixtureRV, PartialObservedRV)


def accelerate(model: Any) -> Any:
    """A copy of a model, with each distribution that fastops knows swapped in.

    It has the original's log-density, names, dims, data, transforms and initial values. The
    original is untouched, and `pm.set_data` on either leaves the other as it was.

    Parameters
    ----------
    model : pymc.Model or bambi.Model

    Returns
    -------
    pymc.Model or bambi.Model
        Its `accelerated` attribute says what was swapped, by the names of the variables.

    Examples
    --------
    >>> import pymc as pm
    >>> import fastops as fo
    >>> with pm.Model() as model:
    ...     normal = pm.Normal.dist(pm.Normal("mu"), 1)
    ...     y = pm.Censored("y", normal, lower=0, upper=None, observed=[0, 0, 1.2])
    >>> fo.accelerate(model).accelerated
    {'y': 'CensoredNormal'}
    """
    if "bambi" in sys.modules and isinstance(model, sys.modules["bambi"].Model):
        return _accelerate_bambi(model)
    if not hasattr(model, "basic_RVs"):
        raise TypeError(f"accelerate takes a PyMC or Bambi model, not {type(model).__name__}.")
    if model.parent is not None:
        raise ValueError(f"{model.name!r} is nested in another model. Accelerate the outermost.")

    # PyMC's `fgraph_from_model` refuses initial values, and loses the order of the variables,
    # the model's name and `check_bounds`. So every attribute is carried over as it is.
    state = model.__getstate__()
    originals: dict[Variable, None] = {}
    _translated(state, lambda variable: originals.setdefault(variable, None), model, model)
    graph = _cloned(model, list(originals))
    position = {variable: i for i, variable in enumerate(originals)}

    swapped = {}
    # The names come first, because one swap serves both parts of an imputed variable.
    for rv in model.basic_RVs:
        swaps = _swaps(rv, model.rvs_to_transforms[rv], originals)
        if names := dict.fromkeys(ours.owner.op._print_name[0] for _, ours in swaps):
            swapped[rv.name] = ", ".join(names)
    for rv in model.basic_RVs:
        transform = model.rvs_to_transforms[rv]
        while swap := next(_swaps(graph.outputs[position[rv]], transform, graph.outputs), None):
            _replace(graph, *swap)

    swap_cholesky_products(graph)

    def counterpart(variable: Variable) -> Variable:
        return graph.outputs[position[variable]]

    fast = object.__new__(type(model))
    vars(fast).update(_translated(state, counterpart, model, fast))
    for variable in originals:
        _carry_over(variable, counterpart)
    swapped |= dict.fromkeys(
        sorted(_latent_processes(fast) - _latent_processes(model)), "gp.Latent"
    )
    fast.accelerated = swapped
    listing = "; ".join(f"{name}: {what}" for name, what in swapped.items())
    _log.info(f"fastops accelerated {listing or 'nothing in this model'}")
    return fast


def _accelerate_bambi(model: Any) -> Any:
    fast = copy.copy(model)
    fast.build()
    fast.backend.model = accelerate((model if model.built else fast).backend.model)
    fast.accelerated = fast.backend.model.accelerated
    return fast


def _cloned(model: pm.Model, variables: list[Variable]) -> FunctionGraph:
    """A copy of the graph with its own generators, data and dimension lengths."""
    owned = [*model.named_vars.values(), *model.dim_lengths.values(), *find_rng_nodes(variables)]
    memo = {x: deepcopy_shared_variable(x) for x in owned if isinstance(x, SharedVariable)}
    return FunctionGraph(outputs=variables, memo=memo, copy_inputs=True, copy_orphans=True)


def _swaps(rv: Variable, transform: Any, others: Container) -> Iterator[tuple[Variable, Variable]]:
    """The stock distributions that `rv` is made of, and our equivalents.

    `others` has the model's variables. Here they are parameters, and each has its own turn.
    """
    ours = equivalent(rv)
    # The bounds of an interval transform are read from the Op's inputs, by position.
    pinned = isinstance(transform, IntervalTransform)
    if ours is not None and not (pinned and ours.owner.inputs != rv.owner.inputs):
        yield rv, ours
    elif isinstance(rv.owner.op, _WRAPPERS):
        for part in rv.owner.inputs:
            if part.owner is not None and part not in others:
                yield from _swaps(part, transform, others)


def _replace(graph: FunctionGraph, stock: Variable, ours: Variable) -> None:
    ours.name = stock.name
    users = [node for node, _ in graph.clients[stock]]
    graph.replace(stock, ours, reason="accelerate", import_missing=True)
    for node in users:
        if isinstance(node.op, PartialObservedRV):
            _split_imputed(graph, node)


def _split_imputed(graph: FunctionGraph, node: Apply) -> None:
    """Give the observed rows a variable of their own, as PyMC does for a plain distribution."""
    rv, mask = node.inputs
    (observed, _), (missing, _), _ = create_partial_observed_rv(rv, constant_value(mask))
    graph.replace_all(
        list(zip(node.outputs, [observed, missing], strict=True)), import_missing=True
    )


def _latent_processes(model: pm.Model) -> set[str]:
    """The variables that are computed by our Op for a latent Gaussian process."""
    named = set(model.named_vars.values())
    return {
        name
        for name, variable in model.named_vars.items()
        for x in ancestors(variable.owner.inputs if variable.owner else [], blockers=named)
        if x.owner is not None and isinstance(x.owner.op, CovarianceOp)
    }


def _translated(thing: Any, counterpart: Callable, model: pm.Model, fast: pm.Model) -> Any:
    """A copy of part of a model's state, with each variable's counterpart in its place."""
    if isinstance(thing, Variable):
        return counterpart(thing)
    if isinstance(thing, MethodType) and thing.__self__ is model:
        return MethodType(thing.__func__, fast)
    if type(thing) in (dict, treedict):
        return type(thing)(_translated([*thing.items()], counterpart, model, fast))
    if type(thing) in (list, tuple, treelist):
        return type(thing)([_translated(member, counterpart, model, fast) for member in thing])
    return thing


def _carry_over(variable: Variable, counterpart: Callable) -> None:
    """What PyMC hangs on a variable, and a clone or a swap loses."""
    new = counterpart(variable)
    new.name = variable.name
    for name, method in vars(variable).items():
        if isinstance(method, MethodType):
            setattr(new, name, MethodType(method.__func__, new))
    if hasattr(variable.tag, "observations"):
        new.tag.observations = counterpart(variable.tag.observations)
