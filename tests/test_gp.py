"""fo.gp.Latent and the Op behind it, against pm.gp.Latent and PyTensor's own graph."""

import pickle

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from numpy.testing import assert_allclose
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.mode import Mode
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors

import fastops as fo
from fastops.gp.ops import Factor, Product, Pullback
from fastops.gp.rewrite import swap_cholesky_products
from fastops.gp.terms import Term
from tests.graphs import FUSED, UNFUSED

cov = pm.gp.cov
N = 11
RNG = np.random.default_rng(0)
X = RNG.random((N, 3))
X[4] = X[7]
Y = RNG.poisson(2, N)


@pytest.fixture(autouse=True)
def no_compiler(request):
    """Keeps constant folding from compiling C, where the back end is not the point."""
    with pytensor.config.change_flags(**{} if "back_end" in request.node.name else {"cxx": ""}):
        yield


class Lookalike(cov.ExpQuad):
    def full_from_distance(self, dist, squared=False):
        return pt.exp(-0.25 * dist)


# Each from an amplitude and three length scales, with the terms that it should become.
COVARIANCES = {
    "ExpQuad": (lambda a, ls: a**2 * cov.ExpQuad(3, ls), "ExpQuad"),
    "Matern12": (lambda a, ls: cov.Matern12(3, ls) * a, "Matern12"),
    "Matern32": (lambda a, ls: 2 * cov.Matern32(3, ls_inv=ls) * a, "Matern32"),
    "Matern52": (lambda a, ls: cov.Constant(a) * cov.Matern52(3, ls[0]), "Matern52"),
    "sum": (
        lambda a, ls: a * (cov.ExpQuad(3, ls[0], active_dims=[2]) + cov.Matern32(3, ls)),
        "ExpQuad Matern32",
    ),
    "noise": (lambda a, ls: cov.ExpQuad(3, ls) + cov.WhiteNoise(a), "ExpQuad diagonal"),
    "offset": (lambda a, ls: cov.Matern52(3, ls) + a, "matrix Matern52"),
    "mixed": (
        lambda a, ls: cov.Linear(3, a) + cov.Matern52(3, ls) + cov.RatQuad(3, a, ls) + 1.0,
        "matrix Matern52",
    ),
    "warped": (
        lambda a, ls: cov.WarpedInput(3, cov.Matern32(3, ls), lambda x, a: pt.tanh(a * x), a),
        "Matern32",
    ),
    "product": (lambda a, ls: cov.Periodic(3, a, ls[0]) * cov.ExpQuad(3, ls), "matrix"),
    "lookalike": (lambda a, ls: a * Lookalike(3, ls), "matrix"),
}


def build(latent, name="ExpQuad", points=X, data=False, **options):
    with pm.Model(coords={"output": range(2), "point": range(len(points))}) as model:
        a, ls = pm.Normal("a", 1), pm.Normal("ls", 1, shape=3)
        mean = pm.gp.mean.Linear(np.array([0.1, 0.2, 0.3]), pm.Normal("level"))
        model.gp = latent(mean_func=mean, cov_func=COVARIANCES[name][0](a, ls))
        f = model.gp.prior("f", pm.Data("X", points) if data else points, **options)
        pm.Poisson("y", pt.exp(f), observed=np.broadcast_to(Y, (2, N)[-f.ndim :]))
    return model


def by_name(variables):
    return sorted(variables, key=str)


def point(model):
    rng = np.random.default_rng(1)
    return [
        rng.uniform(0.3, 0.9, (2, N)[-x.ndim :] if x.name[0] == "f" else x.type.shape)
        for x in by_name(model.free_RVs)
    ]


def logp_and_grad(model):
    logp, wrt = model.logp(), by_name(model.value_vars)
    return pm.compile(wrt, [logp, *pytensor.grad(logp, wrt)], mode=UNFUSED)


def flat(arrays):
    return np.concatenate([np.ravel(x) for x in arrays])


