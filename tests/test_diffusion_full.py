"""The diffusion model with ranges, lapses and a deadline, through fastops.stats."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

import fastops as fo
from fastops.core.arrays import evaluate, sample
from fastops.core.diffusion import full_inputs, select_kernel
from fastops.core.kernel import built_in
from tests import diffusion_quadrature as quadrature
from tests.accuracy import each_row, error
from tests.records.drift_diffusion import RECORD

diffusion = fo.stats.drift_diffusion

SWEEP_ROWS = int(os.environ.get("FASTOPS_SWEEP_ROWS", 60))
LOGP_TOLERANCE, PARTIAL_TOLERANCE = 1e-8, 1e-6
REFERENCES = json.loads((Path(__file__).parent / "data/diffusion_references.json").read_text())

FIVE = {"drift": 0.8, "threshold": 1.5, "non_decision": 0.2, "bias": 0.4, "drift_sd": 1.0}
SEVEN = FIVE | {"bias_range": 0.3, "non_decision_range": 0.2}
FULL = SEVEN | {"lapse": 0.1, "lapse_window": 3.0, "deadline": 1.5}
MODELS = {
    "five": FIVE,
    "seven": SEVEN,
    "full": FULL,
    "short window": FULL | {"lapse_window": 0.7},
    "touching range": SEVEN | {"bias_range": 0.8, "deadline": 0.35},
    "strong drift": FIVE | {"drift": -25.0, "bias": 0.97, "drift_sd": 0.0},
    "no drift": FIVE | {"drift": 0.0, "bias": 0.03, "drift_sd": 0.0, "deadline": 1.0},
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


@pytest.mark.parametrize("case", REFERENCES, ids=lambda case: str(case["row"]["value"]))
def test_agrees_with_closed_forms_in_mpmath(case):
    logp, partials = diffusion.logp_and_grad(**case["row"])
    assert error(logp, case["logp"]) < LOGP_TOLERANCE
    for name, right in case["partials"].items():
        assert error(partials[name], right) < PARTIAL_TOLERANCE, name


@pytest.mark.parametrize("missed", [False, True], ids=["responses", "misses"])
@pytest.mark.parametrize("make_rows", [quadrature.plausible, quadrature.extreme])
def test_agrees_with_brute_force(make_rows, missed):
    rows = make_rows(np.random.default_rng(1), SWEEP_ROWS // (1 + missed))
    for row in each_row(quadrature.as_misses(rows) if missed else rows):
        logp_error, partial_errors = quadrature.errors(row)
        assert logp_error < LOGP_TOLERANCE, row
        assert max(partial_errors.values()) < PARTIAL_TOLERANCE, (row, partial_errors)


@pytest.mark.parametrize("value", [0.9, -0.3, 0.1, 0.0])
@pytest.mark.parametrize("model", [FULL, FULL | {"lapse_window": None}])
def test_partials_of_the_mixture_are_its_slopes(value, model):
    row = model | {"value": value}
    for name, partial in diffusion.logp_and_grad(**row)[1].items():
        if row[name]:
            high, low = (diffusion.logpdf(**row | {name: row[name] + h}) for h in (1e-5, -1e-5))
            assert partial == pytest.approx((high - low) / 2e-5, rel=1e-5, abs=1e-5), name


@pytest.mark.parametrize("lapse", [0.0, 0.05, 1.0])
def test_lapses_mix_with_the_process(lapse):
    values = np.array([0.9, -0.5, 0.0, 1.2])
    process = np.exp(diffusion.logpdf(values, **SEVEN, deadline=1.5))
    stray = np.array([1 / 6, 1 / 6, 1 / 2, 1 / 6])
    mixed = (1 - lapse) * process + lapse * stray
    logp, partials = diffusion.logp_and_grad(values, **FULL | {"lapse": lapse})
    np.testing.assert_allclose(np.exp(logp), mixed, rtol=1e-13)
    np.testing.assert_allclose(partials["lapse"], (stray - process) / mixed, rtol=1e-12)


@pytest.mark.parametrize("value", [0.9, -0.21, 0.0])
@pytest.mark.parametrize("names", ["bias_range", "non_decision_range", "bias_range lapse"])
def test_continuous_as_a_range_goes_to_zero(value, names):
    model = FIVE | {"deadline": 1.5}
    at_zero, partials_at_zero = diffusion.logp_and_grad(value, **model)
    for size in (1e-14, 1e-50, 5e-324):
        logp, partials = diffusion.logp_and_grad(
            value, **model, **dict.fromkeys(names.split(), size)
        )
        assert error(logp, at_zero) < 1e-8
        for name, partial in partials.items():
            assert error(partial, partials_at_zero[name]) < 1e-7, (name, size)


def test_without_its_extras_the_full_kernel_is_the_five_parameter_one():
    rows = RECORD.hard(np.random.default_rng(2), 200)
    logp, partials = diffusion.logp_and_grad(**rows)
    full_logp, full_partials = diffusion.logp_and_grad(**rows, bias_range=np.zeros(200))
    assert error(full_logp, logp).max() < 1e-14
    for name, partial in partials.items():
        assert error(full_partials[name], partial).max() < 1e-12


def test_a_row_does_not_depend_on_its_neighbours():
    rng = np.random.default_rng(3)
    rows = quadrature.extreme(rng, 40) | {"lapse": rng.choice([0, 0.1], 40), "deadline": 50.0}
    rows["value"][::5] = 0
    logp, partials = diffusion.logp_and_grad(**rows)
    for i, row in enumerate(each_row(rows)):
        alone = diffusion.logp_and_grad(**{name: np.array(x) for name, x in row.items()})
        assert alone == (logp[i], {name: partial[i] for name, partial in partials.items()})


@each_model
def test_the_cdf_integrates_the_density_and_the_total_is_one(model):
    def mass(side, end):
        kinks = [0, 0.2, 0.2001, 0.21, 0.3, 0.4, 0.7, 3, 10, 200]
        edges = np.unique(np.minimum(kinks, min(end, model.get("deadline", end))))
        return integrate.tanhsinh(
            lambda t: np.exp(diffusion.logpdf(side * t, **model)), edges[:-1], edges[1:], atol=1e-11
        ).integral.sum()

    upper, lower, missed = diffusion.choice_probabilities(**model)
    assert missed == pytest.approx(np.exp(diffusion.logpdf(0.0, **model)))
    assert upper + lower + missed == pytest.approx(1, abs=1e-9)
    got = [upper, lower, *diffusion.cdf([0.33, -0.33], **model)]
    right = [mass(side, end) for end in (200, 0.33) for side in (1, -1)]
    np.testing.assert_allclose(got, right, atol=1e-8)


@pytest.mark.parametrize("make_rows", [quadrature.plausible, quadrature.extreme])
def test_both_responses_and_survival_sum_to_one(make_rows):
    rows = make_rows(np.random.default_rng(4), 2000)
    time = abs(rows.pop("value"))
    responded = diffusion.cdf(time, **rows) + diffusion.cdf(-time, **rows)
    np.testing.assert_allclose(responded + diffusion.survival(time, **rows), 1, rtol=1e-8)


def test_choice_probabilities_are_the_gamblers_ruin():
    drift, bias = np.array([[-30], [-2], [1e-3], [0.5], [30]]), np.array([1e-6, 0.3, 1 - 1e-6])
    upper = diffusion.choice_probabilities(drift, 2.0, 0.3, bias=bias).upper
    np.testing.assert_allclose(upper, np.expm1(-4 * drift * bias) / np.expm1(-4 * drift), rtol=1e-9)


def test_survival_at_its_ends():
    got = diffusion.survival([-1, 0, 0.2, np.inf, np.nan], **SEVEN)
    np.testing.assert_array_equal(got, [1, 1, 1, 0, np.nan])
    assert diffusion.survival(9, **FULL) == diffusion.survival(1.5, **FULL)
    # Far out only the slowest mode is left: 4 / pi exp(-pi^2 t / 2) from the middle.
    right = np.log(4 / np.pi) - np.pi**2 * 500
    assert diffusion.log_survival(1000, 0, 1, 0) == pytest.approx(right, abs=1e-9)


@each_model
def test_a_million_draws_follow_the_cdf(model):
    draws = diffusion.rvs(**model, size=1_000_000, random_state=5)
    chances = diffusion.choice_probabilities(**model)
    counts, expected = [np.sum(draws == 0)], [chances.missed]
    for choice, times in (("upper", draws[draws > 0]), ("lower", -draws[draws < 0])):
        shares = np.r_[0, 0.001, 0.01, np.linspace(0.05, 0.95, 19), 0.99, 0.999, 1]
        edges = diffusion.quantile(shares[1:-1], **model, choice=choice)
        counts += [*np.bincount(np.searchsorted(edges, times), minlength=len(edges) + 1)]
        expected += [*(np.diff(shares) * getattr(chances, choice))]
    counts, expected = np.array(counts), np.array(expected) * len(draws)
    assert not counts[expected == 0].any()
    seen = expected > 0
    assert stats.chisquare(counts[seen], expected[seen]).pvalue > 1e-4


@each_model
def test_quantiles_invert_the_cdf(model):
    shares = np.array([1e-6, 0.1, 0.5, 0.999])
    times = diffusion.quantile(shares, **model, choice=" Lower")
    got = diffusion.cdf(-times, **model) / diffusion.choice_probabilities(**model).lower
    np.testing.assert_allclose(got, shares, rtol=1e-7)


def test_quantiles_at_their_ends_and_with_bad_arguments():
    assert diffusion.quantile([0, 1], **SEVEN, choice="upper").tolist() == [0.2, np.inf]
    assert diffusion.quantile([0, 1], **FULL, choice="upper").tolist() == [0, 1.5]
    assert np.isnan(diffusion.quantile(0.5, **FIVE, deadline=0.1, choice="upper"))
    assert diffusion.quantile([[0.1], [0.5]], [1, 2, 3], 1, 0.3, choice="upper").shape == (2, 3)
    with pytest.raises(ValueError, match="`q` must be within"):
        diffusion.quantile(50, **FIVE, choice="upper")
    with pytest.raises(ValueError, match="'upper' or 'lower'"):
        diffusion.quantile(0.5, **FIVE, choice=1)


@pytest.mark.parametrize(
    "change",
    [
        {"bias_range": 0.81},
        {"bias": 0.9},
        {"bias_range": -0.1},
        {"non_decision_range": -0.1},
        {"lapse": -0.1},
        {"lapse": 1.1},
        {"lapse_window": 0},
        {"lapse_window": np.array(np.inf)},
        {"deadline": 0},
        *RECORD.invalid,
        *({name: np.nan} for name in FULL),
    ],
    ids=str,
)
def test_invalid_parameters(change):
    for method in (diffusion.logpdf, diffusion.cdf, diffusion.survival):
        with pytest.raises(ValueError, match="Invalid parameters"):
            method(0.9, **FULL | change)
    with pytest.raises(ValueError, match="Invalid parameters"):
        diffusion.rvs(**FULL | change)


@pytest.mark.parametrize(
    "row",
    [
        FULL | {"value": -1.6},
        SEVEN | {"value": 0.0},
        SEVEN | {"value": 0.2},
        SEVEN | {"value": np.inf},
        FULL | {"value": 0.15, "lapse_window": 0.1},
    ],
)
def test_off_the_support(row):
    logp, partials = diffusion.logp_and_grad(**row)
    assert (logp, any(partials.values())) == (-np.inf, False)


def test_special_values_end_and_never_give_a_false_mode():
    rng = np.random.default_rng(6)
    special = [np.nan, np.inf, 0.0, 5e-324, 1e-300, 1e-30, 1e30, 1e300, -1e300, 1.0]
    rows = {
        name: np.where(rng.random(3000) < 0.2, rng.choice(special, 3000), value)
        for name, value in (FULL | {"value": rng.choice([0.9, -0.3, 0.0], 3000)}).items()
    }
    kernel, inputs = select_kernel(**rows)
    (logp, *partials), _ = evaluate(kernel, inputs, kernel.differentiable)
    assert not np.any(np.array(partials)[:, logp == -np.inf])
    assert np.all((logp < 2000) | np.isnan(rows["value"]))
    assert np.all(logp[rows["value"] == 0] <= 1e-15)
    (log_cdf,), _ = evaluate(built_in("drift_diffusion__response_cdf"), inputs)
    assert not np.any(log_cdf > 1e-15)
    valid = [x[np.isfinite(logp)] for x in inputs[1:]]
    assert not np.isnan(sample(kernel, valid, None, rng)).any()


def test_the_kernel_follows_from_the_options_in_use():
    def name(*args, **kwargs):
        return select_kernel(0.9, 1, 1.5, 0.3, *args, **kwargs)[0].name

    assert name(bias=np.array([0.4]), lapse=0, deadline=None) == "drift_diffusion"
    assert name(0.5, 0, 0, 0, 0, None, None) == "drift_diffusion"
    assert name(bias_range=np.array(0.0)) == name(deadline=2) == "drift_diffusion__full"
    assert full_inputs(0.9, 1, 1.5, 0.3, lapse=0.1, deadline=2)[-2:] == [2, 2]
    with pytest.raises(ValueError, match="A lapse needs a window"):
        name(lapse=0.05)
    with pytest.raises(TypeError, match="Name `bias`"):
        diffusion.logpdf(0.9, 1, 1.5, 0.3, 0.5)
