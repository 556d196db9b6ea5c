"""Sums and integrals over a kernel's value, for each row of parameters.

The support is mapped onto the real line, the mode is found there, and the trapezoidal rule runs
in t, where u = mode + scale * sinh(t). That converges geometrically for a smooth density, with
light tails or heavy. Whole values are summed exactly, unless there are too many that matter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from fastops.core import arrays
from fastops.core.kernel import Kernel
from fastops.symbolic.graph import Node
from fastops.symbolic.operations import evaluate

NODES = (65, 129, 513, 4097)
# A finite support is summed whole up to the first; what matters of another, up to the second.
SHORT_SUM, LONGEST_SUM = 512, 8192
# Terms this far below the largest, in logarithms, are left out.
NEGLIGIBLE = 36
# How closely a rule must agree with the one of half its nodes: any, and the finest.
TOLERANCE, LAST_TOLERANCE = 1e-6, 2e-3
_CELLS = 2**16
_HALF_SCAN = np.array([0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 8, 10, 13, 16, 20, 25, 30, 40])
_SCAN = np.concatenate([-_HALF_SCAN[::-1], [0], _HALF_SCAN])


class NotConverged(ArithmeticError):
    """A density could not be summed or integrated."""


class Rule(NamedTuple):
    """For some rows: values along the last axis, and their probabilities, which sum to 1."""

    rows: np.ndarray
    values: np.ndarray
    weights: np.ndarray
    partials: list[np.ndarray]
    mass: np.ndarray
    is_exact: bool


@dataclass(frozen=True)
class Integrator:
    """`lower` and `upper` are bounds on the value, as nodes in the kernel's inputs."""

    kernel: Kernel
    lower: tuple[Node, ...]
    upper: tuple[Node, ...]
    discrete: bool

    def ends(self, params: Sequence[Any]) -> tuple[Any, Any]:
        low, high = (evaluate(nodes, [0, *params]) for nodes in (self.lower, self.upper))
        low = np.max(np.broadcast_arrays(-np.inf, *low), axis=0)
        high = np.min(np.broadcast_arrays(np.inf, *high), axis=0)
        return (np.ceil(low), np.floor(high)) if self.discrete else (low, high)

    def rules(
        self, params: Sequence[np.ndarray], partials: tuple[int, ...] = (), nodes: int = 0
    ) -> Iterator[Rule]:
        """Rules that cover the rows of some vectors. An integral has at least `nodes` nodes."""
        count = len(params[0]) if len(params) else 1
        step = _CELLS // 64
        for start in range(0, count, step):
            rows = np.arange(start, min(start + step, count))
            with np.errstate(all="ignore"):
                batch = _Batch(self, params, partials)
                yield from batch.rules(rows, [n for n in NODES if n >= nodes])

    def moment(self, params: Sequence[Any], centre: Any = 0, power: int = 1) -> np.ndarray:
        shape, (centres, *columns) = flattened([centre, *params])
        result = np.empty(len(centres))
        for rule in self.rules(columns):
            terms = rule.weights * (rule.values - centres[rule.rows, None]) ** power
            terms = np.where(rule.weights > 0, terms, 0)
            # Heavy tails leave the last terms large, though their weights are not.
            ends = abs(terms[:, [0, -1]]).sum(axis=1) * (not rule.is_exact)
            exists = ends <= LAST_TOLERANCE / len(terms.T) * abs(terms).sum(axis=1)
            result[rule.rows] = np.where(exists, terms.sum(axis=1), np.nan)
        return result.reshape(shape)

    def quantile(self, q: Any, params: Sequence[Any], nodes: int = NODES[-1]) -> np.ndarray:
        def find(q: np.ndarray, values: np.ndarray, cumulative: np.ndarray) -> np.ndarray:
            if not self.discrete:
                return np.interp(q, cumulative, values)
            return values[np.searchsorted(cumulative[:-1], q * (1 - 1e-14))]

        q, (low, high) = np.asarray(q, float), self.ends(params)
        result = self._tabulated(q, params, nodes, find)
        result = np.where(q == 0, low, np.where(q == 1, high, result))
        return np.where((q >= 0) & (q <= 1), result, np.nan)

    def cdf(self, value: Any, params: Sequence[Any]) -> np.ndarray:
        def find(x: np.ndarray, values: np.ndarray, cumulative: np.ndarray) -> np.ndarray:
            if not self.discrete:
                return np.interp(x, values, cumulative, left=0, right=1)
            found = np.append(0, cumulative)[np.searchsorted(values, x, side="right")]
            return np.where(np.isnan(x), np.nan, found)

        return self._tabulated(value, params, NODES[-1], find)

    def sf(self, value: Any, params: Sequence[Any]) -> np.ndarray:
        def find(x: np.ndarray, values: np.ndarray, remaining: np.ndarray) -> np.ndarray:
            if not self.discrete:
                return np.interp(x, values, remaining, left=1, right=0)
            found = np.append(remaining, 0)[np.searchsorted(values, x, side="right")]
            return np.where(np.isnan(x), np.nan, found)

        return self._tabulated(value, params, NODES[-1], find, direction=-1)

    def _tabulated(
        self, x: Any, params: Sequence[Any], nodes: int, find: Any, direction: int = 1
    ) -> np.ndarray:
        """Looks each of `x` up in its row's probabilities, summed once from the left or right."""
        shape, (_, *columns) = flattened([0, *params])
        owner, x = np.broadcast_arrays(np.arange(np.prod(shape, dtype=int)).reshape(shape), x)
        order = np.argsort(owner, axis=None, kind="stable").reshape(np.prod(shape, dtype=int), -1)
        queries, result = np.ravel(x).astype(float), np.empty(x.size)
        for rule in self.rules(columns, nodes=nodes):
            cumulative = rule.weights[:, ::direction].cumsum(axis=1)[:, ::direction]
            cumulative -= 0 if self.discrete else rule.weights / 2
            for row, values, sums in zip(rule.rows, rule.values, cumulative, strict=True):
                result[order[row]] = find(queries[order[row]], values, sums)
        return result.reshape(x.shape)


