"""Seeded properties of the compiled code on awkward arrays and values.

scripts/check_sanitizers.py runs these under AddressSanitizer and UBSan, and
scripts/check_platforms.py on other processors.
"""

from importlib import import_module

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastops import _core
from fastops.core import arrays, program
from fastops.core.kernel import built_in
from fastops.core.program import Input, Output

KERNELS = [built_in(name) for name in _core.BUILT_IN]
TINY, HUGE = np.finfo(float).smallest_normal, np.finfo(float).max
SPECIAL = [np.nan, np.inf, 0.0, 5e-324, 1e-310, TINY, 1e-160, 1 - 2**-53, 1, 2**53, 2.0**63, HUGE]
# Either side of a vector, of a block, and of the scratch space on the stack.
LENGTHS = [0, 1, 2, 3, 7, 8, 9, 127, 128, 129, 257, 7001]


def typical_inputs(kernel):
    record = import_module(f"tests.records.{kernel.name.partition('__')[0]}").RECORD
    row = {"lapse_window": 5.0, "deadline": 5.0} | record.typical
    if kernel.name.endswith("icdf"):
        row["value"] = 0.3
    return [row.get(name, 0.1) for name in kernel.inputs]


def wild(rng, typical, shape, share=0.3):
    """A typical number, here and there replaced by a special one or by one of any size."""
    any_size = 10 ** (rng.uniform(-1, 1, shape) * rng.choice([2, 20, 308], shape))
    any_size = np.where(rng.random(shape) < 0.3, np.ceil(any_size), any_size)
    odd = np.where(rng.random(shape) < 0.4, rng.choice(SPECIAL, shape), any_size)
    return np.where(rng.random(shape) < share, odd * rng.choice([1, 1, 1, -1], shape), typical)


def awkward(rng, array):
    """The same numbers, read-only, and maybe unaligned, strided, reversed or transposed."""
    steps = rng.choice([1, 1, -1, 2, -3], array.ndim)
    shape = tuple(np.abs(steps) * array.shape)
    offset = rng.choice([0, 0, 1, 4, 8])
    memory = np.zeros(offset + int(np.prod(shape)) * array.itemsize, np.uint8)
    whole = np.ndarray(shape, array.dtype, memory, offset, order=rng.choice(["C", "F"]))
    view = whole[(*(slice(None, None, step) for step in steps), ...)]
    view[...] = array
    view.flags.writeable = False
    return view


def any_shape(rng):
    if rng.random() < 0.5:
        return (rng.choice(LENGTHS),)
    return tuple(rng.choice([0, 1, 2, 3, 5, 9, 17], rng.integers(4), p=[0.04, *[0.16] * 6]))


def results(kernel, inputs, linked=()):
    return np.array(arrays.evaluate(kernel, inputs, kernel.differentiable, linked)[0])


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_any_values_end_and_leave_their_neighbours_alone(kernel):
    rng = np.random.default_rng(0)
    inputs = [wild(rng, x, 3000) for x in typical_inputs(kernel)]
    order = rng.permutation(3000)
    for linked in {(), tuple(kernel.links)}:
        got = results(kernel, inputs, linked)
        assert_array_equal(results(kernel, [x[order] for x in inputs], linked), got[:, order])
        assert np.isfinite(got[0]).any()


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_shapes_strides_and_types_do_not_matter(kernel):
    rng = np.random.default_rng(1)
    for _ in range(25):
        shape, inputs = any_shape(rng), []
        for typical in typical_inputs(kernel):
            own = tuple(np.where(rng.random(len(shape)) < 0.3, 1, shape))[rng.integers(2) :]
            dtype = rng.choice([*_core.TYPES, ">f8"]) if rng.random() < 0.2 else "float64"
            with np.errstate(all="ignore"):
                inputs.append(awkward(rng, wild(rng, typical, own, 0.02).astype(dtype)))
        plain = [np.array(x, float, order="C") for x in np.broadcast_arrays(*inputs)]
        assert_array_equal(results(kernel, inputs), results(kernel, plain))


@pytest.mark.parametrize("kernel", [k for k in KERNELS if k.draw], ids=str)
def test_samplers_end_on_any_values(kernel):
    rng = np.random.default_rng(2)
    parameters = [wild(rng, x, 20_000) for x in typical_inputs(kernel)[1:]]
    words = arrays.sampler(kernel, ((np.dtype(float), (True,)),) * len(parameters))
    draws, valid = _core.run(words, tuple(parameters), np.random.PCG64(0))
    again, _ = _core.run(words, tuple(awkward(rng, x) for x in parameters), np.random.PCG64(0))
    assert_array_equal(draws, again)
    assert not valid
    assert np.isnan(draws[np.isnan(parameters).any(axis=0)]).all()
    assert np.isfinite(draws).any()


