"""Calling the driver from JAX on the CPU, under `jit`, `grad` and `vmap`."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.link.jax.dispatch import jax_funcify

from fastops import _core
from fastops.core import program
from fastops.core.compiler import shared_library
from fastops.core.flags import COMMON_FLAGS
from fastops.core.folding import fold_constants
from fastops.core.program import Input, Output
from fastops.ops.base import VERSION_KEY
from fastops.ops.density import Curvature, Density, RowOp

# A kernel's inputs by number, where they are constant.
Constants = dict[int, np.ndarray]


class JaxDensity(Density):
    """A density that is not to be fused, because JAX may yet differentiate it."""


def hand_to_jax(fgraph: FunctionGraph, node: Apply) -> list[tuple[Variable, Variable]]:
    """The replacements that leave a density with just the partials that the graph reads."""
    if type(node.op) is not Density:
        return []
    partials = zip(node.op.partials, node.outputs[2:], strict=True)
    used = {i: output for i, output in partials if fgraph.clients[output]}
    outputs = JaxDensity(node.op.kernel, node.op.linked, tuple(used))(*node.inputs)
    return list(zip([*node.outputs[:2], *used.values()], outputs, strict=True))


@jax_funcify.register(RowOp)
def _funcify(op: RowOp, node: Apply, **_: Any) -> Callable:
    constants = {
        i: np.asarray(x.data) for i, x in enumerate(node.inputs) if isinstance(x, Constant)
    }

    def evaluate(*inputs: Any) -> Any:
        arrays = [jnp.asarray(x) for x in inputs]
        call = _differentiable if isinstance(op, Density) else _call
        results = call(op, constants, arrays)
        return results if len(results) > 1 else results[0]

    return evaluate


def _differentiable(op: Any, constants: Constants, inputs: Sequence[jax.Array]) -> list[jax.Array]:
    kernel = op.kernel

    @jax.custom_jvp
    def density(*primals: jax.Array) -> list[jax.Array]:
        return _call(op, constants, primals)

    def forward(primals: Sequence[jax.Array], tangents: Sequence[Any]) -> tuple[list, list]:
        moving = [
            i
            for i, tangent in enumerate(tangents)
            if not isinstance(tangent, SymbolicZero) and i not in kernel.counts
        ]
        for i in set(moving) - set(kernel.differentiable):
            raise NotImplementedError(op.why_fixed(i))
        wanted = tuple(sorted({*op.partials, *moving}))
        wider = Density(kernel, op.linked, wanted)
        logp, valid, *partials = _differentiable(wider, constants, primals)
        slopes = dict(zip(wanted, partials, strict=True))

        changes = [jnp.zeros_like(logp)] * (1 + len(op.partials))
        for i in moving:
            second = Curvature(kernel, op.linked, op.partials, i)
            rates = [slopes[i], *(_call(second, constants, primals) if op.partials else [])]
            changes = [c + rate * tangents[i] for c, rate in zip(changes, rates, strict=True)]
        results = [logp, valid, *(slopes[i] for i in op.partials)]
        return results, [changes[0], jnp.zeros_like(valid), *changes[1:]]

    density.defjvp(forward, symbolic_zeros=True)
    return density(*inputs)


def _call(op: RowOp, constants: Constants, arrays: Sequence[jax.Array]) -> list[jax.Array]:
    _require_cpu()
    shape = jnp.broadcast_shapes(*(array.shape for array in arrays))
    ndim = len(shape)
    leaves = []
    for i, array in enumerate(arrays):
        source = constants.get(i, array)
        axes = tuple(-1 if n == 1 else d for d, n in enumerate(array.shape, ndim - array.ndim))
        leaves.append(Input(source, source.dtype.name, axes))
    results = op.results([program.load(leaf) for leaf in leaves])
    outputs = [Output(value, () if value is None else tuple(range(ndim))) for value in results]
    unread = [leaf for leaf in leaves if leaf not in program.inputs_of(outputs)]
    outputs = fold_constants(op.kernel, ndim, outputs, op.linked)

    # Without 64-bit mode, JAX narrows the constants that it is given.
    canonical = jax.dtypes.canonicalize_dtype
    passed = {
        array: replace(array, dtype=canonical(array.dtype).name)
        for array in [*program.inputs_of(outputs), *unread]
    }
    outputs = program.substitute(outputs, {}, passed)
    words = program.assemble(op.kernel, ndim, list(passed.values()), outputs, op.linked).array
    types = [jax.ShapeDtypeStruct(shape if o.axes else (), canonical("float64")) for o in outputs]
    call = jax.ffi.ffi_call(_target(), types, vmap_method="sequential")
    return list(call(*(jnp.asarray(array.source) for array in passed), program=words))


def _require_cpu() -> None:
    device = jax.config.jax_default_device or jax.default_backend()
    platform = getattr(device, "platform", device)
    if platform != "cpu":
        raise RuntimeError(
            f"fastops' kernels run on the CPU, but JAX is set to use {platform}. Set the "
            "environment variable JAX_PLATFORMS=cpu before starting Python, or use PyMC's own "
            "distribution on this device."
        )


@cache
def _target() -> str:
    """Builds and registers the handler, and returns its name."""
    source = f'/* jaxlib {jax.lib.__version__} */\n#include "jax/handler.h"\n'
    library = shared_library(
        source, [*COMMON_FLAGS, f"-I{jax.ffi.include_dir()}"], "fastops under JAX"
    )
    ctypes.c_void_p.in_dll(library, "fo_xla_run").value = _core.RUN_ADDRESS
    messages = (ctypes.c_char_p * (max(_MESSAGES) + 1)).in_dll(library, "fo_xla_messages")
    for status, message in _MESSAGES.items():
        messages[status] = message
    name = f"fastops_{VERSION_KEY}"
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(library.fo_xla_handler), platform="cpu")
    return name


# The handler points into these, so they live as long as the process.
_MESSAGES = {status: message.encode() for status, (_, message) in _core.ERRORS.items()}
