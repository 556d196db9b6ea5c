# cython: language_level=3, boundscheck=False, wraparound=False
"""The compiled kernels as Python sees them: their table, and running a program on arrays."""

import os

cimport numpy as np
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport int64_t, intptr_t, uint64_t, uintptr_t
from numpy.random cimport bitgen_t

np.import_array()

cdef extern from "dispatch.h":
    ctypedef bint flag "bool"
    enum:
        FO_MAX_DIMS, FO_MAX_INPUTS, FO_MAX_STAGES, FO_RESULT, FO_FIRST_PARTIAL
        FO_OK, FO_BAD_SHAPE, FO_BAD_INDEX, FO_NO_MEMORY, FO_NO_KERNEL, FO_INTERRUPTED
        FO_CONSTANT, FO_LOAD, FO_GATHER, FO_WEIGHT, FO_VALID, FO_APPLY, FO_STAGE, FO_DRAW
        FO_SUM, FO_SCATTER, FO_REPORT
        FO_FLOAT64, FO_FLOAT32, FO_INT64, FO_INT32, FO_INT16, FO_INT8, FO_UINT8
    ctypedef struct fo_stage:
        uint64_t reads, writes
    ctypedef struct fo_kernel:
        const char *signature
        const char *requirement
        const char *statistics
        uint64_t fixed, counts, log_links, logit_links
        const fo_stage **stages
        const fo_stage *draw
    ctypedef struct fo_program:
        int64_t inputs, outputs
    ctypedef struct fo_operand:
        int64_t ndim, like
        int64_t *axes
    ctypedef struct fo_array:
        void *data
        const intptr_t *shape
        const intptr_t *strides
    ctypedef struct fo_random:
        pass
    ctypedef struct fo_host:
        const fo_random *random
        flag (*interrupted)() noexcept nogil
    ctypedef struct fo_function:
        const char *name
    ctypedef struct fo_entry:
        const char *name
        const fo_kernel *kernel
    ctypedef struct fo_target:
        const char *name
        flag (*supported)()
        const fo_function *functions
        const fo_entry *kernels
    const fo_target *fo_targets
    const char *fo_abi_digest
    void fo_use_target(const fo_target *)
    flag fo_register(int64_t, const fo_kernel *)
    const fo_operand *fo_first_operand(const fo_program *)
    const fo_operand *fo_next_operand(const fo_operand *)
    flag fo_row_shape(const fo_program *, const fo_array *, intptr_t *)
    int fo_run(const fo_program *, const fo_array *) nogil
    int fo_run_hosted(const fo_program *, const fo_array *, fo_host) nogil

cdef extern from "random/numpy_random.h":
    fo_random fo_numpy_random(bitgen_t *) nogil

ABI_DIGEST = fo_abi_digest.decode()
MAX_DIMS, MAX_INPUTS, MAX_STAGES = FO_MAX_DIMS, FO_MAX_INPUTS, FO_MAX_STAGES
RESULT, FIRST_PARTIAL = FO_RESULT, FO_FIRST_PARTIAL
OPCODES = dict(
    constant=FO_CONSTANT, load=FO_LOAD, gather=FO_GATHER, valid=FO_VALID, apply=FO_APPLY,
    stage=FO_STAGE, draw=FO_DRAW, sum=FO_SUM, scatter=FO_SCATTER, report=FO_REPORT, weight=FO_WEIGHT,
)
TYPES = dict(
    float64=FO_FLOAT64, float32=FO_FLOAT32, int64=FO_INT64, int32=FO_INT32, int16=FO_INT16,
    int8=FO_INT8, uint8=FO_UINT8, bool=FO_UINT8,
)
ERRORS = {
    FO_BAD_SHAPE: (ValueError, "The shapes of a likelihood's value and parameters do not match."),
    FO_BAD_INDEX: (IndexError, "An index into a likelihood's parameter is out of bounds."),
    FO_NO_MEMORY: (MemoryError, "No memory is left for a likelihood's scratch space."),
    FO_NO_KERNEL: (RuntimeError, "A likelihood's kernel is not loaded in this process."),
}
RUN_ADDRESS, DRAW_ADDRESS = <uintptr_t>&fo_run, <uintptr_t>&draw
INTERRUPTED = FO_INTERRUPTED

SUPPORTED_TARGETS = {}
FUNCTIONS = {}
BUILT_IN = {}