def assert_same(stock, *models):
    at = point(stock)
    expected = flat(logp_and_grad(stock)(*at))
    assert np.isfinite(expected).all()
    # Stock's distances cancel at repeated points, which the Matern 1/2 kernel magnifies.
    for model in models:
        assert_allclose(flat(logp_and_grad(model)(*at)), expected, rtol=1e-4, atol=1e-5)


def ops_in(outputs, op_class):
    nodes = {x.owner for x in ancestors(outputs) if x.owner}
    return [node.op for node in nodes if isinstance(node.op, op_class)]


@pytest.mark.parametrize("name", COVARIANCES)
def test_matches_pymc(name):
    stock, ours = build(pm.gp.Latent, name), build(fo.gp.Latent, name)
    assert list(ours.named_vars) == list(stock.named_vars)
    models = [ours, fo.accelerate(stock)]
    for model in models:
        [op] = ops_in([model.logp()], Product)
        assert op.kinds == (*COVARIANCES[name][1].split(), "diagonal")
    assert_same(stock, *models)


@pytest.mark.parametrize("name", ["ExpQuad", "Matern32", "Matern52", "product"])
def test_matches_pymc_closely_when_well_conditioned(name):
    models = [build(latent, name, jitter=0.1) for latent in (fo.gp.Latent, pm.gp.Latent)]
    ours, stock = (flat(logp_and_grad(model)(*point(model))) for model in models)
    assert_allclose(ours, stock, rtol=1e-11)


@pytest.mark.parametrize(
    "options",
    [
        {"n_outputs": 2},
        {"n_outputs": 2, "dims": ("output", "point")},
        {"dims": "point", "data": True},
        {"reparameterize": False, "jitter": 0.01},
        {"reparameterize": False, "jitter": 0.01, "n_outputs": 2, "data": True},
        {"points": (X * 4).astype(int)},
    ],
    ids=lambda options: ",".join(options),
)
def test_options(options):
    stock, ours = build(pm.gp.Latent, **options), build(fo.gp.Latent, **options)
    assert ours.named_vars_to_dims == stock.named_vars_to_dims
    assert ours["f"].type == stock["f"].type
    assert_same(stock, ours, fo.accelerate(stock))


def test_one_point():
    with pm.Model() as model:
        f = fo.gp.Latent(cov_func=4 * cov.ExpQuad(3, 1.0)).prior("f", X[:1], jitter=5)
    assert_allclose(f.eval({model["f_rotated_"]: [2.0]}, mode=UNFUSED), [6])


@pytest.mark.parametrize("mode", ["C", "NUMBA", "JAX"])
def test_back_end(mode):
    if mode == "JAX":
        pytest.importorskip("jax")
    points, extra = pt.matrix(shape=(N, 3)), pt.matrix(shape=(N, N))
    scale, v, g = pt.scalar(), pt.matrix(), pt.matrix()
    free = [points, scale, extra, v]
    matrix = Term("Matern52", scale, points).matrix() + extra
    values = [X, 1.5, np.asfortranarray(np.eye(N) + 0.5), X[:, ::2], X[:, 1:]]

    def compiled(product, mode):
        gradients = pytensor.grad(None, free, known_grads={product: g})
        return pytensor.function([*free, g], [product, *gradients], mode=mode)

    ours = compiled(fo.gp.cholesky_product(matrix, v), Mode("cvm") if mode == "C" else mode)
    expected = compiled(pt.linalg.cholesky(matrix) @ v, UNFUSED)(*values)
    assert_allclose(flat(ours(*values)), flat(expected), rtol=1e-9, atol=1e-11)
    assert len(ops_in(ours.maker.fgraph.outputs, Pullback)) == (mode != "JAX")
    assert np.isnan(ours(X, -5.0, *values[2:])[0]).all()
    if mode != "JAX":
        with pytest.raises(ValueError, match="shapes of a Gaussian process"):
            ours(*values[:3], X[1:], X[1:])


