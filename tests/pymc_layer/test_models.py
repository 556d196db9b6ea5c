"""Every distribution through PyMC's models and workflow, beside its twin."""

import pickle

import arviz as az
import cloudpickle
import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats

import fastops as fo
from tests.pymc_layer import cases
from tests.pymc_layer.cases import REWRITTEN, ROWS, assert_same_density, build

QUIET = {"progressbar": False, "random_seed": 1}
BEYOND_STOCK = [
    ("beta_binomial", cases.censored),
    ("beta_binomial", cases.truncated),
    ("zero_inflated_poisson", cases.truncated),
    ("censored_normal", cases.truncated),
    ("censored_normal", cases.stacked_mixture),
    ("logit_normal", cases.stacked_mixture),
    ("log_normal_mixture", cases.truncated),
]
if pm.__version__.startswith("5."):
    BEYOND_STOCK.append(("censored_normal", cases.censored))


@pytest.mark.parametrize("scenario", cases.SCENARIOS)
def test_same_density_as_the_twin(case, scenario):
    if (str(case), scenario) in BEYOND_STOCK:
        pytest.skip("Stock PyMC cannot.")
    twin = build(scenario, case, case.twin)
    model = build(scenario, case, case.ours)
    assert model.named_vars_to_dims == twin.named_vars_to_dims
    assert_same_density(model, twin)


@pytest.mark.parametrize("scenario", [cases.new_data, cases.missing])
def test_rewrites_keep_the_density(case, scenario):
    model = build(scenario, case, case.ours)
    assert_same_density(model, model, REWRITTEN)


@pytest.mark.parametrize("outer", [pm.Censored, pm.Truncated])
def test_bounded_counts_keep_a_total_of_one(case, outer):
    if not case.discrete:
        pytest.skip("The twin covers it.")
    rv = outer.dist(case.ours.dist(**case.record.parameters), 1, 6, shape=8)
    masses = np.exp(pm.logp(rv, np.arange(8)).eval())
    assert (masses[0], masses.sum(), masses[7]) == (0, pytest.approx(1), 0)
    ratios = masses[2:6] / np.exp(case.logp(np.arange(2, 6)))
    np.testing.assert_allclose(ratios, ratios[0])


def test_free_variable_starts_as_in_stock(case):
    case.need_stock()
    got, right = (build(cases.free, case, d).initial_point() for d in (case.ours, case.twin))
    assert got.keys() == right.keys()
    np.testing.assert_allclose(np.hstack([*got.values()]), np.hstack([*right.values()]))


def test_censored_normal_starts_between_small_whole_bounds():
    with pm.Model() as model:
        fo.CensoredNormal("y", 70, 10, np.int8(50), np.int8(100))
    assert model.initial_point()["y"] == 75


def test_bare_op_in_custom_dist_and_potential(case):
    model = build(cases.plain, case, case.ours)
    assert_same_density(build(cases.plain, case, case.custom), model)
    with pm.Model() as potential:
        pm.Potential("y", getattr(fo.ops, f"{case}_logp")(case.data, **case.priors()))
    assert_same_density(potential, model)


def test_minibatch_advi(case):
    with pm.Model() as model:
        # Every batch of these equal rows has the same density.
        rows = np.full(50, case.data[-1], "int32" if case.discrete else "float64")
        batch = pm.Minibatch(rows, batch_size=5)
        y = case.ours("y", **case.priors(), observed=batch, total_size=50)
        approximation = pm.fit(3, progressbar=False, random_seed=1, start_sigma=small_sds(model))
    assert np.isfinite(approximation.hist).all()
    logp = model.compile_logp([y])(model.initial_point())
    assert logp == pytest.approx(50 * case.logp(case.data[-1]))


def small_sds(model):
    return {value.name: np.array(0.02) for value in model.value_vars}


def test_smc(case):
    with build(cases.plain, case, case.ours):
        idata = pm.sample_smc(20, chains=1, cores=1, compute_convergence_checks=False, **QUIET)
    # The priors are tight, so the evidence is close to the likelihood at their centre.
    evidence = np.hstack(idata.sample_stats["log_marginal_likelihood"].values.ravel())
    assert float(evidence[-1]) == pytest.approx(case.logp(case.data).sum(), abs=0.5)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_predictive_sampling_log_likelihood_and_loo(case):
    with build(cases.dims, case, case.ours) as model:
        prior = pm.sample_prior_predictive(100, random_seed=1)
        idata = as_posterior(prior)
        predicted = pm.sample_posterior_predictive(idata, **QUIET).posterior_predictive["y"]
        pm.compute_log_likelihood(idata, progressbar=False)
    assert predicted.dims == prior.prior_predictive["y"].dims == ("chain", "draw", "row", "group")
    assert predicted.dtype == model["y"].dtype
    right = case.stats.rvs(**case.record.parameters, size=5000, random_state=2)
    for draws in (predicted, prior.prior_predictive["y"]):
        assert stats.ks_2samp(draws.values.ravel(), right).pvalue > 1e-3

    first = {k.removeprefix("theta_"): v.values[0, 0] for k, v in idata.posterior.items()}
    changes = {key: case.record.parameters[key] * np.exp(value) for key, value in first.items()}
    rows = case.logp(case.data.reshape(-1, 3), **changes)
    np.testing.assert_allclose(idata.log_likelihood["y"][0, 0], rows)
    loo = az.loo(idata, reff=1.0)
    elpd = loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo
    assert elpd == pytest.approx(case.logp(case.data).sum(), abs=0.5)


def as_posterior(prior):
    """ArviZ 1 keeps its groups in a tree, and ArviZ 0 in a class of its own."""
    if hasattr(prior, "children"):
        return type(prior).from_dict({"posterior": prior["prior"].to_dataset()})
    return type(prior)(posterior=prior.prior)


def test_missing_values_are_drawn(case):
    with build(cases.missing, case, case.ours):
        y = pm.sample_prior_predictive(3, random_seed=1).prior["y"].values
    assert y.shape == (1, 3, ROWS)
    assert np.isfinite(case.logp(y)).all()


@pytest.mark.parametrize("scenario", [cases.censored, cases.truncated])
def test_draws_within_bounds(case, scenario):
    draws = pm.draw(build(scenario, case, case.ours)["y"], 5, random_seed=1)
    lower, upper = case.middle
    assert lower <= draws.min() < draws.max() <= upper


def test_float32(case):
    results = []
    for float_type in ("float64", "float32"):
        with pytensor.config.change_flags(floatX=float_type):
            model = build(cases.plain, case, case.ours)
            assert pm.draw(model["y"]).dtype == ("int64" if case.discrete else float_type)
            function = model.compile_fn([model.logp(), model.dlogp()], inputs=model.value_vars)
            logp, gradient = function(model.initial_point())
        assert gradient.dtype == float_type
        results.append([logp, *gradient])
    np.testing.assert_allclose(*results, rtol=1e-4, atol=1e-4)


def test_printing_and_graphviz(case):
    model, name = build(cases.dims, case, case.ours), case.record.class_name
    assert f"y ~ {name}(" in model.str_repr()
    assert rf"\operatorname{{{name}}}(" in model.str_repr("latex")
    assert name.lower() in pm.model_to_graphviz(model).source.lower().replace("_", "")


def test_pickling(case):
    model = build(cases.plain, case, case.ours)
    assert pickle.loads(pickle.dumps(model["y"].owner.op)) == model["y"].owner.op
    assert_same_density(cloudpickle.loads(cloudpickle.dumps(model)), model)
