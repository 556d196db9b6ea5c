"""Time latent Gaussian processes beside stock PyMC, on the model of examples/latent_gp.py.

    python -m benchmarks.latent_gp gradients    logp and gradient of the whole model, and memory
    python -m benchmarks.latent_gp sampling     the example's time and effective samples a second
    python -m benchmarks.latent_gp routes       two ways to run the reverse pass

Both sides get the same BLAS threads. The memory figures need Linux with glibc.
"""

import argparse
import ctypes
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import arviz as az
import numpy as np
import pymc as pm
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_limits

import fastops as fo
from examples import latent_gp as example
from fastops.gp import _native

clock = time.perf_counter


def best_times(*calls: Callable, rounds: int = 5) -> list[float]:
    """The fastest seconds of each call. They take turns, so that drift hits all alike."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for i, call in enumerate(calls):
            count, start = 0, clock()
            while (elapsed := clock() - start) < 0.01 or not count:
                call()
                count += 1
            best[i] = min(best[i], elapsed / count)
    return best


def peak_megabytes(call: Callable) -> float:
    """How far a call raises the resident memory of this process."""

    def peak() -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    call()
    return peak() - before


def covariance(X: np.ndarray) -> np.ndarray:
    squares = sum((column[:, None] - column) ** 2 for column in X.T)
    return np.asfortranarray(np.exp(-squares / 0.02) + 1e-6 * np.eye(len(X)))


def lapack_factor(cov: np.ndarray) -> np.ndarray:
    return lapack.dpotrf(cov, lower=True, clean=False)[0]


def compile_gradient(model: pm.Model, mode: str) -> Callable:
    rng, start = np.random.default_rng(1), model.initial_point()
    start["length_scale_log__"] = np.full_like(start["length_scale_log__"], np.log(0.1))
    point = np.concatenate([np.ravel(start[v.name]) for v in model.value_vars])
    function = model.logp_dlogp_function(ravel_inputs=True, mode=mode)
    function.set_extra_values({})
    return partial(function._pytensor_function, point + rng.uniform(-0.3, 0.3, point.shape))


def gradients(options: argparse.Namespace) -> None:
    print(
        "| Points | Dimensions | fastops, ms | PyMC, ms | Speed-up | Factorisations: fastops, PyMC "
        "| Peak MB: fastops, PyMC | Gradients differ by |\n" + "|---" * 8 + "|"
    )
    for n in options.sizes:
        for dimensions in options.dimensions:
            rng = np.random.default_rng(0)
            X, counts = rng.random((n, dimensions)), rng.poisson(7, n) * (rng.random(n) < 0.5)
            ours = compile_gradient(example.build_model(X, counts), options.mode)
            stock = example.build_model(X, counts, pm)
            peers = [compile_gradient(stock, mode) for mode in options.peers]
            found, expected = [np.hstack(call()) for call in (ours, *peers)][:2]
            error = np.abs(found - expected).max() / np.abs(expected[1:]).max()
            unit, our_time, *times = best_times(
                partial(lapack_factor, covariance(X)), ours, *peers, rounds=3 if n > 1000 else 15
            )
            print(
                f"| {n} | {dimensions} | {our_time * 1e3:.3g} "
                f"| {min(times) * 1e3:.3g} ({options.peers[np.argmin(times)]}) "
                f"| {min(times) / our_time:.1f}x | {our_time / unit:.1f}, {min(times) / unit:.1f} "
                f"| {peak_megabytes(ours):.1f}, {min(map(peak_megabytes, peers)):.1f} "
                f"| {error:.0e} |",
                flush=True,
            )


def sampling(options: argparse.Namespace) -> None:
    X, counts, rate = example.simulate()
    print(
        "| Library | Seconds | Least ESS | ESS a second | Largest R-hat | Divergences | p "
        "| True rate in the 95% interval |\n" + "|---" * 8 + "|"
    )
    for library in (fo, pm):
        model = example.build_model(X, counts, library)
        run = partial(example.sample, model, nuts_sampler=options.sampler, progressbar=False)
        # Fills the compilation cache.
        run(draws=2, tune=2, chains=1, compute_convergence_checks=False)
        start = clock()
        idata = run(draws=options.draws, chains=options.chains, compute_convergence_checks=False)
        seconds = clock() - start
        summary = az.summary(idata, var_names=[*example.TRUTH, "f"], round_to=4)
        low, _, high = example.rate_band(idata, len(rate))
        ess, p = summary.ess_bulk.min(), summary.loc["p"]
        print(
            f"| {library.__name__} | {seconds:.1f} | {ess:.0f} | {ess / seconds:.1f} "
            f"| {summary.r_hat.max():.3f} | {int(idata.sample_stats['diverging'].sum())} "
            f"| {p['mean']:.3f} ± {p['sd']:.3f} "
            f"| {((low < rate) & (rate < high)).sum()} of {len(rate)} |",
            flush=True,
        )


def through_the_inverse(factor: np.ndarray, v: np.ndarray, g: np.ndarray) -> np.ndarray:
    """The symbolic rule. L' g v' has rank one, so one of its products is a cumulative sum."""
    inverse = lapack.dtrtri(factor, lower=True)[0]
    rows = v[:, None] * inverse
    sums = (factor.T @ g)[:, None] * (rows.cumsum(0) - rows / 2)
    return blas.dtrmm(1.0, inverse, sums, lower=True, trans_a=True, overwrite_b=True)


def least_through_the_inverse(factor: np.ndarray) -> None:
    """A bound on any code for that route: the inverse, and one product of triangles."""
    lapack.dlauum(lapack.dtrtri(factor, lower=True)[0], lower=True, overwrite_c=True)


def routes(options: argparse.Namespace) -> None:
    print("In factorisations.\n")
    print("| Points | Blocked reverse pass | Inverse and cumulative sums | Its bound |")
    print("|---" * 4 + "|")
    words = np.array([_native.ROUTINES["pullback"], 1, _native.KINDS["diagonal"]])
    for n in options.sizes:
        rng = np.random.default_rng(0)
        cov, (v, g) = covariance(rng.random((n, 3))), rng.normal(size=(2, n))
        factor = np.asfortranarray(np.tril(lapack_factor(cov)))
        blocked = partial(
            _native.run, words, (np.array(1.0), np.ones(n), factor.T, v[None], g[None])
        )
        inverse = partial(through_the_inverse, factor, v, g)
        expected = np.diag(inverse())
        np.testing.assert_allclose(blocked()[1], expected, atol=1e-6 * np.abs(expected).max())
        bound = partial(least_through_the_inverse, factor)
        unit, *times = best_times(partial(lapack_factor, cov), blocked, inverse, bound, rounds=3)
        print(f"| {n} | {' | '.join(f'{t / unit:.1f}' for t in times)} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (gradients, sampling, routes)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10, 100, 500, 2000])
    parser.add_argument("--dimensions", nargs="+", type=int, default=[1, 3])
    parser.add_argument("--mode", default="NUMBA", help="back end for fastops")
    parser.add_argument("--peers", nargs="+", default=["NUMBA", "CVM"], help="back ends for PyMC")
    parser.add_argument("--threads", type=int, default=1, help="of BLAS")
    parser.add_argument("--sampler", choices=["pymc", "nutpie"], default="nutpie")
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--chains", type=int, default=2)
    options = parser.parse_args()
    with threadpool_limits(options.threads):
        parts[options.part](options)


if __name__ == "__main__":
    main()
