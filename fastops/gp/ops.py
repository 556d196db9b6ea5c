"""chol(K) @ v with its own reverse pass.

The factorisation is a node of its own, so that PyTensor folds it when K is constant and shares it
between products. No gradient flows through it: `Product` takes the gradient straight to K's terms.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, disconnected_type
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.replace import _vectorize_node, graph_replace, vectorize_graph

from fastops.gp import _native
from fastops.gp.terms import Term, split, total
from fastops.ops import numba_bridge
from fastops.ops.base import NativeOp


def cholesky_product(cov: Any, v: Any) -> Variable:
    """`pt.linalg.cholesky(cov) @ v`, with a gradient that costs two more factorisations.

    As in PyTensor, only the lower triangle of `cov` is read, and the result is NaN unless `cov`
    is positive definite. ExpQuad and Matérn terms that PyMC built are filled by vector kernels.

    Parameters
    ----------
    cov : tensor of shape (n, n)
    v : tensor of shape (n,) or (n, m)
    """
    cov, v = pt.as_tensor_variable(cov), pt.as_tensor_variable(v)
    if "complex" in cov.dtype + v.dtype:
        raise TypeError(f"cholesky_product takes real numbers, not {cov.dtype} and {v.dtype}.")
    if (
        cov.ndim != 2
        or v.ndim not in (1, 2)
        or len({*cov.type.shape, v.type.shape[0]} - {None}) > 1
    ):
        raise ValueError(
            "The covariance must have shape (n, n) and the latent values (n,) or (n, m), "
            f"but their shapes are {cov.type.shape} and {v.type.shape}."
        )
    factor = pt.linalg.cholesky(cov)
    terms = split(cov)
    if all(term.kind == "diagonal" for term in terms):
        return factor.dot(v)
    kinds = tuple(term.kind for term in terms)
    flat = [x.astype("float64") for term in terms for x in (term.scale, term.array)]
    rows = (v[None] if v.ndim == 1 else v.T).astype("float64")
    product = Product(kinds)(*flat, Factor(kinds)(*flat), rows)
    return (product[0] if v.ndim == 1 else product.T).astype(
        np.result_type(factor.dtype, v.dtype).name
    )


class CovarianceOp(NativeOp):
    """A routine of csrc/gp/gp.h. Its first inputs are the scale and the array of each term."""

    __props__: ClassVar[tuple[str, ...]] = ("kinds",)
    module = _native
    routine: str

    def __init__(self, kinds: tuple[str, ...]) -> None:
        self.kinds = kinds
        self.factor_index = 2 * len(kinds)

    def in_stock_ops(
        self, factor: Variable, *vectors: Variable, terms: Sequence[Variable]
    ) -> list[Variable]:
        """The outputs, given a factor in stock Ops of these terms."""
        raise NotImplementedError

    def stock_outputs(self, inputs: Sequence[Variable]) -> tuple[list[Variable], list[Variable]]:
        """Independent stand-ins for the inputs, and the outputs in stock Ops of them."""
        blanks = [x.type() for x in inputs]
        flat, vectors = blanks[: self.factor_index], blanks[self.factor_index + 1 :]
        terms = list(map(Term, self.kinds, flat[::2], flat[1::2]))
        return blanks, self.in_stock_ops(pt.linalg.cholesky(total(terms)), *vectors, terms=flat)

    def words(self, node: Apply) -> np.ndarray:
        kinds = [_native.KINDS[kind] for kind in self.kinds]
        return np.array([_native.ROUTINES[self.routine], len(kinds), *kinds], dtype=np.int64)

    def make_node(self, *inputs: Variable) -> Apply:
        node = Apply(self, inputs, [])
        shapes = [[inputs[i].type.shape[axis] for i, axis in at] for at in self.shape_sources(node)]
        return Apply(self, inputs, [pt.tensor(dtype="float64", shape=shape) for shape in shapes])

    def shape_sources(self, node: Apply) -> list[list[tuple[int, int]]]:
        raise NotImplementedError

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[i != self.factor_index] * len(node.outputs) for i in range(len(node.inputs))]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Any]
    ) -> list[Variable]:
        """Through the stock graph. Only second derivatives come this way."""
        blanks, stock = self.stock_outputs(inputs)
        known = {
            y: cotangent
            for y, cotangent in zip(stock, cotangents, strict=True)
            if not isinstance(cotangent.type, DisconnectedType)
        }
        gradients = pytensor.grad(None, blanks, known_grads=known, disconnected_inputs="ignore")
        gradients = filled(gradients, blanks, inputs)
        return [
            disconnected_type() if i == self.factor_index else g for i, g in enumerate(gradients)
        ]

    def L_op(self, *args: Any) -> list[Variable]:
        return self.pullback(*args)

    def __str__(self) -> str:
        return f"cholesky_{self.routine}{{{', '.join(self.kinds)}}}"


class Factor(CovarianceOp):
    """terms -> L', which is L in column-major order."""

    routine = "factor"

    def shape_sources(self, node: Apply) -> list[list[tuple[int, int]]]:
        return [[(1, 0), (1, 0)]]

    def in_stock_ops(
        self, factor: Variable, *vectors: Variable, terms: Sequence[Variable]
    ) -> list[Variable]:
        return [factor.T]


