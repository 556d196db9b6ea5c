"""The CDFs and survival functions of the beta, the beta-binomial and the zero-inflated Poisson."""

import itertools
import os

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

from fastops.core.arrays import evaluate
from fastops.core.kernel import built_in
from tests.accuracy import TOLERANCES, assert_accurate, each_row, error
from tests.records import beta, beta_binomial, zero_inflated_poisson

ROWS = int(os.environ.get("FASTOPS_SWEEP_ROWS", 100)) // 6
PARTS = ("logcdf", "logccdf")
RECORDS = [beta.RECORD, beta_binomial.RECORD, zero_inflated_poisson.RECORD]


def run(name, *args, **kwargs):
    kernel = built_in(name)
    (result, *partials), valid = evaluate(
        kernel, kernel.bind(*args, **kwargs), kernel.differentiable
    )
    assert valid
    return result, dict(
        zip([kernel.inputs[i] for i in kernel.differentiable], partials, strict=True)
    )


def series(ratio, length=None):
    """1 + ratio(0) + ratio(0) ratio(1) + ..., to `length` terms or to the working precision."""
    term = total = mp.mpf(1)
    for i in itertools.count() if length is None else range(length - 1):
        term *= ratio(i)
        total += term
        if length is None and term < mp.eps * total:
            break
    return total


def beta_masses(value, alpha, beta_):
    def lower(y, a, b):  # DLMF 8.17.8
        first = mp.exp(beta.reference(y, a, b)) * y * (1 - y) / a
        return first * mp.hyp2f1(a + b, 1, a + 1, y, maxterms=10**6)

    if value < (alpha + 1) / (alpha + beta_ + 2):
        return (mass := lower(value, alpha, beta_)), 1 - mass
    return 1 - (mass := lower(1 - value, beta_, alpha)), mass


def beta_binomial_masses(value, alpha, beta_, n):
    def lower(k, a, b):
        first = mp.exp(beta_binomial.reference(0, a, b, n))
        return first * series(lambda i: (n - i) * (a + i) / (i + 1) / (n - i - 1 + b), k + 1)

    above = lower(int(n - value - 1), beta_, alpha) if value < n else 0
    return lower(int(value), alpha, beta_), above


def zero_inflated_masses(value, psi, mu):
    at_value = mp.exp(value * mp.log(mu) - mu - mp.loggamma(value + 1))
    below = at_value * series(lambda i: (value - i) / mu, int(value) + 1)
    above = 1 - below
    if value > mu:
        above = at_value * mu / (value + 1) * series(lambda i: mu / (value + 2 + i))
    return 1 - psi + psi * below, psi * above


def beta_rows(rng, shapes):
    columns = beta.with_values(rng, *10 ** rng.uniform(*shapes, (2, ROWS)), margin=1e-4)
    return columns | {"value": columns["value"].clip(0.02, 0.98)}


def beta_binomial_rows(rng, shapes):
    n = (10 ** rng.uniform(0, 2.7, ROWS)).astype(int)
    return beta_binomial.with_values(rng, *10 ** rng.uniform(*shapes, (2, ROWS)), n)


def zero_inflated_rows(rng, rates):
    mu = 10 ** rng.uniform(*rates, ROWS)
    return zero_inflated_poisson.with_values(rng, rng.uniform(0.01, 1, ROWS), mu)


@pytest.mark.parametrize("side", [0, 1], ids=PARTS)
@pytest.mark.parametrize(
    ("record", "masses", "rows", "kind", "exponents"),
    [
        (beta.RECORD, beta_masses, beta_rows, "ordinary", (-1, 3)),
        (beta.RECORD, beta_masses, beta_rows, "hard", (-8, 4)),
        (beta_binomial.RECORD, beta_binomial_masses, beta_binomial_rows, "ordinary", (-2, 4)),
        (beta_binomial.RECORD, beta_binomial_masses, beta_binomial_rows, "hard", (-8, 15)),
        (
            zero_inflated_poisson.RECORD,
            zero_inflated_masses,
            zero_inflated_rows,
            "ordinary",
            (-2, 2.5),
        ),
        (
            zero_inflated_poisson.RECORD,
            zero_inflated_masses,
            zero_inflated_rows,
            "hard",
            (-12, 3.3),
        ),
    ],
)
def test_agrees_with_mpmath(record, masses, rows, kind, exponents, side):
    def reference(**row):
        both = masses(*(row[name] for name in record.kernel.inputs))
        return -mp.log1p(both[1 - side] / both[side]) if both[side] else -mp.inf

    columns = rows(np.random.default_rng(side), exponents)
    result, partials = run(f"{record.name}__{PARTS[side]}", **columns)
    assert_accurate(reference, columns, result, partials, TOLERANCES[kind], record.scales)


