"""The diffusion model with ranges by brute force, and rows to try it on.

The integrand is the five-parameter density, which test_densities.py holds against mpmath. The
rules are fixed and far finer than needed, and share nothing with the kernel's own.
"""

import numpy as np
from scipy.special import logsumexp

import fastops as fo
from tests.accuracy import error
from tests.records.drift_diffusion import log_uniform

NODES, WEIGHTS = np.polynomial.legendre.leggauss(10)
SHARED = ("drift", "threshold", "bias", "drift_sd")


def graded_rule(first_cell, last_cell, cells, ratio=0.5):
    """Nodes and weights on [0, 1], with cells that shrink towards each end down to a size."""
    steps = np.log(np.minimum([first_cell, last_cell], 0.5)) / np.log(ratio)
    ends = [ratio ** np.arange(1, 2 + count) for count in steps]
    edges = np.unique(np.r_[np.linspace(0, 1, cells + 1), ends[0], 1 - ends[1]])
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (1 + NODES)).ravel(), (half * WEIGHTS).ravel()


def grading(row):
    """A strong drift makes a narrow peak in time, which needs cells that grow slowly."""
    return 0.8 if abs(row["drift"]) * row["threshold"] > 20 else 0.5


def clearance(row, side):
    """A range that touches a boundary is the limit of those that nearly do."""
    width = row["bias_range"]
    return max((row["bias"] if side < 0 else 1 - row["bias"]) - width / 2, 1e-13 * width)


def over_start(row, side, times):
    """For each decision time, the log of the mean density over the start, and its partials."""
    width, a = row["bias_range"], row["threshold"]
    nearest = clearance(row, side)
    place, weights = np.array([0.5]), np.array([1.0])
    if width:
        earliest = times.min() / a**2
        fine = earliest / (nearest + np.sqrt(earliest)) / width
        place, weights = graded_rule(min(fine, 1e-2), 1e-3, 12)
    # At the lower boundary by symmetry, because a bias near 0 keeps its digits.
    start = np.minimum(nearest + width * place, 1 - 2**-53)
    logp, by = fo.stats.drift_diffusion.logp_and_grad(
        -times[:, None], -side * row["drift"], a, 0.0, bias=start, drift_sd=row["drift_sd"]
    )
    top = logp.max(axis=1, keepdims=True)
    shares = weights * np.exp(logp - top)
    total = shares.sum(axis=1)
    partials = {name: np.einsum("ij,ij->i", shares, by[name]) / total for name in by}
    partials["bias_range"] = (shares * by["bias"]) @ (place - 0.5) / total
    partials["drift"] *= -side
    partials["bias"] *= -side
    return top[:, 0] + np.log(total), partials


def times_in(row, longest, width):
    """Decision times in (longest - width, longest), the share of that range used, and weights."""
    if not width:
        return np.array([longest]), np.array([0.5]), np.array([1.0])
    shortest = max(longest - width, 0)
    length = min(width, longest)
    gap = min(clearance(row, -1), clearance(row, 1))
    onset = min((gap * row["threshold"]) ** 2 / 100, longest / 100)
    steepest = min(1e-3, (longest / row["threshold"]) ** 2 / length)
    fading = 1 / (row["drift"] ** 2 + 10 / row["threshold"] ** 2)
    first_cell = min(max(shortest / 100, onset), fading) / length
    place, weights = graded_rule(first_cell, steepest, 24, grading(row))
    return shortest + length * place, (1 - place) * length / width, weights * length / width


def weighted(pieces):
    """The log of a sum of pieces (log density, weights, partials), and each piece's shares."""
    total = logsumexp(np.concatenate([logp + np.log(weights) for logp, weights, _ in pieces]))
    shares = [weights * np.exp(logp - total) for logp, weights, _ in pieces]
    names = (*SHARED, "bias_range")
    pairs = list(zip(shares, pieces, strict=True))
    return total, shares, {n: sum(s @ piece[2][n] for s, piece in pairs) for n in names}


