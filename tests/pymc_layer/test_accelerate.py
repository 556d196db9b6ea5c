"""fo.accelerate: the same model, with our kernels behind it."""

import logging

import cloudpickle
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors

import fastops as fo
from fastops.ops.density import Density
from fastops.ops.fusion import Fused
from tests.pymc_layer import cases
from tests.pymc_layer.cases import assert_same_density, build


def need_stock_class(case):
    case.need_stock()
    if case.record.name == "log_normal_mixture":
        pytest.skip("PyMC has no class for it.")


def kernels_in(model):
    ops = [x.owner.op for x in ancestors([model.logp()]) if x.owner]
    return {op.kernel.name for op in ops if isinstance(op, Density)}


@pytest.mark.parametrize("scenario", [cases.dims, cases.missing])
def test_swaps_each_distribution(case, scenario):
    need_stock_class(case)
    model = build(scenario, case, case.twin)
    fast = fo.accelerate(model)
    assert set(fast.accelerated.values()) == {case.record.class_name}
    assert (kernels_in(model), kernels_in(fast)) == (set(), {case.record.name})
    assert_same_density(fast, model)
    assert pm.draw(fast["y"]).shape == pm.draw(model["y"]).shape


def test_compiles_to_the_program_of_a_model_written_with_fastops(case):
    need_stock_class(case)
    programs = []
    written, stock = (build(cases.dims, case, d) for d in (case.ours, case.twin))
    for model in (written, fo.accelerate(stock)):
        function = model.compile_dlogp(mode=cases.REWRITTEN).f
        ops = [node.op for node in function.maker.fgraph.toposort()]
        programs.append(([op.fused.words for op in ops if isinstance(op, Fused)], len(ops)))
    assert programs[0] == programs[1]
    assert len(programs[0][0]) == 1


@pytest.fixture
def model():
    with pm.Model("study", coords={"group": list("abc")}, check_bounds=False) as model:
        y, group = pm.Data("data", [0.1, 0.5, 2.0], dims="row"), pm.Data("index", [0, 1, 2])
        sigma = pm.HalfNormal("sigma", initval=0.7)
        rate = pm.Beta("rate", 2, 3, dims="group", initval=[0.2, 0.3, 0.4])
        low = pm.TruncatedNormal("low", upper=0, initval=-y[0])
        pm.Beta("bare", 2, 2, default_transform=None, initval="prior")
        mu = pm.Deterministic("mu", rate[group] + low, dims="row")
        pm.Truncated("y", pm.Normal.dist(mu, sigma), lower=0, observed=y, dims="row")
        pm.Potential("penalty", -(rate**2).sum())
    return model


def test_everything_else_stays(model, caplog):
    before = model.logp()
    with caplog.at_level(logging.INFO, "pymc"):
        fast = fo.accelerate(model)
    assert "study::y: TruncatedNormal" in caplog.text
    assert list(fast.accelerated) == [f"study::{name}" for name in ("rate", "low", "bare", "y")]
    assert equal_computations([before], [model.logp()])

    for kind in ("free_RVs", "value_vars", "observed_RVs", "deterministics", "potentials"):
        assert [x.name for x in getattr(fast, kind)] == [x.name for x in getattr(model, kind)]
    assert not set(fast.named_vars.values()) & set(model.named_vars.values())
    assert (fast.name, fast.check_bounds, fast.coords) == ("study", False, model.coords)
    assert fast.named_vars_to_dims == model.named_vars_to_dims
    assert fast.str_repr() == model.str_repr()
    assert fast["rate"].str_repr() == model["rate"].str_repr()
    assert fast.rate is fast["rate"]
    got, right = (m.initial_point(random_seed=1) for m in (fast, model))
    assert 0 < got.pop("study::bare") < 1
    np.testing.assert_equal(got, {name: right[name] for name in got})
    assert_same_density(fast, model)


def test_data_is_copied(model):
    fast = fo.accelerate(model)
    new = {"data": [0.3, 0.4], "index": [2, 2]}
    pm.set_data(new, fast)
    assert (len(model["data"].get_value()), model.dim_lengths["row"].eval()) == (3, 3)
    pm.set_data(new, model)
    assert_same_density(fast, model)


def test_the_copy_pickles_and_takes_new_variables(model):
    fast = cloudpickle.loads(cloudpickle.dumps(fo.accelerate(model)))
    assert_same_density(fast, model)
    with fo.accelerate(model) as fast:
        pm.Normal("more", fast["sigma"])
    assert (len(fast.free_RVs), len(model.free_RVs)) == (5, 4)


def test_minibatch():
    with pm.Model() as model:
        batch = pm.Minibatch(np.full(20, 0.3), batch_size=4)
        pm.Beta("y", pm.Exponential("alpha", 1), 2, observed=batch, total_size=20)
    fast = fo.accelerate(model)
    assert fast.accelerated == {"y": "Beta"}
    assert_same_density(fast, model)


def test_parts_of_mixtures_and_censored_variables():
    with pm.Model() as model:
        shapes = pm.Exponential("shapes", 1, shape=2)
        pm.Mixture("a", [0.4, 0.6], pm.Beta.dist(shapes, 2), observed=[0.2, 0.9])
        pm.Censored("b", pm.Beta.dist(shapes, 2), None, 0.8, observed=[0.2, 0.8])
    fast = fo.accelerate(model)
    assert fast.accelerated == {"a": "Beta", "b": "Beta"}
    assert_same_density(fast, model)


