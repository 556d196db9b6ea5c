"""What the factory's classes inherit. They add only data, so they pickle wherever they are made."""

import copyreg
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import cloudpickle
import numpy as np
from ngboost.distns.distn import ClassificationDistn, Distn, RegressionDistn
from scipy import stats

from fastops.core.arrays import as_numbers
from fastops.ngboost.family import Family
from fastops.symbolic.draws import Inversion, draw
from fastops.symbolic.graph import Node
from fastops.symbolic.operations import evaluate
from fastops.symbolic.quadrature import NotConverged

# The metric is singular if two parameters do one job.
RIDGE = 1e-8
# What an impossible row adds to the loss of a fit. Were that infinite, no step could lower it.
WORST_SCORE = 1e8


class Made(type):
    """The type of a class that may have been made at run time."""


def _reduce(cls: Made) -> Any:
    home = sys.modules.get(cls.__module__) if cls.__module__ != "__main__" else None
    if vars(home or object).get(cls.__qualname__) is cls:
        return cls.__qualname__
    return cloudpickle.loads, (cloudpickle.dumps(cls),)


copyreg.pickle(Made, _reduce)


class KernelScore(metaclass=Made):
    """The log score. It reads each parameter from the attribute of its symbol's name."""

    family: ClassVar[Family]
    # Added to the metric's diagonal for the natural gradient, to hold a parameter back.
    damping: Any = 0.0

    def score(self, Y: Any) -> np.ndarray:
        return self.family.score(Y, self.family.values_of(self))

    def d_score(self, Y: Any) -> np.ndarray:
        return self.family.d_score(Y, self.family.values_of(self))

    def metric(self, n_mc_samples: int = 100) -> np.ndarray:
        try:
            return self.family.metric(self.family.values_of(self))
        except NotConverged:
            # NGBoost's own estimate, from the distribution's `sample`.
            self.family.compiled.fisher.route = "monte carlo"
            state = np.random.get_state()
            np.random.seed(self.family.compiled.fisher.seed)
            try:
                return super().metric(n_mc_samples)  # type: ignore[misc]
            finally:
                np.random.set_state(state)

    def total_score(self, Y: Any, sample_weight: Any = None) -> float:
        scores = self.score(Y)
        return np.average(np.where(scores == np.inf, WORST_SCORE, scores), weights=sample_weight)

    def grad(self, Y: Any, natural: bool = True) -> np.ndarray:
        gradient = self.d_score(Y)
        if not natural:
            return gradient
        metric, each = np.array(self.metric()), np.arange(gradient.shape[1])
        # A parameter that is not a log has units, so only its own entry says what is small.
        diagonal = metric[:, each, each]
        ridge = RIDGE * (diagonal + (self.family.is_log | (diagonal == 0)))
        metric[:, each, each] += ridge + self.damping
        return np.linalg.solve(metric, gradient[..., None])[..., 0]


