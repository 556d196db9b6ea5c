"""What `from_sympy` returns, and what it refuses."""

import importlib.util
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
import sympy.stats as st
from scipy import special, stats

import fastops as fo
from fastops.core.arrays import evaluate
from fastops.symbolic.formula import read_formula
from fastops.symbolic.printing import density_file

y, mu, p, lower, upper = sp.symbols("y mu p lower upper")
sigma, nu = sp.symbols("sigma nu", positive=True)
n = sp.Symbol("n", integer=True)

# A variable, its parameters with values, the same in SciPy, and the route to its information.
VARIABLES = {
    "normal": (st.Normal("X", mu, sigma), {mu: -3, sigma: 2}, stats.norm(-3, 2), "expectation"),
    "gamma": (st.Gamma("X", nu, 1 / sigma), {nu: 3, sigma: 2}, stats.gamma(3, 0, 0.5), "hessian"),
    "poisson": (st.Poisson("X", mu), {mu: 4.5}, stats.poisson(4.5), "expectation"),
    "bernoulli": (st.Bernoulli("X", p), {p: 0.3}, stats.bernoulli(0.3), "expectation"),
    "binomial": (st.Binomial("X", n, p), {n: 12, p: 0.3}, stats.binom(12, 0.3), "expectation"),
    "laplace": (
        st.Laplace("X", mu, sigma),
        {mu: 1e3, sigma: 2},
        stats.laplace(1e3, 2),
        "quadrature",
    ),
    "lomax": (st.Lomax("X", nu, 2), {nu: 3}, stats.lomax(3, 0, 2), "hessian"),
}


@cache
def compiled(name):
    variable, params, *_ = VARIABLES[name]
    return fo.from_sympy(variable, y, list(params))


def logp_of(likelihood):
    return getattr(likelihood, "logpdf", None) or likelihood.logpmf


@pytest.mark.parametrize("name", VARIABLES)
def test_a_variable_agrees_with_scipy(name):
    _, params, twin, _ = VARIABLES[name]
    ours, values = compiled(name).stats, np.array([-1, 0.5, 1, 2, 7, 13, np.inf])
    right = twin.logpmf if isinstance(twin.dist, stats.rv_discrete) else twin.logpdf
    with np.errstate(invalid="ignore"):
        expected = np.where(np.isinf(values), -np.inf, right(values))
    np.testing.assert_allclose(logp_of(ours)(values, *params.values()), expected, rtol=1e-12)
    assert np.isnan(logp_of(ours)(np.nan, *params.values()))

    draws = ours.rvs(*params.values(), size=20_000, random_state=1)
    points = np.unique(draws[:50])
    assert abs(np.mean(draws[:, None] <= points, axis=0) - twin.cdf(points)).max() < 0.012
    assert draws.dtype.kind == ("i" if hasattr(ours, "logpmf") else "f")


@pytest.mark.parametrize("name", VARIABLES)
def test_every_route_to_the_information_agrees(name):
    _, params, _, route = VARIABLES[name]
    fisher = compiled(name).fisher
    information = fisher(*params.values())
    assert fisher.route == route
    numerical, simulated = (
        fisher.using("sum", "quadrature"),
        fisher.using("monte carlo", draws=10**5),
    )
    tolerance = 1e-3 if name == "laplace" else 1e-7
    np.testing.assert_allclose(numerical(*params.values()), information, atol=tolerance)
    np.testing.assert_allclose(simulated(*params.values()), information, rtol=0.05, atol=0.02)
    assert numerical.route == ("sum" if hasattr(compiled(name).stats, "logpmf") else "quadrature")
    assert simulated.route == "monte carlo"
    assert np.array_equal(simulated(*params.values()), simulated(*params.values()))


def test_information_in_closed_form_and_at_any_scale():
    sd = np.array([[1e-6, 1], [3, 1e8]])
    right = np.eye(2) * [1, 2] / sd[..., None, None] ** 2
    fisher = compiled("normal").fisher
    np.testing.assert_allclose(fisher(sigma=sd, mu=50), right, rtol=1e-14)
    numerical = fisher.using("quadrature")(50, sd)
    np.testing.assert_allclose((numerical - right) * sd[..., None, None] ** 2, 0, atol=1e-6)
    means = np.array([1e-3, 40, 1e4, 1e9])
    np.testing.assert_allclose(
        compiled("poisson").fisher.using("sum", "quadrature")(means).ravel(), 1 / means, rtol=1e-4
    )


def test_sympy_is_stopped_at_the_time_limit():
    logp = sp.loggamma((nu + 1) / 2) - sp.loggamma(nu / 2) - sp.log(nu * sp.pi) / 2
    fisher = fo.from_sympy(logp - (nu + 1) / 2 * sp.log(1 + (y - mu) ** 2 / nu), y, [mu, nu]).fisher
    fisher = fisher.using(seconds=0.2)
    df = np.array([0.8, 4, 30])
    trigammas = special.polygamma(1, df / 2) - special.polygamma(1, (df + 1) / 2)
    right = [(df + 1) / (df + 3), trigammas / 4 - (df + 5) / (2 * df * (df + 1) * (df + 3))]
    np.testing.assert_allclose(fisher(2.0, df)[:, [0, 1], [0, 1]].T, right, rtol=1e-6)
    assert fisher.route == "quadrature"


def test_a_variable_keeps_its_constraints_and_its_edges():
    for name, bad in [("bernoulli", [1.5]), ("poisson", [-1]), ("binomial", [2.5, 0.3])]:
        with pytest.raises(ValueError, match="Invalid parameters"):
            compiled(name).stats.logpmf(1, *bad)
    logp, partials = compiled("binomial").stats.logp_and_grad([0, 12, 1], 12, [0, 1, 0])
    assert (logp.tolist(), partials["p"].tolist()) == (
        pytest.approx([0, 0, -np.inf], abs=1e-14),
        [-12, 12, 0],
    )


