"""Calling the functions of csrc/simd/ on arrays, compiled for one instruction set."""

import ctypes
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np

import fastops
from fastops.core.flags import flags_for

INCLUDE = Path(fastops.__file__).with_name("include")
LOOP = """
void apply_{name}(const double *xs, const double *ys, double *results, long count) {{
    for (long i = 0; i < count; i += LANES) {{
        vec x, y;
        __builtin_memcpy(&x, xs + i, sizeof x);
        __builtin_memcpy(&y, ys + i, sizeof y);
        vec result = {name}({arguments});
        __builtin_memcpy(results + i, &result, sizeof result);
    }}
}}
"""
WIDEST = 8


def compile_functions(preamble, arities, target, folder):
    """By name, a Python function for each vector function of one or two arguments."""
    source = [preamble]
    for name, arity in arities.items():
        source.append(LOOP.format(name=name, arguments=", ".join("xy"[:arity])))
    path = folder / f"functions_{target}.so"
    command = [*shlex.split(os.environ.get("CC", "cc")), *flags_for("functions", target)]
    command += [f"-I{INCLUDE}", "-shared", "-fPIC", "-o", str(path), "-xc", "-", "-lm"]
    subprocess.run(command, input="".join(source), text=True, check=True)
    library = ctypes.CDLL(str(path))

    def wrap(name):
        def function(x, y=0.0):
            x, y = np.broadcast_arrays(np.atleast_1d(x).astype(float), np.asarray(y, float))
            arrays = [np.pad(a, (0, -len(x) % WIDEST), "edge") for a in (x, y, x)]
            library[f"apply_{name}"](*(a.ctypes for a in arrays), ctypes.c_long(len(arrays[0])))
            return arrays[2][: len(x)]

        return function

    return {name: wrap(name) for name in arities}
