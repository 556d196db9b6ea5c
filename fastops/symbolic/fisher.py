"""The Fisher information of a formula, by the first route that works."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from fastops.core import arrays
from fastops.symbolic.density import lowering_of
from fastops.symbolic.draws import Sampler, draw
from fastops.symbolic.expectation import closed_form
from fastops.symbolic.formula import Formula
from fastops.symbolic.graph import Node
from fastops.symbolic.lowering import UnsupportedFormula
from fastops.symbolic.operations import evaluate
from fastops.symbolic.quadrature import Integrator, NotConverged, flattened

ROUTES = ("hessian", "expectation", "sum", "quadrature", "monte carlo")


@dataclass
class Fisher:
    """Call it with the parameters. The last two axes of the result run over `parameters`.

    Attributes
    ----------
    route : str or None
        Which of "hessian", "expectation", "sum", "quadrature" and "monte carlo" the latest call
        took.
    seconds : float
        The CPU time that SymPy gets for the first two, once.
    draws, seed : int
        For Monte Carlo: the draws for each row, and their seed.
    """

    formula: Formula = field(repr=False)
    integrator: Integrator = field(repr=False)
    sampler: Sampler | None = field(repr=False)
    routes: tuple[str, ...] = ROUTES
    seconds: float = 2.0
    draws: int = 10_000
    seed: int = 0
    route: str | None = field(default=None, init=False)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.formula.names[i] for i in self._positions)

    def using(self, *routes: str, **options: Any) -> "Fisher":
        """A copy that takes only these routes, or has other `seconds`, `draws` or `seed`."""
        if unknown := [route for route in routes if route not in ROUTES]:
            raise ValueError(f"{unknown[0]!r} is no route. They are {', '.join(ROUTES)}.")
        return dataclasses.replace(self, routes=routes or self.routes, **options)

    def __call__(self, *args: Any, **kwargs: Any) -> np.ndarray:
        kernel = self.integrator.kernel
        given = kernel.bind(0.0, *args, **kwargs)[1:]
        shape, params = flattened(list(map(arrays.as_numbers, given, kernel.inputs[1:])))
        if not arrays.evaluate(kernel, [0.0, *params])[1]:
            raise arrays.invalid_parameters(kernel)
        size = len(self._positions)
        if not (size and np.prod(shape)):
            return np.zeros((*shape, size, size))
        self.route, result = self._first_that_works(params)
        return result.reshape(*shape, size, size)

    def _first_that_works(self, params: Sequence[np.ndarray]) -> tuple[str, np.ndarray]:
        if self._closed_form:
            route, entries = self._closed_form
            result = np.empty((len(params[0]), *[len(self._positions)] * 2))
            upper = zip(*np.triu_indices(len(self._positions)), strict=True)
            for (i, j), entry in zip(upper, evaluate(entries, [0, *params]), strict=True):
                result[:, i, j] = result[:, j, i] = entry
            if np.isfinite(result).all():
                return route, result
        failure = NotConverged(f"None of the routes {', '.join(self.routes)} works here.")
        if {"sum", "quadrature"} & set(self.routes):
            try:
                return self._integrated(params)
            except NotConverged as error:
                failure = error
        if "monte carlo" in self.routes and self.sampler:
            return "monte carlo", self._simulated(params)
        failure.add_note("Check `support`. With a `sampler`, Monte Carlo is the last route.")
        raise failure

    @cached_property
    def _positions(self) -> tuple[int, ...]:
        return tuple(map(self.formula.symbols.index, self.formula.free))

    @cached_property
    def _closed_form(self) -> tuple[str, list[Node]] | None:
        if not {"hessian", "expectation"} & set(self.routes):
            return None
        found = closed_form(self.formula, self.routes, self.seconds)
        try:
            return found and (found[0], list(map(lowering_of(self.formula).value, found[1])))
        except UnsupportedFormula:
            return None

    def _integrated(self, params: Sequence[np.ndarray]) -> tuple[str, np.ndarray]:
        result, is_exact = np.empty((len(params[0]), *[len(self._positions)] * 2)), True
        for rule in self.integrator.rules(params, self._positions):
            result[rule.rows] = _outer_mean(rule.partials, rule.weights)
            is_exact &= rule.is_exact
        return "sum" if is_exact else "quadrature", result

    def _simulated(self, params: Sequence[np.ndarray]) -> np.ndarray:
        kernel, results = self.integrator.kernel, []
        for row in zip(*params, strict=True):
            # The same seed for each row, so that a row's result does not depend on the others.
            rng = np.random.default_rng(self.seed)
            values = draw(kernel, self.sampler, row, (1, self.draws), rng)
            _, *partials = arrays.evaluate(kernel, [values, *row], self._positions)[0]
            results.append(_outer_mean(partials, np.full(values.shape, 1 / self.draws)))
        return np.concatenate(results)


def _outer_mean(scores: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    result = np.empty((len(weights), len(scores), len(scores)))
    if not weights.all():
        scores = [np.where(weights > 0, score, 0) for score in scores]
    for i, score in enumerate(scores):
        weighted = weights * score
        for j in range(i + 1):
            result[:, i, j] = result[:, j, i] = np.vecdot(weighted, scores[j])
    return result
