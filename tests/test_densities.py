"""Every kernel against its record, through fastops.stats."""

import itertools
import os

import numpy as np
import pytest
from scipy import integrate, stats

import fastops as fo
from fastops.core.arrays import evaluate
from tests.accuracy import TOLERANCES, assert_accurate
from tests.records import all_records

pytestmark = pytest.mark.parametrize("record", all_records(), ids=str)

SWEEP_ROWS = int(os.environ.get("FASTOPS_SWEEP_ROWS", 100))
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, 5e-324, 1e-300, 1e300, -1e300, -1.0, 1.0, 0.5]


def logp_and_grad(record, **inputs):
    return getattr(fo.stats, record.name).logp_and_grad(**inputs)


def mass_up_to(record, edges):
    """The probability of each cell (edges[i - 1], edges[i]], the first from the lower end."""

    def density(value):
        return np.exp(logp_and_grad(record, value=value, **record.parameters)[0])

    low = record.support[0]
    if 0 in record.kernel.counts:
        cumulative = np.cumsum(density(np.arange(low, min(edges[-1], 1e5) + 1)))
        return np.diff(cumulative[np.minimum(edges - low, 1e5 - low).astype(int)], prepend=0)
    masses = []
    for start, end in itertools.pairwise([low, *edges]):
        knots = [start, *(k for k in record.support if start < k < end), end]
        pieces = [integrate.quad(density, a, b)[0] for a, b in itertools.pairwise(knots) if a < b]
        atoms = [a for a in record.atoms if a <= end and (start < a or not masses)]
        masses.append(sum(pieces) + sum(map(density, atoms)))
    return np.array(masses)


@pytest.mark.parametrize("kind", TOLERANCES)
def test_agrees_with_mpmath(record, kind):
    columns = getattr(record, kind)(np.random.default_rng(1), SWEEP_ROWS)
    logp, partials = logp_and_grad(record, **columns)
    assert_accurate(record.reference, columns, logp, partials, TOLERANCES[kind], record.scales)


def test_a_row_depends_on_neither_its_neighbours_nor_the_layout(record):
    rng = np.random.default_rng(2)
    ordinary, hard = record.ordinary(rng, 40), record.hard(rng, 40)
    defaults = record.kernel.signature.parameters
    mixed = {
        name: np.where(
            np.arange(40) % 3,
            ordinary.get(name, defaults[name].default),
            hard.get(name, defaults[name].default),
        )
        for name in ordinary | hard
    }
    logp, partials = logp_and_grad(record, **mixed)
    for i in range(40):
        alone, alone_partials = logp_and_grad(record, **{k: v[i] for k, v in mixed.items()})
        assert alone == logp[i]
        assert alone_partials == {name: partials[name][i] for name in alone_partials}


def test_logp_is_the_same_without_partials(record):
    inputs = record.kernel.bind(**record.hard(np.random.default_rng(3), 50))
    (alone,), _ = evaluate(record.kernel, inputs)
    (together, *partials), _ = evaluate(record.kernel, inputs, record.kernel.differentiable)
    np.testing.assert_allclose(alone, together, rtol=1e-12, atol=1e-12)
    for i, partial in zip(record.kernel.differentiable, partials, strict=True):
        only = evaluate(record.kernel, inputs, (i,))[0][1]
        np.testing.assert_allclose(only, partial, rtol=1e-10, atol=1e-12)


def test_invalid_parameters(record):
    for change in record.invalid + [{name: np.nan} for name in record.parameters]:
        row = record.typical | change
        inputs = record.kernel.bind(**row)
        (logp, *partials), valid = evaluate(record.kernel, inputs, record.kernel.differentiable)
        assert (logp, valid, any(partials)) == (-np.inf, False, False), change
        with pytest.raises(ValueError, match="Invalid parameters"):
            logp_and_grad(record, **row)
        with pytest.raises(ValueError, match="Invalid parameters"):
            getattr(fo.stats, record.name).rvs(**record.parameters | change)


def test_off_the_support(record):
    for change in record.impossible:
        logp, partials = logp_and_grad(record, **record.typical | change)
        assert (logp, any(partials.values())) == (-np.inf, False), change


def test_special_values_end_and_never_give_a_false_mode(record):
    rng = np.random.default_rng(4)
    rows = {
        name: np.where(rng.random(4000) < 0.4, rng.choice(SPECIAL, 4000), value)
        for name, value in record.typical.items()
    }
    (logp, *partials), _ = evaluate(
        record.kernel, record.kernel.bind(**rows), record.kernel.differentiable
    )
    assert not np.any(np.array(partials)[:, logp == -np.inf])
    assert not np.any(logp[np.isnan(rows["value"])] > -np.inf)


def test_total_probability_is_one(record):
    assert mass_up_to(record, np.array(record.support[-1:])).sum() == pytest.approx(1, abs=1e-7)


def test_draws_follow_the_density(record):
    rvs = getattr(fo.stats, record.name).rvs
    draws = rvs(**record.parameters, size=200_000, random_state=5)
    assert np.array_equal(draws, rvs(**record.parameters, size=200_000, random_state=5))
    pilot = rvs(**record.parameters, size=2000, random_state=6)
    edges = np.unique(np.quantile(pilot, np.linspace(0.03, 0.97, 20), method="lower"))
    edges = np.append(edges[edges < record.support[-1]], record.support[-1])
    counts = np.bincount(np.searchsorted(edges, draws), minlength=len(edges))
    masses = mass_up_to(record, edges)
    assert stats.chisquare(counts, masses / masses.sum() * len(draws)).pvalue > 1e-4