def by_group(kernel, value, tables, indexes):
    """The summed logp, and its gradient for parameters that are tables read at `indexes`."""
    rows = Input(value, "float64", (0,))
    sources = [Input(table, "float64", (-1,) * table.ndim) for table in tables]
    at = tuple(Input(index, index.dtype.name, (0,)) for index in indexes)
    loads = [program.load(rows), *(program.load(source, *at) for source in sources)]
    logp, partials = program.density(kernel, loads)
    outputs = [Output(x, like=sources[i - 1], indexes=at) for i, x in partials.items() if i]
    inputs = [rows, *sources, *at]
    words = program.assemble(kernel, 1, inputs, [Output(logp), *outputs]).array
    return _core.run(words, tuple(x.source for x in inputs))


@pytest.mark.parametrize("kernel", [k for k in KERNELS if "__" not in k.name], ids=str)
def test_gathers_and_scatters_agree_with_numpy(kernel):
    rng = np.random.default_rng(3)
    value, *typical = typical_inputs(kernel)
    for _ in range(30):
        rows, shape = rng.choice(LENGTHS), tuple(rng.choice([1, 2, 9, 40], rng.integers(1, 3)))
        tables = [
            x * (rng.uniform(0.95, 1, shape) if i in kernel.differentiable else np.ones(shape))
            for i, x in enumerate(typical, start=1)
        ]
        indexes = [rng.integers(-n, n, rows, rng.choice(["int64", "int32", "int8"])) for n in shape]
        indexes = tuple(np.sort(x) if rng.random() < 0.5 else x for x in indexes)
        values = np.full(rows, float(value))
        logp, *gradients = by_group(
            kernel, values, [awkward(rng, x) for x in tables], [awkward(rng, x) for x in indexes]
        )

        wanted = tuple(i for i in kernel.differentiable if i)
        each_row = [values, *(table[indexes] for table in tables)]
        (row_logp, *partials), _ = arrays.evaluate(kernel, each_row, wanted)
        assert_allclose(logp, row_logp.sum(), rtol=1e-11)
        for gradient, partial in zip(gradients, partials, strict=True):
            expected = np.zeros(shape)
            np.add.at(expected, indexes, partial)
            assert_allclose(gradient, expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("groups", [0, 1, 5, 1000])
@pytest.mark.parametrize("rows", [1, 9, 300])
def test_an_index_out_of_range_is_refused(groups, rows):
    kernel, rng = built_in("beta"), np.random.default_rng(4)
    for bad in (groups, -groups - 1, 2**31, 2**32, -(2**32), 2**63 - 1, -(2**63)):
        for ndim in (1, 2):
            indexes = np.zeros((ndim, rows), np.int64)
            indexes[rng.integers(ndim), rng.integers(rows)] = bad
            table = np.ones((groups, groups)[:ndim])
            with pytest.raises(IndexError, match="out of bounds"):
                by_group(kernel, np.full(rows, 0.5), [table, table], indexes)


def test_gp_routines_on_any_values_and_layouts():
    from fastops.gp import _native

    def gradient(kind, scale, array, v):
        terms = (scale, array, np.array(1.0), np.ones(v.shape[1]))

        def run(routine, *more):
            words = [_native.ROUTINES[routine], 2, kind, _native.KINDS["diagonal"]]
            return _native.run(np.array(words, np.int64), (*terms, *more))

        (factor,) = run("factor")
        return [*run("product", factor, v), *run("pullback", factor, v, v)]

    rng = np.random.default_rng(5)
    for _ in range(150):
        name = rng.choice(list(_native.KINDS))
        n, m, d = rng.integers(45), rng.integers(7), rng.integers(1, 5)
        plain = {"matrix": np.eye(n) + 1, "diagonal": np.ones(n)}.get(name, rng.normal(size=(n, d)))
        share = rng.choice([0, 0.01, 0.3])
        inputs = [wild(rng, x, np.shape(x), share) for x in (1.5, plain, rng.normal(size=(m, n)))]
        expected = gradient(_native.KINDS[name], *inputs)
        got = gradient(_native.KINDS[name], *(awkward(rng, x) for x in inputs))
        for ours, theirs in zip(got, expected, strict=True):
            assert_allclose(ours, theirs, rtol=1e-9)
