"""A covariance matrix as a sum of terms that csrc/gp can fill, read from its PyTensor graph.

A stationary term is recognised by rebuilding PyMC's formula on the same points and comparing the
graphs. So a subclass or a lookalike with another formula stays a plain matrix.
"""

from collections.abc import Sequence
from functools import reduce
from operator import add, mul
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.basic import Constant, Variable, equal_computations
from pytensor.graph.op import Op
from pytensor.tensor.basic import Alloc, AllocDiag, Eye
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Dot

STATIONARY = ("ExpQuad", "Matern12", "Matern32", "Matern52")


class Term(NamedTuple):
    """`scale` times a "matrix", a "diagonal", or a stationary correlation between points."""

    kind: str
    scale: Variable
    array: Variable

    def matrix(self) -> Variable:
        """The term in stock Ops."""
        if self.kind == "matrix":
            return self.scale * self.array
        if self.kind == "diagonal":
            return self.scale * self.array * pt.eye(self.array.shape[0])
        return self.scale * _correlation(self.kind, self.array)


def total(terms: Sequence[Term]) -> Variable:
    """The sum of the terms, in stock Ops."""
    return reduce(add, [term.matrix() for term in terms])


def split(cov: Variable) -> list[Term]:
    """Terms that sum to a square matrix. At most one of them is a plain matrix."""
    found = _terms(cov, _ONE)
    sized = [term for term in found if term.kind != "identity" and _is_whole(term)]
    if not sized:
        return [Term("matrix", _ONE, cov)]
    # Asking `cov` for its shape would keep the graph that we replace alive.
    n = sized[0].array.shape[0]
    terms = [
        Term("diagonal", term.scale, pt.ones(n, "float64")) if term.kind == "identity" else term
        for term in found
        if term.kind != "matrix"
    ]
    rest = [term for term in found if term.kind == "matrix"]
    if len(rest) > 1:
        rest = [Term("matrix", _ONE, total(rest))]
    if rest and not _is_whole(rest[0]):
        rest = [rest[0]._replace(array=pt.broadcast_to(rest[0].array, (n, n)))]
    return rest + terms


_ONE = pt.constant(1.0, dtype="float64")


def _is_whole(term: Term) -> bool:
    return term.kind != "matrix" or not any(term.array.type.broadcastable)


def _terms(x: Variable, scale: Variable) -> list[Term]:
    """The terms of `scale * x`. An "identity" among them takes its size from the others."""
    opaque = [Term("matrix", scale, x)]
    if any(x.type.broadcastable):
        return opaque
    if isinstance(x, Constant):
        diagonal = np.diagonal(x.data).copy()
        if np.array_equal(x.data, np.diag(diagonal)):
            return [Term("diagonal", scale, pt.constant(diagonal))]
    if x.owner is None:
        return opaque

    op, inputs = x.owner.op, x.owner.inputs
    if isinstance(op, Eye) and isinstance(inputs[2], Constant) and inputs[2].data == 0:
        return [Term("identity", scale, x)]
    if isinstance(op, AllocDiag) and op.offset == 0:
        return [Term("diagonal", scale, inputs[0])]
    if points := _points(x):
        for kind in STATIONARY:
            if equal_computations([x], [_correlation(kind, points[0])]):
                return [Term(kind, scale, points[0])]
    if op == pt.add:
        parts = [term for addend in inputs for term in _terms(addend, scale)]
        return opaque if all(term.kind == "matrix" for term in parts) else parts
    if op == pt.mul:
        scalars = [_scalar(factor) for factor in inputs]
        matrices = [factor for factor, s in zip(inputs, scalars, strict=True) if s is None]
        if len(matrices) == 1:
            return _terms(matrices[0], reduce(mul, [s for s in scalars if s is not None], scale))
    return opaque


def _scalar(x: Variable) -> Variable | None:
    """The number that fills a matrix, if its graph shows one."""
    if _is(x, Alloc):
        x = x.owner.inputs[0]
    return x.squeeze() if all(x.type.broadcastable) else None


def _is(x: Variable, op_class: type[Op]) -> bool:
    return x.owner is not None and isinstance(x.owner.op, op_class)


def _points(x: Variable) -> list[Variable]:
    """The left side of the nearest product of matrices under elementwise Ops, if there is one."""
    level = [x]
    while level and not any(_is(y, Dot) for y in level):
        below = (z for y in level if _is(y, Elemwise) for z in y.owner.inputs)
        level = list(dict.fromkeys(below))
    return [y.owner.inputs[0] for y in level if _is(y, Dot)][:1]


def _correlation(kind: str, points: Variable) -> Variable:
    """PyMC's graph for points that are already divided by their length scales."""
    norms = pt.sum(pt.square(points), 1)
    products = pt.dot(points, pt.transpose(points))
    squares = -2.0 * products + (pt.reshape(norms, (-1, 1)) + pt.reshape(norms, (1, -1)))
    covariance = getattr(pm.gp.cov, kind)(1, ls=1.0)
    return covariance.full_from_distance(pt.clip(squares, 0.0, np.inf), squared=True)
