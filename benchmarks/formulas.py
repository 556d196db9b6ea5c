"""Kernels from textbook formulas: their build times, and a model's gradient beside PyMC's.

python -m benchmarks.formulas [names] [--rows 10000] [--mode NUMBA]
"""

import argparse
import os
import tempfile
import time
import timeit
from collections.abc import Callable

import numpy as np
import pymc as pm
import sympy as sp

from benchmarks.textbook import FAMILIES
from fastops import _core
from fastops.core import compiler
from fastops.symbolic.loading import load


def seconds_to_compile(name: str) -> float:
    """As in a new process, but for the imports."""
    load.cache_clear()
    compiler._headers_digest.cache_clear()
    sp.core.cache.clear_cache()
    start = time.perf_counter()
    FAMILIES[name].compile()
    return time.perf_counter() - start


def gradient_of(model: pm.Model, mode: str) -> Callable:
    function = model.logp_dlogp_function(ravel_inputs=True, mode=mode)
    function.set_extra_values({})
    point = np.linspace(-0.3, 0.3, len(model.value_vars))
    return lambda: function._pytensor_function(point)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(FAMILIES))
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--mode", default="NUMBA")
    args = parser.parse_args()
    print(f"{_core.TARGET}, {args.mode}, {args.rows} rows")
    for name in args.names:
        family = FAMILIES[name]
        with tempfile.TemporaryDirectory() as os.environ["FASTOPS_CACHE_DIR"]:
            first, cached = seconds_to_compile(name), seconds_to_compile(name)
            distributions = family.compile().distribution, family.stock
        calls = [gradient_of(family.model(x, args.rows), args.mode) for x in distributions]
        agree = np.allclose(*(np.hstack(call()) for call in calls), rtol=1e-7)
        rounds = [
            [timeit.timeit(c, number=10, timer=time.thread_time) for c in calls] for _ in range(30)
        ]
        ours, theirs = np.min(rounds, axis=0) / 10 / args.rows * 1e9
        print(
            f"{name:18} build {first:4.1f} s  cached {cached:5.3f} s  ours {ours:5.1f} ns a row  "
            f"PyMC {theirs:6.1f} ns  {theirs / ours:5.1f}x  {'agree' if agree else 'DISAGREE'}",
            flush=True,
        )


if __name__ == "__main__":
    main()
