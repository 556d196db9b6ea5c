"""Sufficient statistics, held as weights on a few of the rows themselves.

If a log-density is linear in two statistics T(y), and these trace a convex curve, the mean of
T over a group lies in a triangle of the group's own points (Caratheodory's theorem). Weights on
those three rows then give the group's sum for any parameters. The rows are real data and the
weights are positive, so nothing cancels that would not cancel row by row. A group's smallest
and largest values keep their own weights: they decide the support, and any censoring.
"""

import numpy as np
from scipy.special import hyp2f1


def _normal(y: np.ndarray, anchor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return y - anchor, (y - anchor) ** 2


def _beta(y: np.ndarray, anchor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    def log_ratio(new: np.ndarray, old: np.ndarray, change: np.ndarray) -> tuple:
        """log(new / old), and what it lacks of the relative change."""
        r = change / old
        near = np.abs(r) < 0.25
        series = r**2 / 2 * hyp2f1(1, 2, 3, np.where(near, -r, 0))
        log = np.where(near, r - series, np.log(new / old))
        return log, np.where(near, series, r - log)

    up, up_gap = log_ratio(y, anchor, y - anchor)
    down, down_gap = log_ratio(1 - y, 1 - anchor, anchor - y)
    return up - down, anchor * up_gap + (1 - anchor) * down_gap


# Coordinates along and across the curve's tangent at an anchor, each to full relative accuracy.
_COORDINATES = {"normal": _normal, "censored": _normal, "beta": _beta}


def representative_weights(
    family: str, values: np.ndarray, weights: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """New weights, at most five of them positive in each group.

    The values are distinct and ascending within each group, and `starts` marks its first.
    """
    group = np.cumsum(starts) - 1
    ends = np.append(starts[1:], True)
    inner = np.flatnonzero(~starts & ~ends & (np.bincount(group)[group] > 5))
    if not len(inner):
        return weights
    with np.errstate(all="ignore"):
        shares = _triangles(family, values[inner].astype(float), weights[inner], group[inner])
    if not np.isfinite(shares).all():
        return weights  # Values off the support, or too far apart to square.
    weights = weights.copy()
    weights[inner] = shares
    return weights


def _triangles(family: str, y: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    starts = np.diff(labels, prepend=-1) != 0
    first, group = np.flatnonzero(starts), np.cumsum(starts) - 1

    def total(x: np.ndarray) -> np.ndarray:
        return np.add.reduceat(x, first)

    def least(x: np.ndarray) -> np.ndarray:
        """The row of each group's smallest x."""
        lowest = ~(x > np.minimum.reduceat(x, first)[group])
        return np.minimum.reduceat(np.where(lowest, np.arange(len(x)), len(x)), first)

    count = total(weights)
    anchor = least(np.abs(y - (total(weights * y) / count)[group]))
    along, across = _COORDINATES[family](y, y[anchor][group])

    # Seen from the anchor, the mean lies between two neighbouring rows.
    direction = along / across
    spread = total(weights * across)
    mean = np.clip(
        total(weights * along) / spread,
        np.fmin.reduceat(direction, first),
        np.fmax.reduceat(direction, first),
    )
    above = least(np.where(direction >= mean[group], direction, np.inf))
    below = least(np.where(direction <= mean[group], -direction, np.inf))
    gap = direction[above] - direction[below]
    upper = np.where(gap == 0, 1, (mean - direction[below]) / gap) * spread / across[above]
    lower = np.where(gap == 0, 0, (direction[above] - mean) / gap) * spread / across[below]

    shares = np.zeros(len(y))
    shares[above] += upper
    shares[below] += lower
    shares[anchor] += np.maximum(count - upper - lower, 0)
    return shares