@pytest.mark.parametrize("record", RECORDS, ids=str)
def test_the_two_tails_add_up_to_one_with_relative_accuracy(record):
    columns = record.hard(np.random.default_rng(2), 500)
    below, above = (run(f"{record.name}__{part}", **columns)[0] for part in PARTS)
    smaller, larger = np.minimum(below, above), np.maximum(below, above)
    np.testing.assert_allclose(larger, np.log1p(-np.exp(smaller)), rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize("value", [5e-324, 1e-310, 1e-200, 0.4])
def test_the_thin_tail_of_a_tiny_shape(value):
    """With beta = 1, P(X > y) = 1 - y^alpha."""
    alpha = np.array([1e-250, 1e-20, 1e-5])
    right = np.log(-np.expm1(alpha * np.log(value)))
    np.testing.assert_allclose(run("beta__logccdf", value, alpha, 1)[0], right, rtol=1e-12)


def integrated_beta_tail(value, alpha, beta_):
    """The log of the lower tail at large shapes, by mpmath's quadrature, and its partials."""
    slope = (alpha - 1) / value - (beta_ - 1) / (1 - value)
    width = 1 / (max(slope, 0) + mp.sqrt(alpha / value**2 + beta_ / (1 - value) ** 2))
    knots = [max(0, value - width * step) for step in (80, 40, 20, 10, 6, 3, 0)]

    def integral(weight):
        def relative(y):
            powers = (alpha - 1) * mp.log(y / value) + (beta_ - 1) * mp.log((1 - y) / (1 - value))
            return weight(y) * mp.exp(powers) / width

        return mp.quad(relative, knots, method="gauss-legendre", maxdegree=4) * width

    total, shared = integral(lambda y: 1), mp.digamma(alpha + beta_)
    d_alpha = integral(mp.log) / total + shared - mp.digamma(alpha)
    d_beta = integral(lambda y: mp.log1p(-y)) / total + shared - mp.digamma(beta_)
    logcdf = beta.reference(value, alpha, beta_) + mp.log(total)
    return np.array([logcdf, 1 / total, alpha * d_alpha, beta_ * d_beta], float)


def test_beta_at_large_shapes():
    rng = np.random.default_rng(3)
    a, b = 10 ** rng.uniform(4, 15, (2, ROWS // 2))
    distance = rng.choice([0.1, 1, -0.5, -3, -30], len(a))
    value = stats.beta.mean(a, b) + distance * stats.beta.std(a, b)
    logcdf, partials = run("beta__logcdf", value, a, b)
    got = np.c_[logcdf, partials["value"], a * partials["alpha"], b * partials["beta"]]
    with mp.workdps(50):
        right = [integrated_beta_tail(*map(mp.mpf, row)) for row in zip(value, a, b, strict=True)]
    assert error(got, right).max() < 1e-9


@pytest.mark.parametrize(
    ("alpha", "beta_"),
    [(1e-8, 2e-8), (0.3, 0.5), (0.01, 40), (1, 1), (3, 7), (900, 20), (3e5, 7e5), (1e15, 1e15)],
)
def test_long_beta_binomial_tails_equal_the_sum_of_their_terms(alpha, beta_):
    n = 300_000
    logp, partials = run("beta_binomial", np.arange(n + 1), alpha, beta_, n)
    spread = stats.betabinom.std(n, alpha, beta_) * np.array([-30, -3, -0.2, 0.5, 6])
    values = np.r_[0, 5, 2000, n // 3, n - 2000, n * alpha / (alpha + beta_) + spread]
    for k in values.clip(0, n - 1).astype(int):
        for part, terms in zip(PARTS, (slice(k + 1), slice(k + 1, None)), strict=True):
            got, got_partials = run(f"beta_binomial__{part}", k, alpha, beta_, n)
            assert error(got, special.logsumexp(logp[terms])) < 1e-11
            weights = special.softmax(logp[terms])
            for name, scale in (("alpha", alpha), ("beta", beta_)):
                right = weights @ partials[name][terms]
                assert error(scale * got_partials[name], scale * right) < 1e-9


@pytest.mark.parametrize("n", [10**9, 2**53])
def test_beta_binomial_closed_form_at_huge_n(n):
    """With beta = 1, P(X <= k) = B(n + 1, alpha) / B(k + 1, alpha)."""
    for alpha, k in itertools.product([1e-8, 0.4, 1, 30, 1e7], [0, 999, n // 3, n - 10**4]):
        with mp.workdps(60):
            ends = [beta.log_beta_function(mp.mpf(i + 1), mp.mpf(alpha)) for i in (n, k)]
            right = float(ends[0] - ends[1])
        assert run("beta_binomial__logcdf", k, alpha, 1, n)[0] == pytest.approx(right, rel=1e-10)


@pytest.mark.parametrize("mu", [1e4, 1e6, 1e9, 1e15])
def test_poisson_tails_at_large_rates(mu):
    """The Poisson's upper tail is a gamma's lower, which is the limit of a beta's."""
    values = np.floor(mu + np.sqrt(mu) * np.array([0.3, 0, 2, 9, 60]))
    logccdf, partials = run("zero_inflated_poisson__logccdf", values, 1, mu)
    logcdf, _ = run("zero_inflated_poisson__logcdf", 2 * mu - values, 1, mu)
    huge = 2.0**200
    with mp.workdps(130):
        right = integrated_beta_tail(*map(mp.mpf, (mu / huge, values[2] + 1, huge)))
    assert (
        error([logccdf[2], partials["mu"][2] * mu], [right[0], right[1] * mu / huge]).max() < 1e-10
    )
    assert error(logccdf, run("beta__logcdf", mu / huge, values + 1, huge)[0]).max() < 1e-10
    assert (
        error(logcdf, run("beta__logccdf", mu / huge, 2 * mu - values + 1, huge)[0]).max() < 1e-10
    )


@pytest.mark.parametrize("record", RECORDS, ids=str)
def test_beyond_the_support(record):
    values = np.array([-np.inf, -1, record.support[-1], np.inf, np.nan])
    ends = ([-np.inf, -np.inf, 0, 0, np.nan], [0, 0, -np.inf, -np.inf, np.nan])
    for part, right in zip(PARTS, ends, strict=True):
        result, partials = run(f"{record.name}__{part}", values, **record.parameters)
        np.testing.assert_array_equal(result, right)
        assert not np.any([partial[:4] for partial in partials.values()])


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("record", RECORDS[1:], ids=str)
def test_a_fractional_count_is_rounded_down(record, part):
    results, _ = run(f"{record.name}__{part}", [2, 2.4, 2.9], **record.parameters)
    assert results[0] == results[1] == results[2]


def test_zero_inflated_poisson_at_the_edges_of_its_parameters():
    logcdf, partials = run("zero_inflated_poisson__logcdf", 0, [0, 1, 0.5, 1], [3, 3, 0, 900])
    np.testing.assert_allclose(logcdf, [0, -3, 0, -900], rtol=1e-14)
    np.testing.assert_allclose(partials["mu"], [0, -1, -0.5, -1], rtol=1e-14)
    np.testing.assert_allclose(partials["psi"][:3], [np.expm1(-3), -np.expm1(3), 0], rtol=1e-14)
    assert np.isfinite(partials["psi"][3])


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("record", RECORDS, ids=str)
def test_invalid_and_extreme_inputs(record, part):
    kernel = built_in(f"{record.name}__{part}")
    for change in record.invalid + [{name: np.nan} for name in record.parameters]:
        assert not evaluate(kernel, kernel.bind(**record.typical | change))[1], change
    extremes = [-1, 0, 5e-324, 1e-300, 1e-280, 1e-20, 0.5, 1 - 1e-16, 1, 7]
    extremes += [1e9, 2.0**53, 1e100, 1e300, np.inf]
    grid = np.meshgrid(*[extremes] * len(kernel.inputs), sparse=True)
    (result, *partials), _ = evaluate(kernel, grid, kernel.differentiable)
    assert np.all(result <= 0)
    assert not np.isnan(partials).any()


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("record", RECORDS, ids=str)
def test_a_row_does_not_depend_on_its_neighbours(record, part):
    columns = record.hard(np.random.default_rng(4), 40)
    together, _ = run(f"{record.name}__{part}", **columns)
    alone = [run(f"{record.name}__{part}", **row)[0] for row in each_row(columns)]
    np.testing.assert_array_equal(together, alone)