def test_second_derivatives():
    def curvature(model):
        wrt, at = by_name(model.value_vars), point(model)
        gradient = pytensor.grad(model.logp(), wrt)
        slope = sum((g * np.cos(9 * x)).sum() for g, x in zip(gradient, at, strict=True))
        return flat(pm.compile(wrt, pytensor.grad(slope, wrt), mode=UNFUSED)(*at))

    ours, stock = (build(latent, "offset", jitter=0.01) for latent in (fo.gp.Latent, pm.gp.Latent))
    assert_allclose(curvature(ours), curvature(stock), rtol=1e-8)


def test_vectorizing_and_pickling():
    ls, v = pt.scalar(), pt.vector()
    product = fo.gp.cholesky_product(cov.Matern32(3, ls)(X) + np.eye(N), v)
    outputs = [product, pytensor.grad(product.sum(), ls)]
    one = pickle.loads(pickle.dumps(pytensor.function([ls, v], outputs, mode=UNFUSED)))
    many = vectorize_graph(outputs, {ls: pt.constant(X[0]), v: pt.constant(X.T)})
    for i, results in enumerate(zip(*pytensor.function([], many, mode=UNFUSED)(), strict=True)):
        assert_allclose(flat(results), flat(one(X[0, i], X[:, i])), rtol=1e-9)


def test_conditional_predicts_the_same():
    def predictive(latent):
        model = build(latent, "Matern52")
        at = dict(zip(by_name(model.free_RVs), point(model), strict=True))
        with model:
            new = model.gp.conditional("new", X[:4] + 0.1)
        moments = new.owner.op.dist_params(new.owner)
        return flat(pytensor.function(list(at), moments, mode=UNFUSED)(*at.values()))

    assert_allclose(predictive(fo.gp.Latent), predictive(pm.gp.Latent), atol=1e-9)


def test_accelerating_keeps_the_process_and_the_original():
    stock = build(pm.gp.Latent)
    fast = fo.accelerate(stock)
    assert fast.accelerated == {"f": "gp.Latent"}
    assert not ops_in([stock["f"]], Product)
    ours, expected = (
        pytensor.function(by_name(model.free_RVs), model["f"], mode=UNFUSED)(*point(stock))
        for model in (fast, stock)
    )
    assert_allclose(ours, expected, rtol=1e-8)


def test_hsgp_takes_our_likelihoods():
    def model(library):
        with pm.Model() as model:
            hsgp = pm.gp.HSGP(m=[N], c=1.5, cov_func=cov.Matern52(1, pm.Normal("ls")))
            rate = pt.exp(hsgp.prior("f", X[:, :1]))
            library.ZeroInflatedPoisson("y", psi=0.7, mu=rate, observed=Y)
        return model

    assert_same(model(pm), model(fo))


def test_sums_of_processes_stay_ours():
    ours, stock = (gp(cov_func=cov.ExpQuad(3, 1.0)) for gp in (fo.gp.Latent, pm.gp.Latent))
    assert {type(ours + ours), type(ours + stock), type(stock + ours)} == {fo.gp.Latent}


def test_a_constant_covariance_is_factored_once():
    v = pt.vector()
    cost = (fo.gp.cholesky_product(cov.ExpQuad(3, 0.5)(X) + np.eye(N), v) ** 2).sum()
    gradient = pytensor.function([v], pytensor.grad(cost, v), mode=FUSED)
    assert not ops_in(gradient.maker.fgraph.outputs, (Factor, Pullback))
    factor = np.linalg.cholesky(cov.ExpQuad(3, 0.5)(X).eval(mode=UNFUSED) + np.eye(N))
    assert_allclose(gradient(X[:, 0]), 2 * factor.T @ factor @ X[:, 0])


