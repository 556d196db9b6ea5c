"""The exponential, logarithm and error-function families against mpmath, on every target.

With -s, this prints the worst errors that the headers state.
"""

import os
from functools import cache
from typing import Any, NamedTuple

import mpmath as mp
import numpy as np
import pytest
from scipy.special import ndtri, ndtri_exp

from fastops import _core
from tests.vector_functions import compile_functions

POINTS = int(os.environ.get("FASTOPS_SWEEP_ROWS", 100))
INF = np.inf
SOURCE = """
#include "simd/normal_interval.h"
#include "simd/normal_quantile.h"
#include "simd/normal_tail.h"
INLINE vec quick_tail(vec z) { vec density; return quick_normal_tail(z, &density); }
"""


def mills(z):
    # erfc's exponent outgrows the working digits far out, where the series is exact.
    return mp.ncdf(-z) / mp.npdf(z) if z < 1e10 else 1 / (z + 1 / z)


def log_cdf(z):
    return mp.log1p(-mp.ncdf(-z)) if z > 0 else mp.log(mills(-z) / mp.sqrt(2 * mp.pi)) - z * z / 2


def erfcx(x):
    return mp.sqrt(2 / mp.pi) * mills(mp.sqrt(2) * x)


def log_erfc(x):
    return mp.log1p(-mp.erf(x)) if x < 1 else mp.log(erfcx(x)) - x * x


def log1mexp(x):
    return mp.log(-mp.expm1(x)) if x > -1 else mp.log1p(-mp.exp(x))


def log1pmx(x):
    return -x * x / 2 * mp.hyp2f1(1, 2, 3, -x) if abs(x) < 1e-5 else mp.log1p(x) - x


def quantile(p):
    z = mp.mpf(ndtri(float(p)))
    for _ in range(2):
        z -= (mp.ncdf(z) - p) / mp.npdf(z)
    return z


def quantile_of_log(log_p):
    z = mp.mpf(ndtri_exp(float(log_p)))
    for _ in range(3):
        z -= (log_cdf(z) - log_p) * mills(-z)
    return z


class Function(NamedTuple):
    reference: Any
    low: float
    high: float
    ulps: float
    limits: dict[float, float]


FUNCTIONS = {
    "vexp": Function(mp.exp, -746, 709.7, 2, {-INF: 0, 0: 1, 710: INF, INF: INF}),
    "vexpm1": Function(mp.expm1, -50, 709.7, 3, {-INF: -1, 0: 0, 710: INF, INF: INF}),
    "vlogistic": Function(mp.sigmoid, -746, 50, 3, {-INF: 0, 0: 0.5, INF: 1}),
    "vlog": Function(mp.log, 0, 1e308, 2, {-1: np.nan, 0: -INF, 1: 0, INF: INF}),
    "vlog1p": Function(mp.log1p, -1, 1e308, 3, {-2: np.nan, -1: -INF, 0: 0, INF: INF}),
    "vlog1pmx": Function(log1pmx, -1, 1e308, 12, {-1: -INF, 0: 0}),
    "vsoftplus": Function(lambda x: mp.log1p(mp.exp(x)), -746, 800, 4, {-INF: 0, INF: INF}),
    "vlog1mexp": Function(log1mexp, -746, 0, 4, {-INF: 0, 0: -INF}),
    "vmean_excess": Function(lambda z: 1 / mills(z) - z, 0, 1e12, 7, {INF: 0}),
    "vmills": Function(mills, 0, 1e300, 7, {INF: 0}),
    "verfcx": Function(erfcx, -26, 1e300, 8, {-INF: INF, -27: INF, INF: 0}),
    "verfc": Function(mp.erfc, -7, 28, 9, {-INF: 2, INF: 0}),
    "verf": Function(mp.erf, -7, 7, 3, {-INF: -1, 0: 0, INF: 1}),
    "vlog_erfc": Function(log_erfc, -7, 1e150, 6, {0: 0, INF: -INF}),
    "vnormal_pdf": Function(mp.npdf, -39, 39, 4, {-INF: 0, INF: 0}),
    "vnormal_cdf": Function(mp.ncdf, -39, 9, 9, {-INF: 0, INF: 1}),
    "vnormal_logcdf": Function(log_cdf, -1e150, 39, 9, {-INF: -INF, INF: 0}),
    "vinverse_mills": Function(lambda z: 1 / mills(z), -39, 1e300, 8, {-INF: 0, INF: INF}),
    "quick_tail": Function(lambda z: mp.ncdf(-abs(z)), -4, 4, 20, {-INF: 0, 37: 0, np.nan: 0}),
    "vlower_normal_quantile": Function(quantile_of_log, -1e300, -1, 8, {-INF: -INF}),
    "vnormal_quantile": Function(quantile, 0, 1, 6, {-1: np.nan, 0: -INF, 0.5: 0, 1: INF}),
}