@pytest.mark.parametrize("shape", [None, (), (2, 3)])
@pytest.mark.parametrize("name", ["LogitNormal", "ZeroInflatedPoisson"])
def test_free_variables_of_any_shape(name, shape):
    with pm.Model() as model:
        getattr(pm, name)("y", pm.Uniform("p"), 2, shape=shape)
    fast = fo.accelerate(model)
    assert fast.accelerated == {"y": name}
    assert fast.initial_point()["y"] == pytest.approx(model.initial_point()["y"])
    assert_same_density(fast, model)


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
@pytest.mark.parametrize("observed", [None, [0, 2, 1], [0, np.nan, 1]])
def test_lengths_that_only_bounds_or_weights_fix(observed):
    with pm.Model(coords={"row": range(3)}) as model:
        mu, rows = pm.Exponential("mu", 1), {"dims": "row", "observed": observed}
        pm.Censored("a", pm.Normal.dist(mu), np.zeros(3), None, **rows)
        pm.ZeroInflatedPoisson("b", np.full(3, 0.4), mu, **rows)
    fast = fo.accelerate(model)
    assert {rv.owner.op.name for rv in fast.basic_RVs[1:]} == set(fast.accelerated.values())
    assert_same_density(fast, model)


def test_hand_written_zero_inflation():
    with pm.Model() as model:
        zeros = pm.Uniform("zeros")
        components = [pm.Poisson.dist(pm.Exponential("mu", 1)), pm.DiracDelta.dist(0)]
        pm.Mixture("y", pt.stack([1 - zeros, zeros]), components, observed=[0, 0, 3])
    fast = fo.accelerate(model)
    assert fast.accelerated == {"y": "ZeroInflatedPoisson"}
    assert_same_density(fast, model)


def test_lookalikes_are_left_alone():
    def shifted(mu, sigma, size):
        return pm.math.sigmoid(pm.Normal.dist(mu + 1, sigma, size=size))

    with pm.Model() as model:
        p = pm.Uniform("p")
        pm.Mixture("a", pt.stack([1 - p, p]), [pm.DiracDelta.dist(1), pm.Poisson.dist(2)])
        pm.Mixture("b", pt.stack([p / 2, p]), [pm.DiracDelta.dist(0), pm.Poisson.dist(2)])
        pm.HurdlePoisson("c", p, 2)
        pm.ZeroInflatedBinomial("d", p, 5, 0.5)
        pm.Censored("e", pm.Logistic.dist(), 0, None)
        pm.CustomDist("f", p, 1, dist=shifted, class_name="LogitNormal")
        by_position = transforms.Interval(bounds_fn=lambda normal, lower, upper: (lower, upper))
        pm.Censored("g", pm.Normal.dist(), 0, 1, transform=by_position)
        fo.Beta("h", 2, 3)
    assert fo.accelerate(model).accelerated == {}


def test_variables_with_named_dimensions():
    dims = pytest.importorskip("pymc.dims")
    with pm.Model(coords={"row": range(2)}) as model:
        data = dims.as_xtensor(np.array([0.2, 0.6]), dims=("row",))
        dims.Beta("y", dims.HalfNormal("alpha"), 2, observed=data, dims="row")
    fast = fo.accelerate(model)
    assert kernels_in(fast) == {"beta"}
    assert_same_density(fast, model)


@pytest.mark.parametrize("outputs", [1, 2])
def test_latent_gaussian_process(outputs):
    x = np.linspace(0, 1, 6)[:, None]
    with pm.Model() as model:
        process = pm.gp.Latent(cov_func=pm.gp.cov.Matern52(1, pm.LogNormal("length", -1, 0.1)))
        f = process.prior("f", x, n_outputs=outputs)
        pm.Normal("y", f, observed=np.resize(np.sin(x), f.shape.eval()))
    fast = fo.accelerate(model)
    assert fast.accelerated == {"f": "gp.Latent"}
    assert_same_density(fast, model)


def test_refusals():
    with pytest.raises(TypeError, match="PyMC or Bambi model, not str"):
        fo.accelerate("model")
    with pm.Model(), pm.Model("inner") as inner, pytest.raises(ValueError, match="nested"):
        fo.accelerate(inner)


@pytest.mark.parametrize(
    ("response", "family", "name"),
    [
        ("share", "beta", "Beta"),
        ("p(count, trials)", "beta_binomial", "BetaBinomial"),
        ("count", "zero_inflated_poisson", "ZeroInflatedPoisson"),
        ("censored(share, status)", "gaussian", "CensoredNormal"),
        ("truncated(share, 0, 1)", "gaussian", "TruncatedNormal"),
    ],
)
def test_bambi(response, family, name):
    bambi = pytest.importorskip("bambi")
    data = {
        "x": [0.1, -0.5, 1, 0.3],
        "share": [0.2, 0.4, 0.5, 0.9],
        "count": [0, 3, 1, 0],
        "trials": 5,
        "status": ["left", "none", "none", "right"],
    }
    model = bambi.Model(f"{response} ~ x", pd.DataFrame(data), family=family)
    fast = fo.accelerate(model)
    assert name in fast.accelerated.values()
    assert not model.built
    model.build()
    assert_same_density(fast.backend.model, model.backend.model)