def test_processes_with_one_covariance_share_both_passes():
    def gradient(latent):
        with pm.Model() as model:
            shared = pm.Normal("a") * cov.Matern32(3, pm.Normal("ls"))
            for i in range(3):
                pm.Poisson(f"y{i}", pt.exp(latent(cov_func=shared).prior(f"f{i}", X)), observed=Y)
        outputs = pytensor.grad(rewrite_pregrad(model.logp()), model.value_vars)
        function = pm.compile(by_name(model.value_vars), outputs, mode=FUSED)
        return function.maker.fgraph.outputs, flat(function(*point(model)))

    graph, ours = gradient(fo.gp.Latent)
    assert len(ops_in(graph, Factor)) == len(ops_in(graph, Pullback)) == 1
    assert_allclose(ours, gradient(pm.gp.Latent)[1], rtol=1e-6)


def test_swap_leaves_other_uses_of_a_factor():
    matrix, v = pt.matrix(), pt.vector()
    lower, upper = pt.linalg.cholesky(matrix), pt.linalg.cholesky(matrix, lower=False)
    for outputs, count in [
        ([lower @ v], 1),
        ([lower.dot(v), lower @ matrix], 2),
        ([lower @ v, lower.sum()], 0),
        ([lower @ lower], 0),
        ([v @ lower], 0),
        ([upper @ v], 0),
        ([pt.linalg.cholesky(matrix @ matrix.T) @ v], 0),
    ]:
        assert swap_cholesky_products(FunctionGraph(outputs=outputs)) == count


def test_not_positive_definite_is_rejected_as_in_pymc():
    for latent in (fo.gp.Latent, pm.gp.Latent):
        model = build(latent, "Matern12")
        logp = pm.compile(by_name(model.value_vars), model.logp(), mode=FUSED)
        # NaN in PyMC 6 and -inf in PyMC 5. Samplers reject both.
        assert not logp(-1.0, *point(model)[1:]) > -np.inf


@pytest.mark.parametrize("convert", [pd.DataFrame, np.ndarray.tolist, lambda x: x.astype(object)])
def test_points_in_other_containers(convert):
    assert_same(build(pm.gp.Latent), build(fo.gp.Latent, points=convert(X)))


def with_value(value):
    points = X.copy()
    points[2, 1] = value
    return points


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": with_value(np.nan)}, r"X must be finite, but it is nan at \[2, 1\]"),
        ({"X": pytensor.shared(with_value(np.inf))}, "X must be finite, but it is inf"),
        ({"X": np.ma.masked_invalid(with_value(np.nan))}, "masked"),
        ({"X": X.astype(str)}, "real numbers"),
        ({"X": X[:, 0]}, r"pass X\[:, None\]"),
        ({"X": X[:, :2]}, "reads 3 columns, but X has 2"),
        ({"jitter": np.nan}, "jitter must be finite"),
        ({"dims": "short"}, "'short' has length 3, but X has 11 rows"),
        ({"mean_func": pm.gp.mean.Constant(np.nan)}, "mean must be finite"),
        ({"mean_func": pm.gp.mean.Zero() + pm.gp.mean.Linear([1, np.nan, 1])}, "'coeffs' of"),
        ({"mean_func": lambda x: np.ones(4)}, "mean has length 4"),
        ({"mean_func": lambda x: np.ones(4), "reparameterize": False}, "mean has length 4"),
        ({"mean_func": lambda x: x[:, :1]}, r"mean has shape \(11, 1\)"),
        ({"cov_func": cov.ExpQuad(3, 1.0) + np.nan}, "'c' of Constant in the covariance"),
        ({"cov_func": cov.ExpQuad(3, 1.0) + cov.WhiteNoise(np.inf)}, "'sigma' of WhiteNoise"),
        ({"cov_func": cov.WarpedInput(3, cov.ExpQuad(3, 0.0), lambda x, _: x)}, "zero or NaN"),
        ({"cov_func": 2 * cov.ExpQuad(3, [1.0, 2.0])}, "2 length scales for 3"),
        ({"cov_func": cov.Matern32(3, np.nan)}, "zero or NaN"),
        ({"cov_func": np.inf * cov.Matern32(3, 1.0)}, "covariance must be finite"),
        ({"cov_func": lambda x: pt.as_tensor(np.eye(4))}, "covariance has length 4"),
    ],
)
def test_bad_input_is_refused(changes, message):
    arguments = {"X": X, "mean_func": pm.gp.mean.Zero(), "cov_func": cov.ExpQuad(3, 1.0), **changes}
    gp = fo.gp.Latent(mean_func=arguments.pop("mean_func"), cov_func=arguments.pop("cov_func"))
    with (
        pm.Model(coords={"short": range(3)}) as model,
        pytest.raises((ValueError, TypeError), match=message),
    ):
        gp.prior("f", **arguments)
    assert not model.named_vars


