"""Through the real HSSM."""

import pickle
import warnings

import cloudpickle
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest

import fastops as fo

hssm = pytest.importorskip("hssm")
bambi = pytest.importorskip("bambi")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

# In HSSM's terms. Some responses come before `t`, inside the non-decision range.
TRUTH = {"v": 0.9, "a": 0.7, "z": 0.45, "t": 0.4, "sz": 0.2, "sv": 0.6, "st": 0.3}
SIGNED = fo.stats.drift_diffusion.rvs(
    0.9,
    1.4,
    0.25,
    bias=0.45,
    drift_sd=0.6,
    bias_range=0.2,
    non_decision_range=0.3,
    size=300,
    random_state=5,
)
DATA = pd.DataFrame({"rt": abs(SIGNED), "response": np.sign(SIGNED), "x": np.arange(300) % 2})


@pytest.fixture(autouse=True)
def interpreted():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def logp(model):
    params = {name: (TRUTH | {"p_outlier": 0.05})[name] for name in model.list_params}
    return pm.logp(model.model_distribution.dist(**params), DATA[["rt", "response"]].values).eval()


@pytest.mark.parametrize("p_outlier", [None, 0.05])
@pytest.mark.parametrize("name", ["ddm", "ddm_sdv", "full_ddm"])
def test_logp_agrees_with_hssm(name, p_outlier):
    ours = logp(hssm.HSSM(DATA, **fo.hssm.likelihood(name), p_outlier=p_outlier))
    theirs = logp(hssm.HSSM(DATA, name, p_outlier=p_outlier))
    # HSSM floors every response before `t`, and the densities just after it.
    clear = DATA.rt > TRUTH["t"] + 0.01
    np.testing.assert_allclose(ours[clear], theirs[clear], atol=1e-4, rtol=0)
    if name == "full_ddm":
        assert not clear.all() and np.isfinite(ours).all()


def test_the_lapse_window_stands_for_lapse():
    lapse = bambi.Prior("Uniform", lower=0.0, upper=5.0)
    ours = hssm.HSSM(DATA, **fo.hssm.likelihood(lapse_window=5), lapse=lapse)
    np.testing.assert_allclose(logp(ours), logp(hssm.HSSM(DATA, lapse=lapse)), atol=1e-4, rtol=0)


def test_the_full_model_fits_under_nuts():
    model = hssm.HSSM(DATA, **fo.hssm.likelihood("full_ddm"), p_outlier=0.01)
    with pytensor.config.change_flags(mode="NUMBA"):
        idata = model.sample(draws=100, tune=150, chains=1, random_seed=1, progressbar=False)
    assert "tree_depth" in idata.sample_stats and "log_likelihood" in idata
    for name, value in TRUTH.items():
        assert abs(idata.posterior[name].mean() - value) < 4 * idata.posterior[name].std()
    model.sample_posterior_predictive(draws=20)
    predicted = model.traces.posterior_predictive["rt,response"].values
    assert np.median(predicted[..., 0]) == pytest.approx(DATA.rt.median(), abs=0.05)
    assert predicted[..., 1].mean() == pytest.approx(DATA.response.mean(), abs=0.15)
    assert len(fo.plots.response_times(model.traces, by=DATA.x)) == 2


@pytest.mark.filterwarnings("ignore:Sampling cannot begin")
def test_regressions_start_and_models_can_be_saved():
    include = [{"name": name, "formula": f"{name} ~ 1 + x"} for name in ("v", "t", "st")]
    model = hssm.HSSM(DATA, **fo.hssm.likelihood("full_ddm"), include=include, p_outlier=None)
    model = pickle.loads(cloudpickle.dumps(model))
    with pytest.warns(UserWarning, match="jitter"):
        values = fo.initvals(model)
    start = pm.initial_point.make_initial_point_fn(model=model.pymc_model, overrides=values)(0)
    assert np.isfinite(model.pymc_model.compile_logp()(start))


@pytest.mark.parametrize(
    "data, options, message",
    [
        (DATA, {"lapse": bambi.Prior("Exponential", lam=1.0)}, "lapse_window="),
        (DATA, {"lapse": bambi.Prior("Uniform", lower=0.0, upper=5.0)}, "lapse_window="),
        (DATA.assign(deadline=1.0), {"deadline": True}, "deadline="),
        (DATA.assign(rt=DATA.rt.where(DATA.rt < 1, -999.0)), {"missing_data": True}, "missed"),
        (DATA, {"v": np.ones(300)}, "fixed vector for `v`"),
        (DATA.assign(rt=1000 * DATA.rt), {}, "milliseconds"),
    ],
)
def test_no_option_is_ignored_silently(data, options, message):
    with pytest.raises(ValueError, match=message):
        hssm.HSSM(data, **fo.hssm.likelihood(), **options)


def test_bounds_that_do_not_reach_the_trials_are_warned_of():
    include = [{"name": "v", "formula": "v ~ x", "bounds": (-1.0, 1.0)}]
    with pytest.warns(UserWarning, match="regression on `v`"):
        hssm.HSSM(DATA, **fo.hssm.likelihood(), include=include)


@pytest.mark.parametrize("st", [0.2, {"name": "HalfNormal", "sigma": 0.3}])
def test_a_start_too_early_for_the_range_is_warned_of_and_cured(st):
    with pytest.warns(UserWarning, match=r"t - st/2 is negative.*fo\.initvals"):
        model = hssm.HSSM(DATA, **fo.hssm.likelihood("full_ddm"), st=st)
    with warnings.catch_warnings(action="ignore"):  # Of jitter, which HSSM does not use.
        values = fo.initvals(model)
    start = pm.initial_point.make_initial_point_fn(model=model.pymc_model, overrides=values)(0)
    assert np.isfinite(model.pymc_model.compile_logp()(start))


@pytest.mark.filterwarnings("error:Sampling cannot begin")
def test_the_default_start_is_possible():
    model = hssm.HSSM(DATA, **fo.hssm.likelihood("full_ddm"))
    assert model.initvals["t"] > model.initvals["st"] / 2


def test_other_models_are_refused():
    with pytest.raises(ValueError, match="not 'angle'"):
        fo.hssm.likelihood("angle")
