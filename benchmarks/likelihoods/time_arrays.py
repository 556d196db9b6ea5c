"""Log-densities and draws on NumPy arrays."""

from functools import partial

import numpy as np
import pytest

import fastops as fo
from benchmarks.likelihoods.cases import Design


def inputs_of(case):
    return Design(case).inputs() | case.record.workload.on_arrays


def test_density(benchmark, case, ours):
    inputs, peer = inputs_of(case), case.record.workload.density
    likelihood = getattr(fo.stats, case.likelihood)
    density = likelihood.logpmf if 0 in case.record.kernel.counts else likelihood.logpdf
    benchmark.extra_info.update(case._asdict(), work="density", side=side(ours, peer))
    logp = benchmark(partial(density if ours else peer.function, **inputs))
    np.testing.assert_allclose(logp, density(**inputs), rtol=1e-4, atol=1e-4)


def test_draws(benchmark, case, ours):
    inputs, peer = inputs_of(case), case.record.workload.draws
    del inputs["value"]
    rng = np.random.default_rng(2)
    rvs = partial(
        getattr(fo.stats, case.likelihood).rvs, **inputs, size=case.rows, random_state=rng
    )
    benchmark.extra_info.update(case._asdict(), work="draws", side=side(ours, peer))
    draws = benchmark(rvs if ours else partial(peer.function, rng, case.rows, **inputs))
    assert draws.mean() == pytest.approx(rvs().mean(), abs=10 * draws.std() / case.rows**0.5)


def side(ours, peer):
    return "fastops" if ours else peer.name
