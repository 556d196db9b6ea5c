"""Draws under Numba. PyTensor would call a sampler once a row; the driver takes all at once."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from pymc.distributions.shape_utils import rv_size_is_none
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key
from pytensor.link.numba.dispatch.compile_ops import numba_deepcopy

from fastops import _core
from fastops.core import arrays
from fastops.core.kernel import Kernel
from fastops.ops import numba_bridge
from fastops.ops.base import VERSION_KEY, readable

_INTERRUPTED = _core.INTERRUPTED


class Draws(Op):
    """Takes a generator, an array that lends its shape, and the kernel's parameters."""

    __props__ = ("kernel", "output_type", "inplace")

    def __init__(self, kernel: Kernel, output_type: pt.TensorType, inplace: bool) -> None:
        self.kernel, self.output_type, self.inplace = kernel, output_type, inplace
        self.destroy_map = {0: [0]} if inplace else {}

    def make_node(self, rng: Variable, frame: Variable, *params: Variable) -> Apply:
        return Apply(self, [rng, frame, *map(readable, params)], [rng.type(), self.output_type()])

    def perform(self, node: Apply, inputs: Sequence[Any], storage: Sequence[list]) -> None:
        raise NotImplementedError("Only the Numba back end has this Op.")


def in_one_call(node: Apply) -> list[Variable]:
    """The outputs of a `KernelRV`'s node, from a `Draws`."""
    op, (rng, size, *params) = node.op, node.inputs
    shape = pt.broadcast_shape(*params) if rv_size_is_none(size) else tuple(size)
    frame = pt.empty(shape, dtype="uint8")
    draws = Draws(op.kernel, node.outputs[1].type, op.inplace)
    return draws(rng, frame, *op.in_kernel_order(params))


@intrinsic
def _bitgen(_context: Any, bit_generator: Any) -> Any:
    """A pointer to NumPy's `bitgen_t`. Numba keeps its members, but not its address."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        fields = cgutils.create_struct_proxy(bit_generator)(context, builder, value=args[0])
        # The last is `next_raw`, which no sampler calls.
        functions = ["next_uint64", "next_uint32", "next_double", "next_uint64"]
        members = [fields.state, *(getattr(fields, f"fnptr_{name}") for name in functions)]
        struct = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, members))
        return builder.bitcast(struct, cgutils.voidptr_t)

    return types.voidptr(bit_generator), lower


@intrinsic
def _reraise_if(_context: Any, condition: Any) -> Any:
    """Leaves the compiled function with the Python exception that is already set."""

    def lower(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        with builder.if_then(args[0], likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(condition), lower


@register_funcify_and_cache_key(Draws)
def _funcify(op: Draws, node: Apply, **_: Any) -> tuple[Callable, str]:
    _rng, frame, *params = node.inputs
    spans = [(x, [not flat for flat in x.type.broadcastable]) for x in params]
    spans.append((frame, [True] * frame.ndim))
    words = arrays.sampler(op.kernel, tuple((np.dtype(x.dtype), tuple(s)) for x, s in spans))
    inplace, dtype, call = op.inplace, np.dtype(op.output_type.dtype), numba_bridge.draw
    invalid = str(arrays.invalid_parameters(op.kernel))
    no_memory = next(status for status, (kind, _) in _core.ERRORS.items() if kind is MemoryError)

    @numba_njit
    def fastops_draws(rng: Any, frame: Any, *params: Any) -> Any:
        if not inplace:
            rng = numba_deepcopy(rng)
        draws, valid = np.empty(frame.shape), np.empty(())
        operands = params + (frame, draws, valid)  # noqa: RUF005  (Numba cannot unpack here)
        status = call((words, operands, _bitgen(rng.bit_generator)))
        _reraise_if(status == _INTERRUPTED)
        if status == no_memory:
            raise MemoryError
        if status:
            raise ValueError("The parameters of a distribution do not fit its size.")
        if not valid.item():
            raise ValueError(invalid)
        return rng, np.asarray(draws, dtype)

    # Numba generates its code from this module and the bridge, and from the constants above.
    source = inspect.getsource(sys.modules[__name__]) + inspect.getsource(numba_bridge)
    statuses = (no_memory, _INTERRUPTED)
    key = repr((VERSION_KEY, source, words.tolist(), inplace, dtype.name, invalid, statuses))
    return fastops_draws, hashlib.sha256(key.encode()).hexdigest()
