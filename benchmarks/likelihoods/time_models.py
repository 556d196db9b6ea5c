"""One logp and gradient of a whole model."""

from functools import lru_cache

import numpy as np

from benchmarks.likelihoods.models import build_model, compile_gradient, flatten


@lru_cache(maxsize=1)
def our_gradient(case):
    backend = "C" if case.variant == "C back end" else "Numba"
    return compile_gradient(build_model(case, ours=True), backend)


def test_model(benchmark, case, backend):
    ours, peer = backend == "fastops", case.record.workload.model
    call = our_gradient(case) if ours else compile_gradient(build_model(case, ours), backend)
    result = flatten(call())
    assert np.isfinite(result).all()
    np.testing.assert_allclose(result, flatten(our_gradient(case)()), rtol=1e-6, atol=1e-6)

    side = "fastops" if ours else f"{peer.name if peer else 'PyMC'}, {backend}"
    benchmark.extra_info.update(case._asdict(), work="model", side=side)
    benchmark(call)
