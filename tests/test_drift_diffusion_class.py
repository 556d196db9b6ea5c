"""`fo.DriftDiffusion` in a model: its kernel, its data, its draws and its warnings."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.graph.traversal import ancestors
from scipy.stats import ks_2samp

import fastops as fo
from fastops.ops.density import Density

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RT = np.array([0.52, 0.81, 0.66, 1.4])
CHOICE = np.array([1, -1, 1, -1])
SIGNED = RT * CHOICE
FIVE = {"drift": 0.8, "threshold": 1.5, "non_decision": 0.3, "bias": 0.4, "drift_sd": 1.0}
EXTRAS = {"bias_range": 0.2, "non_decision_range": 0.2, "lapse": 0.05, "deadline": 1.5}
LONG = np.linspace(0.4, 2, 100)


@pytest.fixture(autouse=True)
def interpreted():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def model_of(observed, **params):
    with pm.Model() as model:
        fo.DriftDiffusion("y", **FIVE | params, observed=observed)
    return model


def kernels(**params):
    logp = pm.logp(fo.DriftDiffusion.dist(**FIVE | params, size=4), SIGNED)
    ops = [variable.owner.op for variable in ancestors([logp]) if variable.owner]
    return {op.kernel.name for op in ops if isinstance(op, Density)}


@pytest.mark.parametrize(
    "off",
    [
        {},
        {"bias_range": 0.0, "non_decision_range": np.float32(0), "lapse": pt.constant(0)},
        {"lapse": 0, "lapse_window": 5, "deadline": np.inf},
    ],
)
def test_options_that_are_off_cost_nothing(off):
    assert kernels(**off) == {"drift_diffusion"}


@pytest.mark.parametrize("extras", [{}, EXTRAS, EXTRAS | {"lapse_window": 4.0}])
def test_logp_is_that_of_stats(extras):
    values = np.r_[SIGNED, [0, 0.1] if extras else []]
    [logp] = model_of(values, **extras).compile_logp(sum=False)({})
    np.testing.assert_allclose(logp, fo.stats.drift_diffusion.logpdf(values, **FIVE, **extras))


def test_bias_cannot_be_passed_by_position():
    with pytest.raises(TypeError, match="positional"):
        fo.DriftDiffusion.dist(0.8, 1.5, 0.4, 0.3)


@pytest.mark.parametrize(
    "observed",
    [pd.DataFrame({"rt": RT, "response": CHOICE}), {"rt": RT, "choice": CHOICE}, np.c_[RT, CHOICE]],
)
def test_trials_become_one_signed_time_each(observed):
    model = model_of(observed)
    np.testing.assert_array_equal(model.rvs_to_values[model["y"]].data, SIGNED)


@pytest.mark.parametrize(
    "observed, params, message",
    [
        ([0.5, np.nan], {}, "row 1, .*cannot be imputed"),
        (LONG, {}, "unsigned"),
        (SIGNED, {"deadline": 0.7}, r"after the `deadline` in rows 1 \(-0.81\), 3"),
        (SIGNED, {"deadline": np.array([1, 1, 0.6, 2])}, "after the `deadline` in row 2 "),
        ([0.5, 0], {}, "no `deadline`, in row 1 "),
        ([0, 0], {"deadline": np.array([2, np.inf])}, "no `deadline`, in row 1 "),
        (SIGNED, {"lapse": 0.1}, "needs a window"),
        ([1, -1], {"lapse": 0.1, "lapse_window": np.array([np.inf, 3])}, "window`, in row 0 "),
        ([0.5, -0.2], {}, "no longer than `non_decision`.* in row 1 "),
        ([0.5, -0.2], {"lapse": 0.1, "lapse_window": 0.1}, "no `lapse` covers it"),
    ],
)
def test_impossible_data_is_refused(observed, params, message):
    with pytest.raises(ValueError, match=message):
        model_of(observed, **params)


@pytest.mark.parametrize(
    "invalid", [{"bias_range": 0.9}, {"non_decision_range": -0.1}, {"lapse": 2}]
)
def test_invalid_parameters_behave_as_in_pymc(invalid):
    with pytest.raises(pm.logprob.utils.ParameterValueError):
        pm.logp(fo.DriftDiffusion.dist(**FIVE | EXTRAS | invalid), 0.9).eval()
    assert model_of(SIGNED, **EXTRAS | invalid).compile_logp()({}) == -np.inf


@pytest.mark.parametrize("placeholder", [np.zeros(100), np.ones(100), np.zeros(0)])
def test_a_placeholder_is_replaced_later(placeholder):
    with pm.Model() as model:
        non_decision = pm.Uniform("non_decision", 0, 0.6)
        trials = pm.Data("trials", placeholder)
        fo.DriftDiffusion("y", **FIVE | {"non_decision": non_decision}, observed=trials)
        pm.set_data({"trials": SIGNED})
    logp = model.compile_logp(model["y"])(model.initial_point())
    assert logp == pytest.approx(fo.stats.drift_diffusion.logpdf(SIGNED, **FIVE).sum())


@pytest.mark.parametrize(
    "held, params, message",
    [
        (LONG, {}, "unsigned"),
        (1000 * SIGNED, {}, "milliseconds"),
        (np.r_[SIGNED, -999], {}, "code for no response"),
        (np.zeros((100, 2)), {}, "Both columns .* read as times"),
        (SIGNED, {"deadline": 1}, "after the `deadline` in row 3"),
    ],
)
def test_doubtful_data_in_a_variable_is_warned_of(held, params, message):
    with pm.Model(), pytest.warns(UserWarning, match=message):
        fo.DriftDiffusion("y", **FIVE | params, observed=pm.Data("trials", held))


@pytest.mark.parametrize(
    "observed, params",
    [(np.r_[SIGNED, 0], {"deadline": 2000}), (SIGNED, {"lapse": 0.1, "lapse_window": 2000})],
)
def test_limits_in_milliseconds_are_warned_of(observed, params):
    with pytest.warns(UserWarning, match="is 2000, but the slowest response takes 1.4 s"):
        model_of(observed, **params)


def test_a_block_of_nothing_but_misses():
    expected = 50 * fo.stats.drift_diffusion.log_survival(0.5, **FIVE)
    assert model_of(np.zeros(50), deadline=0.5).compile_logp()({}) == pytest.approx(expected)


def test_a_numpy_zero_switches_the_lapse_off():
    logpdf = fo.stats.drift_diffusion.logpdf
    assert logpdf(0.9, **FIVE, lapse=np.int64(0)) == logpdf(0.9, **FIVE)


def test_a_variable_cannot_hold_unsigned_trials():
    with pm.Model():
        columns = pm.Data("columns", np.c_[RT, CHOICE])
        for observed in (
            columns,
            pm.Minibatch(columns, batch_size=2),
            {"rt": columns, "choice": 1},
        ):
            with pytest.raises((ValueError, TypeError), match=r"fo\.signed_rt\(rt, choice\)"):
                fo.DriftDiffusion("y", **FIVE, observed=observed)


def test_minibatches():
    with pm.Model() as model:
        batch = pm.Minibatch(np.tile([0.9, 0.9], 10), batch_size=5)
        fo.DriftDiffusion("y", **FIVE, observed=batch, total_size=20)
    expected = 20 * fo.stats.drift_diffusion.logpdf(0.9, **FIVE)
    assert model.compile_logp()({}) == pytest.approx(expected)


@pytest.mark.parametrize("extras", [{}, EXTRAS])
def test_draws_are_seeded_and_follow_stats(extras):
    dist = fo.DriftDiffusion.dist(**FIVE, **extras, size=(2, 2000))
    draws = pm.draw(dist, random_seed=1)
    np.testing.assert_array_equal(draws, pm.draw(dist, random_seed=1))
    others = fo.stats.drift_diffusion.rvs(**FIVE, **extras, size=4000, random_state=2)
    assert draws.shape == (2, 2000) and ks_2samp(draws.ravel(), others).pvalue > 0.001


def test_an_unobserved_variable_is_for_forward_draws_only():
    with pm.Model(coords={"trial": range(3)}) as model:
        fo.DriftDiffusion("y", pm.Normal("drift"), 1.5, 0.3, dims="trial")
        assert pm.sample_prior_predictive(5).prior["y"].shape == (1, 5, 3)
        assert np.isfinite(model.compile_logp()(model.initial_point()))
        with pytest.raises(ValueError, match=r"'y' is a DriftDiffusion .* forward draws only"):
            pm.sample()
    observed = pm.observe(model, {"y": SIGNED[:3]})
    assert np.isfinite(observed.compile_dlogp()({"drift": 0.5}))


def test_an_impossible_default_start_is_warned_of():
    message = r"fastest takes 0.52 s, in row 0.*start of 1 s.*fo\.initvals\(model\)"
    with pm.Model(), pytest.warns(UserWarning, match=message):
        fo.DriftDiffusion("y", 1, 1.5, pm.HalfNormal("non_decision"), observed=SIGNED)
    with pm.Model(), pytest.warns(UserWarning, match=r"needs .*fo\.initvals\(model\)"):
        fo.DriftDiffusion("y", 1, 1.5, 0.3, bias_range=pm.HalfNormal("range", 2), observed=SIGNED)


def test_a_possible_default_start_is_not():
    with pm.Model() as model:
        fo.DriftDiffusion("a", 1, 1.5, pm.HalfNormal("t", initval=0.2), observed=SIGNED)
        fo.DriftDiffusion("b", 1, 1.5, pm.HalfNormal("u"), lapse=0.1, deadline=2, observed=SIGNED)
        by_trial = pm.Normal("v", RT - 0.01)
        fo.DriftDiffusion("c", 1, 1.5, by_trial, observed=SIGNED)
    assert np.isfinite(model.compile_logp()(model.initial_point()))


def test_anticipations_are_warned_of_unless_they_can_be_lapses():
    observed = np.r_[SIGNED, 0.004]
    with pm.Model():
        non_decision = pm.Uniform("non_decision", 0, 0.004)
        fo.DriftDiffusion("a", 1, 1.5, non_decision, lapse=0.01, deadline=2, observed=observed)
        with pytest.warns(UserWarning, match=r"row 4 \(0.004\).*too fast.*`lapse`"):
            fo.DriftDiffusion("b", 1, 1.5, non_decision, observed=observed)
