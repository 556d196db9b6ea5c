"""What is known of a variable when a graph is built."""

import numpy as np
from pytensor.compile import SharedVariable
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.traversal import graph_inputs

INTERPRETED = Mode(linker="py", optimizer=None)


def constant_value(variable: Variable) -> np.ndarray | None:
    """The value of a variable that depends on constants alone."""
    if isinstance(variable, Constant):
        return variable.data
    if all(isinstance(root, Constant) for root in graph_inputs([variable])):
        return variable.eval(mode=INTERPRETED)
    return None


def is_data(variable: Variable) -> bool:
    """Whether a variable depends on constants and shared variables alone."""
    return all(isinstance(root, Constant | SharedVariable) for root in graph_inputs([variable]))