def test_bad_new_points_are_refused():
    model = build(fo.gp.Latent, data=True)
    with model:
        with pytest.raises(ValueError, match="Xnew must be finite"):
            model.gp.conditional("new", with_value(np.nan))
        with pytest.raises(ValueError, match="f has length 3"):
            model.gp.conditional("new", X, given={"X": X, "f": np.ones(3)})
    model["X"].set_value(with_value(np.nan))
    with pytest.raises(ValueError, match="X must be finite"):
        logp_and_grad(model)(*point(model))


@pytest.mark.parametrize("use", ["prior", "centred", "conditional"])
def test_points_computed_from_replaced_data_are_checked(use):
    with pm.Model() as model:
        times = pm.Data("times", X[:, 0])
        gp = fo.gp.Latent(cov_func=cov.Matern32(1, 0.5))
        points = X[:, 1:2] if use == "conditional" else times[:, None]
        f = gp.prior("f", points, reparameterize=use != "centred")
        if use == "conditional":
            f = gp.conditional("new", times[:, None])
    draw = pm.compile([], f, mode=FUSED, random_seed=0)
    pm.set_data({"times": X[:3, 0]}, model=model)
    assert draw().shape == (3,)
    pm.set_data({"times": np.array([0, np.inf, 1])}, model=model)
    with pytest.raises(ValueError, match=r"X(new)? must be finite"):
        draw()


def test_latent_points_that_are_not_finite_give_nan_and_no_error():
    with pm.Model():
        shift = pm.Normal("shift")
        f = fo.gp.Latent(cov_func=cov.Matern32(3, 0.5)).prior("f", pm.Data("X", X) + shift)
    assert np.isnan(f.eval({shift: np.inf}, mode=UNFUSED)).all()


class OwnCovariance(cov.Covariance):
    """Reads the points in its own way."""

    def __init__(self, read):
        super().__init__(1)
        self.read = read

    def full(self, X, Xs=None):
        x = self.read(X)
        return pt.exp(-abs(x[:, None] - x))


@pytest.mark.parametrize(
    ("points", "read"),
    [
        (X[:, 0], lambda x: x),
        (pd.DataFrame({"t": X[:, 0], "site": "a"}), lambda x: x["t"].to_numpy()),
        (pytensor.shared(X), lambda x: x.get_value()[:, 0]),
    ],
    ids=["vector", "table", "data"],
)
def test_a_users_covariance_gets_the_points_as_they_are(points, read):
    def model(latent):
        with pm.Model() as model:
            a = pm.Normal("a")
            gp = latent(mean_func=pm.gp.mean.Constant([a] * N), cov_func=a * OwnCovariance(read))
            pm.Poisson("y", pt.exp(gp.prior("f", points)), observed=Y)
        return model

    assert_same(model(pm.gp.Latent), model(fo.gp.Latent))


def test_dims_of_none_are_no_dims():
    assert build(fo.gp.Latent, dims=None)["f"].type == build(pm.gp.Latent)["f"].type