cdef str start():
    cdef int i = 0
    while fo_targets[i].name:
        if fo_targets[i].supported():
            SUPPORTED_TARGETS[fo_targets[i].name.decode()] = i
        i += 1
    name = os.environ.get("FASTOPS_TARGET", "").strip().lower() or next(iter(SUPPORTED_TARGETS))
    if name not in SUPPORTED_TARGETS:
        raise ImportError(
            f"FASTOPS_TARGET is {name!r}, but this machine runs {', '.join(SUPPORTED_TARGETS)}."
        )
    cdef const fo_target *target = fo_targets + <int>SUPPORTED_TARGETS[name]
    fo_use_target(target)
    i = 0
    while target.functions[i].name:
        FUNCTIONS[target.functions[i].name.decode()] = i
        i += 1
    i = 0
    while target.kernels[i].name:
        BUILT_IN[target.kernels[i].name.decode()] = <uintptr_t>target.kernels[i].kernel
        i += 1
    return name


TARGET = start()


def register(int64_t identifier, uintptr_t address):
    """Make the kernel at an address available to programs, and describe it."""
    cdef const fo_kernel *kernel = <const fo_kernel *>address
    if not fo_register(identifier, kernel):
        raise MemoryError
    cdef int i
    return dict(
        signature=kernel.signature.decode(),
        requirement=kernel.requirement.decode(),
        statistics=kernel.statistics.decode() if kernel.statistics else None,
        fixed=kernel.fixed | kernel.counts,
        counts=kernel.counts,
        log_links=kernel.log_links,
        logit_links=kernel.logit_links,
        stages=[
            (kernel.stages[i].reads, kernel.stages[i].writes)
            for i in range(FO_MAX_STAGES)
            if kernel.stages[i]
        ],
        draw=(kernel.draw.reads, kernel.draw.writes) if kernel.draw else None,
    )


cdef flag signalled() noexcept nogil:
    with gil:
        return check_signals() != 0


cdef extern from "Python.h":
    # Without Cython's check: the exception stays set until the driver has returned.
    int check_signals "PyErr_CheckSignals"()


cdef int draw(const fo_program *program, const fo_array *arrays, bitgen_t *bits) noexcept nogil:
    """fo_run for a program that draws. The caller owns the generator meanwhile."""
    cdef fo_random random = fo_numpy_random(bits)
    cdef fo_host host
    host.random, host.interrupted = &random, signalled
    return fo_run_hosted(program, arrays, host)


cdef int raise_for(int status) except -1:
    if status == FO_INTERRUPTED:
        return -1
    if status != FO_OK:
        kind, message = ERRORS[status]
        raise kind(message)
    return 0


cdef inline fo_array describe(np.ndarray array) noexcept:
    return fo_array(np.PyArray_DATA(array), <intptr_t *>array.shape, <intptr_t *>array.strides)


cdef list execute(const fo_program *program, tuple inputs, const fo_random *random):
    cdef intptr_t rows[FO_MAX_DIMS]
    cdef np.npy_intp shape[FO_MAX_DIMS]
    cdef const fo_operand *operand = fo_first_operand(program)
    cdef int i, d, status
    cdef list outputs = []
    cdef fo_host host
    host.random, host.interrupted = random, signalled
    cdef fo_array *arrays = <fo_array *>PyMem_Malloc(
        (program.inputs + program.outputs) * sizeof(fo_array)
    )
    if not arrays:
        raise MemoryError
    try:
        for i in range(program.inputs):
            arrays[i] = describe(<np.ndarray?>inputs[i])
            operand = fo_next_operand(operand)
        if not fo_row_shape(program, arrays, rows):
            raise_for(FO_BAD_SHAPE)
        for i in range(program.outputs):
            for d in range(operand.ndim):
                if operand.like >= 0:
                    shape[d] = arrays[operand.like].shape[d]
                else:
                    shape[d] = rows[operand.axes[d]] if operand.axes[d] >= 0 else 1
            outputs.append(np.PyArray_EMPTY(operand.ndim, shape, np.NPY_FLOAT64, 0))
            arrays[program.inputs + i] = describe(outputs[i])
            operand = fo_next_operand(operand)
        with nogil:
            status = fo_run_hosted(program, arrays, host)
        raise_for(status)
        return outputs
    finally:
        PyMem_Free(arrays)


def run(np.ndarray words, tuple inputs, bit_generator=None):
    """Run a program on arrays of the types and dimensions that it declares."""
    cdef const fo_program *program = <const fo_program *>np.PyArray_DATA(words)
    cdef fo_random random
    if bit_generator is None:
        return execute(program, inputs, NULL)
    random = fo_numpy_random(
        <bitgen_t *>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")
    )
    with bit_generator.lock:
        return execute(program, inputs, &random)


# For PyTensor's C back end.
execute_capsule = PyCapsule_New(<void *>execute, "fastops._core.execute_capsule", NULL)
