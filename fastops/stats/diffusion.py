"""The drift diffusion model on NumPy arrays: `fo.stats.drift_diffusion`."""

from typing import Any, NamedTuple

import numpy as np

from fastops.core.arrays import as_numbers
from fastops.core.diffusion import SIGNATURE, full_inputs, select_kernel
from fastops.core.kernel import Kernel, built_in
from fastops.stats.likelihood import Continuous, evaluate

_SIDES = {"upper": 1.0, "lower": -1.0}


class ChoiceProbabilities(NamedTuple):
    """How a trial can end. The three sum to 1."""

    upper: Any
    lower: Any
    missed: Any


class DriftDiffusion(Continuous):
    """The drift diffusion model, with unit noise and times in seconds.

    A value is a signed time: positive at the upper boundary, negative at the lower, and 0 for no
    response by the deadline. Every method takes these parameters, which broadcast. Those from
    `bias` on are keyword-only, and invalid ones raise ValueError.

    Parameters
    ----------
    drift
        The mean drift, positive towards the upper boundary.
    threshold
        The whole distance between the boundaries.
    non_decision
        The shortest non-decision time.
    bias : default 0.5
        The mean start, as a share of `threshold` above the lower boundary.
    drift_sd : default 0
        The SD of a normal drift across trials.
    bias_range, non_decision_range : default 0
        Full widths of uniform ranges: around `bias`, and upwards from `non_decision`.
    lapse, lapse_window : default 0 and `deadline`
        With probability `lapse`, the time is uniform on (0, `lapse_window`) and the choice is
        either at 1/2.
    deadline : default None
        A response that would come later is a miss.

    Examples
    --------
    >>> import fastops as fo
    >>> model = dict(drift=1.0, threshold=1.5, non_decision=0.3, drift_sd=0.5, deadline=2.0)
    >>> trials = fo.stats.drift_diffusion.rvs(**model, size=1000, random_state=0)
    >>> logp, partials = fo.stats.drift_diffusion.logp_and_grad(trials, **model)
    >>> upper, lower, missed = fo.stats.drift_diffusion.choice_probabilities(**model)
    >>> fo.stats.drift_diffusion.quantile([0.1, 0.5, 0.9], **model, choice="upper").round(2)
    array([0.43, 0.65, 1.2 ])
    """

    def logp_and_grad(self, *args: Any, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        """The log-density of each trial, and its partial derivatives by the inputs' names.

        Those from `bias_range` on are there if any of them is in use. Where the window defaults
        to the deadline, the partial by `deadline` moves both.
        """
        logp, partials = super().logp_and_grad(*args, **kwargs)
        if "lapse_window" in partials and kwargs.get("lapse_window") is None:
            partials["deadline"] = partials["deadline"] + partials.pop("lapse_window")
        return logp, partials

    def cdf(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        """The probability of the response that `value`'s sign names, within `abs(value)` seconds.

        This is each response's own, defective, distribution function: it rises from 0 to the
        probability of that choice. It is not the distribution function of the signed time.
        """
        return np.exp(self.logcdf(value, *args, **kwargs))

    def logcdf(self, value: Any, *args: Any, **kwargs: Any) -> Any:
        """The log of `cdf`, accurate also where that underflows."""
        return _log_cdf(*_inputs(value, *args, **kwargs))

    def survival(self, time: Any, *args: Any, **kwargs: Any) -> Any:
        """The probability of no response within `time` seconds. Misses never respond."""
        return np.exp(self.log_survival(time, *args, **kwargs))

    def log_survival(self, time: Any, *args: Any, **kwargs: Any) -> Any:
        """The log of `survival`, accurate also where that underflows."""
        time, *parameters, deadline = _inputs(as_numbers(time, "time"), *args, **kwargs)
        waiting = time > 0
        deadline = np.minimum(as_numbers(deadline, "deadline"), np.where(waiting, time, np.inf))
        (log_missed,) = evaluate(built_in("drift_diffusion__full"), [0.0, *parameters, deadline])
        return np.where(waiting, log_missed, np.where(np.isnan(time), np.nan, 0.0))[()]

    def choice_probabilities(self, *args: Any, **kwargs: Any) -> ChoiceProbabilities:
        """The probabilities of an upper response, of a lower one and of a miss."""
        return ChoiceProbabilities(
            self.cdf(np.inf, *args, **kwargs),
            self.cdf(-np.inf, *args, **kwargs),
            self.survival(np.inf, *args, **kwargs),
        )

    def quantile(self, q: Any, *args: Any, choice: str, **kwargs: Any) -> Any:
        """The time in seconds within which a share `q` of the responses at one boundary come.

        `choice` is "upper" or "lower". Misses do not count. The result is NaN where that choice
        is impossible, as under a deadline before `non_decision`.
        """
        from scipy.optimize.elementwise import find_root  # Slow to import.

        side = _SIDES.get(choice.strip().lower()) if isinstance(choice, str) else None
        if side is None:
            raise ValueError(f"`choice` must be 'upper' or 'lower', not {choice!r}.")
        names = ("q", *list(SIGNATURE.parameters)[1:])
        inputs = np.broadcast_arrays(*map(as_numbers, _inputs(q, *args, **kwargs), names))
        q, *parameters = (array.astype(np.float64) for array in inputs)
        if not np.all((q >= 0) & (q <= 1)):
            raise ValueError("`q` must be within [0, 1].")
        given = dict(zip(names[1:], parameters, strict=True))
        first = np.where(given["lapse"] > 0, 0.0, given["non_decision"])
        last = np.where(given["lapse"] < 1, np.inf, given["lapse_window"])
        last = np.minimum(last, given["deadline"])
        log_choice = _log_cdf(side * last, *parameters)

        def excess(log_wait: Any, q: Any, first: Any, log_choice: Any, *parameters: Any) -> Any:
            return np.exp(_log_cdf(side * (first + np.exp(log_wait)), *parameters) - log_choice) - q

        with np.errstate(over="ignore", invalid="ignore"):
            # The two ends are a wait of exactly 0 and of infinity.
            root = find_root(
                excess,
                (-750.0, 750.0),
                args=(q, first, log_choice, *parameters),
                tolerances={"xatol": 1e-12, "fatol": 0.0},
            )
            times = np.minimum(first + np.exp(root.x), last)
        return np.where(log_choice > -np.inf, times, np.nan)[()]

    def _select(self, *args: Any, **kwargs: Any) -> tuple[Kernel, list[Any]]:
        _refuse_options_by_position(args)
        return select_kernel(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<fastops.stats.drift_diffusion{SIGNATURE}>"


def _refuse_options_by_position(args: tuple) -> None:
    if len(args) > 4:
        raise TypeError(
            "Only drift, threshold and non_decision go by position. Name `bias` and the "
            "parameters after it, because other packages order them differently."
        )


def _inputs(*args: Any, **kwargs: Any) -> list[Any]:
    _refuse_options_by_position(args)
    return full_inputs(*args, **kwargs)


def _log_cdf(*inputs: Any) -> Any:
    return evaluate(built_in("drift_diffusion__response_cdf"), inputs)[0]
