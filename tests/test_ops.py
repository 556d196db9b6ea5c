"""The Op on each back end, against the same kernels through NumPy."""

import pickle

import numpy as np
import pytensor.tensor as pt
import pytest
from pytensor.gradient import NullTypeGradError
from pytensor.graph.replace import vectorize_graph
from scipy import stats

import fastops as fo
from tests.graphs import FUSED, UNFUSED, compile_graph
from tests.records import all_records

BACK_ENDS = ["NUMBA", "CVM", "JAX"]


def half_normal(value, sigma):
    return fo.ops.truncated_normal_logp(value, 0, sigma, lower=0)


@pytest.mark.filterwarnings("error::UserWarning")  # Numba warns when it falls back to Python.
@pytest.mark.parametrize("mode", BACK_ENDS)
def test_every_kernel_on_a_back_end(mode):
    inputs, arrays, outputs, expected = [], [], [], []
    for record in all_records():
        rows = record.hard(np.random.default_rng(0), 21)
        tensors = {name: pt.dvector(name) for name in rows}
        logp = getattr(fo.ops, f"{record.name}_logp")(**tensors)
        right, partials = getattr(fo.stats, record.name).logp_and_grad(**rows)
        free = [name for name in partials if name in rows]
        inputs += tensors.values()
        arrays += [np.broadcast_to(column, 21).astype(float) for column in rows.values()]
        outputs += [logp, *pt.grad(logp.sum(), [tensors[name] for name in free])]
        expected += [right, *(partials[name] for name in free)]
    for got, right in zip(compile_graph(inputs, outputs, mode)(*arrays), expected, strict=True):
        np.testing.assert_allclose(got, right, rtol=1e-14, atol=1e-300)


@pytest.mark.parametrize("mode", ["NUMBA", "CVM", FUSED], ids=["numba", "c", "python"])
def test_strides_types_and_errors(mode):
    value, sigma, group = pt.fmatrix(), pt.dvector(), pt.imatrix()
    function = compile_graph([value, sigma, group], half_normal(value, sigma[group]), mode)
    rng = np.random.default_rng(1)
    y = rng.random((40, 30), np.float32)[::-2, ::3]
    scales = rng.uniform(1, 2, 12)[::-3]
    index = np.asfortranarray(rng.integers(-4, 4, y.shape, np.int32))
    right = stats.halfnorm.logpdf(y.astype(float), scale=scales[index])
    np.testing.assert_allclose(function(y, scales, index), right, rtol=1e-13)
    assert function(y[:0], scales, index[:0]).shape == (0, 10)
    for bad in (4, -5, 2**31 - 1, -(2**31)):
        index[-1, -1] = bad
        with pytest.raises(IndexError, match="out of bounds"):
            function(y, scales, index)
    with pytest.raises(ValueError, match="do not match"):
        function(y, scales, index[:-1])


def test_numba_never_misreads_a_trusted_input():
    value = pt.dvector()
    function = compile_graph([value], half_normal(value, 1.0), "NUMBA")
    function.trust_input = True
    with pytest.raises(TypeError, match="Expected 1-d float64"):
        function(np.ones(2, np.float32))


def test_shapes_are_checked_when_the_graph_is_built():
    with pytest.raises(ValueError, match=r"value \(3,\), sigma \(4,\)"):
        half_normal(np.ones(3), np.ones(4))


def test_a_batch_keeps_its_members_apart():
    sigma, batch = pt.dscalar(), pt.dvector()
    y = np.arange(3.0)
    logp = vectorize_graph(half_normal(y, sigma), {sigma: batch})
    got = compile_graph([batch], logp, FUSED)([1.0, -1.0])
    np.testing.assert_allclose(got, [stats.halfnorm.logpdf(y), np.full(3, -np.inf)])


def test_a_compiled_function_pickles():
    sigma = pt.dscalar()
    function = compile_graph([sigma], half_normal(np.arange(50.0), sigma).sum(), FUSED)
    assert pickle.loads(pickle.dumps(function))(2.0) == function(2.0)


def test_third_derivatives_raise():
    sigma = pt.dscalar()
    second = pt.grad(pt.grad(half_normal(1.0, sigma), sigma), sigma)
    assert compile_graph([sigma], second, UNFUSED)(2.0) == pytest.approx(1 / 4 - 3 / 16)
    with pytest.raises(NullTypeGradError, match="third"):
        pt.grad(second, sigma)
