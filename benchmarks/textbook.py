"""Densities as textbooks have them, each beside PyMC's own and in a regression model."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import sympy as sp
from sympy import exp, gamma, pi, sqrt

import fastops as fo

y, mu = sp.symbols("y mu", real=True)
alpha, beta, nu, s, sigma, b, kappa, lam, mean = sp.symbols(
    "alpha beta nu s sigma b kappa lam mu", positive=True
)
POSITIVE = sp.Interval.open(0, sp.oo)


class Family(NamedTuple):
    density: sp.Expr
    # Named as PyMC's arguments. The first varies by row.
    params: list[sp.Symbol]
    support: Any
    stock: Any
    data: Callable[[np.random.Generator, int], np.ndarray]

    def compile(self) -> Any:
        return fo.from_sympy(sp.log(self.density), y, self.params, self.support)

    def model(self, distribution: Any, rows: int) -> pm.Model:
        rng = np.random.default_rng(0)
        with pm.Model() as model:
            etas = [0.5 + 0.1 * pm.Normal(f"eta_{x}") for x in self.params]
            etas[0] += 0.3 * pm.Normal("slope", 1) * rng.normal(size=rows)
            pairs = zip(self.params, etas, strict=True)
            arguments = {x.name: pt.exp(eta) if x.is_positive else eta for x, eta in pairs}
            distribution("y", **arguments, observed=self.data(rng, rows))
        return model


def _real(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.normal(1, 1.5, rows)


def _positive(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.gamma(3, 0.5, rows)


def _counts(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.negative_binomial(3, 0.4, rows)


z = (y - mu) / sigma
FAMILIES = {
    "student_t": Family(
        gamma((nu + 1) / 2)
        / (gamma(nu / 2) * sqrt(nu * pi) * sigma)
        * (1 + z**2 / nu) ** (-(nu + 1) / 2),
        [mu, sigma, nu],
        None,
        pm.StudentT,
        _real,
    ),
    "negative_binomial": Family(
        sp.binomial(y + alpha - 1, y)
        * (alpha / (mean + alpha)) ** alpha
        * (mean / (mean + alpha)) ** y,
        [mean, alpha],
        sp.S.Naturals0,
        pm.NegativeBinomial,
        _counts,
    ),
    "weibull": Family(
        alpha / beta * (y / beta) ** (alpha - 1) * exp(-((y / beta) ** alpha)),
        [beta, alpha],
        POSITIVE,
        pm.Weibull,
        _positive,
    ),
    "ex_gaussian": Family(
        exp((mu - y) / nu + sigma**2 / (2 * nu**2))
        / (2 * nu)
        * sp.erfc((sigma / nu - z) / sqrt(2)),
        [mu, sigma, nu],
        None,
        pm.ExGaussian,
        _real,
    ),
    # The compiler was written without these in view.
    "skew_normal": Family(
        exp(-(z**2) / 2) / (sigma * sqrt(2 * pi)) * (1 + sp.erf(alpha * z / sqrt(2))),
        [mu, sigma, alpha],
        None,
        pm.SkewNormal,
        _real,
    ),
    "logistic": Family(
        exp(-(y - mu) / s) / (s * (1 + exp(-(y - mu) / s)) ** 2), [mu, s], None, pm.Logistic, _real
    ),
    "gamma": Family(
        beta**alpha / gamma(alpha) * y ** (alpha - 1) * exp(-beta * y),
        [alpha, beta],
        POSITIVE,
        pm.Gamma,
        _positive,
    ),
    "wald": Family(
        sqrt(lam / (2 * pi * y**3)) * exp(-lam * (y - mean) ** 2 / (2 * mean**2 * y)),
        [mean, lam],
        POSITIVE,
        pm.Wald,
        _positive,
    ),
    "von_mises": Family(
        exp(kappa * sp.cos(y - mu)) / (2 * pi * sp.besseli(0, kappa)),
        [mu, kappa],
        (-pi, pi),
        pm.VonMises,
        lambda rng, rows: rng.vonmises(0.5, 2, rows),
    ),
    "kumaraswamy": Family(
        b * (a := sp.Symbol("a", positive=True)) * y ** (a - 1) * (1 - y**a) ** (b - 1),
        [a, b],
        sp.Interval.open(0, 1),
        pm.Kumaraswamy,
        lambda rng, rows: rng.beta(2, 3, rows),
    ),
}
