"""The gamma family against mpmath, on every target.

With -s, this prints the worst errors that the header states.
"""

import os
from functools import cache

import mpmath as mp
import numpy as np
import pytest

from fastops import _core
from tests.accuracy import error
from tests.vector_functions import compile_functions

POINTS = int(os.environ.get("FASTOPS_SWEEP_ROWS", 100))
INF, NAN = np.inf, np.nan


def stirling_remainder(x):
    with mp.workdps(40 + max(0, int(mp.log10(x)))):
        return mp.loggamma(x + 1) - x * mp.log(x) + x


# The reference, the error allowed, and exact values.
FUNCTIONS = {
    "vlgamma": (
        lambda x: mp.re(mp.loggamma(x)),
        5e-15,
        {-INF: INF, -3: INF, 0: INF, 1: 0, 2: 0, 1e308: INF, INF: INF},
    ),
    "vdigamma": (mp.digamma, 1e-14, {-INF: NAN, -3: NAN, 0: -INF, 5e-324: -INF, INF: INF}),
    "vtrigamma": (lambda x: mp.psi(1, x), 2e-15, {-3: INF, 0: INF, 1e-200: INF, INF: 0}),
    "vlog_factorial": (lambda x: mp.loggamma(x + 1), 5e-15, {0: 0, 1: 0}),
    "vstirling_remainder": (stirling_remainder, 3e-15, {0: 0}),
}


@pytest.fixture(scope="module", params=_core.SUPPORTED_TARGETS)
def compiled(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("functions")
    return compile_functions(
        '#include "simd/gamma.h"\n', dict.fromkeys(FUNCTIONS, 1), request.param, folder
    )


@cache
def table(name, negative=False):
    rng = np.random.default_rng(0)
    if negative:
        points = np.r_[rng.uniform(-30, 0, POINTS // 4), -1e-100, -0.5, -7 + 1e-12]
    else:
        spread = [rng.uniform(0, 3, POINTS), rng.uniform(0, 30, POINTS)]
        spread += [10 ** rng.uniform(-r, r, POINTS // 2) for r in (12, 308)]
        points = np.concatenate([*spread, [1e-307, 1e-320]])
    with mp.workdps(30):
        return points, np.array([float(FUNCTIONS[name][0](mp.mpf(x))) for x in points])


@pytest.mark.parametrize("name", FUNCTIONS)
@np.errstate(invalid="ignore")
def test_positive_arguments(compiled, name):
    points, right = table(name)
    got = compiled[name](points)
    errors = error(got / right, 1)[right < INF] if name == "vtrigamma" else error(got, right)
    print(f"{name}: {errors.max():.1e}")
    assert errors.max() <= FUNCTIONS[name][1]


@pytest.mark.parametrize("name", ["vlgamma", "vdigamma", "vtrigamma"])
def test_negative_arguments(compiled, name):
    points, right = table(name, negative=True)
    assert error(compiled[name](points), right).max() <= 3e-14


@pytest.mark.parametrize("name", FUNCTIONS)
def test_exact_values(compiled, name):
    exact = FUNCTIONS[name][2] | {NAN: NAN}
    np.testing.assert_array_equal(compiled[name](list(exact)), list(exact.values()))
