"""After an upgrade of fastops, nothing that the old version compiled is loaded."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from fastops.core import program
from fastops.core.kernel import built_in

# Run as a given version. It prints a result for each cache.
SCRIPT = """
import sys
import fastops as fo
fo.__version__ = sys.argv[1]

import pytensor, pytensor.tensor as pt, sympy as sp

x = pt.vector()
logp = fo.ops.beta_logp(x, 2.0, 1.0).sum()
for mode in ("CVM", "NUMBA"):
    print(pytensor.function([x], logp, mode=mode)([0.25]))
y = sp.Symbol("y", positive=True)
print(fo.from_sympy(sp.log(2 * y), y, support=(0, 1)).stats.logpdf(0.25))
"""


def test_caches_serve_the_same_version_and_no_other(tmp_path):
    variables = {
        "PYTENSOR_FLAGS": f"base_compiledir={tmp_path}",
        "FASTOPS_CACHE_DIR": str(tmp_path / "formulas"),
    }

    def cached_after(version):
        command = [sys.executable, "-c", SCRIPT, version]
        results = subprocess.check_output(command, env=os.environ | variables).split()
        assert list(map(float, results)) == pytest.approx([np.log(0.5)] * 3)
        return {
            "C": {path for path in tmp_path.rglob("mod.cpp") if b"fastops" in path.read_bytes()},
            "Numba": set(tmp_path.rglob("*.nbc")),
            "formulas": set((tmp_path / "formulas").iterdir()),
        }

    old = cached_after("1.0")
    assert all(old.values())
    assert cached_after("1.0") == old
    for cache, files in cached_after("1.1").items():
        assert files - old[cache], cache


def test_a_program_pickled_by_another_version_is_refused(monkeypatch):
    ours = program.assemble(built_in("beta"), 0, [], [program.Output(program.constant(1))])
    pickled = pickle.dumps(ours)
    assert pickle.loads(pickled) == ours
    monkeypatch.setattr(program, "VERSION_KEY", "9_9")
    with pytest.raises(ValueError, match="Compile the model again"):
        pickle.loads(pickled)
