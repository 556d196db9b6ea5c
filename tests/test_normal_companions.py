"""The CDFs, survival functions and quantiles of the truncated and the censored normal."""

import os

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from fastops.core.arrays import evaluate
from fastops.core.kernel import built_in
from tests.accuracy import TOLERANCES, assert_accurate, each_row
from tests.records import censored_normal, truncated_normal
from tests.records.truncated_normal import normal_mass

ROWS = int(os.environ.get("FASTOPS_SWEEP_ROWS", 100))
INF = np.inf
RECORDS = {record.name: record for record in (truncated_normal.RECORD, censored_normal.RECORD)}


def run(name, *args, **kwargs):
    kernel = built_in(name)
    (result, *partials), valid = evaluate(
        kernel, kernel.bind(*args, **kwargs), kernel.differentiable
    )
    assert valid
    return result, dict(zip(kernel.inputs, partials, strict=True))


def truncated_masses(value, mu, sigma, lower, upper):
    value = min(max(value, lower), upper)
    return normal_mass(mu, sigma, lower, value), normal_mass(mu, sigma, value, upper)


def censored_masses(value, mu, sigma, lower, upper):
    z = mp.inf if value >= upper else -mp.inf if value < lower else (value - mu) / sigma
    return mp.ncdf(z), mp.ncdf(-z)


@pytest.mark.parametrize("kind", TOLERANCES)
@pytest.mark.parametrize(("side", "part"), [(0, "logcdf"), (1, "logccdf")])
@pytest.mark.parametrize(
    ("name", "masses"),
    [("truncated_normal", truncated_masses), ("censored_normal", censored_masses)],
)
def test_tails_agree_with_mpmath(name, masses, side, part, kind):
    def reference(**row):
        both = masses(**row)
        return -mp.log1p(both[1 - side] / both[side]) if both[side] else -mp.inf

    columns = getattr(RECORDS[name], kind)(np.random.default_rng(1), ROWS)
    if name == "truncated_normal":  # At a bound there is a kink, and no one right partial.
        inside = (columns["lower"] < columns["value"]) & (columns["value"] < columns["upper"])
        columns = {key: column[inside] for key, column in columns.items()}
    result, partials = run(f"{name}__{part}", **columns)
    if name == "censored_normal":  # Its bounds only choose the case.
        assert not np.any([partials.pop("lower"), partials.pop("upper")])
    assert_accurate(reference, columns, result, partials, TOLERANCES[kind], ("sigma",))


def test_half_normal_tails_keep_their_relative_accuracy():
    values = np.array([1e-300, 1e-20, 1e-5, 1, 9, 30])
    logcdf, _ = run("truncated_normal__logcdf", values, lower=0)
    logccdf, _ = run("truncated_normal__logccdf", values, lower=0)
    assert logccdf[4] == pytest.approx(-42.935, abs=5e-4)
    with mp.workdps(400):
        below = [mp.erf(mp.mpf(value) / mp.sqrt(2)) for value in values]
        np.testing.assert_allclose(logcdf, [float(mp.log(p)) for p in below], rtol=1e-12)
        np.testing.assert_allclose(logccdf, [float(mp.log1p(-p)) for p in below], rtol=1e-12)


@pytest.mark.parametrize("name", RECORDS)
@pytest.mark.parametrize(("lower", "upper"), [(0, 3), (-INF, INF)])
def test_tails_beyond_the_bounds(name, lower, upper):
    values = [-INF, lower - 1, upper, upper + 1, INF, np.nan]
    expected = {"logcdf": [-INF, -INF, 0, 0, 0], "logccdf": [0, 0, -INF, -INF, -INF]}
    for part, right in expected.items():
        result, partials = run(f"{name}__{part}", values, 1, 1.2, lower, upper)
        np.testing.assert_array_equal(result, [*right, np.nan])
        assert not np.any(np.array(list(partials.values()))[:, :-1])


def probabilities(rng, n):
    tiny = 10 ** -rng.uniform(0, rng.choice([3, 15, 40], n))
    return np.choose(rng.integers(0, 3, n), [rng.random(n), tiny, 1 - np.maximum(tiny, 1e-15)])


