"""What is timed: a likelihood's workload, with its parameters in one layout."""

from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from tests.records import Record

LAYOUTS = ("scalar", "group", "row")
# Departures from constant, one-dimensional data in 30 sorted groups under Numba.
VARIANTS = {
    "unsorted index": ["group"],
    "negative index": ["group"],
    "1,000 groups": ["group"],
    "pm.Data": ["group", "row"],
    "2-D data": ["group", "row"],
    "C back end": ["group", "row"],
}
# Names of back ends, and PyTensor's modes for them.
MODES = {"Numba": "NUMBA", "C": "CVM", "JAX": "JAX"}


class Case(NamedTuple):
    likelihood: str
    layout: str
    rows: int = 10_000
    variant: str = ""

    @property
    def record(self) -> Record:
        return import_module(f"tests.records.{self.likelihood}").RECORD

    def __str__(self) -> str:
        return "-".join(str(part) for part in self if part)


class Design:
    """Arrays of parameters: shared by all rows, indexed by group, or from a regression."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.rng = np.random.default_rng(0)
        self.shape = (-1, 50) if case.variant == "2-D data" else (-1,)
        self.groups = 1000 if case.variant == "1,000 groups" else 30
        predictor = self.rng.normal(size=case.rows)
        group = np.sort(self.rng.integers(self.groups, size=case.rows))
        if case.variant == "unsorted index":
            np.random.default_rng(1).shuffle(group)
        if case.variant == "negative index":
            group -= self.groups
        self.predictor, self.group = self.known("predictor", predictor), self.known("group", group)

    def inputs(self) -> dict[str, Any]:
        """The value and every parameter, by name."""
        workload = self.case.record.workload
        data = workload.data(self.rng, self.case.rows)
        known = {name: self.known(name, x) if np.ndim(x) else x for name, x in data.items()}
        return known | workload.parameters(self)

    def main(self, name: str, centre: float, link: str | None = None) -> Any:
        """The parameter that a regression would predict. `centre` is on the link's scale."""
        if self.case.layout != "row":
            return self.other(name, centre, link)
        slope = 0.3 * self.unknown(f"{name}_slope", 1)
        return self.unlink(centre + 0.1 * self.unknown(name) + slope * self.predictor, link)

    def other(self, name: str, centre: float, link: str | None = None) -> Any:
        if self.case.layout != "group":
            return self.unlink(centre + 0.1 * self.unknown(name), link)
        return self.unlink(centre + 0.1 * self.unknown(name, size=self.groups), link)[self.group]

    def known(self, name: str, values: np.ndarray) -> Any:
        return values.reshape(self.shape)

    def unknown(self, name: str, mean: float = 0, size: int | None = None) -> Any:
        return mean + self.rng.uniform(-0.3, 0.3, size)

    def unlink(self, x: Any, link: str | None) -> Any:
        return {"log": np.exp, "logit": expit}[link](x) if link else x
