import mpmath as mp
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import fastops as fo
from tests.accuracy import each_row, error
from tests.graphs import FUSED, UNFUSED, compile_graph
from tests.records import all_records


def hessians(logp, rows, names):
    """For each pair of names, the second derivative of each row."""
    tensors = {name: pt.dvector(name) for name in rows}
    free = [tensors[name] for name in names]
    outputs = [h for g in pt.grad(logp(**tensors).sum(), free) for h in pt.grad(g.sum(), free)]
    columns = [column.astype(float) for column in np.broadcast_arrays(*rows.values())]
    results = compile_graph(list(tensors.values()), outputs, UNFUSED)(*columns)
    return np.reshape(results, (len(names), len(names), -1))


def exact_hessian(reference, row, names):
    def at(*moved):
        return reference(**point | dict(zip(names, moved, strict=True)))

    with mp.workdps(40):
        point = {name: mp.mpf(float(value)) for name, value in row.items()}
        unit = np.eye(len(names), dtype=int)
        centre = [point[name] for name in names]
        return [[float(mp.diff(at, centre, (a + b).tolist(), h=1e-15)) for a in unit] for b in unit]


@pytest.mark.parametrize("record", all_records(), ids=str)
def test_agrees_with_mpmath(record):
    rows = record.ordinary(np.random.default_rng(0), 6)
    names = [record.kernel.inputs[i] for i in record.kernel.differentiable]
    names = [name for name in names if name in rows and name not in ("value", "lower", "upper")]
    got = hessians(getattr(fo.ops, f"{record.name}_logp"), rows, names)
    for i, row in enumerate(each_row(rows)):
        assert error(got[..., i], exact_hessian(record.reference, row, names)).max() < 1e-6, row


@pytest.mark.parametrize("mu", [0, 1e-20, 1, 1e8])
@pytest.mark.parametrize("sigma", [1e-3, 1, 1e6])
def test_any_location_and_scale(mu, sigma):
    [record] = [r for r in all_records() if r.name == "truncated_normal"]
    row = {"value": mu + sigma, "mu": mu, "sigma": sigma, "lower": mu - sigma, "upper": np.inf}
    rows = {name: np.array([x]) for name, x in row.items()}
    got = hessians(fo.ops.truncated_normal_logp, rows, ["mu", "sigma"])[..., 0]
    right = np.array(exact_hessian(record.reference, row, ["mu", "sigma"]))
    assert error(got * sigma**2, right * sigma**2).max() < 1e-6


def test_the_diffusion_with_ranges_against_second_differences_of_logp():
    point = {"drift": 0.8, "threshold": 1.5, "non_decision": 0.2, "bias": 0.4, "drift_sd": 1.0}
    point |= {"bias_range": 0.2, "non_decision_range": 0.2}
    times = np.array([0.3, -0.35, 0.55, 0.9, -0.9, 2.5])
    got = hessians(fo.ops.drift_diffusion_logp, {"value": times, **point}, list(point))

    def logp(shift):
        moved = dict(zip(point, np.array([*point.values()]) + shift, strict=True))
        return fo.stats.drift_diffusion.logpdf(times, **moved)

    steps = 5e-4 * np.eye(len(point))
    right = [[logp(a + b) - logp(a - b) - logp(b - a) + logp(-a - b) for a in steps] for b in steps]
    assert error(got, np.array(right) / 1e-6).max() < 1e-3


def test_at_the_edge_of_what_is_valid():
    rows = {"value": np.array([2.0]), "psi": np.array([1.0]), "mu": np.array([3.0])}
    got = hessians(fo.ops.zero_inflated_poisson_logp, rows, ["psi", "mu"])[..., 0]
    np.testing.assert_allclose(got, [[-1, 0], [0, -2 / 9]], atol=1e-6)


def test_pymc_finds_the_mode_and_its_curvature():
    y = np.random.default_rng(1).uniform(0, 3, 200)

    def model(distribution):
        with pm.Model() as built:
            mu, sigma = pm.Normal("mu", shape=2), pm.HalfNormal("sigma")
            distribution("y", mu[np.arange(200) % 2], sigma, lower=0, upper=3, observed=y)
        return built

    ours, stock = model(fo.TruncatedNormal), model(pm.TruncatedNormal)
    mode = pm.find_MAP(model=ours, progressbar=False)
    point = {name: mode[name] for name in ours.initial_point()}
    gradient = stock.compile_dlogp(jacobian=False, mode="FAST_COMPILE")

    def at(x):
        return gradient({"mu": x[:2], "sigma_log__": x[2]})

    x = np.hstack([mode["mu"], mode["sigma_log__"]])
    assert np.abs(at(x)).max() < 1e-2
    right = [(at(x + step) - at(x - step)) / 2e-5 for step in 1e-5 * np.eye(3)]
    hessian = ours.compile_d2logp(jacobian=False, negate_output=False, mode=FUSED)(point)
    np.testing.assert_allclose(hessian, right, rtol=1e-6, atol=1e-6)
