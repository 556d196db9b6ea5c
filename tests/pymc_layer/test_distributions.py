"""Every distribution by itself: PyMC's own checks, gradients, CDFs and draws."""

import inspect
import warnings

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc import testing
from pymc.logprob.utils import ParameterValueError
from pymc.testing import Domain, Nat, NatSmall, R, Rplus, Rplusbig, Unit
from pytensor.gradient import verify_grad
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key
from scipy import special, stats

import fastops as fo
from fastops.distributions import numba_draws
from tests.pymc_layer.cases import QUICK, all_cases
from tests.test_densities import mass_up_to

LOWER, UPPER = Domain([-np.inf, -2, -0.5, np.inf]), Domain([-np.inf, 0.5, 2, np.inf])


def truncated_normal(mu, sigma, lower, upper):
    return stats.truncnorm((lower - mu) / sigma, (upper - mu) / sigma, mu, sigma)


class CensoredNormal:
    def __init__(self, mu, sigma, lower, upper):
        self.normal, self.lower, self.upper = stats.norm(mu, sigma), lower, upper

    def logpdf(self, x):
        if x == self.lower:
            return self.normal.logcdf(x)
        if x == self.upper:
            return self.normal.logsf(x)
        return self.normal.logpdf(x) if self.lower < x < self.upper else -np.inf

    def logcdf(self, x):
        return -np.inf if x < self.lower else 0 if x >= self.upper else self.normal.logcdf(x)

    def ppf(self, q):
        return np.clip(self.normal.ppf(q), self.lower, self.upper)


class ZeroInflatedPoisson:
    def __init__(self, psi, mu):
        self.psi, self.poisson = psi, stats.poisson(mu)

    def logpmf(self, x):
        return special.logsumexp(
            [self.poisson.logpmf(x), 0], b=[self.psi, (1 - self.psi) * (x == 0)]
        )

    def logcdf(self, x):
        return np.log(1 - self.psi + self.psi * self.poisson.cdf(x))


