"""Formulas as people write them, against the same formulas in mpmath.

They are compiled several at a time, as the branches of one Piecewise. So each case also shows that
the NaNs of the other branches stay out of its gradient.
"""

from functools import cache

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from sympy import erf, erfc, exp, gamma, log, pi, sqrt

import fastops as fo
from tests.test_densities import SWEEP_ROWS

x, a, b, c, branch = sp.symbols("x a b c branch", real=True)
s, t = sp.symbols("s t", positive=True)
SYMBOLS = (x, a, b, c, s, t)
DEFAULTS = {"x": 0.7, "a": 0.3, "b": -1.2, "c": 0.4, "s": 1.3, "t": 2.5}


def cdf(z):
    return (1 + erf(z / sqrt(2))) / 2


def pdf(z):
    return exp(-(z**2) / 2) / sqrt(2 * pi)


def logistic(z):
    return 1 / (1 + exp(-z))


def each(name, *values, **others):
    return [{name: value, **others} for value in values]


# Each formula, and the rows at which it is tried beside the default row.
GROUPS = {
    "exponentials": [
        (
            log(c * exp(a) + (1 - c) * exp(b)),
            [*each("a", -2000, 900, b=-1990), *each("c", 0, 1, 1e-200), {"a": 0.5, "b": 0.5}],
        ),
        (log(exp(a) + s * exp(b) + exp(c * x)), [*each("a", 1000, -1000), {"b": 800, "a": 800}]),
        (log(1 + exp(a)) / s, each("a", -600, 0, 800, s=1e-100)),
        (log(1 - exp(-s * t)), each("s", 1e-200, 500)),
        (log(exp(a) - exp(b)), [{"a": 900, "b": 899}, {"a": -900, "b": -900 - 2**-30}]),
        (log(logistic(a) - logistic(b)), [{"a": 300, "b": 299}, {"a": -900, "b": -901}]),
        (log(1 - logistic(a)), each("a", -40, 40, 500)),
        (log(1 - s / (s + t)), each("s", 1e30, 1e-30)),
        (log(1 + a) / s, each("a", 1e-30, -1e-30, s=1e-30)),
        ((exp(a) - 1) / s, each("a", 1e-30, s=1e-30)),
        (-1.5 * log(1 + x**2), each("x", 0, 1e-20, -1e200, 1e300)),
        (log(s * t * exp(a) * x**3 / b**2), [{"s": 1e300, "t": 1e300, "a": 900, "x": 1e-200}]),
        (log(-a * b * c), [{"a": -1e200, "b": 1e200}]),
        (log(sp.cosh(a)) + log(sp.sinh(s)), [{"a": -900, "s": 900}, {"a": 0, "s": 1e-30}]),
    ],
    "links": [
        (
            log(logistic(a - x) - logistic(b - x)),
            [*each("x", -800, -50, 50, 800), {"x": 0, "a": 1 + 2**-16, "b": 1}],
        ),
        (log(exp(a) / (1 + exp(a)) - exp(b) / (1 + exp(b))), [{"a": 801, "b": 800}]),
        (log(1 - exp(-exp(a))), each("a", -800, -720, -41, -39, 5)),
        (log(1 - exp(-((x / s) ** t))), each("x", 1e-140, 20)),
    ],
    "errors": [
        (log(erfc(x)), each("x", -30, 0, 30, 1e4)),
        (log(1 - erf(x)) + log(0.5 + 0.5 * erf(a)), [{"x": 30, "a": -30}]),
        (log(erf(a) - erf(b)), [{"a": 31, "b": 30}, {"a": -30, "b": -50}, {"a": 9, "b": -9}]),
        (log(erfc(b) - erfc(a)), [{"a": 31, "b": 30}, {"a": 1 + 2**-30, "b": 1}]),
        (
            log(pdf((x - c) / s) / s / (cdf((a - c) / s) - cdf((b - c) / s))),
            [*each("c", -40, 40, x=0), *each("s", 1e-2, 1e9, x=0), {"a": 2**-20, "b": 0, "x": 0}],
        ),
        (
            log(
                t
                / 2
                * exp(t / 2 * (2 * a + t * s**2 - 2 * x))
                * erfc((a + t * s**2 - x) / (sqrt(2) * s))
            ),
            each("x", -80, 900),
        ),
        (log(c * cdf(a) + (1 - c) * cdf(b)), [{"a": -30, "b": -30.1}]),
    ],
    "gammas": [
        (log(gamma(s)) + sp.loggamma(t), each("s", 1e-200, 500, 1e200)),
        (log(gamma(a) ** 2), each("a", -2.5)),
        (
            log(
                gamma((t + 1) / 2)
                / (gamma(t / 2) * sqrt(t * pi) * s)
                * (1 + ((x - a) / s) ** 2 / t) ** (-(t + 1) / 2)
            ),
            [*each("t", 1e-8, 399, 401, 1e15), {"x": 1e200}, {"s": 1e-200}],
        ),
        (
            log(sp.binomial(x + t - 1, x) * (t / (t + s)) ** t * (s / (t + s)) ** x),
            [*each("t", 1e-8, 1e15, x=7), {"x": 0}, {"x": 900, "s": 1000}],
        ),
        (
            log(sp.binomial(1000, x) * sp.beta(x + s, 1000 - x + t) / sp.beta(s, t)),
            [{"x": 500, "s": 1e15, "t": 1e15}],
        ),
        (log(t / s * (x / s) ** (t - 1) * exp(-((x / s) ** t))), [{"x": 1e-200}, {"t": 80}]),
    ],
    "others": [
        (sp.sin(a) * sp.cos(x) + sp.tan(b), each("a", -40.5, 355, 1e5, 1e15)),
        (sp.atan(a) + sp.asin(c) + sp.acos(c / 2), each("a", 0, -1, 3, 1e200)),
        (sp.tanh(a) + sp.asinh(b) + sp.acosh(1 + s) + sp.atanh(c), each("b", 0, 1e200, a=-30)),
        (s * sp.cos(x - a) - log(2 * pi * sp.besseli(0, s)), each("s", 1e-9, 19.9, 20.1, 2000)),
        (log(sp.besseli(1, s)) + sp.digamma(t), each("s", 1e-9, 30)),
        (-abs(x - a) / s + sp.Max(a, b) * sp.Min(c, x) + sp.floor(x), each("x", -0.5, 2.5)),
        (sqrt(a**2) * (x * s) ** 1.5 + s**t + a**40, each("a", -1.1)),
        (sp.Piecewise((log(x) * a, x > 0), (sqrt(-x) * b, x < -1), (c, True)), each("x", -2, -0.5)),
    ],
}
CASES = [(group, i) for group, cases in GROUPS.items() for i in range(len(cases))]


