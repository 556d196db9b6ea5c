# cython: language_level=3, boundscheck=False, wraparound=False
"""The routines of csrc/gp as Python sees them, with SciPy's BLAS and LAPACK plugged in."""

import ctypes

from scipy.linalg import cython_blas, cython_lapack

from fastops._core import TARGET

cimport numpy as np
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport int64_t, intptr_t, uintptr_t

np.import_array()

cdef extern from "gp/gp.h":
    enum:
        FO_OK, FO_BAD_SHAPE, FO_NO_MEMORY
        GP_MATRIX, GP_DIAGONAL, GP_EXPQUAD, GP_MATERN12, GP_MATERN32, GP_MATERN52
        GP_FACTOR, GP_PRODUCT, GP_TRANSPOSED_PRODUCT, GP_PULLBACK
    ctypedef struct fo_array:
        void *data
        const intptr_t *shape
        const intptr_t *strides
    ctypedef struct gp_request:
        int64_t routine, terms
    ctypedef struct gp_blas:
        void *dgemm
        void *dtrmm
        void *dpotrf
        void *threads
    bint fo_gp_start(const char *, const gp_blas *)
    int fo_gp_run(const gp_request *, const fo_array *) nogil

KINDS = dict(
    matrix=GP_MATRIX, diagonal=GP_DIAGONAL,
    ExpQuad=GP_EXPQUAD, Matern12=GP_MATERN12, Matern32=GP_MATERN32, Matern52=GP_MATERN52,
)
ROUTINES = dict(
    factor=GP_FACTOR, product=GP_PRODUCT, transposed_product=GP_TRANSPOSED_PRODUCT,
    pullback=GP_PULLBACK,
)
ERRORS = {
    FO_BAD_SHAPE: (
        ValueError,
        "The shapes of a Gaussian process do not match: its covariance must be square, with a row "
        "for each input point and each latent value.",
    ),
    FO_NO_MEMORY: (MemoryError, "No memory is left for a Gaussian process's covariance."),
}
RUN_ADDRESS = <uintptr_t>&fo_gp_run


cdef void *exported(module, str name) except NULL:
    """Found at run time, so that one build serves every version of SciPy."""
    capsule = module.__pyx_capi__[name]
    cdef const char *signature = PyCapsule_GetName(capsule)
    if b", int *" not in <bytes>signature:
        raise ImportError("fastops.gp needs a SciPy whose Cython BLAS takes 32-bit integers.")
    return PyCapsule_GetPointer(capsule, signature)


cdef uintptr_t thread_counter() except? 0:
    """OpenBLAS's function, under the name that it has in SciPy's wheels or elsewhere; or 0."""
    library = ctypes.CDLL(cython_blas.__file__)
    for name in ("scipy_openblas_get_num_threads", "openblas_get_num_threads"):
        if hasattr(library, name):
            return ctypes.cast(library[name], ctypes.c_void_p).value
    return 0


cdef start():
    cdef gp_blas blas
    blas.dgemm = exported(cython_blas, "dgemm")
    blas.dtrmm = exported(cython_blas, "dtrmm")
    blas.dpotrf = exported(cython_lapack, "dpotrf")
    blas.threads = <void *>thread_counter()
    if not fo_gp_start(TARGET.encode(), &blas):
        raise ImportError(f"fastops.gp was built without the target {TARGET}.")


start()


cdef np.ndarray empty_like(np.ndarray array):
    return np.PyArray_EMPTY(array.ndim, array.shape, np.NPY_FLOAT64, 0)


cdef list new_outputs(const gp_request *request, tuple inputs):
    cdef np.npy_intp square[2]
    if request.routine == GP_FACTOR:
        square[0] = square[1] = (<np.ndarray?>inputs[1]).shape[0]
        return [np.PyArray_EMPTY(2, square, np.NPY_FLOAT64, 0)]
    if request.routine == GP_PULLBACK:
        return [empty_like(inputs[i]) for i in range(2 * request.terms)]
    return [empty_like(inputs[2 * request.terms + 1])]


cdef list execute(const gp_request *request, tuple inputs, const void *unused):
    cdef list outputs = new_outputs(request, inputs)
    cdef tuple everything = inputs + tuple(outputs)
    cdef np.ndarray array
    cdef int i, status
    cdef fo_array *arrays = <fo_array *>PyMem_Malloc(len(everything) * sizeof(fo_array))
    if not arrays:
        raise MemoryError
    try:
        for i, array in enumerate(everything):
            arrays[i] = fo_array(
                np.PyArray_DATA(array), <intptr_t *>array.shape, <intptr_t *>array.strides
            )
        with nogil:
            status = fo_gp_run(request, arrays)
    finally:
        PyMem_Free(arrays)
    if status != FO_OK:
        kind, message = ERRORS[status]
        raise kind(message)
    return outputs


def run(np.ndarray words, tuple inputs):
    """Run a request on float64 arrays of the dimensions that csrc/gp/gp.h gives."""
    return execute(<const gp_request *>np.PyArray_DATA(words), inputs, NULL)


# For PyTensor's C back end.
execute_capsule = PyCapsule_New(<void *>execute, "fastops.gp._native.execute_capsule", NULL)