class Product(CovarianceOp):
    """terms, L', v -> L v, or L' v, for each row of v."""

    __props__ = ("kinds", "transposed")

    def __init__(self, kinds: tuple[str, ...], transposed: bool = False) -> None:
        super().__init__(kinds)
        self.transposed = transposed
        self.routine = "transposed_product" if transposed else "product"

    def shape_sources(self, node: Apply) -> list[list[tuple[int, int]]]:
        return [[(self.factor_index + 1, 0), (self.factor_index + 1, 1)]]

    def in_stock_ops(
        self, factor: Variable, *vectors: Variable, terms: Sequence[Variable]
    ) -> list[Variable]:
        return [vectors[0].dot(factor if self.transposed else factor.T)]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Any]
    ) -> list[Variable]:
        *cov, v = inputs
        g = cotangents[0].astype("float64")
        return [
            *Pullback(self.kinds)(*cov, *((g, v) if self.transposed else (v, g))),
            disconnected_type(),
            Product(self.kinds, not self.transposed)(*cov, g),
        ]


class Pullback(CovarianceOp):
    """terms, L', v, g -> the gradient of g' L v, summed over the rows, for each of `terms`."""

    routine = "pullback"

    def shape_sources(self, node: Apply) -> list[list[tuple[int, int]]]:
        terms = node.inputs[: self.factor_index]
        return [[(i, axis) for axis in range(x.ndim)] for i, x in enumerate(terms)]

    def in_stock_ops(
        self, factor: Variable, *vectors: Variable, terms: Sequence[Variable]
    ) -> list[Variable]:
        v, g = vectors
        return pytensor.grad(None, terms, known_grads={factor: g.T.dot(v)})


def filled(
    outputs: Sequence[Variable], blanks: Sequence[Variable], inputs: Sequence[Variable]
) -> list[Variable]:
    """The outputs, with the inputs in place of their stand-ins."""
    return graph_replace(outputs, dict(zip(blanks, inputs, strict=True)), strict=False)


@_vectorize_node.register(CovarianceOp)
def _vectorize(op: CovarianceOp, node: Apply, *batched: Variable) -> Any:
    if all(new.ndim == old.ndim for new, old in zip(batched, node.inputs, strict=True)):
        return op.make_node(*batched).outputs
    blanks, outputs = op.stock_outputs(node.inputs)
    return vectorize_graph(outputs, dict(zip(blanks, batched, strict=True)))


numba_bridge.register(CovarianceOp)
