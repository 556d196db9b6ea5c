"""Small helpers for tests of PyTensor graphs."""

import pytensor
from pytensor.compile import Mode

# Every rewrite, but no compiler: the driver runs through `perform`.
FUSED = Mode(linker="py", optimizer="fast_run").excluding("fusion", "inplace", "BlasOpt")
UNFUSED = Mode(linker="py", optimizer=None)


def nodes(function, kind):
    return [node for node in function.maker.fgraph.toposort() if isinstance(node.op, kind)]


def compile_graph(inputs, outputs, mode):
    return pytensor.function(inputs, outputs, mode=mode, on_unused_input="ignore")
