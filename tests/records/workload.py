"""The part of a record that benchmarks/likelihoods times."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class Peer(NamedTuple):
    """What users run today. Its function takes the kernel's inputs as keywords."""

    name: str
    function: Callable


@dataclass(frozen=True, kw_only=True)
class Workload:
    # Takes a generator and a number of rows; gives the value and any other known inputs.
    data: Callable
    # Takes a `Design`; gives the unknown inputs, each made from its `main` and `other`.
    parameters: Callable
    # Takes the `pymc` module first and adds the likelihood to the model. By default, PyMC's class.
    model: Peer | None = None
    # The log-density of each row, on arrays.
    density: Peer
    # Takes a generator and a size first, and no value.
    draws: Peer
    # Further inputs for the two peers on arrays.
    on_arrays: dict[str, float] = field(default_factory=dict)