def test_a_log_rate_stays_exact():
    kernel = compiled("poisson").kernel
    (logp, slope), valid = evaluate(kernel, [2, [-800.0, 1.0]], (1,), linked=(1,))
    assert valid
    np.testing.assert_allclose(
        [logp, slope], [np.array([-1600, 2 - np.e]) - np.log(2), [2, 2 - np.e]]
    )


@cache
def bounded():
    def sampler(lower, upper, p, rng, size):
        return lower + (upper - lower) * rng.power(p, size)

    return fo.from_sympy(
        sp.log(p * (y - lower) ** (p - 1) / (upper - lower) ** p),
        y,
        {lower: None, upper: None, p: (1, 10)},
        support=(lower, upper),
        constraints=[lower < upper],
        fixed=[lower],
        sampler=sampler,
    )


def test_support_constraints_fixed_parameters_and_a_sampler():
    ours = bounded().stats
    logp, partials = ours.logp_and_grad([0.5, 1, 2, 3.5], lower=1, upper=3, p=[2, 1, 2, 2])
    np.testing.assert_allclose(logp, [-np.inf, np.log(0.5), np.log(0.5), -np.inf])
    assert list(partials) == ["value", "upper", "p"]
    assert partials["upper"].tolist() == [0, -0.5, -1, 0]
    for bad in [(3, 1, 2), (1, 3, 11), (1, np.inf, 2), (np.nan, 3, 2)]:
        with pytest.raises(ValueError, match="lower < upper"):
            ours.rvs(*bad)
    draws = ours.rvs([0, 10], [1, 11], 3, size=(4000, 2), random_state=0)
    np.testing.assert_allclose(draws.mean(axis=0), [0.75, 10.75], atol=0.02)


def test_without_a_sampler_the_error_names_the_argument():
    cauchy = -sp.log(1 + (y - mu) ** 2)
    with pytest.raises(NotImplementedError, match="sampler="):
        fo.from_sympy(cauchy, y, [mu]).stats.rvs(0)
    inverted = pickle.loads(pickle.dumps(fo.from_sympy(cauchy, y, [mu], sampler="inversion")))
    draws = inverted.stats.rvs([5, -5], size=(5000, 2), random_state=0)
    assert stats.kstest((draws - [5, -5]).ravel(), "cauchy").pvalue > 1e-3


def test_names_never_reach_the_source():
    odd = [sp.Symbol(name) for name in ('"); exit(1); /*', "lambda", r"\sigma_{1}", "size", "x")]
    plain = sp.symbols("a:e")
    sources = [
        density_file(
            read_formula(-sp.log(1 + (y - v[0] - v[1] * v[2] - sp.sin(v[3] + v[4])) ** 2), y, v)
        )
        for v in (odd, plain)
    ]
    assert sources[0] == sources[1]
    assert read_formula(y, y, odd).names == ("value", "exit_1", "lambda_", "sigma_1", "size_", "x")


def nested(depth):
    return sp.sin(nested(depth - 1)) if depth else y


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((sp.zeta(y), y), ValueError, "zeta"),
        ((sp.Function("f")(y), y), ValueError, "`f`"),
        ((sp.Integral(mu * y, (mu, 0, 1)), y), ValueError, "Integral"),
        ((sp.besseli(mu, y), y, [mu]), ValueError, "besseli"),
        ((sp.I * y, y), ValueError, "not a real number"),
        ((mu * y, y), ValueError, "`mu`"),
        ((sigma * y, y, [sp.Symbol("sigma")]), ValueError, "assumptions"),
        ((y, y, [], (0, upper)), ValueError, "support has `upper`"),
        ((y, y, [], (1, 0)), ValueError, "No value"),
        ((y, y, [], "positive"), TypeError, "no domain"),
        (("y**2", y), TypeError, "not str"),
        ((y, y, [], ("0", None)), TypeError, "not str"),
        ((y, y, ["mu"]), TypeError, "symbols"),
        ((y, y, {mu, p}), TypeError, "order"),
        ((y, y, [y]), ValueError, "both"),
        ((y, y, [mu, mu]), ValueError, "Two parameters"),
        ((y, None), TypeError, "value"),
        ((y, y, sp.symbols("a:16")), ValueError, "limit is 15"),
        ((sp.Add(*(y**k for k in range(700))), y), ValueError, "too large"),
        ((nested(60), y), ValueError, "too deeply"),
        ((2 * VARIABLES["normal"][0], y, [mu, sigma]), ValueError, "one sympy.stats variable"),
    ],
)
def test_refusals(arguments, error, message):
    with pytest.raises(error, match=message):
        fo.from_sympy(*arguments)


def test_more_terms_than_columns():
    params = sp.symbols("a:15", positive=True)
    formula = sum(sp.log(v) * y**2 / v - sp.sqrt(v) * y for v in params)
    values = np.linspace(1, 3, 15)
    logp, partials = fo.from_sympy(formula, y, params).stats.logp_and_grad(2, *values)
    assert logp == pytest.approx(np.sum(4 * np.log(values) / values - 2 * np.sqrt(values)))
    right = 4 * (1 - np.log(values)) / values**2 - values**-0.5
    np.testing.assert_allclose(list(partials.values())[1:], right, atol=1e-14)


def test_the_generated_densities_are_current():
    path = Path(__file__).parents[2] / "scripts" / "generate_densities.py"
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    for generate in script.GENERATORS:
        assert generate() == (script.DENSITIES / f"{generate.__name__}.c").read_text()