@pytest.fixture(scope="module", params=_core.SUPPORTED_TARGETS)
def compiled(request, tmp_path_factory):
    arities = dict.fromkeys(FUNCTIONS, 1) | {"vnormal_log_mass": 2}
    folder = tmp_path_factory.mktemp("functions")
    return compile_functions(SOURCE, arities, request.param, folder)


@cache
def table(name):
    """Points spread evenly near the origin, evenly over the range, and over every magnitude."""
    reference, low, high = FUNCTIONS[name][:3]
    rng = np.random.default_rng(0)
    spread = [rng.uniform(max(low, -r), min(high, r), POINTS) for r in (1, 4, 12, 750)]
    spread += [rng.choice([-1, 1], POINTS) * 10 ** rng.uniform(-r, r, POINTS) for r in (12, 308)]
    points = np.concatenate(spread)
    points = points[(low < points) & (points < high)]
    with mp.workdps(70):
        return points, [reference(mp.mpf(x)) for x in points]


def ulps(got, right):
    return np.array(
        [float(abs(g - r) / np.spacing(abs(float(r)))) for g, r in zip(got, right, strict=True)]
    )


@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_in_ulps(compiled, name):
    points, right = table(name)
    errors = ulps(compiled[name](points), right)
    print(f"{name}: {errors.max():.1f} ulp at {points[errors.argmax()]}")
    assert errors.max() <= FUNCTIONS[name].ulps


@pytest.mark.parametrize("name", FUNCTIONS)
def test_limits(compiled, name):
    limits = {np.nan: np.nan} | FUNCTIONS[name].limits
    np.testing.assert_array_equal(compiled[name](list(limits)), list(limits.values()))


@cache
def interval_table():
    rng = np.random.default_rng(1)
    a = rng.normal(size=3 * POINTS) * rng.choice([0.01, 1, 5, 1e4], 3 * POINTS)
    b = a + 10 ** rng.uniform(rng.choice([-10, -2], len(a)), 1.5)
    with mp.workdps(70):
        ends = [(lo, hi) if lo + hi < 0 else (-hi, -lo) for lo, hi in zip(a, b, strict=True)]
        logs = [(log_cdf(mp.mpf(lo)), log_cdf(mp.mpf(hi))) for lo, hi in ends]
        return a, b, [hi + log1mexp(lo - hi) for lo, hi in logs]


def test_log_mass(compiled):
    a, b, right = interval_table()
    log_mass = compiled["vnormal_log_mass"]
    errors = ulps(log_mass(a, b), right)
    print(f"vnormal_log_mass: {errors.max():.1f} ulp")
    assert errors.max() <= 12
    edges = log_mass([-INF, 1, INF, -INF, np.nan], [INF, 1, INF, -INF, 1])
    np.testing.assert_array_equal(edges, [0, -INF, -INF, -INF, np.nan])
    np.testing.assert_allclose(log_mass(-INF, a), compiled["vnormal_logcdf"](a), rtol=1e-14)
    np.testing.assert_allclose(log_mass(a, INF), compiled["vnormal_logcdf"](-a), rtol=1e-14)
