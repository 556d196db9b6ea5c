"""The two plots by which a diffusion model's fit is checked.

Both take an ArviZ result (InferenceData or DataTree) that has posterior predictive draws.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fastops.optional import require
from fastops.trials import holds_trials

plt = require("matplotlib.pyplot", "fo.plots")

_CHOICES = {"upper": (1, "C0"), "lower": (-1, "C1")}
_INTERVAL = (0.05, 0.5, 0.95)
_MOST_DRAWS = 500
_MOST_CONDITIONS = 50
# The quantiles of fewer responses than this are noise.
_FEWEST_RESPONSES = 5


def response_times(
    idata: Any, by: Any = None, *, var_name: str | None = None, bins: int = 40, axes: Any = None
) -> np.ndarray:
    """Observed and predicted distributions of response times, with the lower choice mirrored.

    Each choice's area is its share of the trials. The band is the 90% predictive interval.

    Parameters
    ----------
    idata : InferenceData or DataTree
        With the groups `observed_data` and `posterior_predictive`.
    by : array_like or str, optional
        A label for each trial, or the name of a `pm.Data` that holds them. Each gets a panel.
    var_name : str, optional
        The variable, where the model predicts several.
    bins : int
        The number of bins for each choice.
    axes : matplotlib Axes or an array of them, optional
        One for each panel.

    Returns
    -------
    numpy.ndarray of matplotlib Axes
    """
    observed, predicted = _signed_times(idata, var_name)
    if not observed.any():
        raise ValueError("Every trial was missed, so there are no response times to plot.")
    conditions = _conditions(idata, by, observed.size)
    axes = _panels(len(conditions)) if axes is None else np.ravel(axes)
    if len(axes) != len(conditions):
        raise ValueError(f"There are {len(conditions)} conditions but {len(axes)} axes.")
    edges = np.linspace(0, np.quantile(np.abs(observed[observed != 0]), 0.995) * 1.05, bins + 1)
    for ax, (condition, rows) in zip(axes, conditions.items(), strict=True):
        for choice, (sign, colour) in _CHOICES.items():
            drawn = [_density(sign * draw, edges) for draw in predicted[:, rows]]
            low, median, high = np.quantile(drawn, _INTERVAL, axis=0)
            ax.stairs(high, sign * edges, baseline=low, fill=True, color=colour, alpha=0.35)
            ax.stairs(median, sign * edges, color=colour, label=f"predicted, {choice}")
            seen = _density(sign * observed[rows], edges)
            ax.stairs(seen, sign * edges, color="black", label="observed" if sign < 0 else None)
        title = condition
        if (missed := np.mean(observed[rows] == 0)) or (predicted[:, rows] == 0).any():
            title += f"\nmissed {missed:.1%}, predicted {np.mean(predicted[:, rows] == 0):.1%}"
        ax.set(title=title.strip(), xlabel="response time (s), lower choice negative")
        ax.set_ylabel("density")
    axes[0].legend(frameon=False, fontsize="small")
    return axes


def quantile_probability(
    idata: Any,
    by: Any = None,
    *,
    var_name: str | None = None,
    quantiles: Sequence[float] = (0.1, 0.3, 0.5, 0.7, 0.9),
    ax: Any = None,
) -> Any:
    """Each choice's response-time quantiles against its probability, in each condition.

    Crosses are the data. Dots are the predictive medians, with 90% intervals both ways. A choice
    with under five responses in a condition has no quantiles to show.

    `idata`, `by` and `var_name` are as in `response_times`. Returns the matplotlib Axes.
    """
    observed, predicted = _signed_times(idata, var_name)
    conditions = _conditions(idata, by, observed.size)
    if ax is None:
        ax = plt.figure(figsize=(7.5, 4.5), layout="constrained").add_subplot()
    for choice, (sign, colour) in _CHOICES.items():
        seen, bands = [], []
        for condition, rows in conditions.items():
            seen.append(_summary(sign * observed[rows], quantiles))
            drawn = np.array([_summary(sign * draw, quantiles) for draw in predicted[:, rows]])
            if len(drawn := drawn[np.isfinite(drawn).all(axis=1)]):
                bands.append(np.quantile(drawn, _INTERVAL, axis=0))
            top = seen[-1][0], seen[-1][1:].max()
            ax.annotate(condition, top, (4, 4), textcoords="offset points", fontsize="small")
        style = {"color": colour, "label": f"observed, {choice}", "markersize": 8, "zorder": 3}
        share, times = np.hsplit(np.array(seen), [1])
        ax.plot(share.repeat(len(quantiles)), times.ravel(), "x", markeredgewidth=2, **style)
        if bands:
            _draw_predictions(ax, np.array(bands), colour, f"predicted, {choice}")
    ax.set(xlabel="probability of the choice", ylabel="response-time quantiles (s)")
    ax.legend(frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _draw_predictions(ax: Any, bands: np.ndarray, colour: str, label: str) -> None:
    """A line for each quantile. `bands` is conditions x (low, median, high) x `_summary`."""
    low, median, high = bands[np.argsort(bands[:, 1, 0])].swapaxes(0, 1)
    spread = np.array([median - low, high - median])
    for column in range(1, median.shape[1]):
        ax.errorbar(
            median[:, 0],
            median[:, column],
            xerr=spread[..., 0],
            yerr=spread[..., column],
            fmt="o-",
            color=colour,
            markersize=4,
            linewidth=0.8,
            alpha=0.6,
            label=label if column == 1 else None,
        )


def _density(times: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A histogram of the positive times, whose area is their share of all."""
    return np.histogram(times[times > 0], edges)[0] / (times.size * np.diff(edges))


