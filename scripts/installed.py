"""Try an installed fastops, as its user would. The arguments are any of: sample, formula."""

import sys
import sysconfig
from pathlib import Path

import numpy as np

import fastops as fo


def sample() -> None:
    import pymc as pm

    y = fo.stats.truncated_normal.rvs(0.5, 1, lower=0, size=2000, random_state=0)
    with pm.Model():
        fo.TruncatedNormal("y", pm.Normal("mu"), 1, lower=0, observed=y)
        idata = pm.sample(300, tune=300, chains=1, random_seed=0, progressbar=False)
    assert abs(float(idata.posterior["mu"].mean()) - 0.5) < 0.15
    assert fo.gp.Latent


def formula() -> None:
    import sympy as sp

    x, mode = sp.symbols("x mode", real=True)
    cauchy = fo.from_sympy(-sp.log(sp.pi * (1 + (x - mode) ** 2)), x, [mode])
    logp, partials = cauchy.stats.logp_and_grad(3.0, 1.0)
    np.testing.assert_allclose([logp, partials["mode"]], [-np.log(5 * np.pi), 0.8], rtol=1e-13)


if __name__ == "__main__":
    package = Path(fo.__file__).resolve().parent
    assert package.parent == Path(sysconfig.get_path("platlib")).resolve(), package
    assert (package / "py.typed").exists() and (package / "_core.pyi").exists()
    fo.show_config()
    for name in sys.argv[1:]:
        {"sample": sample, "formula": formula}[name]()
        print(f"{name}: passed")
