"""`fo.initvals` starts models whose default start is impossible, under PyMC's own jitter."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from pymc.initial_point import make_initial_point_fn

import fastops as fo

pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore:Sampling cannot begin"),
]

SUBJECTS = 30
SUBJECT = np.arange(SUBJECTS).repeat(10)
RNG = np.random.default_rng(4)
TRIALS = fo.stats.drift_diffusion.rvs(
    0.5, 1.2, RNG.uniform(0.1, 0.4, SUBJECTS)[SUBJECT], random_state=RNG
)
COVARIATE = RNG.normal(size=SUBJECT.size)


@pytest.fixture(autouse=True)
def interpreted():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


def offsets():
    return pm.HalfNormal("spread") * pm.Normal("offsets", shape=SUBJECTS)[SUBJECT]


def centred():
    mean, spread = pm.Gamma("mean", mu=0.6, sigma=0.2), pm.HalfNormal("spread", 0.3)
    return pm.Gamma("each", mu=mean, sigma=spread, shape=SUBJECTS)[SUBJECT]


NON_DECISIONS = {
    "half-normal": lambda: pm.HalfNormal("t"),
    "uniform": lambda: pm.Uniform("t", 0, 5),
    "with an initval": lambda: pm.Exponential("t", 1, initval=3),
    "centred": centred,
    "non-centred": lambda: pm.math.exp(pm.Normal("mean") + offsets()),
    "logistic": lambda: 2 * pm.math.sigmoid(pm.Normal("mean", 3) + offsets()),
    "regression": lambda: pm.math.log1pexp(pm.Normal("mean") + pm.Normal("slope") * COVARIATE),
}


def possible_share(model, values, jitter=True):
    """How often the start that PyMC makes from `values` has a finite logp."""
    jitter_rvs = set(model.free_RVs) if jitter else set()
    start = make_initial_point_fn(model=model, overrides=values, jitter_rvs=jitter_rvs)
    logp = model.compile_logp()
    return np.mean([np.isfinite(logp(start(seed))) for seed in range(20)])


@pytest.mark.parametrize("non_decision", NON_DECISIONS.values(), ids=NON_DECISIONS)
def test_the_start_survives_jitter(non_decision):
    with pm.Model() as model:
        threshold = pm.LogNormal("threshold")
        fo.DriftDiffusion("y", pm.Normal("drift"), threshold, non_decision(), observed=TRIALS)
    before = dict(model.rvs_to_initial_values)
    values = fo.initvals(model)
    assert model.rvs_to_initial_values == before
    assert possible_share(model, {}, jitter=False) == 0
    assert possible_share(model, values, jitter=False) == 1
    assert possible_share(model, values) >= 0.6


def test_the_full_model_with_misses_and_a_lapse():
    trials = np.r_[TRIALS, 0, 0.004]
    with pm.Model() as model:
        fo.DriftDiffusion(
            "y",
            1,
            pm.Normal("threshold"),
            pm.HalfNormal("non_decision"),
            bias=pm.Beta("bias", 2, 2),
            bias_range=pm.HalfNormal("bias_range", 2),
            non_decision_range=pm.HalfNormal("non_decision_range"),
            lapse=pm.HalfNormal("lapse", 2),
            deadline=10,
            observed=pm.Data("trials", trials),
        )
        values = fo.initvals()
    assert possible_share(model, values) >= 0.6
    # Neither pinned by the stray trial, nor taking ordinary ones for lapses.
    assert 0.004 < values["non_decision"] < np.quantile(np.abs(TRIALS), 0.05)


def test_the_bare_op_and_several_likelihoods():
    with pm.Model("nested") as model:
        t, u = pm.HalfNormal("t"), pm.HalfNormal("u")
        pm.Potential("a", fo.ops.drift_diffusion_logp(TRIALS, 1, 1.2, t))
        pm.CustomDist("b", 1, 1.2, u, logp=fo.ops.drift_diffusion_logp, observed=TRIALS)
    assert possible_share(model, fo.initvals(model)) >= 0.6


def test_priors_that_cannot_bear_jitter_get_a_valid_start_and_a_warning():
    with pm.Model() as model:
        each = pm.Normal("each", 0.5, 0.1, shape=SUBJECTS)
        fo.DriftDiffusion("y", 1, 1.2, each[SUBJECT], observed=TRIALS)
    with pytest.warns(UserWarning, match="adapt_diag"):
        values = fo.initvals(model)
    assert possible_share(model, values, jitter=False) == 1


def test_priors_that_exclude_every_start_are_named():
    with pm.Model() as model:
        fo.DriftDiffusion("y", 1, 1.2, pm.Uniform("t", 0.5, 1), observed=[0.9, -0.4, 1.2])
    with pytest.raises(ValueError, match="`non_decision` below the response time in row 1,"):
        fo.initvals(model)


@pytest.mark.parametrize("name", ["drift", "deadline"])
def test_an_empty_cell_in_a_parameter_is_named(name):
    params = {"drift": 1, "threshold": 1.2, name: np.array([2, np.nan, 2])}
    with pm.Model() as model:
        fo.DriftDiffusion("y", **params, non_decision=pm.HalfNormal("t"), observed=[0.9, -0.4, 1])
    with pytest.raises(ValueError, match=f"`{name}` is NaN at the default start in row 1,"):
        fo.initvals(model)


def test_an_estimated_deadline_starts_after_the_slowest_response():
    with pm.Model() as model, pytest.warns(UserWarning, match="after the `deadline`"):
        deadline = pm.HalfNormal("deadline", 0.5)
        fo.DriftDiffusion("y", 1, 1.2, 0.3, deadline=deadline, observed=[0.9, -0.4, 0, 2])
    assert possible_share(model, fo.initvals(model)) >= 0.6


def test_models_with_nothing_to_move():
    with pm.Model() as model:
        drift = pm.Normal("drift")
        assert fo.initvals(model) == {}
        fo.DriftDiffusion("y", drift, 1.2, 0.05, observed=TRIALS)
    assert fo.initvals(model) == {}


def test_sampling_starts():
    with pm.Model() as model:
        fo.DriftDiffusion("y", 0.5, 1.2, pm.HalfNormal("t", 3), observed=TRIALS)
        options = {"tune": 30, "chains": 1, "nuts_sampler": "pymc", "random_seed": 0, "quiet": True}
        with pytest.raises(pm.exceptions.SamplingError, match="Initial evaluation"):
            pm.sample(10, **options)
        idata = pm.sample(10, initvals=fo.initvals(model), **options)
    assert 0.05 < idata.posterior["t"].mean() < np.abs(TRIALS).min()
