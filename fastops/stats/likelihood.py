"""A kernel with the manners of a SciPy distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastops.core import arrays
from fastops.core.kernel import Kernel


class Likelihood:
    """A likelihood on NumPy arrays. Arguments broadcast, and invalid parameters raise."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def logp_and_grad(self, *args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        """The log-density of each row, and its partial derivatives by the inputs' names."""
        kernel, inputs = self._select(*args, **kwargs)
        logp, *partials = evaluate(kernel, inputs, kernel.differentiable)
        names = [kernel.inputs[i] for i in kernel.differentiable]
        return logp, dict(zip(names, partials, strict=True))

    def rvs(self, *args: Any, size: Any = None, random_state: Any = None, **kwargs: Any) -> Any:
        """Exact draws. `random_state` is whatever `numpy.random.default_rng` takes."""
        kernel, inputs = self._select(0.0, *args, **kwargs)
        return arrays.sample(kernel, inputs[1:], size, np.random.default_rng(random_state))[()]

    def _logp(self, *args: Any, **kwargs: Any) -> Any:
        """The log-density of each row: -inf off the support."""
        return evaluate(*self._select(*args, **kwargs))[0]

    def _select(self, *args: Any, **kwargs: Any) -> tuple[Kernel, list[Any]]:
        """The kernel that serves these arguments, and its inputs."""
        return self.kernel, self.kernel.bind(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<fastops.stats.{self.kernel.name}{self.kernel.signature}>"


class Continuous(Likelihood):
    logpdf = Likelihood._logp


class Discrete(Likelihood):
    logpmf = Likelihood._logp


def likelihood_of(kernel: Kernel) -> Likelihood:
    return (Discrete if 0 in kernel.counts else Continuous)(kernel)


def evaluate(kernel: Kernel, inputs: Sequence[Any], partials: tuple[int, ...] = ()) -> list[Any]:
    """A kernel's result and some partials, as scalars where the inputs are scalars."""
    results, valid = arrays.evaluate(kernel, inputs, partials)
    if not valid:
        raise arrays.invalid_parameters(kernel)
    return [result[()] for result in results]
