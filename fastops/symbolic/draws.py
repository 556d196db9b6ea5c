"""Draws for a kernel from a formula: by the user's sampler, by NumPy's, or by inversion."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastops.core import arrays
from fastops.core.kernel import Kernel
from fastops.symbolic.density import lowering_of
from fastops.symbolic.domains import bounds_of, conditions_of
from fastops.symbolic.formula import Formula
from fastops.symbolic.graph import Node
from fastops.symbolic.operations import evaluate
from fastops.symbolic.quadrature import Integrator

# Takes the parameters in order, then `rng` and `size` by keyword, like `random` of pm.CustomDist.
Sampler = Callable[..., Any]

# SymPy's own samplers take one set of parameters a call. These take its arguments as arrays.
_BY_NUMPY: dict[str, Callable] = {
    "Bernoulli": lambda rng, size, p, yes, no: np.where(rng.random(size) < p, yes, no),
    "Beta": lambda rng, size, a, b: rng.beta(a, b, size),
    "BetaBinomial": lambda rng, size, n, a, b: rng.binomial(n.astype(int), rng.beta(a, b, size)),
    "Binomial": lambda rng, size, n, p, *_: rng.binomial(n.astype(int), p, size),
    "Cauchy": lambda rng, size, mode, scale: mode + scale * rng.standard_cauchy(size),
    "ChiSquared": lambda rng, size, k: rng.chisquare(k, size),
    "ExGaussian": lambda rng, size, mean, sd, rate: (
        rng.normal(mean, sd, size) + rng.exponential(1 / rate, size)
    ),
    "Exponential": lambda rng, size, rate: rng.exponential(1 / rate, size),
    "Gamma": lambda rng, size, shape, scale: rng.gamma(shape, scale, size),
    "GammaInverse": lambda rng, size, shape, scale: scale / rng.gamma(shape, 1, size),
    "GaussianInverse": lambda rng, size, mean, shape: rng.wald(mean, shape, size),
    "Geometric": lambda rng, size, p: rng.geometric(p, size),
    "Laplace": lambda rng, size, mode, scale: rng.laplace(mode, scale, size),
    "Logistic": lambda rng, size, mode, scale: rng.logistic(mode, scale, size),
    "LogNormal": lambda rng, size, mean, sd: rng.lognormal(mean, sd, size),
    "Normal": lambda rng, size, mean, sd: rng.normal(mean, sd, size),
    "Pareto": lambda rng, size, least, shape: least * (1 + rng.pareto(shape, size)),
    "Poisson": lambda rng, size, mean: rng.poisson(mean, size),
    "Rayleigh": lambda rng, size, scale: rng.rayleigh(scale, size),
    "StudentT": lambda rng, size, nu: rng.standard_t(nu, size),
    "Uniform": lambda rng, size, low, high: rng.uniform(low, high, size),
    "Weibull": lambda rng, size, scale, shape: scale * rng.weibull(shape, size),
}


@dataclass(frozen=True)
class NumPySampler:
    family: str
    arguments: tuple[Node, ...]

    def __call__(self, *params: Any, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return _BY_NUMPY[self.family](rng, size, *evaluate(self.arguments, [0, *params]))


@dataclass(frozen=True)
class Inversion:
    """Inverts a table of the distribution function."""

    integrator: Integrator

    def __call__(self, *params: Any, rng: np.random.Generator, size: tuple[int, ...]) -> Any:
        return self.integrator.quantile(1 - rng.random(size), params, nodes=513)


def sampler_of_variable(formula: Formula, integrator: Integrator) -> Sampler:
    """For a formula that came from a `sympy.stats` variable."""
    kind = type(formula.distribution)
    family = kind.__name__.removesuffix("Distribution")
    own = conditions_of(formula.distribution.set, formula.value)
    # The variable's own draws would leave a support that the user has narrowed.
    stated, whole = ({b[:2] for b in bounds_of(c, formula.value)} for c in (formula.support, own))
    if family not in _BY_NUMPY or not kind.__module__.startswith("sympy.") or stated != whole:
        return Inversion(integrator)
    return NumPySampler(family, tuple(map(lowering_of(formula).value, formula.distribution.args)))


def draw(
    kernel: Kernel,
    sampler: Sampler | None,
    params: Sequence[Any],
    size: Any,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws of shape `size`, or of the parameters' shape if that is None."""
    if sampler is None:
        raise NotImplementedError(
            "This formula has no sampler. Give from_sympy `sampler=`: "
            'a function of (*params, rng, size), or "inversion".'
        )
    params = list(map(arrays.as_numbers, params, kernel.inputs[1:]))
    shape = np.broadcast_shapes(*(x.shape for x in params))
    size = (
        shape if size is None else np.broadcast_shapes(size if np.ndim(size) == 0 else tuple(size))
    )
    if np.broadcast_shapes(shape, size) != size:
        raise ValueError(f"Parameters of shape {shape} do not fit size {size}.")
    if not arrays.evaluate(kernel, [0.0, *params])[1]:
        raise arrays.invalid_parameters(kernel)
    discrete = 0 in kernel.counts
    if 0 in size:
        return np.empty(size, np.int64 if discrete else np.float64)
    draws = np.asarray(sampler(*params, rng=rng, size=size))
    if draws.shape != size:
        raise ValueError(f"The sampler gave shape {draws.shape} for size {size}.")
    if discrete and np.any(draws != np.round(draws)):
        raise ValueError("The sampler gave a value that is not a whole number.")
    return draws.astype(np.int64 if discrete else np.float64)
