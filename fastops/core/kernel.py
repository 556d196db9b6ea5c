"""A compiled kernel, as its C file describes it."""

import hashlib
from collections.abc import Callable
from functools import cache
from inspect import Parameter, Signature
from typing import Any, NamedTuple

from fastops import _core


class Stage(NamedTuple):
    """The columns that one loop of a kernel reads and writes."""

    reads: tuple[int, ...]
    writes: tuple[int, ...]


class Kernel:
    """A log-density with its partials. Inputs are known by position; the value is the first.

    `reload` is a picklable function and its arguments, which load it in another process.
    """

    def __init__(self, name: str, address: int, reload: tuple[Callable, tuple]) -> None:
        self.name = name
        self.identifier = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7], "big")
        self._reload = reload
        described = _core.register(self.identifier, address)
        self.signature = _parse_signature(described["signature"])
        self.inputs = tuple(self.signature.parameters)
        self.requirement: str = described["requirement"]
        self.statistics: str | None = described["statistics"]
        self.counts = _members(described["counts"])
        fixed = _members(described["fixed"])
        self.differentiable = tuple(i for i in range(len(self.inputs)) if i not in fixed)
        self.links = {i: "log" for i in _members(described["log_links"])}
        self.links |= {i: "logit" for i in _members(described["logit_links"])}
        self.stages = tuple(Stage(*map(_members, stage)) for stage in described["stages"])
        self.draw = Stage(*map(_members, described["draw"])) if described["draw"] else None

    def bind(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Every input in order. One that is None or left out takes its default."""
        if len(args) == len(self.inputs) and not kwargs:
            given = dict(zip(self.inputs, args, strict=True))
        else:
            given = self.signature.bind(*args, **kwargs).arguments
        inputs = []
        for name, parameter in self.signature.parameters.items():
            value = given.get(name)
            if value is None and parameter.default is Parameter.empty:
                raise TypeError(f"{self.name} needs `{name}`.")
            inputs.append(parameter.default if value is None else value)
        return inputs

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kernel) and other.name == self.name

    def __hash__(self) -> int:
        return self.identifier

    def __reduce__(self) -> tuple[Callable, tuple]:
        return self._reload

    def __repr__(self) -> str:
        return self.name


@cache
def built_in(name: str) -> Kernel:
    """The kernel compiled from csrc/densities/`name`.c."""
    return Kernel(name, _core.BUILT_IN[name], (built_in, (name,)))


def likelihood_names() -> list[str]:
    """The built-in likelihoods. A kernel named `<likelihood>__<part>` serves one of them."""
    return [name for name in _core.BUILT_IN if "__" not in name]


def class_name(kernel_name: str) -> str:
    """The name of the PyMC class that a kernel serves."""
    return kernel_name.partition("__")[0].title().replace("_", "")


def _members(columns: int) -> tuple[int, ...]:
    return tuple(i for i in range(columns.bit_length()) if columns >> i & 1)


def _parse_signature(text: str) -> Signature:
    parameters = []
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    for entry in text.split(", "):
        name, _, default = entry.partition("=")
        if name == "*":
            kind = Parameter.KEYWORD_ONLY
        else:
            value = float(default) if default else Parameter.empty
            parameters.append(Parameter(name, kind, default=value))
    return Signature(parameters)
