"""Comparing a kernel with a formula in mpmath."""

import mpmath as mp
import numpy as np

# For logp and for partials.
TOLERANCES = {"ordinary": (1e-12, 1e-11), "hard": (1e-9, 1e-9)}
DIGITS = 120


def error(got, right):
    """Relative above 1 and absolute below it. NaN counts as infinite."""
    got, right = np.asarray(got, float), np.asarray(right, float)
    with np.errstate(invalid="ignore"):
        relative = np.abs(got - right) / np.maximum(1, np.abs(right))
    return np.where(got == right, 0, np.nan_to_num(relative, nan=np.inf, posinf=np.inf))


def exact(reference, row, names=()):
    """A formula's value at a row, and its partials for some names."""
    with mp.workdps(DIGITS):
        point = {name: mp.mpf(float(value)) for name, value in row.items()}
        value = reference(**point)

        def partial(name):
            if not mp.isfinite(point[name]) or not mp.isfinite(value):
                return 0.0
            step = mp.mpf(10) ** -45 * (abs(point[name]) or 1)
            # At the edge of the support or of what is valid, only one side exists.
            for signed in (step, -step):
                moved = reference(**point | {name: point[name] + signed})
                if mp.im(moved) == 0 and abs(moved - value) < 1e-9:
                    return float((moved - value) / signed)
            return np.nan

        return float(value), {name: partial(name) for name in names}


def each_row(columns):
    arrays = np.broadcast_arrays(*columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*arrays, strict=True)]


def assert_accurate(reference, columns, logp, partials, tolerances, scales=()):
    """A partial may be NaN in the reference, at a jump; then it must only be finite."""
    names = [name for name in partials if name in columns]
    for i, row in enumerate(each_row(columns)):
        right, right_partials = exact(reference, row, names)
        assert error(logp[i], right) <= tolerances[0], (row, logp[i], right)
        for name in names:
            got, want = partials[name][i], right_partials[name]
            scale = row[name] if name in scales else 1
            if np.isnan(want):
                assert np.isfinite(got), (row, name, got)
            else:
                assert error(got * scale, want * scale) <= tolerances[1], (row, name, got, want)
