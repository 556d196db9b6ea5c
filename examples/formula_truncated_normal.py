"""The doubly truncated normal, typed as a textbook has it, and still right in the tails.

    python examples/formula_truncated_normal.py

Evaluated as written, the formula has no digit left once the mean is 9 SDs outside the bounds.
"""

import argparse

import arviz as az
import numpy as np
import pymc as pm
import sympy as sp
from scipy import stats

import fastops as fo

x, mu, lower, upper = sp.symbols("x mu lower upper", real=True)
sigma = sp.Symbol("sigma", positive=True)


def normal_cdf(at: sp.Expr) -> sp.Expr:
    return (1 + sp.erf((at - mu) / (sigma * sp.sqrt(2)))) / 2


NORMAL = sp.exp(-((x - mu) ** 2) / (2 * sigma**2)) / (sigma * sp.sqrt(2 * sp.pi))
LOGP = sp.log(NORMAL / (normal_cdf(upper) - normal_cdf(lower)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000)
    draws = parser.parse_args().draws
    truncated = fo.from_sympy(
        LOGP, x, [mu, sigma, lower, upper], support=(lower, upper), constraints=[lower < upper]
    )

    as_written = sp.lambdify([x, mu, sigma, lower, upper], LOGP)
    print("logp at 0.1, on [0, 3] with sigma 1\n    mu  as written     fastops       SciPy")
    for mean in (1.0, -8.0, -20.0, -100.0):
        with np.errstate(all="ignore"):
            naive = as_written(0.1, mean, 1.0, 0.0, 3.0)
        ours = truncated.stats.logpdf(0.1, mean, 1, 0, 3)
        right = stats.truncnorm.logpdf(0.1, -mean, 3 - mean, loc=mean)
        print(f"{mean:6g}{naive:12.6f}{ours:12.6f}{right:12.6f}")

    data = fo.stats.truncated_normal.rvs(0.5, 1.2, 0, 3, size=2000, random_state=0)
    with pm.Model():
        params = pm.Normal("mu", 0, 3), pm.HalfNormal("sigma", 3)
        truncated.distribution("y", *params, lower=0, upper=3, observed=data)
        idata = pm.sample(draws, tune=draws, chains=2, random_seed=1, progressbar=False)
    print(az.summary(idata, var_names=["mu", "sigma"], kind="stats").assign(truth=[0.5, 1.2]))


if __name__ == "__main__":
    main()
