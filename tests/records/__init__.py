"""One record for each likelihood, in a file of its name. The harnesses do the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

import numpy as np

from fastops.core.kernel import built_in, class_name, likelihood_names
from tests.records.workload import Workload

# Takes a generator and a number of rows; gives the value and each parameter by name.
Rows = Callable[[np.random.Generator, int], dict[str, np.ndarray]]


@dataclass(frozen=True, kw_only=True)
class Record:
    name: str
    # The textbook log-density on mpmath numbers, with the inputs as keywords.
    reference: Callable
    ordinary: Rows
    hard: Rows
    # A typical row; then changes to it that make it invalid, and that leave the support.
    typical: dict[str, float]
    invalid: list[dict[str, float]]
    impossible: list[dict[str, float]]
    # Inputs whose partials are judged on the log scale, as a sampler sees them.
    scales: tuple[str, ...] = ()
    # The ends of the support at `typical`, with any points between at which it has a kink.
    support: tuple[float, ...]
    # Values that have a mass of their own, in a distribution that is otherwise continuous.
    atoms: tuple[float, ...] = ()
    workload: Workload | None = None

    @property
    def kernel(self):
        return built_in(self.name)

    @property
    def class_name(self):
        return class_name(self.name)

    @property
    def parameters(self):
        return {name: value for name, value in self.typical.items() if name != "value"}

    def __str__(self):
        return self.name


def all_records():
    return [import_module(f"{__name__}.{name}").RECORD for name in likelihood_names()]
