"""The routines of csrc/gp on arrays, against mpmath and against the textbook formulas."""

from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_triangular
from threadpoolctl import threadpool_limits

from fastops.gp import _native

CORRELATIONS = {
    "ExpQuad": lambda q, r, m: m.exp(-q / 2),
    "Matern12": lambda q, r, m: m.exp(-r),
    "Matern32": lambda q, r, m: (1 + m.sqrt(3) * r) * m.exp(-m.sqrt(3) * r),
    "Matern52": lambda q, r, m: (1 + m.sqrt(5) * r + 5 * r**2 / 3) * m.exp(-m.sqrt(5) * r),
}
# Either side of a vector, a tile, and each target's switch to panels.
SIZES = [1, 2, 3, 5, 7, 8, 9, 15, 16, 17, 24, 25, 33, 41, 64, 65, 100, 203]
LARGE_SIZES = [513, 769, 1003]


def run(routine, terms, *arrays):
    kinds = [_native.KINDS[kind] for kind, _, _ in terms]
    words = np.array([_native.ROUTINES[routine], len(kinds), *kinds])
    flat = [np.asarray(x, float) for _, scale, array in terms for x in (scale, array)]
    outputs = _native.run(words, (*flat, *arrays))
    return outputs if routine == "pullback" else outputs[0]


def correlation(kind, points):
    q = np.square(points[:, None] - points).sum(-1)
    return CORRELATIONS[kind](q, np.sqrt(q + 1e-12), np)


def lower_gradient(factor, v, g):
    """Murray's (2016) symbolic rule."""
    inner = np.tril(factor.T @ g.T @ v)
    inner -= np.diag(np.diag(inner)) / 2
    s = solve_triangular(factor.T, solve_triangular(factor.T, inner.T).T)
    return np.tril(s + s.T) - np.diag(np.diag(s))


@pytest.mark.parametrize(
    ("n", "m", "threads"),
    [(n, m, 1) for n in SIZES for m in (1, 3, 6)]
    + [(n, t, t) for n in LARGE_SIZES for t in (1, 2)],
)
def test_any_matrix(n, m, threads):
    rng = np.random.default_rng(n)
    cov = correlation("Matern32", rng.normal(size=(n, 2))) + np.eye(n)
    v, g = rng.normal(size=(2, m, n))
    factor = np.linalg.cholesky(2 * cov)
    terms = [("matrix", 2, np.where(np.tri(n), cov, np.nan))]

    # With a second thread, large matrices go to BLAS.
    with threadpool_limits(threads):
        ours = run("factor", terms)
        scale_bar, cov_bar = run("pullback", terms, ours, v, g)
    assert_allclose(ours.T, factor, rtol=0, atol=1e-13)
    assert_allclose(run("product", terms, ours, v), v @ factor.T, rtol=0, atol=1e-12)
    assert_allclose(run("transposed_product", terms, ours, v), v @ factor, rtol=0, atol=1e-12)
    expected = lower_gradient(factor, v, g)
    assert_allclose(cov_bar, 2 * expected, rtol=0, atol=1e-11)
    assert_allclose(scale_bar, (expected * cov).sum(), rtol=1e-9)


@pytest.mark.parametrize("kind", CORRELATIONS)
def test_stationary_gradients_against_mpmath(kind):
    rng = np.random.default_rng(0)
    n = 5
    points, (v, g) = rng.normal(size=(n, 2)), rng.normal(size=(2, 1, n))
    points[3] = points[1]

    def result(amplitude, noise, *coordinates):
        z = np.reshape(coordinates, (n, 2))
        cov = noise * mpmath.eye(n)
        for i, j in np.ndindex(n, n):
            q = sum((z[i] - z[j]) ** 2)
            cov[i, j] += amplitude * CORRELATIONS[kind](q, mpmath.sqrt(q + 1e-12), mpmath)
        return (mpmath.matrix(g.tolist()) * mpmath.cholesky(cov) * mpmath.matrix(v[0].tolist()))[0]

    with mpmath.workdps(40):
        at = [mpmath.mpf(x) for x in (1.7, 0.01, *points.ravel())]
        value = float(result(*at))
        slopes = [float(mpmath.diff(result, at, order)) for order in np.eye(len(at), dtype=int)]

    terms = [(kind, 1.7, points), ("diagonal", 0.01, np.ones(n))]
    factor = run("factor", terms)
    amplitude_bar, points_bar, noise_bar, _ = run("pullback", terms, factor, v, g)
    assert_allclose((g * run("product", terms, factor, v)).sum(), value, rtol=1e-13)
    assert_allclose([amplitude_bar, noise_bar, *points_bar.ravel()], slopes, rtol=0, atol=1e-11)


