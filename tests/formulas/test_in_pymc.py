"""Formulas in PyMC models."""

from functools import cache

import cloudpickle
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
import sympy as sp
from pymc.logprob.utils import ParameterValueError
from pytensor.compile.mode import Mode
from pytensor.graph import FunctionGraph
from pytensor.link.c.basic import CLinker

import fastops as fo
from benchmarks.textbook import FAMILIES
from tests.formulas.test_from_sympy import bounded, compiled

PYTHON = Mode(linker="py", optimizer="fast_run")


@pytest.fixture(autouse=True)
def no_compiler():
    with pytensor.config.change_flags(mode=Mode(linker="py", optimizer=None), cxx=""):
        yield


def logp_and_gradient(model, mode=None):
    point = {name: value + 0.1 for name, value in model.initial_point().items()}
    outputs = [model.logp(), model.dlogp()]
    return np.hstack(model.compile_fn(outputs, inputs=model.value_vars, mode=mode)(point))


@pytest.mark.parametrize("name", ["student_t", "negative_binomial", "weibull", "ex_gaussian"])
def test_a_textbook_formula_agrees_with_pymc(name):
    family = FAMILIES[name]
    ours, theirs = (family.model(x, rows=40) for x in (family.compile().distribution, family.stock))
    np.testing.assert_allclose(
        logp_and_gradient(ours, PYTHON), logp_and_gradient(theirs), rtol=1e-7
    )


def test_a_free_variable_gets_a_transform_and_a_start():
    with pm.Model() as model:
        upper = compiled("gamma").distribution("upper", nu=3, sigma=2)
        bounded().distribution("inner", -1, upper, p=2, shape=2)
        compiled("binomial").distribution("count", 5, 0.3)
        compiled("normal").distribution("plain", 0, 1)
    point = model.initial_point()
    assert list(point) == ["upper_log__", "inner_interval__", "count", "plain"]
    assert point["inner_interval__"].tolist() == [0, 0]
    assert np.isfinite(cloudpickle.loads(cloudpickle.dumps(model)).compile_logp()(point))


def test_impossible_data_is_refused():
    with pm.Model():
        for data, cause in [([1, 2.5], "not a whole number"), ([1, 6], "outside the support")]:
            with pytest.raises(ValueError, match=f"{cause} in row 1"):
                compiled("binomial").distribution("y", 5, pt.sigmoid(pt.dscalar()), observed=data)


def test_names_stay_out_of_pytensors_c_source():
    y, rate = sp.Symbol("y", positive=True), sp.Symbol("λ_secret", positive=True)
    family = fo.from_sympy(sp.log(rate) - rate * y, y, [rate], name="Secret").distribution
    x = pt.dscalar()
    logp = pm.logp(family.dist(x), 1.0)
    source = CLinker().accept(FunctionGraph([x], [logp])).get_src_code()
    assert "the formula's constraints" in source
    assert "secret" not in source.lower()
    with pytest.raises(ParameterValueError, match="λ_secret > 0"):
        logp.eval({x: -1})
    assert pm.compile([x], logp, mode=PYTHON)(-1) == -np.inf


@cache
def two_sided_geometric():
    k, r = sp.Symbol("k", integer=True), sp.Symbol("r")
    logp = sp.log((1 - r) / (1 + r) * r ** abs(k))
    return fo.from_sympy(logp, k, {r: sp.Interval.open(0, 1)}, sampler="inversion")


def test_negative_whole_values_and_the_bare_op():
    data, right = np.array([-2, 0, 3]), np.log(0.5**5 / 27)
    with pm.Model() as model:
        two_sided_geometric().distribution("y", 0.5, observed=data)
        pm.CustomDist("z", 0.5, logp=two_sided_geometric().logp, observed=data, dtype="int64")
    assert model.compile_logp()({}) == pytest.approx(2 * right)


@pytest.mark.filterwarnings("ignore:Numba will use object mode")
@pytest.mark.parametrize("mode", [PYTHON, "NUMBA"], ids=["python", "numba"])
def test_forward_draws(mode):
    draws = pm.draw(
        two_sided_geometric().distribution.dist(0.5, shape=(2, 4000)), random_seed=1, mode=mode
    )
    assert (draws.shape, draws.dtype) == ((2, 4000), np.int64)
    np.testing.assert_allclose(
        [np.mean(draws == k) for k in (-1, 0, 2)], [1 / 6, 1 / 3, 1 / 12], atol=0.02
    )
