"""Recognising PyMC's own distributions in a graph, and building the equivalents that we serve."""

from collections.abc import Callable

import pytensor.tensor as pt
from pymc.distributions.censored import CensoredRV
from pymc.distributions.continuous import TruncatedNormalRV as StockTruncatedNormalRV
from pymc.distributions.custom import CustomSymbolicDistRV
from pymc.distributions.distribution import DiracDeltaRV
from pymc.distributions.mixture import MixtureRV
from pymc.distributions.shape_utils import rv_size_is_none
from pytensor.graph.basic import Apply, Variable
from pytensor.scalar import Sigmoid, Sub
from pytensor.tensor.basic import Join, MakeVector
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.random import basic

from fastops.distributions.beta import BetaRV
from fastops.distributions.beta_binomial import BetaBinomialRV
from fastops.distributions.censored_normal import CensoredNormalRV
from fastops.distributions.logit_normal import LogitNormalRV
from fastops.distributions.truncated_normal import TruncatedNormalRV
from fastops.distributions.zero_inflated_poisson import ZeroInflatedPoissonRV
from fastops.ops.constants import constant_value

# Types are matched exactly throughout: a subclass may have a density of its own.
_SAME_INPUTS = {
    basic.BetaRV: BetaRV,
    basic.BetaBinomialRV: BetaBinomialRV,
    StockTruncatedNormalRV: TruncatedNormalRV,  # Also what `pm.Truncated` makes of a normal.
}


def equivalent(rv: Variable) -> Variable | None:
    """A variable with the same distribution as `rv` and a kernel behind it, if there is one."""
    for recognise in _RECOGNISERS:
        if (node := recognise(rv.owner)) is not None:
            return _with_lengths_of(rv, node)
    return None


def _with_lengths_of(rv: Variable, node: Apply) -> Variable:
    """The node's variable, with every length that the type of `rv` knows.

    A stock wrapper learns lengths from its bounds or weights, and our Op only from its size.
    """
    ours = node.default_output()
    if rv.type.is_super(ours.type):
        return ours
    rng, size, *params = node.inputs
    lengths = pt.broadcast_shape(*params) if rv_size_is_none(size) else tuple(size)
    size = [x if n is None else n for n, x in zip(rv.type.shape, lengths, strict=True)]
    return node.op.make_node(rng, size, *params).default_output()


def _same_inputs(node: Apply) -> Apply | None:
    # A variable of `pymc.dims` wraps the plain Op.
    core = getattr(node.op, "core_op", node.op)
    if type(core) not in _SAME_INPUTS:
        return None
    op = _SAME_INPUTS[type(core)](dtype=core.dtype)
    if core is not node.op:
        op = type(node.op)(**node.op._props_dict() | {"core_op": op})
    return op.make_node(*node.inputs)


def _censored_normal(node: Apply) -> Apply | None:
    if type(node.op) is not CensoredRV:
        return None
    normal, lower, upper = node.inputs
    if not _made_by(normal, basic.NormalRV):
        return None
    op = CensoredNormalRV(dtype=node.default_output().dtype)
    return op.make_node(*normal.owner.inputs, lower, upper)


def _zero_inflated_poisson(node: Apply) -> Apply | None:
    if type(node.op) is not MixtureRV or len(node.inputs) != 4:
        return None
    _, weights, *components = node.inputs
    if (shares := _complementary_pair(weights)) is None:
        return None
    for counts, zeros, psi in zip(components, components[::-1], shares, strict=True):
        if _made_by(counts, basic.PoissonRV) and _made_by(zeros, DiracDeltaRV):
            rng, size, mu = counts.owner.inputs
            if _is_everywhere(zeros.owner.inputs[-1], 0) and counts.ndim >= psi.ndim:
                op = ZeroInflatedPoissonRV(dtype=node.default_output().dtype)
                return op.make_node(rng, size, psi, mu)
    return None


def _logit_normal(node: Apply) -> Apply | None:
    """`pm.LogitNormal` is a `CustomDist` that takes the logistic function of a normal."""
    op = node.op
    if not (isinstance(op, CustomSymbolicDistRV) and op.inline_logprob and len(node.inputs) == 4):
        return None
    value = op.inner_outputs[0]
    if not (_applies(value, Sigmoid) and _made_by(value.owner.inputs[0], basic.NormalRV)):
        return None
    _, inner_size, *inner_params = value.owner.inputs[0].owner.inputs
    size, mu, sigma, rng = node.inputs
    outer = dict(zip(op.inner_inputs, node.inputs, strict=True))
    if [outer.get(_unpadded(x)) for x in inner_params] != [mu, sigma]:
        return None
    if inner_size.type != size.type:
        return None
    return LogitNormalRV(dtype=value.dtype).make_node(rng, size, mu, sigma)


_RECOGNISERS: list[Callable[[Apply], Apply | None]] = [
    _same_inputs,
    _censored_normal,
    _zero_inflated_poisson,
    _logit_normal,
]


def _complementary_pair(weights: Variable) -> list[Variable] | None:
    """The two weights, if they were stacked as `p` and `1 - p`, in either order."""
    if _made_by(weights, MakeVector):
        pair = weights.owner.inputs
    elif _made_by(weights, Join):
        pair = [_column(x) for x in weights.owner.inputs if x.ndim == weights.ndim]
    else:
        return None
    if len(pair) != 2 or None in pair:
        return None
    for p, rest in (pair, pair[::-1]):
        if _applies(rest, Sub):
            one, subtracted = rest.owner.inputs
            if subtracted is p and _is_everywhere(one, 1):
                return pair
    return None


def _column(x: Variable) -> Variable | None:
    """What `x` was before it gained a last axis."""
    if _made_by(x, DimShuffle) and tuple(x.owner.op.new_order) == (*range(x.ndim - 1), "x"):
        return x.owner.inputs[0]
    return None


def _unpadded(x: Variable) -> Variable:
    """What `x` was before it gained leading axes."""
    padded = _made_by(x, DimShuffle) and x.owner.op.is_left_expand_dims
    return x.owner.inputs[0] if padded else x


def _made_by(x: Variable, kind: type) -> bool:
    return x.owner is not None and type(x.owner.op) is kind


def _applies(x: Variable, function: type) -> bool:
    return x.owner is not None and isinstance(getattr(x.owner.op, "scalar_op", None), function)


def _is_everywhere(x: Variable, number: float) -> bool:
    value = constant_value(x)
    return value is not None and bool((value == number).all())
