"""The fit plots show the numbers that they claim to."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest

import fastops as fo

plt = pytest.importorskip("matplotlib.pyplot")
plt.switch_backend("Agg")

LEVEL = np.repeat([0, 1], 300)
PARAMS = {"threshold": 1.5, "non_decision": 0.3, "deadline": 1.5}
TRIALS = fo.stats.drift_diffusion.rvs(0.3 + LEVEL, **PARAMS, random_state=3)


@pytest.fixture(scope="module")
def idata():
    with pytensor.config.change_flags(mode="FAST_COMPILE"), pm.Model():
        drift = pm.Normal("drift", 0.3, 0.01) + pm.Data("level", LEVEL)
        fo.DriftDiffusion("y", drift, **PARAMS, observed=TRIALS)
        prior = pm.sample_prior_predictive(100, random_seed=1)
        yield pm.sample_posterior_predictive(prior.prior, random_seed=1, progressbar=False)
    plt.close("all")


def test_each_choice_has_its_share_as_area(idata):
    panels = fo.plots.response_times(idata, by="level")
    for level, ax in enumerate(panels):
        trials = TRIALS[level == LEVEL]
        areas = [(p.get_data().values * abs(np.diff(p.get_data().edges))).sum() for p in ax.patches]
        _, predicted_upper, upper, _, predicted_lower, lower = areas
        assert [upper, lower] == pytest.approx([np.mean(trials > 0), np.mean(trials < 0)])
        assert [predicted_upper, predicted_lower] == pytest.approx([upper, lower], abs=0.1)
        assert f"missed {np.mean(trials == 0):.1%}" in ax.get_title()


def test_nothing_but_misses_has_no_times_to_plot(idata):
    missed = idata.copy()
    missed.observed_data["y"] = 0 * idata.observed_data["y"]
    with pytest.raises(ValueError, match="Every trial was missed"):
        fo.plots.response_times(missed)


def test_quantiles_against_probability(idata):
    labels = pd.Series(np.array(["hard", "easy"])[LEVEL])
    ax = fo.plots.quantile_probability(idata, by=labels, quantiles=[0.5])
    [seen] = [line for line in ax.lines if line.get_label() == "observed, upper"]
    expected = [(np.mean(t > 0), np.median(t[t > 0])) for t in (TRIALS[300:], TRIALS[:300])]
    np.testing.assert_allclose(seen.get_xydata(), expected)
    predicted = ax.containers[0].lines[0].get_xydata()
    np.testing.assert_allclose(predicted, sorted(expected), atol=0.07)


@pytest.mark.parametrize("plot", ["response_times", "quantile_probability"])
def test_what_cannot_be_plotted_is_named(idata, plot):
    plot = getattr(fo.plots, plot)
    for options, message in [
        ({"by": [1, 2]}, "2 labels, but there are 600 trials"),
        ({"by": "condition"}, "no pm.Data 'condition'"),
        ({"by": TRIALS}, "a plot shows 50"),
        ({"var_name": "rt"}, r"one of the predicted variables, \['y'\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot(idata, **options)
    with pytest.raises(ValueError, match="sample_posterior_predictive"):
        plot(idata.observed_data)
