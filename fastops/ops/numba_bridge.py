"""Calling the driver from Numba, by a named symbol so that compiled graphs stay cacheable."""

import hashlib
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic
from pytensor.graph.basic import Apply
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from fastops import _core
from fastops.ops.base import VERSION_KEY, DriverOp, NativeOp

_POINTER = cgutils.voidptr_t


def external(name: str, address: int) -> Any:
    """A Numba function for the C function `int f(...)` at an address.

    It takes a tuple of arguments. An array is passed as its data, a tuple of arrays as an
    `fo_array *`, and a number as it is. Call this at import: an unknown symbol is a segfault.
    """
    symbol = f"fastops_{name}_{VERSION_KEY}"
    llvmlite.binding.add_symbol(symbol, address)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[0])
        passed = [
            _argument(context, builder, kind, value)
            for kind, value in zip(signature.args[0], values, strict=True)
        ]
        prototype = ir.FunctionType(ir.IntType(32), [value.type for value in passed])
        function = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        return builder.call(function, passed)

    @intrinsic
    def call(_context: Any, arguments: Any) -> Any:
        return types.int32(arguments), lower

    return call


def _argument(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return builder.bitcast(context.make_array(kind)(context, builder, value).data, _POINTER)
    if not isinstance(kind, types.BaseTuple):
        return value
    records = cgutils.alloca_once(builder, _POINTER, size=3 * len(kind))
    for i, member in enumerate(cgutils.unpack_tuple(builder, value)):
        array = context.make_array(kind[i])(context, builder, member)
        fields = [array.data, array._get_ptr_by_name("shape"), array._get_ptr_by_name("strides")]
        for j, field in enumerate(fields):
            builder.store(
                builder.bitcast(field, _POINTER), cgutils.gep(builder, records, 3 * i + j)
            )
    return builder.bitcast(records, _POINTER)


def _type_check(node: Apply) -> Any:
    """A Numba function of a tuple: whether it holds arrays of the types of a node's inputs.

    PyMC has PyTensor trust its inputs, and C would misread any other type.
    """
    declared = [(from_dtype(np.dtype(x.dtype)), x.ndim) for x in node.inputs]

    @intrinsic
    def check(_context: Any, arrays: Any) -> Any:
        given = [(x.dtype, x.ndim) for x in arrays if isinstance(x, types.Array)]
        return types.boolean(arrays), lambda *_: ir.Constant(ir.IntType(1), given == declared)

    return check


def _source(op: NativeOp, node: Apply) -> str:
    inputs = [f"x{i}" for i in range(len(node.inputs))]
    outputs = [f"y{i}" for i in range(len(node.outputs))]
    lines = [f"def fastops_run({', '.join(inputs)}):"]
    expected = ", ".join(f"{x.ndim}-d {x.dtype}" for x in node.inputs)
    lines.append(f"if not typed(({', '.join(inputs)},)): raise TypeError('Expected {expected}.')")
    for name, sources in zip(outputs, op.shape_sources(node), strict=True):
        shape = "".join("1, " if at is None else f"x{at[0]}.shape[{at[1]}], " for at in sources)
        lines.append(f"{name} = np.empty(({shape}))")
    lines.append(f"status = run((words, ({', '.join(inputs + outputs)},)))")
    for status, (error, message) in op.module.ERRORS.items():
        lines.append(f"if status == {status}: raise {error.__name__}({message!r})")
    lines.append(f"return {', '.join(outputs)}")
    return "\n    ".join(lines)


def register(op_class: type[NativeOp]) -> None:
    """Make a class of Ops run under Numba."""
    name = op_class.module.__name__.replace(".", "_")
    run = external(name, op_class.module.RUN_ADDRESS)

    @register_funcify_and_cache_key(op_class)
    def funcify(op: NativeOp, node: Apply, **_: Any) -> tuple[Callable, str]:
        source, words = _source(op, node), op.words(node)
        scope = {"np": np, "run": run, "words": words, "typed": _type_check(node)}
        function = compile_numba_function_src(source, "fastops_run", scope)
        key = hashlib.sha256(f"{VERSION_KEY}{name}{words.tolist()}{source}".encode()).hexdigest()
        return numba_njit(function), key


register(DriverOp)
draw = external("draw", _core.DRAW_ADDRESS)
