"""A regression whose slope has a prior that PyMC lacks, from one line of SymPy.

    python examples/formula_prior.py

The density (1 + x^2)^(-3/2) on a slope x is what a uniform prior on the sine of the line's angle
gives. Without its constant, its logarithm is -1.5 log(1 + x^2).
"""

import argparse

import arviz as az
import numpy as np
import pymc as pm
import sympy as sp

import fastops as fo

TRUTH = {"intercept": 25.0, "slope": 0.5, "noise": 10.0}


def build_model() -> pm.Model:
    rng = np.random.default_rng(42)
    predictor = rng.uniform(-50, 50, 40)
    outcome = rng.normal(TRUTH["intercept"] + TRUTH["slope"] * predictor, TRUTH["noise"])

    x = sp.Symbol("x", real=True)
    # The sampler is needed only for draws from the prior.
    prior = fo.from_sympy(-1.5 * sp.log(1 + x**2), x, sampler="inversion", name="SlopePrior")

    with pm.Model() as model:
        line = pm.Normal("intercept", 0, 100) + prior.distribution("slope") * predictor
        pm.Normal("outcome", line, pm.HalfNormal("noise", 30), observed=outcome)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000)
    draws = parser.parse_args().draws
    with build_model():
        idata = pm.sample(draws, tune=draws, chains=2, random_seed=1, progressbar=False)
    print(az.summary(idata, var_names=list(TRUTH), kind="stats").assign(truth=TRUTH))


if __name__ == "__main__":
    main()
