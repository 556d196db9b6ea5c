import os
import subprocess
import sys

SCRIPT = """
import numpy as np, pymc as pm, pytensor
from pytensor.compile.mode import Mode
from pytensor.tensor.random.op import RandomVariable

def behaviour():
    seen = [pytensor.config.gcc__cxxflags, pytensor.config.floatX, str(pytensor.config.mode)]
    for rv in [
        pm.TruncatedNormal.dist(0, 1, lower=0),
        pm.BetaBinomial.dist(2, 3, 5),
        pm.Beta.dist(2, 3),
        pm.LogitNormal.dist(0, 1),
        pm.ZeroInflatedPoisson.dist(0.5, 3),
        pm.Censored.dist(pm.Normal.dist(), 0, 2),
        pm.Truncated.dist(pm.Normal.dist(), 0, 2),
    ]:
        value = rv.type("value")
        subclassed = isinstance(rv.owner.op, RandomVariable)
        for function in [pm.logp, pm.logcdf] if subclassed else [pm.logp]:
            graph = pytensor.graph.rewrite_graph(function(rv, value))
            seen.append(pytensor.dprint(graph, file="str", id_type=""))
        seen.append(pm.draw(rv, random_seed=1, mode=Mode("py", None)).item())
    return seen

before = behaviour()
from fastops import DriftDiffusion, accelerate  # These import the other distributions.
for old, new in zip(before, behaviour(), strict=True):
    assert old == new, (old, new)
"""


def test_importing_fastops_changes_nothing_in_stock_pymc():
    flags = {"PYTENSOR_FLAGS": "cxx=,mode=FAST_COMPILE"}
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, env=os.environ | flags)