def exact_truncated_quantile(q, mu, sigma, lower, upper):
    """The quantile, by Newton's method on the smaller tail, and its partials."""
    a, b = (lower - mu) / sigma, (upper - mu) / sigma
    sign = 1 if a < -b else -1
    p = (1 - q) * mp.ncdf(sign * a) + q * mp.ncdf(sign * b)
    z = -mp.sqrt(-2 * mp.log(p)) if p < 0.5 else mp.sqrt(2) * mp.erfinv(2 * p - 1)
    for _ in range(12):
        z -= mp.log(mp.ncdf(z) / p) * mp.ncdf(z) / mp.npdf(z)
    z *= sign
    by_lower, by_upper = (1 - q) * mp.npdf(a) / mp.npdf(z), q * mp.npdf(b) / mp.npdf(z)
    by_sigma = z - sum(share * end for share, end in [(by_lower, a), (by_upper, b)] if share)
    by_q = sigma * normal_mass(mu, sigma, lower, upper) / mp.npdf(z)
    return mu + sigma * z, [by_q, 1 - by_lower - by_upper, by_sigma, by_lower, by_upper]


@pytest.mark.parametrize("kind", TOLERANCES)
def test_truncated_quantiles_agree_with_mpmath(kind):
    rng = np.random.default_rng(2)
    columns = getattr(truncated_normal, kind)(rng, ROWS) | {"value": probabilities(rng, ROWS)}
    result, partials = run("truncated_normal__icdf", **columns)
    for i, row in enumerate(each_row(columns)):
        with mp.workdps(100):
            right, right_partials = exact_truncated_quantile(*map(mp.mpf, row.values()))
        # The distance from a bound at 0 must keep its digits, however small it is.
        reach = min(abs(right - row[name]) for name in ("lower", "upper"))
        reach = min(reach, abs(right - row["mu"]) + row["sigma"])
        assert abs(result[i] - right) <= 1e-12 * reach + 3e-16 * abs(right), row
        got = [partial[i] for partial in partials.values()]
        assert got[0] == pytest.approx(float(right_partials[0]), rel=1e-10, abs=0), row
        assert got == pytest.approx(list(map(float, right_partials)), 1e-10, 1e-11), row


def test_truncated_quantiles_in_the_extremes():
    q = np.array([5e-324, 1e-300, 1e-250, 1e-150])
    result, partials = run("truncated_normal__icdf", q, lower=0)
    np.testing.assert_allclose(result, q * np.sqrt(np.pi / 2), rtol=1e-12)
    np.testing.assert_allclose(partials["value"], np.sqrt(np.pi / 2), rtol=1e-12)
    np.testing.assert_allclose(run("truncated_normal__icdf", q)[0], stats.norm.ppf(q), rtol=1e-14)
    for rate in 1e9, 1e100:
        result, _ = run("truncated_normal__icdf", [0.1, 0.9], mu=-rate, lower=0)
        np.testing.assert_allclose(result * rate, stats.expon.ppf([0.1, 0.9]), rtol=1e-12)


def test_censored_quantiles():
    q = np.append(probabilities(np.random.default_rng(3), 500), 0.5)
    result, partials = run("censored_normal__icdf", q, 1, 2, -9, 4)
    z = stats.norm.ppf(q)
    below, above = 1 + 2 * z < -9, 1 + 2 * z > 4
    between = ~below & ~above
    np.testing.assert_allclose(result, np.clip(1 + 2 * z, -9, 4), rtol=1e-14, atol=1e-15)
    right = [between * 2 / stats.norm.pdf(z), between, between * z, below, above]
    np.testing.assert_allclose(list(partials.values()), right, rtol=1e-13)


@pytest.mark.parametrize("name", RECORDS)
@pytest.mark.parametrize(("lower", "upper"), [(0, 3), (-INF, 3), (50, INF), (-INF, INF)])
def test_quantiles_at_and_beyond_the_ends(name, lower, upper):
    result, partials = run(f"{name}__icdf", [0, 1, -0.1, 1.1, np.nan], 1, 1.2, lower, upper)
    np.testing.assert_array_equal(result, [lower, upper, np.nan, np.nan, np.nan])
    assert not np.isnan(list(partials.values())).any()
    assert [partials["lower"][0], partials["upper"][1]] == list(np.isfinite([lower, upper]))


@pytest.mark.parametrize("name", RECORDS)
@pytest.mark.parametrize("part", ["logcdf", "logccdf", "icdf"])
def test_invalid_parameters(name, part):
    record, kernel = RECORDS[name], built_in(f"{name}__{part}")
    for change in record.invalid + [{key: np.nan} for key in record.parameters]:
        assert not evaluate(kernel, kernel.bind(**record.typical | change))[1], change
