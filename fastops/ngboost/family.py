"""A compiled formula in NGBoost's terms: a score to minimise, in parameters that may be logs."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp
from scipy import optimize

from fastops.core import arrays
from fastops.core.rows import name_rows
from fastops.symbolic import CompiledFormula, graph
from fastops.symbolic.density import lowering_of
from fastops.symbolic.domains import expression
from fastops.symbolic.formula import check_known, check_size, read_formula
from fastops.symbolic.quadrature import Integrator, NotConverged

# A log-parameter is held within this, so that its square and its inverse square are doubles.
LARGEST_LOG = 300.0


class Family:
    """`names` are those of the parameters that NGBoost fits, and then of the extra ones."""

    def __init__(
        self,
        params: Sequence[tuple[sp.Symbol, bool]],
        y: sp.Symbol,
        sympy_dist: Any,
        score_expr: Any,
        extra_params: Any,
        support: Any,
    ) -> None:
        if not params or not all(_is_pair(entry) for entry in params):
            raise TypeError("`params` must be a list of pairs (symbol, log_transformed).")
        for symbol, is_log in params:
            if is_log not in (True, False):
                raise TypeError(f"log_transformed of `{symbol}` is {is_log!r}, not True or False.")
        if sympy_dist is None and score_expr is None:
            raise ValueError("Give `sympy_dist` or `score_expr`.")
        if isinstance(extra_params, Mapping):
            extra_params = extra_params.items()
        elif isinstance(extra_params, sp.Symbol):
            extra_params = [extra_params]
        extras = [tuple(x) if _is_pair(x) else (x, None) for x in extra_params or []]
        symbols = [symbol for symbol, _ in [*params, *extras]]
        for symbol in [y, *symbols]:
            if not isinstance(symbol, sp.Symbol):
                raise TypeError(f"{symbol!r} is not a SymPy symbol.")
        self.names = [symbol.name for symbol in symbols]
        self.is_log = np.array([bool(is_log) for _, is_log in params])
        self.defaults = {symbol.name: default for symbol, default in extras}

        # Formulas for NGBoost declare a mean or a count `positive` just to help SymPy. So only
        # the links constrain the parameters, and only the formula itself constrains the value.
        self._twins = {x: sp.Dummy(x.name, real=True) for x in symbols}
        self._twins |= {x: sp.Dummy(x.name, positive=True) for x, is_log in params if is_log}
        self._twins[y] = sp.Dummy(y.name, **{"integer" if y.is_integer else "real": True})
        arguments = (self._twins[y], [self._twins[x] for x in symbols])
        fixed = [self._twins[x] for x, _ in extras]
        if isinstance(support, sp.Basic):
            support = self.twinned(support, "The support")
        elif isinstance(support, tuple | list):
            support = [end if end is None else self.twinned(end, "A bound") for end in support]

        if sympy_dist is not None:
            variable = expression(sympy_dist, "`sympy_dist`").xreplace(self._twins)
            formula = read_formula(variable, *arguments, support, fixed=fixed)
            if formula.distribution is None:
                raise TypeError("`sympy_dist` must be a sympy.stats variable.")
            if score_expr is not None:
                logp = -self.twinned(score_expr, "The score").xreplace(
                    {arguments[0]: formula.value}
                )
                formula = dataclasses.replace(formula, logp=logp)
        else:
            formula = read_formula(
                -self.twinned(score_expr, "The score"), *arguments, support, fixed=fixed
            )
        self.compiled = CompiledFormula(formula, None, "Formula")
        self.fitted = tuple(range(1, len(params) + 1))
        if sympy_dist is None and support is None:
            self.compiled.integrator = self._integrator_with_unit_mass(bool(y.is_nonnegative))

    def twinned(self, x: Any, what: str) -> Any:
        """An expression in the user's symbols, as one in the formula's."""
        check_size(x := expression(x, what))
        check_known([x], list(self._twins), what)
        return x.xreplace(self._twins)

    def nodes(self, expressions: Sequence[Any], what: str) -> list[graph.Node]:
        """Expressions in the parameters, for `operations.evaluate`."""
        twinned = [self.twinned(x, what) for x in expressions]
        check_known(twinned, self.compiled.formula.params, what)
        return list(map(lowering_of(self.compiled.formula).value, twinned))

    def natural(self, internal: Any) -> list[np.ndarray]:
        """The fitted parameters, from NGBoost's rows of them."""
        if len(internal) != len(self.is_log):
            raise ValueError(f"There are {len(self.is_log)} parameters, not {len(internal)}.")
        return [
            np.exp(np.clip(x, -LARGEST_LOG, LARGEST_LOG)) if is_log else np.asarray(x, float)
            for x, is_log in zip(internal, self.is_log, strict=True)
        ]

    def values_of(self, holder: Any) -> list[Any]:
        """Every parameter, from an object that has them as attributes."""
        values = [getattr(holder, name) for name in self.names]
        for name, value in zip(self.names, values, strict=True):
            if value is None:
                raise ValueError(f"The extra parameter `{name}` has no value and no default.")
        return values

    def score(self, y: Any, values: Sequence[Any]) -> np.ndarray:
        """Infinite for invalid parameters too, which a line search may try."""
        return -arrays.evaluate(self.compiled.kernel, [y, *values])[0][0]

    def d_score(self, y: Any, values: Sequence[Any]) -> np.ndarray:
        _, *partials = arrays.evaluate(self.compiled.kernel, [y, *values], self.fitted)[0]
        return -np.stack(partials, axis=-1) * self._slopes(values)

    def metric(self, values: Sequence[Any]) -> np.ndarray:
        slopes = self._slopes(values)
        return self.compiled.fisher(*values) * slopes[..., :, None] * slopes[..., None, :]

    def maximum_likelihood(self, y: np.ndarray, extras: Sequence[Any]) -> np.ndarray:
        """The internal parameters that best fit all of `y`."""

        def loss(internal: np.ndarray) -> float:
            scores = self.score(y, [*self.natural(internal), *extras])
            # While some rows are impossible, fewer of them is better.
            impossible = np.mean(~np.isfinite(scores))
            return 1e200 * impossible if impossible else min(float(scores.mean()), 1e150)

        # One parameter at a time tries what a location, a scale, a rate or a bound might be.
        mean, sd, spread = y.mean(), y.std() or 1.0, np.ptp(y) or 1.0
        plain = [0, 0.5, 1, -1, mean, *np.quantile(y, [0.25, 0.75]), sd]
        plain += [
            y.min() - spread / 10,
            y.max() + spread / 10,
            *(np.log(y[y > 0]).mean(keepdims=True) if np.any(y > 0) else []),
        ]
        sizes = np.log([size for size in (abs(mean), sd, sd**2, 2 * abs(y).max()) if size > 0])
        logs = [0, 1, -1, 3, *sizes, *-sizes]
        start = np.zeros(len(self.is_log))
        for i, is_log in 3 * list(enumerate(self.is_log)):
            trials = np.tile(start, (1 + len(logs if is_log else plain), 1))
            trials[1:, i] = logs if is_log else plain
            start = min(trials, key=loss)

        # In these units the likelihood curves about alike along each parameter.
        with np.errstate(all="ignore"):
            spreads = np.sqrt(
                np.mean(self.d_score(y, [*self.natural(start), *extras]) ** 2, axis=0)
            )
            units = np.where(self.is_log | ~(spreads > 0) | np.isinf(spreads), 1, 1 / spreads)

            def objective(step: np.ndarray) -> tuple[float, np.ndarray]:
                point = start + step * units
                slope = self.d_score(y, [*self.natural(point), *extras]).mean(axis=0)
                return min(loss(point), ceiling), slope * units

            ceiling = loss(start) + 10 + abs(loss(start))
            found = optimize.minimize(objective, np.zeros_like(start), jac=True, method="BFGS")
        return min([start + found.x * units, start], key=loss)

    def refuse_impossible(self, y: np.ndarray, values: Sequence[Any], name: str) -> None:
        impossible = ~np.isfinite(self.score(y, values))
        if impossible.any():
            given = zip(self.names, values, strict=True)
            at = ", ".join(f"{key}={np.ravel(value)[0]:g}" for key, value in given)
            raise ValueError(
                f"Y is outside the support of {name} in {name_rows(impossible, y)}, at {at}."
            )

    def _slopes(self, values: Sequence[Any]) -> np.ndarray:
        """The derivative of each fitted parameter with respect to its internal one."""
        slopes = [x if is_log else 1.0 for x, is_log in zip(values, self.is_log, strict=False)]
        return np.stack(np.broadcast_arrays(*slopes), axis=-1)

    def _integrator_with_unit_mass(self, may_be_nonnegative: bool) -> Integrator:
        """A score does not say where its value lives. The likeliest place has a total of 1."""
        stated = self.compiled.integrator
        floors = [stated.lower, (*stated.lower, graph.ZERO)]
        candidates = [
            dataclasses.replace(stated, lower=lower, discrete=discrete)
            for discrete in dict.fromkeys([stated.discrete, True])
            for lower in floors
        ]
        extras = [
            4 if default is None else np.ravel(default)[0] for default in self.defaults.values()
        ]
        probe = [np.array([float(x)]) for x in [*np.where(self.is_log, 2.0, 0.4), *extras]]
        masses = {}
        for candidate in candidates:
            try:
                masses[candidate] = np.concatenate([rule.mass for rule in candidate.rules(probe)])[
                    0
                ]
            except (NotConverged, ValueError):
                continue
            if abs(masses[candidate] - 1) < 1e-4:
                return candidate
        # The score leaves out a constant.
        return candidates[1] if may_be_nonnegative and stated not in masses else stated


def _is_pair(x: Any) -> bool:
    return isinstance(x, tuple | list) and len(x) == 2