@pytest.mark.parametrize("n", [3, 8, 21, 70])
@pytest.mark.parametrize("kind", CORRELATIONS)
def test_a_sum_of_terms_against_differences(kind, n):
    rng = np.random.default_rng(n)
    terms = [
        (kind, 1.3, rng.normal(size=(n, 3))),
        ("ExpQuad", 0.4, rng.normal(size=(n, 1))),
        ("diagonal", 0.5, 1 + rng.random(n)),
        ("matrix", 0.2, np.ones((n, n))),
    ]
    v, g = rng.normal(size=(2, 2, n))
    moves = [(rng.normal(), rng.normal(size=array.shape)) for _, _, array in terms]

    def result(step):
        scales, (a, b, c, d) = zip(
            *[(t[1] + step * m[0], t[2] + step * m[1]) for t, m in zip(terms, moves, strict=True)],
            strict=True,
        )
        parts = [correlation(kind, a), correlation("ExpQuad", b), np.diag(c), d]
        return (g * (v @ np.linalg.cholesky(np.tensordot(scales, parts, 1)).T)).sum()

    factor = run("factor", terms)
    gradients = run("pullback", terms, factor, v, g)
    flat_moves = [x for move in moves for x in move]
    slope = sum(np.sum(a * b) for a, b in zip(gradients, flat_moves, strict=True))
    assert_allclose((g * run("product", terms, factor, v)).sum(), result(0), rtol=1e-11)
    assert_allclose(slope, (result(1e-6) - result(-1e-6)) / 2e-6, rtol=1e-6)


@pytest.mark.parametrize(("n", "threads"), [(1, 1), (9, 1), (800, 1), (800, 2)])
@pytest.mark.parametrize("bad", [-1, 0, np.nan, np.inf])
def test_a_matrix_without_a_factor_gives_nan(n, bad, threads):
    for place in [(0, 0), (n - 1, n - 1), (n - 1, 0)]:
        if bad == 0 and place[0] != place[1]:
            continue
        cov = np.eye(n) / 2
        cov[place] = bad
        with threadpool_limits(threads):
            assert np.isnan(run("factor", [("matrix", 1, cov)])).all()


@pytest.mark.parametrize("n", [60, 800])
@pytest.mark.parametrize("kind", ["ExpQuad", "Matern12", "matrix"])
def test_short_length_scales_leave_nothing_near_subnormal(kind, n):
    points = np.random.default_rng(0).permutation(n)[:, None] * 7.0
    cov = correlation(kind.replace("matrix", "ExpQuad"), points)
    factor = run("factor", [(kind, 1, cov if kind == "matrix" else points)])
    assert np.abs(factor[factor != 0]).min() ** 2 > np.finfo(float).tiny
    assert_allclose(factor.T @ factor, cov, rtol=0, atol=1e-14)


@pytest.mark.parametrize("kind", CORRELATIONS)
def test_distances_that_overflow(kind):
    terms = [(kind, 4, np.arange(5.0)[:, None] * 1e200)]
    factor, ones = run("factor", terms), np.ones((1, 5))
    assert_allclose(factor, 2 * np.eye(5), atol=1e-5)
    assert_array_equal(run("pullback", terms, factor, ones, ones)[1], 0)


def test_points_far_from_the_origin_lose_nothing():
    points = np.arange(20.0)[:, None] / 4
    near, far = (run("factor", [("Matern52", 1, points + shift)]) for shift in (0, 2**31))
    assert_array_equal(near, far)


def test_layouts_do_not_matter():
    rng = np.random.default_rng(0)
    points, (v, g) = rng.normal(size=(19, 3)), rng.normal(size=(2, 2, 19))
    cov = correlation("Matern12", points)

    def results(arrange):
        terms = [("Matern32", 1, arrange(points)), ("matrix", 1, arrange(cov))]
        factor = arrange(run("factor", terms))
        product = run("product", terms, factor, arrange(v))
        return [factor, product, *run("pullback", terms, factor, arrange(v), arrange(g))]

    for arrange in (np.asfortranarray, lambda x: x[::-1, ::-1].repeat(2, 1)[::-1, ::-2]):
        for ours, expected in zip(results(arrange), results(np.array), strict=True):
            assert_array_equal(ours, expected)


@pytest.mark.parametrize(("n", "m"), [(0, 0), (0, 1), (0, 6), (3, 0)])
def test_empty_arrays(n, m):
    terms, v = [("ExpQuad", 1, np.arange(n)[:, None])], np.ones((m, n))
    factor = run("factor", terms)
    assert run("product", terms, factor, v).shape == (m, n)
    assert not any(x.any() for x in run("pullback", terms, factor, v, v))


def test_mismatched_shapes_are_refused():
    terms, v = [("matrix", 1, np.eye(3))], np.ones((1, 3))
    for arguments in [
        ("factor", [("matrix", 1, np.ones((3, 2)))]),
        ("factor", [*terms, ("diagonal", 1, np.ones(4))]),
        ("product", terms, np.eye(3), np.ones((1, 4))),
        ("product", terms, np.eye(2), v),
        ("pullback", terms, np.eye(3), v, np.ones((2, 3))),
    ]:
        with pytest.raises(ValueError, match="shapes of a Gaussian process"):
            run(*arguments)


def test_threads_do_not_interfere():
    def gradient(seed):
        points, v, g = np.random.default_rng(seed).normal(size=(3, 1, 90))
        terms = [("Matern12", 1, points.T)]
        return run("pullback", terms, run("factor", terms), v, g)[1]

    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(gradient, range(40))), list(map(gradient, range(40))))