def response(row):
    side, width = np.sign(row["value"]), row["non_decision_range"]
    longest = abs(row["value"]) - row["non_decision"]
    times, used, weights = times_in(row, longest, width)
    logp, by = over_start(row, side, times)
    total, (shares,), partials = weighted([(logp, weights, by)])
    later, wider = -shares @ by["non_decision"], (shares * used) @ by["non_decision"]
    if width > longest / 2:
        ends = np.array([longest, max(longest - width, 0) or longest])
        high, low = np.exp(over_start(row, side, ends)[0] - total) * [1, longest > width]
        later, wider = (high - low) / width, (low - 1) / width
    by_time = {"value": side * later, "non_decision": -later, "non_decision_range": wider}
    return total, partials | by_time


def miss(row):
    width, longest = row["non_decision_range"], row["deadline"] - row["non_decision"]
    times, used, weights = times_in(row, longest, width)
    tail = 12 * row["threshold"] ** 2 + longest
    first_cell = min(longest / 10, 1 / (1 + row["drift"] ** 2)) / tail
    place, tail_weights = graded_rule(first_cell, 1, 24, grading(row))
    pieces, ramps = [], []
    for side in (-1, 1):
        logp, by = over_start(row, side, times)
        ramps.append(logp)
        pieces += [(logp, weights * width * (1 - used) + 1e-300, by)]
        logp, by = over_start(row, side, longest + tail * place)
        pieces += [(logp, tail * tail_weights, by)]
    total, _, partials = weighted(pieces)
    hazard = weights * np.exp(np.logaddexp(*ramps) - total)
    by_time = {"deadline": -hazard.sum(), "non_decision": hazard.sum()}
    return total, partials | by_time | {"non_decision_range": hazard @ used}


def errors(row):
    """The kernel's error in logp, and in each partial."""
    right, right_partials = (response if row["value"] else miss)(row)
    logp, partials = fo.stats.drift_diffusion.logp_and_grad(**{k: [x] for k, x in row.items()})
    scales = {"threshold": row["threshold"]}
    return float(error(logp[0], right)), {
        name: float(error(partials[name][0] * scales.get(name, 1), want * scales.get(name, 1)))
        for name, want in right_partials.items()
    }


def plausible(rng, n):
    """Trials drawn from models like those that people fit."""
    bias = rng.uniform(0.25, 0.75, n)
    rows = {
        "drift": rng.uniform(-5, 5, n),
        "threshold": rng.uniform(0.5, 3, n),
        "non_decision": rng.uniform(0.1, 0.5, n),
        "bias": bias,
        "drift_sd": rng.uniform(0, 2.5, n),
        "bias_range": rng.uniform(0, 1.8, n) * np.minimum(bias, 1 - bias),
        "non_decision_range": rng.uniform(0, 0.4, n),
    }
    return {"value": fo.stats.drift_diffusion.rvs(**rows, random_state=rng)} | rows


def extreme(rng, n):
    """Times from just above `non_decision`, and ranges from 1e-9 to as wide as is valid."""

    def one_of(*options):
        return np.choose(rng.integers(len(options), size=n), options)

    gap = one_of(
        rng.uniform(0.01, 0.5, n), rng.uniform(0.2, 0.5, n), log_uniform(rng, 1e-6, 0.1, n)
    )
    bias = one_of(gap, 1 - gap)
    tiny, non_decision = log_uniform(rng, 1e-9, 1, n), rng.uniform(0, 0.5, n)
    wait = one_of(log_uniform(rng, 1e-5, 1e3, n), log_uniform(rng, 1e-2, 3, n))
    return {
        "value": one_of(-1, 1) * (non_decision + wait),
        "drift": rng.uniform(-30, 30, n) * one_of(1, 0.1),
        "threshold": log_uniform(rng, 0.2, 8, n),
        "non_decision": non_decision,
        "bias": bias,
        "drift_sd": one_of(0, log_uniform(rng, 0.01, 10, n), rng.uniform(0, 3, n)),
        "bias_range": 2 * np.minimum(bias, 1 - bias) * one_of(0, tiny, rng.random(n), 1 - tiny, 1),
        "non_decision_range": one_of(
            0, log_uniform(rng, 1e-9, 10, n), rng.random(n), wait * rng.uniform(0.5, 1.1, n)
        ),
    }


def as_misses(rows):
    """The same rows, with each response time as a deadline that was missed."""
    return rows | {"value": 0 * rows["value"], "deadline": abs(rows["value"])}