def flattened(params: Sequence[Any]) -> tuple[tuple[int, ...], list[np.ndarray]]:
    """The shape that some arrays broadcast to, and each as a vector of that many rows."""
    broadcast = np.broadcast_arrays(*(np.asarray(x, float) for x in params))
    return np.broadcast_shapes(*(x.shape for x in broadcast)), [x.ravel() for x in broadcast]


class _Batch:
    """The steps to a rule. Each takes row numbers, and arrays with a line for each of those."""

    def __init__(self, of: Integrator, params: Sequence[np.ndarray], partials: tuple) -> None:
        self.of, self.params, self.partials = of, params, partials

    def rules(self, rows: np.ndarray, ladder: list[int]) -> Iterator[Rule]:
        low, high = self._ends(rows)
        if self.of.discrete and np.all(high - low < SHORT_SUM):
            yield from self._sums(rows, low, high)
            return
        mode, scale = self._locate(rows)
        logs = self._log_density(rows, mode + scale * np.sinh(_SCAN)) + np.log(np.cosh(_SCAN))
        matters = logs > logs.max(axis=1, keepdims=True) - NEGLIGIBLE
        first = _SCAN[np.maximum(matters.argmax(axis=1) - 1, 0), None]
        last = _SCAN[::-1][np.maximum(matters[:, ::-1].argmax(axis=1) - 1, 0), None]
        frame = np.hstack([mode, scale, first, last])
        if self.of.discrete:
            low, high = (self._values(rows, mode + scale * np.sinh(t))[0] for t in (first, last))
            short = (high - low < LONGEST_SUM).ravel()
            yield from self._sums(rows[short], low[short], high[short])
            rows, frame, ladder = rows[~short], frame[~short], ladder[-1:]
        for nodes in ladder:
            left = np.ones(len(rows), bool)
            for part in _parts(np.arange(len(rows)), nodes):
                rule, done = self._integral(rows[part], frame[part], nodes)
                left[part[done]] = False
                yield rule
            rows, frame = rows[left], frame[left]
        if len(rows):
            raise self._failure(rows[0])

    def _sums(self, rows: np.ndarray, low: np.ndarray, high: np.ndarray) -> Iterator[Rule]:
        widths = np.maximum(high - low + 1, 1).ravel()
        sizes = np.ceil(np.log2(widths))
        for size in np.unique(sizes):
            for part in _parts(np.flatnonzero(sizes == size), 2**size):
                values = _shared(low[part]) + np.arange(widths[part].max())
                rule = self._rule(rows[part], values, 0.0, is_exact=True)
                if not np.all(rule.mass > 0):
                    raise self._failure(rule.rows[np.argmin(rule.mass > 0)])
                yield rule

    def _integral(self, rows: np.ndarray, frame: np.ndarray, nodes: int) -> tuple[Rule, np.ndarray]:
        mode, scale, first, last = frame.T[..., None]
        finest = nodes == NODES[-1]
        if finest:
            # Mass is missing, or the density is not normalised: look further for another mode.
            first, last = np.minimum(first, -8), np.maximum(last, 8)
        step = (last - first) / (nodes - 1)
        t = first + step * np.arange(nodes)
        values, log_slope = self._values(rows, mode + scale * np.sinh(t))
        rule = self._rule(rows, values, log_slope + np.log(step * scale * np.cosh(t)), False)
        error = abs(2 * rule.weights[:, ::2].sum(axis=1) - 1)
        error = np.maximum(error, nodes * rule.weights[:, [0, -1]].sum(axis=1))
        done = error < LAST_TOLERANCE if finest else np.fmax(error, abs(rule.mass - 1)) < TOLERANCE
        done &= rule.mass > 0
        partials = [partial[done] for partial in rule.partials]
        return Rule(
            rows[done], values[done], rule.weights[done], partials, rule.mass[done], False
        ), done

    def _rule(self, rows: np.ndarray, values: np.ndarray, log_width: Any, is_exact: bool) -> Rule:
        logp, *partials = self._kernel(rows, values, self.partials)
        logs = _finite(logp + log_width)
        top = logs.max(axis=1, keepdims=True)
        weights = np.exp(logs - top)
        total = weights.sum(axis=1, keepdims=True)
        mass = np.maximum(total * np.exp(top), np.finfo(float).tiny).ravel()
        values = np.broadcast_to(values, weights.shape)
        return Rule(rows, values, weights / total, partials, mass, is_exact)

    def _locate(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mode on the real line, and a distance over which the density changes little."""
        mode, scale = np.zeros((2, len(rows), 1))
        active, previous = np.arange(len(rows)), np.full(len(rows), np.inf)
        u = np.tile(np.sinh(_SCAN), (len(rows), 1))
        for _ in range(30):
            logs = self._log_density(rows[active], u)
            around = np.clip(logs.argmax(axis=1)[:, None] + [-1, 0, 1], 0, u.shape[1] - 1)
            u, logs = (np.take_along_axis(x, around, axis=1) for x in (u, logs))
            mode[active, 0], scale[active, 0] = u[:, 1], (u[:, 2] - u[:, 0])
            # Beside a jump to 0, no step is small enough; the other side gives the scale.
            drop = np.where(np.isfinite(logs), logs[:, [1]] - logs, 0).max(axis=1)
            # A drop that a shorter step does not lessen is a jump, as between whole values.
            steep = (drop > 0.5) & (abs(drop - previous) > 0.02)
            steep |= np.isinf(logs[:, ::2]).all(axis=1) & np.isfinite(logs[:, 1])
            if not steep.any():
                break
            active, previous = active[steep], drop[steep]
            u = np.linspace(u[steep, 0], u[steep, 2], 17, axis=1)
        return mode, scale

    def _log_density(self, rows: np.ndarray, u: np.ndarray) -> np.ndarray:
        values, log_slope = self._values(rows, u)
        return _finite(self._kernel(rows, values, ())[0] + log_slope)

    def _values(self, rows: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, Any]:
        """The values at points of the real line, and the logarithm of that map's slope."""
        low, high = self._ends(rows)
        if self.of.discrete:
            low, high = low - 0.499, high + 0.499
        if self.of.lower and self.of.upper:
            values = low + (high - low) * expit(u)
            log_slope = np.log(high - low) + 2 * log_expit(u) - u
        elif self.of.lower or self.of.upper:
            values, log_slope = (low + np.exp(u), u) if self.of.lower else (high - np.exp(-u), -u)
        else:
            values, log_slope = u, 0.0
        return np.round(values) if self.of.discrete else values, log_slope

    def _ends(self, rows: np.ndarray) -> list[np.ndarray]:
        ends = self.of.ends([x[rows] for x in self.params])
        return [np.broadcast_to(end, rows.shape)[:, None] for end in ends]

    def _kernel(self, rows: np.ndarray, values: np.ndarray, partials: tuple) -> list[np.ndarray]:
        params = [_shared(x[rows, None]) for x in self.params]
        results, valid = arrays.evaluate(self.of.kernel, [values, *params], partials)
        if not valid:
            raise arrays.invalid_parameters(self.of.kernel)
        return [np.broadcast_to(x, (len(rows), values.shape[1])) for x in results]

    def _failure(self, row: int) -> NotConverged:
        names = self.of.kernel.inputs[1:]
        at = ", ".join(f"{name}={x[row]:g}" for name, x in zip(names, self.params, strict=True))
        return NotConverged(f"The density has no total that can be found, at {at or 'all'}.")


def _parts(indexes: np.ndarray, width: float) -> list[np.ndarray]:
    step = max(1, int(_CELLS // width))
    return [indexes[i : i + step] for i in range(0, len(indexes), step)]


def _shared(column: np.ndarray) -> np.ndarray:
    """One line if all are alike, so that the kernel computes its terms once."""
    return column[:1] if np.all(column == column[:1]) else column


def _finite(logs: np.ndarray) -> np.ndarray:
    """A node that has been rounded onto a pole at an end of the support counts for nothing."""
    return np.where(logs < np.inf, logs, -np.inf)
