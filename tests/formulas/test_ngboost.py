"""The NGBoost factory and the ready distributions, with the real NGBoost."""

import pickle
import subprocess
import sys
from pathlib import Path

import ngboost
import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from ngboost import distns
from ngboost.manifold import manifold
from ngboost.scores import LogScore
from scipy import stats

import fastops as fo
from benchmarks.ngboost_fits import TRIALS, outcomes

# As NGBoost's own pages declare them, though a mean may be negative and a count 0.
alpha, beta, mu, loc, scale, n, y = sp.symbols("alpha beta mu loc scale n y", positive=True)
READY = ["Beta", "BetaBernoulli", "BetaBinomial", "BetaBinomialEstN", "LogitNormal"]


def ready(name):
    made = getattr(fo.ngboost, name)
    return made.given(n=TRIALS) if name == "BetaBinomial" else made


def some_parameters(name):
    internal = np.random.default_rng(0).uniform(-0.3, 1.5, (ready(name).n_params, 3))
    internal[2:] += 2.5
    return internal - (name == "LogitNormal")


@pytest.mark.parametrize(
    ("theirs", "params", "variable"),
    [
        (distns.Normal, [(loc, False), (scale, True)], st.Normal("Y", loc, scale)),
        (distns.Gamma, [(alpha, True), (beta, True)], st.Gamma("Y", alpha, 1 / beta)),
        (distns.Poisson, [(mu, True)], st.Poisson("Y", mu)),
    ],
)
def test_a_generated_score_matches_the_one_written_by_hand(theirs, params, variable):
    class Ours(theirs):
        scores = (fo.ngboost.make_sympy_log_score(params, y, sympy_dist=variable),)

    internal = np.random.default_rng(1).normal(size=(len(params), 50))
    ours, right = (manifold(LogScore, cls)(internal) for cls in (Ours, theirs))
    values = right.dist.rvs(random_state=2)
    for method in ("score", "d_score", "grad"):
        tolerance = 1e-5 if method == "grad" else 1e-11
        expected = getattr(right, method)(values)
        np.testing.assert_allclose(getattr(ours, method)(values), expected, tolerance, tolerance)
    np.testing.assert_allclose(ours.metric(), right.metric(), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("name", READY)
def test_gradient_by_differences_and_metric_by_monte_carlo(name):
    scored, internal = manifold(LogScore, ready(name)), some_parameters(name)
    np.random.seed(3)
    draws = scored(internal).sample(100_000)
    for i, step in enumerate(1e-6 * np.eye(len(internal))[..., None]):
        rise = scored(internal + step).score(draws[:20]) - scored(internal - step).score(draws[:20])
        np.testing.assert_allclose(
            scored(internal).d_score(draws[:20])[..., i], rise / 2e-6, atol=1e-6
        )
    slopes = scored(internal).d_score(draws)
    products = slopes[..., :, None] * slopes[..., None, :]
    error = abs(scored(internal).metric() - products.mean(axis=0))
    assert np.all(error < 4 * products.std(axis=0) / len(draws) ** 0.5)
    if name != "BetaBernoulli":
        np.testing.assert_allclose(scored(internal).mean(), draws.mean(axis=0), rtol=0.01)


@pytest.mark.parametrize("name", READY)
def test_a_fit_learns_predicts_and_pickles(name):
    rng = np.random.default_rng(4)
    x = rng.normal(size=(1200, 3))
    values = outcomes(name, x, rng)
    kind = ngboost.NGBClassifier if name == "BetaBernoulli" else ngboost.NGBRegressor
    model = kind(ready(name), n_estimators=15, learning_rate=0.03, verbose=False, random_state=0)
    model = pickle.loads(pickle.dumps(model.fit(x[:600], values[:600])))
    x, values = x[600:], values[600:]
    predicted, marginal = model.pred_dist(x), model.Dist(model.init_params[:, None])
    assert predicted.logpdf(values).mean() > marginal.logpdf(values).mean() + 0.02
    assert 0.82 < np.mean((predicted.ppf(0.05) <= values) & (values <= predicted.ppf(0.95))) <= 1
    assert np.corrcoef(model.predict(x), values)[0, 1] > 0.2


def test_extra_parameters_survive_slicing_and_subclassing():
    internal = np.zeros((2, 4))
    assert fo.ngboost.BetaBinomial(internal, n=8)[1:].mean().tolist() == [4, 4, 4]
    assert fo.ngboost.BetaBinomial(internal, n=np.array([2, 4, 6, 8]))[2:].mean().tolist() == [3, 4]
    assert fo.ngboost.BetaBinomial(internal).params["n"] == 1

    class Twenty(fo.ngboost.BetaBinomial):
        def __init__(self, params):
            super().__init__(params, n=20)

    counts = stats.betabinom(20, 2, 5).rvs(5000, random_state=5)
    np.testing.assert_allclose(np.exp(Twenty.fit(counts)), [2, 5], rtol=0.1)
    assert np.array_equal(Twenty.fit(counts), fo.ngboost.BetaBinomial.fit(counts, n=20))
    with pytest.raises(ValueError, match=r"outside the support of BetaBinomial .* n=1"):
        fo.ngboost.BetaBinomial.fit(counts)
    with pytest.raises(TypeError, match="`m`"):
        fo.ngboost.BetaBinomial.given(m=3)


def test_a_score_alone_gives_every_method():
    z = (y - loc) / scale
    Gumbel = fo.ngboost.make_distribution(
        [(loc, False), (scale, True)], y, score_expr=z + sp.exp(-z) + sp.log(scale)
    )
    data = stats.gumbel_r(-3000, 200).rvs(2000, random_state=6)
    start = Gumbel.fit(data)
    np.testing.assert_allclose([start[0], np.exp(start[1])], stats.gumbel_r.fit(data), rtol=1e-4)
    ours = pickle.loads(pickle.dumps(Gumbel(np.array([[-2, 40], np.log([0.5, 3])]))))
    twin, q = stats.gumbel_r([-2, 40], [0.5, 3]), np.array([[0.01], [0.6]])
    np.testing.assert_allclose([ours.mean(), ours.std()], [twin.mean(), twin.std()], rtol=1e-8)
    np.testing.assert_allclose(ours.ppf(q), twin.ppf(q), rtol=1e-4)
    np.testing.assert_allclose(ours.cdf([-1, 41]), twin.cdf([-1, 41]), atol=1e-5)
    np.testing.assert_allclose(ours.sf([18, 41]), twin.sf([18, 41]), rtol=2e-2)
    np.random.seed(7)
    assert stats.kstest(twin.cdf(ours.sample(3000)).ravel(), "uniform").pvalue > 1e-3


def test_the_upper_tail_of_a_count():
    made = fo.ngboost.make_distribution([(mu, True)], y, sympy_dist=st.Poisson("Y", mu))
    counts = np.array([-1, 0, 2.5, 24, np.nan])
    np.testing.assert_allclose(made(np.log([[3]])).sf(counts), stats.poisson.sf(counts, 3), 1e-3)


def test_arguments_in_other_forms_are_read_or_refused():
    make, score = fo.ngboost.make_distribution, (y - mu) ** 2 / n
    assert make([(mu, False)], y, score_expr=score, extra_params={n: 4}).defaults == {"n": 4}
    assert make([(mu, False)], y, score_expr=score, extra_params=n).defaults == {"n": None}
    with pytest.raises(TypeError, match="`mu` is 'identity'"):
        make([(mu, "identity")], y, score_expr=score, extra_params=[n])
    with pytest.raises(ValueError, match=r"scipy_kwarg_map.*norm.*'mean'"):
        make([(mu, False)], y, None, score, stats.norm, {"mean": mu}, [n])


def test_class_probabilities_alone_make_a_classifier():
    odds = [1, sp.exp(alpha), sp.exp(beta)]
    made = fo.ngboost.make_distribution(
        [(alpha, False), (beta, False)], y, class_prob_exprs=[x / sum(odds) for x in odds]
    )
    internal, labels = np.array([[0.3, -1, 800], [1.2, 0.5, 799]]), np.array([0, 2, 1])
    ours, right = (manifold(LogScore, cls)(internal) for cls in (made, distns.k_categorical(3)))
    np.testing.assert_allclose(ours.class_probs(), right.class_probs(), atol=1e-12)
    np.testing.assert_allclose(ours.d_score(labels), right.d_score(labels), atol=1e-12)
    np.testing.assert_allclose(ours.metric(), right.metric(), atol=1e-12)


def test_a_ready_class_unpickles_elsewhere_without_pymc():
    code = "import pickle, sys; print(*pickle.load(sys.stdin.buffer).mean(), 'pymc' in sys.modules)"
    pickled = pickle.dumps(ready("BetaBinomial")(np.zeros((2, 1))))
    root = Path(fo.__file__).parents[1]
    result = subprocess.run(
        [sys.executable, "-c", code], input=pickled, capture_output=True, cwd=root
    )
    assert result.stdout.split() == [b"10.0", b"False"], result.stderr
