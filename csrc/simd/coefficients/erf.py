"""Print the coefficients of erf.h, normal_tail.h and normal_quantile.h."""

from collections.abc import Callable
from itertools import groupby

import mpmath as mp
from fitting import print_array, print_polynomial


def print_rational(
    name: str, function: Callable, grid: list, terms: tuple[int, int], slack: Callable = lambda x: 1
) -> None:
    """Print the P / Q with Q(0) = 1 of least relative error on a grid, by Remez's exchange.

    The error at x may be `slack(x)` times that.
    """
    values = [function(x) for x in grid]
    unknowns = sum(terms)
    nodes = [i * (len(grid) - 1) // (unknowns - 1) for i in range(unknowns)]
    q = [mp.mpf(1)]
    for _ in range(12):
        # P - f Q = +-error f Q is linear, once the last Q stands in on the right.
        for _ in range(3):
            rows = [
                [grid[i] ** k / values[i] for k in range(terms[0])]
                + [-(grid[i] ** k) for k in range(1, terms[1])]
                + [(-1) ** n * slack(grid[i]) * mp.polyval(q[::-1], grid[i])]
                for n, i in enumerate(nodes)
            ]
            solution = list(mp.lu_solve(rows, [1] * unknowns))
            p, q = solution[: terms[0]], [1, *solution[terms[0] : -1]]
        errors = [
            (mp.polyval(p[::-1], x) / mp.polyval(q[::-1], x) / value - 1) / slack(x)
            for x, value in zip(grid, values, strict=True)
        ]
        runs = groupby(enumerate(errors), lambda pair: pair[1] > 0)
        nodes = [max(run, key=lambda pair: abs(pair[1]))[0] for _, run in runs][:unknowns]
    print(f"/* Relative error {float(max(map(abs, errors))):.0e}. */")
    print_array(f"{name}_NUMERATOR", p)
    print_array(f"{name}_DENOMINATOR", q)


def chebyshev_grid(high: float, size: int = 600) -> list:
    return [high * mp.sinpi(mp.mpf(i) / (2 * size)) ** 2 for i in range(size)]


def mills(z: mp.mpf) -> mp.mpf:
    return mp.ncdf(-z) / mp.npdf(z)


def erf_tail(square: mp.mpf) -> mp.mpf:
    return 2 / mp.sqrt(mp.pi) * mp.hyp1f1(0.5, 1.5, -square) - 1


def tail_slack(z: mp.mpf) -> mp.mpf:
    """Past 4 SDs, what counts is the error beside the tail at 4."""
    return max(1, mp.ncdf(-4) / mp.ncdf(-z))


def quantile_ratio(s: mp.mpf) -> mp.mpf:
    """-z / s, where log Phi(z) = -r^2 / 2 and s is r less its value at the median."""
    s = max(s, mp.mpf(10) ** -30)
    r = s + mp.sqrt(2 * mp.log(2))
    return mp.findroot(lambda z: mp.log(mp.ncdf(-z)) + r * r / 2, (s, 1.1 * s)) / s


mp.mp.dps = 120
HALF_LINE = [4 * s / (1 - s) for s in chebyshev_grid(1)]
print_rational("EXCESS", lambda z: 1 / mills(z) - z, HALF_LINE, (11, 12))
print_polynomial("ERF_TAIL", erf_tail, 0, 0.75**2, 11)
print_rational("MILLS", mills, chebyshev_grid(5), (7, 9), tail_slack)
print_polynomial("REDUCED_PDF", lambda r: mp.npdf(0) * mp.exp(-r / 2), -mp.log(2), mp.log(2), 11)
QUANTILE_GRID = [mp.expm1(x) for x in chebyshev_grid(mp.log(39))]
print_rational("QUANTILE", quantile_ratio, QUANTILE_GRID, (12, 12))
