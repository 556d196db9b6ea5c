import numpy as np
import pymc as pm
import pytest

import fastops as fo

jax = pytest.importorskip("jax")
from pymc.sampling.jax import get_jaxified_logp  # noqa: E402


def counts_model(library):
    rng = np.random.default_rng(0)
    n, group = rng.integers(5, 50, 120), np.arange(120) % 3
    y = rng.binomial(n, rng.beta(4, 7, 120))
    with pm.Model() as model:
        p, kappa = pm.Beta("p", 2, 2, shape=3)[group], pm.LogNormal("kappa", 2)
        library.BetaBinomial("y", alpha=p * kappa, beta=(1 - p) * kappa, n=n, observed=y)
        library.ZeroInflatedPoisson("z", psi=p, mu=kappa, observed=y)
    return model


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: jax.jit(jax.value_and_grad(f)),
        lambda f: lambda x: jax.vmap(jax.grad(f))(np.stack([x, x + 0.1])),
        lambda f: jax.grad(lambda x: jax.vmap(f)(jax.numpy.stack([x, 2 * x])).sum()),
        lambda f: jax.jit(jax.hessian(f)),
    ],
    ids=["jit", "vmap_of_grad", "grad_of_vmap", "hessian"],
)
def test_transformations_agree_with_pymc(transform):
    def results(library):
        logp = get_jaxified_logp(counts_model(library))
        flat = transform(lambda x: logp([x[:3], x[3]]))
        return jax.tree.leaves(flat(np.array([0.1, -0.3, -0.6, 2.2])))

    for got, right in zip(results(fo), results(pm), strict=True):
        np.testing.assert_allclose(got, right, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("sampler", ["numpyro", "blackjax", "nutpie"])
def test_samplers(sampler):
    pytest.importorskip(sampler)
    y = fo.stats.truncated_normal.rvs(1.0, 1.0, lower=0, size=2000, random_state=0)
    with pm.Model() as model:
        fo.TruncatedNormal("y", pm.Normal("mu"), 1.0, lower=0, observed=y)
    options = {"draws": 100, "tune": 100, "chains": 1}
    if sampler == "nutpie":
        import nutpie

        compiled = nutpie.compile_pymc_model(model, backend="jax", gradient_backend="jax")
        result = nutpie.sample(compiled, seed=0, progress_bar=False, **options)
    else:
        result = pm.sample(
            model=model, nuts_sampler=sampler, random_seed=0, progressbar=False, **options
        )
    assert float(result.posterior["mu"].mean()) == pytest.approx(1, abs=0.1)


def test_without_64_bit_mode():
    logp, point = get_jaxified_logp(counts_model(fo)), [np.zeros(3), np.array(2.0)]
    right = jax.grad(logp)(point)
    with jax.enable_x64(False):
        got = jax.grad(logp)([x.astype("float32") for x in point])
    np.testing.assert_allclose(got[0], right[0], rtol=1e-4)


def test_another_device_is_refused_with_the_cure(monkeypatch):
    logp = get_jaxified_logp(counts_model(fo))
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    with pytest.raises(RuntimeError, match="JAX_PLATFORMS=cpu"):
        logp([np.zeros(3), np.array(2.0)])