class KernelDistn(Distn, metaclass=Made):
    """A distribution for each row. Each parameter is an attribute of its symbol's name."""

    family: ClassVar[Family]
    title: ClassVar[str]
    defaults: ClassVar[dict[str, Any]]
    fit_fn: ClassVar[Callable | None]
    sample_fn: ClassVar[Callable | None]

    def __init__(self, params: Any, **extras: Any) -> None:
        super().__init__(params)
        if unknown := extras.keys() - self.defaults.keys():
            raise TypeError(f"{type(self).__name__} has no extra parameter `{min(unknown)}`.")
        fitted = zip(self.family.names, self.family.natural(params), strict=False)
        self.__dict__.update(dict(fitted) | self.defaults | extras)

    @classmethod
    def given(cls, **extras: Any) -> type:
        """A subclass with other defaults for the extra parameters: `BetaBinomial.given(n=20)`."""
        KernelDistn.__init__(object.__new__(cls), np.zeros(cls.n_params), **extras)
        return Made(cls.__name__, (cls,), {"defaults": cls.defaults | extras})

    @classmethod
    def fit(cls, Y: Any, **extras: Any) -> np.ndarray:
        """The internal parameters from which boosting starts."""
        y = as_numbers(Y, "Y").astype(float)
        if not y.size or not np.isfinite(y).all():
            raise ValueError("Y is empty, or has values that are missing or infinite.")
        # From an instance, since a subclass may set them in its __init__.
        blank = cls(np.zeros((cls.n_params, 1)))
        blank.__dict__.update(extras)
        fixed = cls.family.values_of(blank)[cls.n_params :]
        if cls.fit_fn:
            start = np.asarray(cls.fit_fn(Y, **extras), float)
        else:
            start = cls.family.maximum_likelihood(y, fixed)
        cls.family.refuse_impossible(y, [*cls.family.natural(start), *fixed], cls.title)
        return start

    @classmethod
    def fisher_route(cls) -> str | None:
        """How the latest metric was found."""
        return cls.family.compiled.fisher.route

    @property
    def params(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.family.names}

    def __getitem__(self, key: Any) -> "KernelDistn":
        part = type(self)(self._params[:, key])
        for name in self.defaults:
            extra = getattr(self, name)
            setattr(
                part, name, np.asarray(extra)[key] if np.shape(extra) == (len(self),) else extra
            )
        return part

    def sample(self, m: int) -> np.ndarray:
        """`m` draws for each row. As in NGBoost, `numpy.random.seed` fixes them."""
        if self.sample_fn:
            return self.sample_fn(self, m)
        rng = np.random.default_rng(np.random.randint(2**32, size=4, dtype=np.uint32))
        return self._draw((m, *np.shape(self._params)[1:]), rng)

    def logpdf(self, Y: Any) -> np.ndarray:
        return -self.family.score(Y, self._values)

    def pdf(self, Y: Any) -> np.ndarray:
        return np.exp(self.logpdf(Y))

    logpmf, pmf = logpdf, pdf

    @property
    def _values(self) -> list[Any]:
        return self.family.values_of(self)

    def _draw(self, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        compiled = self.family.compiled
        sampler = compiled.sampler or Inversion(compiled.integrator)
        return draw(compiled.kernel, sampler, self._values, size, rng)


class Regression(KernelDistn, RegressionDistn):
    """It has the methods of its SciPy distribution, or else the usual ones by quadrature."""

    mean_fn: ClassVar[Callable | None]
    scipy_dist_cls: ClassVar[Any]
    scipy_arguments: ClassVar[dict[str, Node]]

    @cached_property
    def dist(self) -> Any:
        """Made only when asked for: freezing one costs more than a score of 10,000 rows."""
        if self.scipy_dist_cls is None:
            return _ByQuadrature(self.family, self._values)
        arguments = evaluate(list(self.scipy_arguments.values()), [0, *self._values])
        if isinstance(self.scipy_dist_cls, stats.rv_discrete):
            # Some versions draw only if a number of trials has an integer type.
            arguments = [
                x.astype(int) if np.all(x % 1 == 0) and np.all(abs(x) < 2**53) else x
                for x in arguments
            ]
        return self.scipy_dist_cls(**dict(zip(self.scipy_arguments, arguments, strict=True)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "dist" or not hasattr(self.dist, name):
            raise AttributeError(f"{self.title} has no attribute {name!r}")
        return getattr(self.dist, name)

    def mean(self) -> np.ndarray:
        return self.mean_fn(self) if self.mean_fn else self.dist.mean()

    def _draw(self, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        if self.scipy_dist_cls is None:
            return super()._draw(size, rng)
        return self.dist.rvs(size=size, random_state=rng)


class Classification(KernelDistn, ClassificationDistn):
    probabilities: ClassVar[list[Node]]

    def class_probs(self) -> np.ndarray:
        *columns, _ = np.broadcast_arrays(
            *evaluate(self.probabilities, [0, *self._values]), self._values[0]
        )
        probabilities = np.column_stack(columns)
        totals = probabilities.sum(axis=1, keepdims=True)
        if not (np.all(probabilities >= 0) and np.all((totals > 0) & (totals < np.inf))):
            raise ValueError("`class_prob_exprs` gives a negative probability, or no finite total.")
        return probabilities / totals

    def ppf(self, q: Any) -> np.ndarray:
        cumulative = self.class_probs().cumsum(axis=1)[:, :-1]
        return (np.asarray(q)[..., None] > cumulative).sum(axis=-1)

    def _draw(self, size: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return self.ppf(1 - rng.random(size))


class _ByQuadrature:
    """The most used methods of a frozen SciPy distribution."""

    def __init__(self, family: Family, values: list[Any]) -> None:
        self._integrator, self._values = family.compiled.integrator, values

    def cdf(self, y: Any) -> np.ndarray:
        return self._integrator.cdf(y, self._values)

    def sf(self, y: Any) -> np.ndarray:
        return self._integrator.sf(y, self._values)

    def ppf(self, q: Any) -> np.ndarray:
        return self._integrator.quantile(q, self._values)

    def median(self) -> np.ndarray:
        return self.ppf(0.5)

    def interval(self, confidence: Any) -> tuple[np.ndarray, np.ndarray]:
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def mean(self) -> np.ndarray:
        return self._integrator.moment(self._values)

    def var(self) -> np.ndarray:
        return self._integrator.moment(self._values, self.mean(), 2)

    def std(self) -> np.ndarray:
        return np.sqrt(self.var())