BOUNDED = {"mu": R, "sigma": Rplusbig, "lower": LOWER, "upper": UPPER}
SHAPES = {"alpha": Rplus, "beta": Rplus}
REFERENCES = {
    "TruncatedNormal": (Domain([-np.inf, -2.1, -1, 0, 1, 2.1, np.inf]), BOUNDED, truncated_normal),
    "CensoredNormal": (Domain([-np.inf, -2, -1, 0, 0.5, 2.1, np.inf]), BOUNDED, CensoredNormal),
    "Beta": (Unit, SHAPES, lambda alpha, beta: stats.beta(alpha, beta)),
    "BetaBinomial": (
        Nat,
        SHAPES | {"n": NatSmall},
        lambda alpha, beta, n: stats.betabinom(n, alpha, beta),
    ),
    "ZeroInflatedPoisson": (Nat, {"psi": Unit, "mu": Rplus}, ZeroInflatedPoisson),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_pymcs_checks(name):
    distribution, (domain, parameters, frozen) = getattr(fo, name), REFERENCES[name]

    def reference(method):
        return lambda value=None, q=None, **given: getattr(frozen(**given), method)(
            q if value is None else value
        )

    density = reference("logpmf" if domain is Nat else "logpdf")
    testing.check_logp(distribution, domain, parameters, density, n_samples=30)
    testing.check_logcdf(distribution, domain, parameters, reference("logcdf"), n_samples=30)
    if domain is Nat:
        testing.check_selfconsistency_discrete_logcdf(distribution, Nat, parameters, n_samples=10)
    else:
        testing.check_icdf(distribution, parameters, reference("ppf"), n_samples=30)


def test_verify_grad(case):
    kernel = case.record.kernel
    fixed = {key: np.full(3, value) for key, value in case.record.typical.items()}
    free = [key for key in fixed if kernel.inputs.index(key) in kernel.differentiable]

    def logp(*inputs):
        given = fixed | dict(zip(free, inputs, strict=True))
        value = given.pop("value")
        return pm.logp(case.ours.dist(**given), value)

    point = [fixed[key] * [0.99, 1, 1.01] for key in free]
    verify_grad(logp, point, rng=np.random.default_rng(1), mode=QUICK)


def test_invalid_parameters_raise_or_give_minus_infinity(case):
    inputs = {key: pt.dscalar(key) for key in case.record.parameters}
    logp = pm.logp(case.ours.dist(**inputs), case.record.typical["value"])
    raising = pytensor.function([*inputs.values()], logp)
    in_a_model = pm.compile([*inputs.values()], logp, mode="FAST_COMPILE")
    for change in case.record.invalid:
        with pytest.raises(ParameterValueError):
            raising(**case.record.parameters | change)
        assert in_a_model(**case.record.parameters | change) == -np.inf


def test_cdfs_on_vectors(case):
    case.need_stock()
    rv, edges = case.ours.dist(**case.record.parameters), np.unique(case.data)
    right = np.cumsum(mass_up_to(case.record, edges))
    np.testing.assert_allclose(np.exp(pm.logcdf(rv, edges).eval()), right, atol=1e-7)
    np.testing.assert_allclose(np.exp(pm.logccdf(rv, edges).eval()), 1 - right, atol=1e-7)


def test_quantiles_wherever_stock_has_them(case):
    q = np.array([0.05, 0.4, 0.9])
    try:
        right = pm.icdf(case.twin.dist(**case.record.parameters), q).eval()
    except NotImplementedError:
        pytest.skip("Stock PyMC has none.")
    np.testing.assert_allclose(pm.icdf(case.ours.dist(**case.record.parameters), q).eval(), right)


@pytest.mark.parametrize("size", [None, (), (0,), (1,), (4, 3)])
def test_draws_have_the_size_asked_for(case, size):
    rv = case.ours.dist(**case.record.parameters, size=size)
    assert pm.draw(rv).shape == pm.logp(rv, case.data[-1]).eval().shape == (size or ())


def one_of_each():
    """A variable for each distribution, with its shape from a size or from a parameter."""
    rvs = []
    for i, case in enumerate(all_cases()):
        parameters = case.record.parameters
        first = next(iter(parameters))
        size = (100, 3) if i % 2 else None
        parameters[first] = np.full(3 if size else (100, 3), parameters[first])
        rvs.append(case.ours.dist(**parameters, size=size))
    return rvs


def test_numba_draws_are_numpys_without_object_mode():
    rvs = one_of_each()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*object mode")
        draws = pm.draw(rvs, 2, random_seed=1, mode="NUMBA")
    for got, right in zip(draws, pm.draw(rvs, 2, random_seed=1), strict=True):
        np.testing.assert_array_equal(got, right, strict=True)


def test_numba_draws_refuse_invalid_parameters():
    sigma = pt.dscalar("sigma")
    draw = pytensor.function([sigma], fo.TruncatedNormal.dist(0, sigma, lower=0), mode="NUMBA")
    assert draw(1.0) == draw(1.0) > 0
    with pytest.raises(ValueError, match="Invalid parameters"):
        draw(-1.0)


def test_the_cache_key_of_numba_draws_follows_their_source(monkeypatch):
    node = numba_draws.in_one_call(fo.Beta.dist(2, 3, size=2).owner)[0].owner
    keys = [numba_funcify_and_cache_key(node.op, node=node)[1] for _ in range(2)]
    monkeypatch.setattr(inspect, "getsource", lambda module: "edited")
    assert keys[0] == keys[1] != numba_funcify_and_cache_key(node.op, node=node)[1]


@pytest.mark.filterwarnings("ignore:The RandomType SharedVariables")
def test_jax_draws():
    pytest.importorskip("jax")
    draws = pm.draw(one_of_each(), 2, random_seed=1, mode="JAX")
    for case, got in zip(all_cases(), draws, strict=True):
        assert got.shape == (2, 100, 3)
        assert not np.array_equal(*got)
        right = case.stats.rvs(**case.record.parameters, size=3000, random_state=1)
        assert stats.ks_2samp(got.ravel(), right).pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "args", "kwargs", "value"),
    [
        ("TruncatedNormal", (), {}, 0.3),
        ("TruncatedNormal", (1, 2), {"lower": 0}, 0.3),
        ("TruncatedNormal", (), {"tau": 4, "upper": [1, np.inf]}, 0.3),
        ("TruncatedNormal", (0,), {"sigma": None, "lower": None, "upper": 1}, 0.3),
        ("BetaBinomial", (2, 3, 10), {}, 4),
        ("BetaBinomial", (), {"n": [10.0, 12.0], "beta": 3, "alpha": 2}, 4),
        ("Beta", (2, 3), {}, 0.3),
        ("Beta", (), {"mu": 0.4, "sigma": 0.1}, 0.3),
        ("Beta", (), {"mu": np.array([0.4, 0.5]), "nu": 7}, 0.3),
        ("ZeroInflatedPoisson", (0.6, [2, 3]), {}, 0),
        ("ZeroInflatedPoisson", (), {"mu": 3, "psi": [0.6, 0.7]}, 2),
    ],
)
def test_spellings(name, args, kwargs, value):
    logps = []
    for library in (fo, pm):
        with pm.Model():
            rv = getattr(library, name)("y", *args, **kwargs)
        logps.append(pm.logp(rv, np.full(2, value) if rv.ndim else value).eval())
    np.testing.assert_allclose(*logps, rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("name", "kwargs"), [("TruncatedNormal", {"sigma": 1, "tau": 1}), ("Beta", {"mu": 0.5})]
)
def test_wrong_spellings_fail_as_in_stock(name, kwargs):
    with pytest.raises(ValueError) as stock:
        getattr(pm, name).dist(**kwargs)
    with pytest.raises(ValueError, match=str(stock.value)):
        getattr(fo, name).dist(**kwargs)
