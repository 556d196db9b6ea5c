"""The fused graph against the graph as it was written."""

import mpmath as mp
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc.pytensorf import compile as compile_model_graph
from pymc.pytensorf import rewrite_pregrad
from scipy import stats

import fastops as fo
from fastops.ops.density import Density
from fastops.ops.fusion import Fused
from tests.accuracy import error
from tests.graphs import FUSED, compile_graph, nodes
from tests.records import all_records

RECORDS = all_records()
ROWS = 1000


class RandomGraph:
    """A likelihood whose parameters have random layouts and links, near the record's own."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.record = RECORDS[seed % len(RECORDS)]
        self.shape = [(3,), (300,), (301,), (129,), (40, 7), (5, 60), (3, 1, 50)][rng.integers(7)]
        self.shared = rng.random() < 0.3
        self.variables, self.values, self.indexes = [], [], {}
        draw = getattr(fo.stats, self.record.name).rvs
        value = draw(**self.record.parameters, size=self.shape, random_state=rng)
        if rng.random() < 0.3:
            value = rng.choice(value.ravel()[:9], self.shape)
        kernel = self.record.kernel
        free = {kernel.inputs[i] for i in kernel.differentiable} - {"lower", "upper"}
        parameters = {
            name: self.parameter(typical) if name in free else typical
            for name, typical in self.record.parameters.items()
        }
        dist = getattr(fo, self.record.class_name).dist(**parameters)
        self.logp = pm.logp(dist, self.data(value), warn_rvs=False)

    def data(self, array):
        return pytensor.shared(array, shape=array.shape) if self.shared else pt.constant(array)

    def free(self, *shape):
        static = [n if n == 1 or not self.shared else None for n in shape]
        self.variables.append(pt.tensor(dtype="float64", shape=static))
        self.values.append(self.rng.uniform(-0.1, 0.1, shape))
        return self.variables[-1]

    def index(self, length):
        if length not in self.indexes:
            index = self.rng.integers(-length * self.rng.integers(2), length, self.shape)
            index = np.sort(index, None).reshape(self.shape) if self.rng.random() < 0.5 else index
            self.indexes[length] = self.data(index.astype(self.rng.choice(["i8", "i4", "i2"])))
        return self.indexes[length]

    def parameter(self, typical):
        links = [lambda x: typical * (1 + x / 2), lambda x: typical * pt.exp(x)]
        if typical > 0:
            links.append(lambda x: pt.exp(np.log(typical) + x))
            links.append(lambda x: pt.softplus(np.log(np.expm1(typical)) + x))
        if 0 < typical < 1:
            links.append(lambda x: pt.sigmoid(np.log(typical / (1 - typical)) + x))
        link = links[self.rng.integers(len(links))]
        x = self.data(self.rng.uniform(-1, 1, self.shape))
        layouts = [
            lambda: link(self.free()),
            lambda: link(self.free()),
            lambda: link(self.free(5))[self.index(5)],
            lambda: link(self.free(5)[self.index(5)] * self.free(5)[self.index(5)]),
            lambda: link(self.free(200)[self.index(200)]),
            lambda: link(self.free(5, 2)[self.index(5), self.index(2)]),
            lambda: link(self.free(5)[self.index(5)] + self.free() * x),
            lambda: link(self.free(*self.shape)),
            lambda: link(self.free(self.shape[-1])),
            lambda: link(self.free(*self.shape[:-1], 1)),
            lambda: link(pt.tanh(self.free() * x)),  # No rewrite knows this one.
        ]
        return layouts[self.rng.integers(len(layouts))]()

    def outputs(self):
        logp, weights = self.logp, self.data(self.rng.uniform(0.5, 2, self.shape))
        cost = [
            lambda: logp.sum(),
            lambda: logp.sum(),
            lambda: (logp * weights).sum(),
            lambda: (logp * 12.5).sum(),
            lambda: logp.sum() * pt.exp(self.free()),
            lambda: logp.sum(-1).max(),
            lambda: pt.exp(logp).sum(),
            lambda: logp.sum() + pt.cumsum(logp).sum(),
        ][self.rng.integers(8)]()
        by_row = [logp] if self.rng.random() < 0.2 else []
        return [cost, *pt.grad(cost, self.variables), *by_row]


@pytest.mark.parametrize("seed", range(80))
def test_fused_equals_unfused(seed):
    graph = RandomGraph(seed)
    outputs = graph.outputs()
    fused = compile_model_graph(graph.variables, outputs, mode=FUSED)
    assert nodes(fused, Fused) and not nodes(fused, Density)
    checks_as_in_a_model = pytensor.compile.Mode("py", "fast_compile").excluding("fastops_links")
    plain = compile_model_graph(graph.variables, outputs, mode=checks_as_in_a_model)
    assert not nodes(plain, Fused)

    invalid = [value.copy() for value in graph.values]
    invalid[graph.rng.integers(len(invalid))].flat[0] = -5
    for values in (graph.values, invalid):
        with np.errstate(all="ignore"):
            for got, right in zip(fused(*values), plain(*values), strict=True):
                np.testing.assert_allclose(got, right, rtol=1e-9, atol=1e-9)


def model_of(layout, data=lambda name, values: values, distribution=fo.TruncatedNormal):
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        y, group = data("data", rng.uniform(0, 3, ROWS)), data("g", rng.integers(7, size=ROWS))
        a, b = pm.Normal("a", shape=7), pm.Normal("b", shape=7)
        x = data("x", rng.normal(size=ROWS))
        mu, sigma = {
            "scalar": (a[0], pt.exp(b[0])),
            "group": (pt.sigmoid(a[group]) * pt.exp(b)[group], pt.exp(b[group])),
            "row": (a[group] + b[0] * x, pt.exp(b[1] * x)),
        }[layout]
        distribution("y", mu, sigma, lower=0, upper=3, observed=y)
    return model


def gradient_of(model, mode=FUSED):
    function = model.logp_dlogp_function(ravel_inputs=True, mode=mode)
    function.set_extra_values({})
    return function._pytensor_function


@pytest.mark.parametrize("data", [lambda name, values: values, pm.Data], ids=["constant", "shared"])
@pytest.mark.parametrize("layout", ["scalar", "group", "row"])
def test_pytensor_is_left_nothing_to_do_by_row(layout, data):
    function = gradient_of(model_of(layout, data))
    [fused] = nodes(function, Fused)
    assert all(axis < 0 for output in fused.op.fused.outputs for axis in output.axes)
    for node in function.maker.fgraph.apply_nodes - {fused}:
        for x in node.inputs:
            assert x.name not in ("data", "g", "x") and getattr(x.type, "shape", ()) != (ROWS,)


@pytest.mark.parametrize("layout, most", [("scalar", 5), ("group", 35)])
def test_sufficient_statistics_replace_the_rows(layout, most):
    [fused] = nodes(gradient_of(model_of(layout)), Fused)
    assert max(x.type.shape[0] for x in fused.inputs if x.ndim) <= most


def test_repeated_rows_are_merged_and_their_terms_computed_once():
    y = np.random.default_rng(0).poisson(3, ROWS)
    psi, rate = pt.dscalar(), pt.dscalar()
    function = compile_graph(
        [psi, rate], fo.ops.zero_inflated_poisson_logp(y, psi, rate).sum(), FUSED
    )
    [fused] = nodes(function, Fused)
    columns = [x.data for x in fused.inputs if x.ndim]
    assert {len(column) for column in columns} == {len(set(y))}
    assert len(columns) > 2  # The counts, their weights, and a term of them.
    assert function(1, 2.5) == pytest.approx(stats.poisson.logpmf(y, 2.5).sum(), rel=1e-13)


@pytest.mark.parametrize(
    "name, draw, point",
    [
        ("truncated_normal", lambda r: 1e8 + r.normal(size=300), (1e8 + 0.25, 1.5)),
        ("truncated_normal", lambda r: np.append(r.normal(size=300), [-1e9, -1e8]), (0.1, 1.0)),
        ("truncated_normal", lambda r: r.lognormal(0, 8, 300), (0.1, 2.0)),
        ("truncated_normal", lambda r: 1e-170 * r.normal(size=300), (0.0, 1e-170)),
        ("truncated_normal", lambda r: 1e8 + r.normal(size=9001), (1e8, 1.0)),
        ("truncated_normal", lambda r: np.full(300, 0.1), (0.0, 1.0)),
        ("truncated_normal", lambda r: r.choice([0.1, 0.7], 300), (0.0, 1.0)),
        ("beta", lambda r: r.beta(4e11, 7e11, 300), (4e11, 7e11)),
        ("beta", lambda r: r.beta(0.02, 0.5, 300).clip(0, 1 - 1e-16), (0.03, 0.4)),
    ],
)
@pytest.mark.parametrize("data", [pt.constant, pytensor.shared])
def test_sufficient_statistics_cost_no_accuracy(name, draw, point, data):
    y, (a, b) = draw(np.random.default_rng(0)), pt.dscalars("a", "b")
    total = getattr(fo.ops, f"{name}_logp")(data(y), a, b).sum()
    got = compile_graph([a, b], [total, *pt.grad(total, [a, b])], FUSED)(*point)
    logp, partials = getattr(fo.stats, name).logp_and_grad(y, *point)
    for result, rows in zip(got, [logp, *list(partials.values())[1:3]], strict=True):
        noise = 1e-13 if name != "beta" else 1e-10
        assert abs(result - mp.fsum(rows)) <= noise * np.abs(rows).sum()


@pytest.mark.parametrize("data", [pt.constant, pytensor.shared])
def test_sufficient_statistics_keep_the_support(data):
    y, lower = np.linspace(1, 2, 100), pt.dscalar()
    total = fo.ops.truncated_normal_logp(data(y), lower=lower).sum()
    function = compile_graph([lower], total, FUSED)
    assert function(1.0) == pytest.approx(stats.truncnorm.logpdf(y, 1, np.inf).sum())
    assert function(1.000001) == -np.inf


def test_sufficient_statistics_keep_censored_rows_apart():
    y, mu = np.random.default_rng(0).normal(size=ROWS).clip(-1, 1), pt.dscalar()
    function = compile_graph([mu], fo.ops.censored_normal_logp(y, mu, 2, -1, 1).sum(), FUSED)
    assert max(x.type.shape[0] for x in nodes(function, Fused)[0].inputs if x.ndim) <= 5
    latent = stats.norm(0.3, 2)
    right = np.select([y == -1, y == 1], [latent.logcdf(-1), latent.logsf(1)], latent.logpdf(y))
    assert function(0.3) == pytest.approx(right.sum(), rel=1e-13)


@pytest.mark.parametrize("layout", ["scalar", "group", "row"])
def test_new_data_gives_new_results(layout):
    ours, stock = model_of(layout, pm.Data), model_of(layout, pm.Data, pm.TruncatedNormal)
    functions = gradient_of(ours), gradient_of(stock, "FAST_COMPILE")
    rng = np.random.default_rng(1)
    for rows in (77, 1, 2000):
        new = {
            "data": rng.uniform(0, 3, rows),
            "g": rng.integers(7, size=rows),
            "x": rng.random(rows),
        }
        pm.set_data(new, model=ours), pm.set_data(new, model=stock)
        point = rng.normal(size=14) / 3
        for got, right in zip(*(function(point) for function in functions), strict=True):
            # PyMC 5 holds some constants of this density in single precision.
            np.testing.assert_allclose(got, right, rtol=1e-7, atol=1e-8 * rows)


def test_nutpie_fuses_and_takes_new_data():
    nutpie = pytest.importorskip("nutpie")
    with pm.Model() as model:
        group = pm.Data("group", np.arange(40) % 2)
        mu = pm.Normal("mu", 0, 10, shape=2)[group]
        fo.TruncatedNormal("y", mu, 0.1, lower=-1, observed=pm.Data("data", np.zeros(40)))
    compiled = nutpie.compile_pymc_model(model)
    assert nodes(compiled.logp_func, Fused)
    new = np.arange(500, dtype=model["group"].dtype) % 2
    compiled = compiled.with_data(group=new, data=3.0 + new)
    result = nutpie.sample(compiled, draws=100, tune=100, chains=1, seed=0, progress_bar=False)
    np.testing.assert_allclose(result.posterior["mu"].mean(["chain", "draw"]), [3, 4], atol=0.01)


def test_a_group_that_no_row_uses_may_be_invalid():
    sigma = pt.dvector()
    logp = pm.logp(fo.TruncatedNormal.dist(0, sigma[np.arange(100) % 2], lower=0), np.ones(100))
    got = compile_graph([sigma], [logp.sum(), pt.grad(logp.sum(), sigma)], FUSED)([1, 1, np.nan])
    np.testing.assert_allclose(
        np.hstack(got), [100 * stats.halfnorm.logpdf(1), 0, 0, 0], atol=1e-12
    )


@pytest.mark.parametrize("prepare", [rewrite_pregrad, lambda cost: cost], ids=["pymc", "plain"])
@pytest.mark.parametrize(
    "count, logit, log_rate, right",
    [(0, 37.0, 5.0, [-37, -1, 0]), (3, 0.0, -800.0, [-2400 - np.log(12), 0.5, 3])],
)
def test_links_reach_the_kernel(prepare, count, logit, log_rate, right):
    a, b = pt.dscalars("a", "b")
    cost = prepare(fo.ops.zero_inflated_poisson_logp([count], pt.sigmoid(a), pt.exp(b)).sum())
    got = compile_graph([a, b], [cost, *pt.grad(cost, [a, b])], FUSED)(logit, log_rate)
    assert error(got, right).max() < 1e-12


def test_a_constant_link_is_not_rounded_away():
    dist = fo.ZeroInflatedPoisson.dist(psi=pt.sigmoid(np.float64(37)), mu=200.0)
    assert pm.logp(dist, 0).eval(mode=FUSED) == pytest.approx(-37)
