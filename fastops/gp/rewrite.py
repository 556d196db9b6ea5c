"""Rewrites between the stock graph of chol(K) @ v and ours."""

from collections import defaultdict

import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.linalg import cholesky
from pytensor.tensor.math import Dot
from pytensor.tensor.rewriting.basic import register_specialize

from fastops.gp.ops import CovarianceOp, Pullback, cholesky_product, filled

_LOWER_CHOLESKY = cholesky(pt.matrix()).owner.op.core_op


def swap_cholesky_products(fgraph: FunctionGraph) -> int:
    """Replace each `cholesky(K) @ v` of a graph in place. Returns how many there were.

    A factor that has any other use stays, since it would be computed twice.
    """
    swapped = 0
    for node in fgraph.toposort():
        if _core_op(node) != _LOWER_CHOLESKY or _factors_itself(node.inputs[0]):
            continue
        uses = list(fgraph.clients[node.outputs[0]])
        if all(position == 0 and _is_matrix_product(user) for user, position in uses):
            for user, _ in uses:
                product = cholesky_product(node.inputs[0], user.inputs[1])
                fgraph.replace(user.outputs[0], product, reason="fastops")
                swapped += 1
    return swapped


def _core_op(node: Apply) -> object:
    return node.op.core_op if isinstance(node.op, Blockwise) else node.op


def _is_matrix_product(node: Apply) -> bool:
    return isinstance(_core_op(node), Dot) and node.outputs[0].ndim == 2


def _factors_itself(cov: Variable) -> bool:
    """PyTensor has shortcuts for the factors of products, Kronecker products and blocks."""
    shortcuts = ("Dot", "KroneckerProduct", "BlockDiagonal")
    return cov.owner is not None and type(_core_op(cov.owner)).__name__ in shortcuts


@node_rewriter([CovarianceOp])
def cholesky_product_to_stock(fgraph: FunctionGraph, node: Apply) -> list[Variable]:
    blanks, outputs = node.op.stock_outputs(node.inputs)
    return filled(outputs, blanks, node.inputs)


# Before the stock rewrites, which then see the graph that they would have seen.
optdb.register(
    "fastops_cholesky_product_to_stock", in2out(cholesky_product_to_stock), "jax", position=0.05
)


@register_specialize
@node_rewriter([pt.add])
def fastops_share_reverse_pass(fgraph: FunctionGraph, node: Apply) -> list[Variable] | None:
    """Processes with one covariance add their gradients, and one reverse pass gives that sum."""
    alike, addends = defaultdict(list), []
    for x in node.inputs:
        if x.owner is not None and isinstance(x.owner.op, Pullback):
            alike[x.owner.op, x.index, *x.owner.inputs[:-2]].append(x.owner.inputs[-2:])
        else:
            addends.append(x)
    if all(len(pairs) == 1 for pairs in alike.values()):
        return None
    for (op, index, *cov), pairs in alike.items():
        v, g = (pt.concatenate(side) for side in zip(*pairs, strict=True))
        addends.append(op(*cov, v, g)[index])
    return [pt.add(*addends) if len(addends) > 1 else addends[0]]
