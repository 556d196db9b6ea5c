"""Observed data: what is refused, what is read as it was meant, and stock faults left behind."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
import xarray as xr
from scipy import stats

import fastops as fo
from fastops.core.kernel import class_name
from tests.pymc_layer.cases import REWRITTEN

BOUNDED = {"mu": 0, "sigma": 1, "lower": 0, "upper": 2}
COUNTS = {"psi": 0.5, "mu": 3}
SHAPES = {"alpha": 2, "beta": 3}


def logp_of(distribution, observed, **parameters):
    with pm.Model() as model:
        y = distribution("y", **parameters, observed=observed)
    return model.logp([y], sum=False)[0].eval()


@pytest.mark.parametrize(
    ("name", "parameters", "data", "message"),
    [
        ("BetaBinomial", SHAPES | {"n": 5}, [1, 2.5], r"not a whole number in row 1 \(2.5\)"),
        ("BetaBinomial", SHAPES | {"n": [5, 3]}, [4, 4], r"more than the `n` trials in row 1 \("),
        ("BetaBinomial", SHAPES | {"n": 5.5}, [1], "`n` must hold whole numbers, not 5.5"),
        ("BetaBinomial", SHAPES | {"n": [5, np.nan]}, [1, 1], "`n` must hold whole numbers"),
        ("ZeroInflatedPoisson", COUNTS, [-1, 0, -2], r"negative count in rows 0 \(-1\), 2 \(-2\)"),
        ("ZeroInflatedPoisson", COUNTS | {"psi": [0, 0, 1]}, [0, 1, 1], r"`psi` is 0, in row 1 "),
        ("ZeroInflatedPoisson", COUNTS, pt.constant([1, np.nan]), "is missing in row 1"),
        ("ZeroInflatedPoisson", COUNTS, [1e19], "above 2"),
        ("ZeroInflatedPoisson", COUNTS, np.full(9, 0.5), "and 4 more"),
        ("ZeroInflatedPoisson", COUNTS, 0.5, "not a whole number"),
        ("ZeroInflatedPoisson", COUNTS | {"mu": [1, 2]}, [1, 2, 3], "does not fit `mu`"),
        ("TruncatedNormal", BOUNDED, [[1, 1], [-1, np.nan]], r"below `lower` in row \(1, 0\)"),
        ("TruncatedNormal", {"lower": 0}, [np.inf], "infinite"),
        ("CensoredNormal", BOUNDED, pt.constant([1, 2.1]), "above `upper` in row 1"),
        ("CensoredNormal", BOUNDED | {"upper": pt.ones(2) / 2}, [0, 1], "above `upper` in row 1"),
        ("Beta", SHAPES, [0.5, 0], "exactly 0"),
        ("Beta", SHAPES | {"alpha": 1}, [0, 1], "exactly 1.* row 1"),
        ("Beta", SHAPES, [45.0], r"outside \[0, 1\]"),
    ],
)
def test_impossible_data_is_refused(name, parameters, data, message):
    with pm.Model() as model, pytest.raises(ValueError, match=message):
        getattr(fo, name)("y", **parameters, observed=data)
    assert not model.named_vars


def test_text_is_refused():
    with pm.Model(), pytest.raises(TypeError, match="real numbers"):
        fo.Beta("y", 2, 3, observed=pd.Series(["0.5", "n/a"]))


def test_a_minibatch_is_checked_whole():
    with pm.Model(), pytest.raises(ValueError, match="row 3"):
        batch, upper = pm.Minibatch([1, 1, 1, -1.0], np.ones(4), batch_size=2)
        fo.TruncatedNormal("y", lower=0, upper=upper, observed=batch, total_size=4)


def test_data_that_float32_makes_impossible_is_refused():
    with pytensor.config.change_flags(floatX="float32"), pm.Model():
        fo.TruncatedNormal("a", lower=0.7, upper=1.1, observed=[0.7, 1.1])
        with pytest.raises(ValueError, match=r"exactly 1.* row 1 .*rounded to float32"):
            fo.Beta("b", 2, 3, observed=[0.5, 1 - 1e-9])


def test_only_constants_rule_data_out():
    with pm.Model():
        fo.TruncatedNormal("a", lower=pm.Normal("lower", 5), observed=[0.0])
        fo.BetaBinomial("b", 2, 3, pm.Data("n", [0, 0]), observed=[3, 4])
        with pytest.raises(ValueError, match="exactly 0"):
            fo.Beta("c", pm.Exponential("alpha", 1), 1, observed=[0.0])
    np.testing.assert_allclose(logp_of(fo.Beta, [0, 1], alpha=[1, 3], beta=[2, 1]), np.log([2, 3]))


@pytest.mark.filterwarnings("error::UserWarning")
def test_placeholders_are_not_refused():
    with pm.Model():
        fo.Beta("a", 2, 3, observed=pm.Data("zeros", np.zeros(3)))
        fo.BetaBinomial("b", 2, 3, 5, observed=pm.Data("large", np.full(3, 9)))
        with pytest.warns(UserWarning, match="not a whole number in row 1"):
            fo.ZeroInflatedPoisson("c", 0.5, 3, observed=pm.Data("cut", [1, 2.5]))


@pytest.mark.parametrize(
    "data",
    [
        [0, 1, 1],
        (0.0, 1.0, 1.0),
        np.array([False, True, True]),
        np.array([0, 1, 1], np.uint16),
        np.array([0, 1, 1], object),
        np.ma.array([0, 1, 1]),
        pd.Series([0, 1, 1], index=[9, 8, 7], dtype="Int64"),
        pd.Series([0, 1, 1], dtype="category"),
        pd.Index([0, 1, 1]),
        xr.DataArray([0, 1, 1]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_containers_and_types(data):
    right = fo.stats.zero_inflated_poisson.logpmf([0, 1, 1], **COUNTS)
    np.testing.assert_allclose(logp_of(fo.ZeroInflatedPoisson, data, **COUNTS), right)


@pytest.mark.parametrize(
    "data",
    [
        [4, np.nan, 1],
        [4, None, 1],
        np.ma.masked_equal([4, -999, 1], -999),
        pd.Series([4, pd.NA, 1], dtype="Int64"),
    ],
    ids=lambda data: type(data).__name__,
)
def test_missing_values_are_imputed(data):
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        fo.BetaBinomial("y", 2, 3, 5, observed=data)
    logp = model.compile_logp()({"y_unobserved": [2]})
    assert logp == pytest.approx(stats.betabinom(5, 2, 3).logpmf([4, 2, 1]).sum())


@pytest.mark.parametrize(("float_type", "count"), [("float64", 3 * 10**9), ("float32", 40_000)])
def test_large_counts_do_not_wrap(float_type, count):
    with pytensor.config.change_flags(floatX=float_type):
        logp = logp_of(fo.BetaBinomial, np.array([count]), alpha=1, beta=1, n=2 * count)
    np.testing.assert_allclose(logp, -np.log(2 * count + 1), rtol=1e-6)


@pytest.mark.parametrize("in_data", [(), ("y",), ("y", "bounds")])
@pytest.mark.parametrize("name", ["censored_normal", "truncated_normal"])
@pytest.mark.parametrize("bounds", [(0.1, 0.7), (0.7, 1.1)])  # Rounded inwards, then outwards.
def test_float32_data_at_a_float64_bound(name, bounds, in_data):
    right = getattr(fo.stats, name).logpdf(bounds, 0, 1, *bounds)
    with pm.Model() as model:
        y = np.array(bounds, np.float32)
        y = pm.Data("data", y) if "y" in in_data else y
        held = pm.Data("bounds", bounds) if "bounds" in in_data else bounds
        distribution = getattr(fo, class_name(name))
        distribution("y", 0, 1, lower=held[0], upper=held[1], observed=y)
    np.testing.assert_allclose(model.logp(sum=False)[0].eval(), right, rtol=1e-14)


@pytest.mark.parametrize("bounds", [(0.1, 0.7), (0.7, 1.1)])
def test_float64_data_at_a_float32_bound(bounds):
    lower, upper = np.float32(bounds)
    logp = logp_of(fo.CensoredNormal, bounds, mu=0, sigma=1, lower=lower, upper=upper)
    np.testing.assert_allclose(logp, [stats.norm.logcdf(lower), stats.norm.logsf(upper)], rtol=1e-6)


def test_a_value_just_inside_a_bound_is_not_censored():
    logp = logp_of(fo.CensoredNormal, [0.1 + 1e-12], mu=0, sigma=1, lower=0.1)
    np.testing.assert_allclose(logp, stats.norm.logpdf(0.1))


@pytest.mark.parametrize(("lower", "value"), [(1 - 1e-9, 1.0), (99_999_999, 1e8)])
def test_a_round_value_inside_a_bound_is_censored_only_in_single_data(lower, value):
    data = np.array([value, value * 1.1])
    double, single = (
        logp_of(fo.CensoredNormal, y, mu=lower, sigma=1, lower=lower)[0]
        for y in (data, data.astype(np.float32))
    )
    np.testing.assert_allclose([double, single], [stats.norm.logpdf(value - lower), np.log(0.5)])


@pytest.mark.parametrize("name", ["censored_normal", "truncated_normal"])
@pytest.mark.parametrize("bounds", [(0.1, 0.7), (0.7, 1.1)])
def test_float32_data_at_a_bound_of_a_bare_op(name, bounds):
    logp, y = getattr(fo.ops, f"{name}_logp"), np.array(bounds, np.float32)
    value, lower = pt.fvector(), pt.dscalar()
    with pm.Model() as model:
        pm.CustomDist("y", 0, 1, *bounds, logp=logp, observed=y)
    for got in (
        logp(y, 0, 1, *bounds).eval(),
        logp(value, 0, 1, lower=lower, upper=bounds[1]).eval({value: y, lower: bounds[0]}),
        model.logp(sum=False)[0].eval(),
    ):
        np.testing.assert_allclose(got, getattr(fo.stats, name).logpdf(bounds, 0, 1, *bounds))


def test_float32_data_at_a_bound_has_the_bounds_tails():
    rv, y = fo.CensoredNormal.dist(0, 1, 0.7, 0.9), pt.constant(np.float32([0.7, 0.9]))
    np.testing.assert_allclose(pm.logcdf(rv, y).eval(), [stats.norm.logcdf(0.7), 0])
    np.testing.assert_allclose(pm.logccdf(rv, y).eval(), [stats.norm.logsf(0.7), -np.inf])


def test_zero_inflated_poisson_at_the_ends_of_psi():
    psi = pt.constant(np.array([0.0, 1.0]))
    gradient = pt.grad(pm.logp(fo.ZeroInflatedPoisson.dist(psi, 3), [0, 2]).sum(), psi)
    np.testing.assert_allclose(gradient.eval(), [np.expm1(-3), 1])

    with pm.Model() as model:
        y = fo.ZeroInflatedPoisson("y", pm.math.sigmoid(pm.Flat("logit")), 500, observed=0)
    logp = model.compile_logp([y], mode=REWRITTEN)
    assert logp({"logit": 37.0}) == pytest.approx(-37, abs=1e-12)


def test_beta_at_a_shape_of_one():
    alpha = pt.dscalar()
    gradient = pt.grad(pm.logp(fo.Beta.dist(alpha, 1), 0.3), alpha)
    assert gradient.eval({alpha: 1.0}) == pytest.approx(1 + np.log(0.3))


def test_truncated_normal_far_in_its_tail():
    logccdf = pm.logccdf(fo.TruncatedNormal.dist(0, 1, lower=0), 9).eval()
    assert logccdf == pytest.approx(stats.norm.logsf(9) + np.log(2), rel=1e-12)