def _summary(times: np.ndarray, quantiles: Sequence[float]) -> np.ndarray:
    """The share of the times that are positive, then their quantiles."""
    responses = times[times > 0]
    enough = responses.size >= _FEWEST_RESPONSES
    values = np.quantile(responses, quantiles) if enough else np.full(len(quantiles), np.nan)
    return np.r_[responses.size / times.size, values]


def _signed_times(idata: Any, var_name: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The observed trials, and some of the predictions as draws x trials."""
    if not all(hasattr(idata, group) for group in ("observed_data", "posterior_predictive")):
        raise ValueError(
            "The result needs observed data and posterior predictive draws. Add them with "
            "pm.sample_posterior_predictive(idata, extend_inferencedata=True)."
        )
    names = [n for n in idata.posterior_predictive.data_vars if n in idata.observed_data.data_vars]
    if var_name is None and len(names) == 1:
        var_name = names[0]
    if var_name not in names:
        raise ValueError(f"`var_name` must be one of the predicted variables, {names}.")
    observed = idata.observed_data[var_name].to_numpy()
    predicted = idata.posterior_predictive[var_name].transpose("chain", "draw", ...).to_numpy()
    if predicted.shape[2:] != observed.shape:
        raise ValueError(
            f"The predictions have shape {predicted.shape[2:]} but the data {observed.shape}."
        )
    predicted = predicted.reshape(-1, *observed.shape)
    predicted = predicted[:: -(-len(predicted) // _MOST_DRAWS)]
    if holds_trials(observed):
        observed, predicted = (
            np.where(rows[..., 1] > 0, 1, -1) * rows[..., 0] for rows in (observed, predicted)
        )
    return observed.ravel(), predicted.reshape(len(predicted), -1)


def _conditions(idata: Any, by: Any, trials: int) -> dict[str, np.ndarray]:
    """The rows of each label."""
    if by is None:
        return {"": np.arange(trials)}
    if isinstance(by, str):
        if by not in getattr(idata, "constant_data", {}):
            raise ValueError(f"The result has no pm.Data {by!r}. Pass a label for each trial.")
        by = idata.constant_data[by]
    labels = by if isinstance(by, pd.Series) else pd.Series(np.ravel(by))
    if len(labels) != trials:
        raise ValueError(f"`by` has {len(labels)} labels, but there are {trials} trials.")
    codes, distinct = pd.factorize(labels, sort=True, use_na_sentinel=False)
    if len(distinct) > _MOST_CONDITIONS:
        raise ValueError(f"`by` has {len(distinct)} labels; a plot shows {_MOST_CONDITIONS}.")
    return {str(label): np.flatnonzero(codes == code) for code, label in enumerate(distinct)}


def _panels(count: int) -> np.ndarray:
    columns = min(count, 4)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(1.5 + 3.8 * columns, 0.5 + 3.2 * rows), layout="constrained")
    first = figure.add_subplot(rows, columns, 1)
    others = [figure.add_subplot(rows, columns, i + 1, sharey=first) for i in range(1, count)]
    return np.array([first, *others])
