"""Loads a density file as a kernel, compiled for this machine."""

import ctypes
from functools import cache
from inspect import Parameter, Signature

from fastops import _core
from fastops.core.compiler import digest, shared_library
from fastops.core.flags import flags_for
from fastops.core.kernel import Kernel


@cache
def load(source: str, names: tuple[str, ...], requirement: str) -> Kernel:
    """The kernel of a density file, whose inputs Python calls by `names`.

    It pickles as these arguments, so another process builds it if its own cache does not have it.
    """
    name = f"formula_{digest(source.encode())}"
    library = shared_library(source, flags_for(name, _core.TARGET), "A kernel from a formula")
    address = ctypes.addressof(ctypes.c_char.in_dll(library, f"fo_{name}_{_core.TARGET}"))
    kernel = Kernel(name, address, (load, (source, names, requirement)))
    kernel.inputs, kernel.requirement = names, requirement
    kernel.signature = Signature([Parameter(x, Parameter.POSITIONAL_OR_KEYWORD) for x in names])
    return kernel
