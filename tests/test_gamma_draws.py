"""The beta, beta-binomial and zero-inflated Poisson samplers, in each of their regimes."""

import os

import numpy as np
import pytest
from scipy import special, stats

import fastops as fo

DRAWS = 2000 * int(os.environ.get("FASTOPS_SWEEP_ROWS", 100))
LEVELS = special.expit(np.linspace(-8, 8, 61))


def assert_follows(draws, edges, cdf):
    """A chi-square test on the cells (edges[i - 1], edges[i]] and the two beyond them."""
    counts = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    expected = len(draws) * np.diff(cdf, prepend=0, append=1)
    used = expected > 5
    assert counts[~used].sum() <= 10 + 3 * expected[~used].sum()
    statistic = np.sum((counts - expected)[used] ** 2 / expected[used])
    assert stats.chi2.sf(statistic, used.sum() - 1) > 1e-4


@pytest.mark.parametrize(
    ("alpha", "beta"),
    [(1, 1), (1, 30), (0.999, 0.999), (0.2, 0.6), (0.05, 3), (2, 0.5), (4, 7), (3e12, 1e12)],
)
def test_beta(alpha, beta):
    edges = special.betaincinv(alpha, beta, LEVELS)
    draws = fo.stats.beta.rvs(alpha, beta, size=DRAWS, random_state=0)
    assert_follows(draws, edges, special.betainc(alpha, beta, edges))


@pytest.mark.parametrize("scale", [1e-3, 1e-8, 1e-300, 1e-320])
def test_tiny_shapes_choose_an_end_in_proportion(scale):
    values = fo.stats.beta.rvs(scale, 3 * scale, size=DRAWS, random_state=1)
    counts = fo.stats.beta_binomial.rvs(scale, 3 * scale, 9, size=DRAWS, random_state=2)
    for share in (values, counts / 9):
        assert share.mean() == pytest.approx(0.25, abs=4 * np.sqrt(3 / 16 / DRAWS))


@pytest.mark.parametrize(
    ("alpha", "beta", "n"), [(0.5, 0.5, 20), (0.1, 3, 500), (7, 4, 1), (7, 4, 180), (90, 40, 5000)]
)
def test_beta_binomial(alpha, beta, n):
    draws = fo.stats.beta_binomial.rvs(alpha, beta, n, size=DRAWS, random_state=3)
    cdf = np.cumsum(stats.betabinom.pmf(np.arange(n), n, alpha, beta))
    edges = np.unique(np.searchsorted(cdf, LEVELS).clip(max=n - 1))
    assert_follows(draws, edges, cdf[edges])


@pytest.mark.parametrize(
    ("n", "p"),
    [
        (5, 0.5),
        (127, 0.5),
        (129, 0.5),
        (700, 0.9),
        (10**4, 0.3),
        (10**9, 0.7),
        (10**12, 3e-12),
        (10**12, 7e-11),
        (10**9, 1 - 2.0**-23),
    ],
)
def test_huge_shapes_give_the_binomial(n, p):
    draws = fo.stats.beta_binomial.rvs(p * 1e40, (1 - p) * 1e40, n, size=DRAWS, random_state=4)
    edges = np.unique(stats.binom.ppf(LEVELS, n, p))
    assert_follows(draws, edges, stats.binom.cdf(edges, n, p))


def test_each_row_has_its_own_parameters():
    n = np.arange(1003) * 7
    draws = fo.stats.beta_binomial.rvs(np.where(n % 2, 1e12, 1e-12), 1, n, random_state=5)
    np.testing.assert_array_equal(draws, np.where(n % 2, n, 0))


@pytest.mark.parametrize(("psi", "mu"), [(1, 0.3), (0.02, 5), (0.7, 1e6)])
def test_zero_inflated_poisson(psi, mu):
    draws = fo.stats.zero_inflated_poisson.rvs(psi, mu, size=DRAWS, random_state=6)
    edges = np.unique([0, *stats.poisson.ppf(LEVELS, mu)])
    assert_follows(draws, edges, 1 - psi * stats.poisson.sf(edges, mu))
