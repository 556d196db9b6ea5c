"""A PyMC distribution that a kernel serves.

A distribution is a `KernelRV`, which says what the variable is, and a `KernelDistribution`, which
takes the user's arguments. A drop-in lists PyMC's own Op and class as their second bases, and so
keeps PyMC's spellings, transform, starting point and printing. Any other distribution defines
`dist` and `support_point` as PyMC's classes do.
"""

from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_icdf_parameters, check_icdf_value
from pymc.distributions.distribution import Continuous, Discrete, Distribution, DistributionMeta
from pymc.distributions.shape_utils import maybe_resize
from pymc.logprob.abstract import _icdf, _logccdf, _logcdf, _logprob
from pytensor.compile import optdb
from pytensor.graph.basic import Apply
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable

from fastops import _core
from fastops.core import arrays
from fastops.core.kernel import Kernel, built_in, class_name
from fastops.distributions import numba_draws
from fastops.distributions.observed import Fault, checked_observations
from fastops.ops.density import checked_logp

# Past this, doubles skip whole numbers.
LARGEST_COUNT = 2**53


class KernelRV(RandomVariable):
    """A scalar random variable whose density and draws come from a kernel.

    The kernel is a class attribute or an argument. PyMC's functions are registered once, for this
    class, and call the methods below, so an Op made at run time pickles like any other.
    """

    __props__: tuple[str, ...] = (*RandomVariable.__props__, "kernel")
    __str__ = RandomVariable.__str__

    kernel: Kernel
    # The kernel's names for the Op's parameters, if the Op has them in another order.
    parameters: tuple[str, ...] = ()

    def __init__(self, kernel: Kernel | None = None, **props: Any) -> None:
        self.kernel = kernel or self.kernel
        self.parameters = self.parameters or self.kernel.inputs[1:]
        title = class_name(self.kernel.name)
        defaults = {
            "name": getattr(self, "name", title),
            "signature": ",".join(["()"] * len(self.parameters)) + "->()",
            "dtype": "int64" if 0 in self.kernel.counts else "floatX",
        }
        super().__init__(**defaults | props)
        if not hasattr(self, "_print_name"):
            self._print_name = (self.name, rf"\operatorname{{{self.name}}}")

    def in_kernel_order(self, params: Sequence[Any]) -> list[Any]:
        return [params[self.parameters.index(name)] for name in self.kernel.inputs[1:]]

    def rng_fn(self, rng: np.random.Generator, *args: Any) -> np.ndarray:
        *params, size = args
        return arrays.sample(self.kernel, self.in_kernel_order(params), size, rng)

    def logp(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return checked_logp(self.kernel, value, *self.in_kernel_order(params))

    def logcdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return self._companion("logcdf", value, params)

    def logccdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        return self._companion("logccdf", value, params)

    def icdf(self, value: TensorVariable, *params: TensorVariable) -> TensorVariable:
        # PyMC turns a failed check of a logp into -inf, which is no answer for a quantile.
        quantile, valid = self._companion("icdf", value, params).owner.inputs
        quantile = check_icdf_value(quantile, value)
        return check_icdf_parameters(quantile, valid, msg=self.kernel.requirement)

    def faults(self, value: np.ndarray, **known: np.ndarray) -> Iterator[Fault]:
        """The observations that no parameter could produce, by cause.

        `known` has each parameter by name. One that is not a constant is NaN, so that `<`, `>`
        and `==` find no fault with it. Missing values are passed over, whatever this yields.
        """
        yield Fault(np.isinf(value), "is infinite")
        if 0 in self.kernel.counts:
            yield Fault(value != np.floor(value), "is not a whole number")
            yield Fault(value < 0, "is a negative count")
            yield Fault(value > LARGEST_COUNT, "is a count above 2**53")

    def _companion(
        self, part: str, value: TensorVariable, params: Sequence[TensorVariable]
    ) -> TensorVariable:
        name = f"{self.kernel.name}__{part}"
        if name not in _core.BUILT_IN:
            raise NotImplementedError(f"{self._print_name[0]} has no {part}.")
        return checked_logp(built_in(name), value, *self.in_kernel_order(params))


@_logprob.register(KernelRV)
def _kernel_logp(op: KernelRV, values: Any, rng: Any, size: Any, *params: Any, **_: Any) -> Any:
    [value] = values
    return maybe_resize(op.logp(value, *params), size)


def _register_with_stock_fallback(function: Callable, method: str) -> None:
    """Serve one of PyMC's functions by a method, or else as the Op's stock base class does."""

    def serve(op: KernelRV, value: Any, rng: Any, size: Any, *params: Any, **_: Any) -> Any:
        try:
            result = getattr(op, method)(pt.as_tensor_variable(value), *params)
        except NotImplementedError:
            bases = type(op).__mro__
            stock = function.dispatch(bases[bases.index(KernelRV) + 1])  # type: ignore[attr-defined]
            return stock(op, value, rng, size, *params)
        return maybe_resize(result, size)

    function.register(KernelRV, serve)  # type: ignore[attr-defined]


_register_with_stock_fallback(_logcdf, "logcdf")
_register_with_stock_fallback(_logccdf, "logccdf")
_register_with_stock_fallback(_icdf, "icdf")


@node_rewriter([KernelRV])
def _numba_draws(fgraph: Any, node: Apply) -> Any:
    return numba_draws.in_one_call(node) if node.op.kernel.draw else None


@node_rewriter([KernelRV])
def _jax_draws(fgraph: Any, node: Apply) -> None:
    """Changes nothing. JAX is optional and slow to import, so its sampler registers only now."""
    import_module("fastops.distributions.jax_draws")


# After generators are marked for use in place, and before PyTensor wraps random variables.
optdb.register("fastops_numba_draws", in2out(_numba_draws), "numba", position=99.9)
optdb.register("fastops_jax_draws", in2out(_jax_draws), "jax", position=99.9)

# The keywords of a model variable that are not for `dist`, or that only give it a size.
_MODEL_KEYWORDS = {"dims", "initval", "total_size", "transform", "default_transform"}
_SIZE_KEYWORDS = {"shape", "size"}


class KernelDistribution(Distribution):
    """A PyMC class for a `KernelRV`. It checks observed data before PyMC casts it."""

    def __new__(cls, name: str, *args: Any, observed: Any = None, **kwargs: Any) -> Any:
        if observed is not None:
            own = {key: kwargs[key] for key in kwargs.keys() - _MODEL_KEYWORDS - _SIZE_KEYWORDS}
            observed = checked_observations(name, cls.dist(*args, **own), observed)
        return super().__new__(cls, name, *args, observed=observed, **kwargs)


def distribution_of(rv_op: KernelRV, doc: str | None = None) -> type[KernelDistribution]:
    """A PyMC class, made at run time, whose arguments are those of the Op's kernel."""

    def dist(cls: type[KernelDistribution], *args: Any, **kwargs: Any) -> TensorVariable:
        named = {name: kwargs.pop(name) for name in rv_op.parameters if name in kwargs}
        _, *params = rv_op.kernel.bind(0.0, *args, **named)
        return Distribution.dist.__func__(cls, params, **kwargs)

    kind = Discrete if 0 in rv_op.kernel.counts else Continuous
    members = {"dist": classmethod(dist), "__doc__": doc}
    made = DistributionMeta(rv_op.name, (KernelDistribution, kind), members)
    # Set afterwards, or PyMC would count every Op of this class as an instance of `made`.
    made.rv_op, made.rv_type = rv_op, type(rv_op)
    return made
