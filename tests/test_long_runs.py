"""What a run of days needs: flat memory, safe threads, and Ctrl-C."""

import gc
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

import fastops as fo
from fastops.gp import cholesky_product
from tests.records import all_records

# .ci/run also makes a million, in a process of their own.
CALLS = int(os.environ.get("FASTOPS_GRADIENT_CALLS", 20_000))
# Over a million calls, the smallest allocation that leaked each time would be eight times this.
SLACK_BYTES = 4 * 2**20


def growth(call, count):
    """Bytes that the process gains over `count` calls: the lesser of two halves, doubled.

    A leak shows in both, and an allocator that takes one more arena in only one.
    """
    sizes = []
    for _ in range(3):
        for _ in range(count // 2 if sizes else 1000):
            call()
        gc.collect()
        sizes.append(psutil.Process().memory_info().rss)
    return 2 * np.diff(sizes).min()


@pytest.mark.parametrize("mode", ["NUMBA", "CVM", "JAX"])
def test_memory_is_flat_over_many_gradients(mode):
    group, times = np.arange(24) % 3, np.linspace(0.5, 2, 24)
    x = pt.vector(shape=(3,))
    drift = cholesky_product(np.eye(3) + pt.exp(x[0]), x)
    logp = fo.ops.drift_diffusion_logp(times, drift[group], pt.exp(x)[group], 0.2).sum()
    gradient = pytensor.function([x], [logp, pytensor.grad(logp, x)], mode=mode)
    point = np.array([0.1, 0.2, 0.3])
    assert np.isfinite(gradient(point)[1]).all()
    # A new array each time, which a leaked reference would keep.
    assert growth(lambda: gradient(point.copy()), CALLS) < SLACK_BYTES


def test_scratch_space_on_the_heap_is_freed_also_after_an_error():
    strided = np.full(20_000, 0.5)[::2]

    def call():
        fo.stats.beta.logpdf(strided, 2, 3)
        with pytest.raises(ValueError, match="Invalid"):
            fo.stats.beta.logpdf(strided, 2, -3)

    assert growth(call, 1000) < SLACK_BYTES


@pytest.mark.parametrize("record", all_records(), ids=str)
def test_threads_on_small_stacks_get_what_they_would_alone(record):
    likelihood = getattr(fo.stats, record.name)

    def work(seed):
        logp, partials = likelihood.logp_and_grad(**record.hard(np.random.default_rng(seed), 5000))
        return [
            logp,
            *partials.values(),
            likelihood.rvs(**record.parameters, size=5000, random_state=seed),
        ]

    alone = [work(seed) for seed in range(4)]
    # Half of what macOS gives a thread, which is the least of the platforms.
    usual = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(work, [0, 1, 2, 3] * 5))
    finally:
        threading.stack_size(usual)
    np.testing.assert_array_equal(together, alone * 5)


def test_threads_that_share_a_generator_never_repeat_a_draw():
    rng = np.random.default_rng(0)
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(fo.stats.beta.rvs, 2, 3, size=50_000, random_state=rng) for _ in "1234"]
    draws = np.concatenate([job.result() for job in jobs])
    np.testing.assert_array_equal(np.sort(draws), np.sort(one_after_another(4, 50_000)))


def one_after_another(calls, size):
    rng = np.random.default_rng(0)
    return np.ravel([fo.stats.beta.rvs(2, 3, size=size, random_state=rng) for _ in range(calls)])


def through_stats(rng):
    return lambda size: fo.stats.drift_diffusion.rvs(1, 1.5, 0.3, size=size, random_state=rng)


def through_numba(rng):
    size = pt.lscalar()
    shared = pytensor.shared(rng)
    times = fo.DriftDiffusion.dist(1, 1.5, 0.3, size=(size,), rng=shared)
    function = pm.compile([size], times, mode="NUMBA")
    shared.set_value(rng, borrow=True)  # Compiling has reseeded it.
    return function


@pytest.mark.skipif(os.name == "nt", reason="Windows has no interval timers")
@pytest.mark.parametrize("sampler", [through_stats, through_numba])
def test_ctrl_c_stops_a_long_draw(sampler):
    rng, size = np.random.Generator(np.random.Philox(0)), 10**8
    draw = sampler(rng)
    draw(1)

    def used():
        """Philox counts its output, in blocks of four numbers."""
        return int(rng.bit_generator.state["state"]["counter"][0])

    # A real signal with Ctrl-C's handler, after a tenth of a second of work.
    usual = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
            draw(size)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, usual)
    # A whole run takes at least a block a draw.
    assert 100 < used() < size / 2
    assert np.isfinite(draw(3)).all()