@cache
def compiled(group):
    pieces = [(formula, sp.Eq(branch, i)) for i, (formula, _) in enumerate(GROUPS[group])]
    return fo.from_sympy(sp.Piecewise(*pieces, evaluate=False), x, SYMBOLS[1:], fixed=[branch])


@pytest.mark.parametrize(("group", "i"), CASES, ids=lambda part: str(part))
def test_value_and_partials(group, i):
    formula, rows = GROUPS[group][i]
    reference = sp.lambdify(SYMBOLS, formula, "mpmath")
    for change in [{}, *rows]:
        row = DEFAULTS | change
        logp, partials = compiled(group).stats.logp_and_grad(*row.values(), i)
        # Enough digits for 1 - erf(31), and for a difference quotient of that.
        with mp.workdps(500 if group in ("errors", "links") and i < 4 else 300):
            point = [mp.mpf(value) for value in row.values()]
            right = reference(*point)
            assert logp == pytest.approx(float(right), rel=1e-11, abs=1e-11), change
            for j, (symbol, got) in enumerate(zip(SYMBOLS, partials.values(), strict=True)):
                if not formula.has(symbol):
                    assert got == 0, (change, symbol)
                    continue
                step = (abs(point[j]) or 1) * mp.mpf(10) ** -40
                moved = reference(*point[:j], point[j] + step, *point[j + 1 :])
                scale = row[symbol.name] if symbol.is_positive else 1
                slope = float((moved - right) / step * scale)
                assert got * scale == pytest.approx(slope, rel=1e-9, abs=1e-9), (change, symbol)


def test_the_errors_that_the_headers_state():
    functions = [sp.sin(x), sp.cos(x), sp.atan(x), sp.tanh(x), sp.asinh(x)]
    functions += [sp.besseli(order, x) * exp(-abs(x)) for order in (0, 1)]
    pieces = [(function, sp.Eq(branch, i)) for i, function in enumerate(functions)]
    ours = fo.from_sympy(sp.Piecewise(*pieces), x, [branch], fixed=[branch]).stats
    rng = np.random.default_rng(0)
    points = rng.choice([-1, 1], SWEEP_ROWS) * 10 ** (rng.uniform(-1, 1, SWEEP_ROWS) ** 3 * 7)
    for i, function in enumerate(functions):
        with mp.workdps(40):
            reference = sp.lambdify(x, function, "mpmath")
            right = np.array([float(reference(mp.mpf(point))) for point in points])
        np.testing.assert_allclose(ours.logpdf(points, i), right, rtol=2e-15, err_msg=str(function))
