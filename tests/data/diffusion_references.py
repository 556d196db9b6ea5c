"""Write diffusion_references.json: the diffusion model with ranges, in mpmath.

The kernel integrates the density over time. This instead takes the distribution function in
closed form (Blurton, Kesselmeier and Gondan 2017), so the two share no formula.
"""

import itertools
import json
from functools import cache
from pathlib import Path

import mpmath as mp

NAMES = ("value", "drift", "threshold", "non_decision", "bias", "drift_sd")
NAMES += ("bias_range", "non_decision_range", "deadline")
ROWS = [
    (0.9, 0.8, 1.5, 0.2, 0.4, 1.0, 0.2, 0.2),
    (-0.45, 2.5, 1.2, 0.3, 0.6, 0.0, 0.5, 0.3),
    (0.3001, 1.0, 2.0, 0.3, 0.5, 1.0, 0.3, 0.2),
    (-0.301, -3.0, 1.0, 0.3, 0.3, 2.0, 0.599, 0.1),
    (0.7, 1.0, 1.5, 0.3, 0.5, 1.0, 1e-9, 1e-9),
    (0.36, 30.0, 3.0, 0.3, 0.5, 0.5, 0.6, 0.03),
    (-0.5, 1.0, 2.0, 0.3, 1e-6, 0.5, 1e-6, 0.1),
    (0.5, 1.0, 2.0, 0.3, 0.9999, 0.5, 0.0, 0.4),
    (0.0, 1.0, 1.5, 0.3, 0.4, 1.0, 0.0, 0.0, 1.5),
    (0.0, 2.0, 1.0, 0.3, 0.4, 0.5, 0.3, 0.0, 4.0),
    (0.0, -1.0, 3.0, 0.3, 0.3, 2.0, 0.0, 0.2, 0.9),
    (0.0, 25.0, 2.0, 0.3, 0.5, 1.0, 0.0, 0.0, 0.45),
]


@cache
def gauss_legendre():
    return list(zip(*mp.gauss_quadrature(14, "legendre"), strict=True))


def mean(function, low, width, steep):
    """A fixed rule, so that differences give derivatives. Cells halve towards a steep end."""
    if not width:
        return function(low)
    edges = sorted({0, 1, *(abs(end - mp.mpf(2) ** -k) for end in steep for k in range(1, 11))})
    return mp.fsum(
        (b - a) / 2 * weight * function(low + width * (a + (b - a) * (1 + node) / 2))
        for a, b in itertools.pairwise(edges)
        for node, weight in gauss_legendre()
    )


def lower_cdf(t, v, a, w, sd):
    if t <= 0:
        return mp.mpf(0)
    spread = 1 + sd**2 * t
    scale, gamma = mp.sqrt(t * spread), v - sd**2 * a * w

    def mills(x):
        return mp.ncdf(-x) / mp.npdf(x)

    def term(j):
        r = a * (j + (1 - w if j % 2 else w))
        tails = mills((r * spread - gamma * t) / scale) + mills((r * spread + gamma * t) / scale)
        return (-1) ** j * mp.npdf(r / mp.sqrt(t)) * tails

    total = mp.fsum(map(term, range(int(14 * mp.sqrt(t) / a) + 2)))
    return total * mp.exp(((sd * a * w) ** 2 - 2 * v * a * w - v**2 * t) / (2 * spread))


def logp(value, v, a, non_decision, bias, sd, bias_range, time_range, deadline=None):
    def cdf(side, t, start):
        return lower_cdf(t, -side * v, a, 1 - start if side > 0 else start, sd)

    def density(start):
        side, t = mp.sign(value), abs(value) - non_decision
        return (cdf(side, t, start) - cdf(side, t - time_range, start)) / time_range

    def survival(start):
        shortest = deadline - non_decision - time_range
        return mean(lambda t: 1 - cdf(1, t, start) - cdf(-1, t, start), shortest, time_range, ())

    steep = [int(value > 0)] if value and bias_range > 1e-3 else []
    return mp.log(mean(density if value else survival, bias - bias_range / 2, bias_range, steep))


def reference(row):
    point = [mp.mpf(x) for x in row]
    result = logp(*point)
    partials = {}
    for i, x in enumerate(point):
        if x:
            step = x * mp.mpf("1e-14")
            partials[NAMES[i]] = float(
                (logp(*point[:i], x + step, *point[i + 1 :]) - result) / step
            )
    return {"row": dict(zip(NAMES, row, strict=False)), "logp": float(result), "partials": partials}


if __name__ == "__main__":
    mp.mp.dps = 45
    lines = ",\n".join(json.dumps(reference(row)) for row in ROWS)
    Path(__file__).with_suffix(".json").write_text(f"[\n{lines}\n]\n")
