"""Where our rewrites run in PyTensor's sequence. They touch only graphs that hold a density."""

from collections.abc import Callable

from pytensor.compile import optdb
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import GraphRewriter

from fastops.ops.density import Curvature, Density
from fastops.ops.fusion import fuse
from fastops.ops.links import fold_links

Rule = Callable[[FunctionGraph, Apply], list[tuple[Variable, Variable]]]


class EachNode(GraphRewriter):
    """Applies a rule once to each node of some exact kinds, in the graph's order."""

    def __init__(self, rule: Rule, *kinds: type) -> None:
        self.rule, self.kinds = rule, kinds

    def apply(self, fgraph: FunctionGraph) -> None:
        if not any(type(node.op) in self.kinds for node in fgraph.apply_nodes):
            return
        for node in fgraph.toposort():
            if type(node.op) in self.kinds and node in fgraph.apply_nodes:
                fgraph.replace_all(self.rule(fgraph, node), reason=self.name)


def _for_jax(fgraph: FunctionGraph, node: Apply) -> list[tuple[Variable, Variable]]:
    # PyMC imports JAX only once it samples, and so do we.
    from fastops.ops.jax_bridge import hand_to_jax

    return hand_to_jax(fgraph, node)


# PyMC runs this pass before it differentiates. A graph rewriter goes first in it, before
# constant folding can round a link away.
optdb["canonicalize"].register(
    "fastops_links", EachNode(fold_links, Density), "fast_run", "fast_compile"
)

# JAX differentiates by itself, so its densities are taken away before they can be fused.
optdb.register("fastops_jax", EachNode(_for_jax, Density, Curvature), "jax", position=46.9)

# After shapes are resolved, and before PyTensor fuses elementwise nodes into opaque ones.
optdb.register("fastops_fusion", EachNode(fuse, Density), "fast_run", position=47)
