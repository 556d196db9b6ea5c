"""Reading two-choice trials into signed times, and refusing data that would be misread."""

import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from fastops.core.rows import name_rows

# The pairs of labels that need no `upper=`: in each, the upper boundary is 1 or "upper".
_CODINGS = ({0, 1}, {-1, 1}, {"lower", "upper"})
_R_CODES = {1, 2}
_NUMERIC_CODES = (-1, 0, 1, 2)
_SPELLINGS = {"true": 1, "false": 0, "": None, "na": None, "n/a": None, "<na>": None}

# No decision of this kind typically takes 100 s, and none takes less than 100 ms.
_MILLISECONDS_ABOVE = 100.0
# A time this many times the median belongs to another unit or to a stalled trial.
_STRAY_RATIO = 50.0
# Fewer trials than this are often all of one choice.
_LONG_VECTOR = 30
# No more distinct numbers than this in a long column are codes: two choices, and one for a miss.
_MOST_CODES = 3


def signed_rt(rt: Any, choice: Any, *, upper: Any = None, missed: Any = None) -> np.ndarray:
    """Check trial data, and return the times signed by choice, as `DriftDiffusion` takes them.

    Parameters
    ----------
    rt : array_like
        Response times in seconds.
    choice : array_like
        0/1, -1/1, booleans or "lower"/"upper"; with `upper`, any two labels. Letter case and
        surrounding spaces do not matter.
    upper : optional
        The label of the upper boundary.
    missed : array_like of bool, optional
        True for each trial with no response by the deadline. Its time and choice are not read.

    Returns
    -------
    numpy.ndarray
        Positive for the upper boundary, negative for the lower, and 0 for a missed trial. No
        trial is dropped.

    Raises
    ------
    ValueError
        Naming everything that is wrong with the data, and the rows.

    Examples
    --------
    >>> signed_rt([0.5, 0.7, None], ["word", "nonword", None], upper="word", missed=[0, 0, 1])
    array([ 0.5, -0.7,  0. ])
    """
    _check_aligned({"rt": rt, "choice": choice, "missed": missed})
    answered = np.ones(np.shape(rt), bool) if missed is None else ~_read_mask(missed)
    times, labels = _read_times(rt), _read_labels(choice)
    upper_label = None if upper is None else _label(upper)
    if upper is not None and upper_label is None:
        raise ValueError(f"upper={upper!r} stands for a missing choice. Pass booleans instead.")
    problems = _time_problems(times, answered) + _choice_problems(labels, answered, upper_label)
    if upper is not None and _only_case_differs(_as_array(choice)[answered]):
        problems.append("The two choices differ only in letter case. Pass them as booleans.")
    if problems:
        raise ValueError("\n".join(problems))
    for doubt in stray_warnings(np.where(answered, times, 0)):
        warnings.warn(doubt, stacklevel=2)
    is_upper = (labels == 1) | (labels == "upper") if upper is None else labels == upper_label
    return np.where(answered, np.where(is_upper, times, -times), 0.0)


def read_observed(observed: Any) -> np.ndarray:
    """Signed times from a dict, a DataFrame, an array of [rt, choice] rows, or signed times."""
    if isinstance(observed, Mapping | pd.DataFrame):
        return read_table(observed)
    array = _as_array(observed)
    if holds_trials(array):
        return signed_rt(array[..., 0], array[..., 1])
    signed = _read_times(array)
    if problems := signed_problems(signed):
        raise ValueError("\n".join(problems))
    for doubt in stray_warnings(signed):
        warnings.warn(doubt, stacklevel=3)
    return signed


def holds_trials(array: np.ndarray) -> bool:
    """Whether the last axis is a time and a choice, and not two signed times."""
    if array.ndim < 2 or array.shape[-1] != 2 or not array.size:
        return False
    first, second = _read_times(array[..., 0]), _read_times(array[..., 1])
    if not first.any() and not second.any():
        return False  # Every trial was missed.
    # A mistyped choice, or codes such as -0.5 and 0.5, must not turn the choices into times.
    fractions = np.count_nonzero(np.abs(second - np.round(second)) > 0)
    if not fractions or 2 * fractions < np.count_nonzero(second):
        return True
    return (
        second.size >= _LONG_VECTOR
        and not (first < 0).any()
        and np.unique(second).size <= _MOST_CODES < np.unique(first).size
    )


def signed_problems(signed: np.ndarray) -> list[str]:
    """The reasons to doubt that an array holds signed times in seconds."""
    if column := _column_of_codes(signed):
        return [
            f"The data's {column} holds choice codes, not times. Pass the trials as "
            '{"rt": ..., "choice": ...}.'
        ]
    problems = []
    if (unknown := ~np.isfinite(signed)).any():
        problems.append(
            f"The signed time is missing or not a finite number in {name_rows(unknown)}. It cannot "
            "be imputed: remove such trials, or mark those with no response by a deadline with "
            "fo.signed_rt(..., missed=)."
        )
    if signed.size >= _LONG_VECTOR and (signed > 0).any() and not (signed < 0).any():
        problems.append(
            f"None of the {signed.size} times is negative, so they are most likely unsigned. Sign "
            "them with fo.signed_rt(rt, choice). If every response really is the upper one, pass "
            'observed={"rt": ..., "choice": ...}, with "missed" if any trial was.'
        )
    return problems + _unit_problems(np.where(unknown, 0, np.abs(signed)))


def stray_warnings(signed: np.ndarray) -> list[str]:
    """The warning, if any is due, of a few times far beyond all the others."""
    if not (strays := _strays(np.abs(signed))).any():
        return []
    return [
        f"The response time is over {_STRAY_RATIO:g} times the median in "
        f"{name_rows(strays, signed)}. One such trial can outweigh all the others: remove it, or "
        "fit a `lapse` whose `lapse_window` covers it. If it is a code for no response, mark it "
        "with fo.signed_rt(..., missed=)."
    ]


def read_table(table: Any, upper: Any = None) -> np.ndarray:
    """Signed times from the columns of a dict or DataFrame. A dict may also hold `upper`."""

    def columns(*names: str) -> list[Any]:
        return [table[key] for key in table if str(key).strip().casefold() in names]

    times, choices = columns("rt"), columns("choice", "response")
    if len(times) != 1 or not choices:
        raise ValueError(
            f"Trials need one column `rt` and one `choice` or `response`, but these have "
            f"{list(table)}. Pass a table of signed times as a NumPy array."
        )
    missed = next(iter(columns("missed")), None)
    if isinstance(table, Mapping):
        upper = next(iter(columns("upper")), upper)
    try:
        signed, *others = (signed_rt(times[0], c, upper=upper, missed=missed) for c in choices)
    except ValueError as error:
        if len(choices) == 1:
            raise
        both = "Both `choice` and `response` were read as the choice: pass only one of them."
        raise ValueError(f"{error}\n{both}") from None
    if any((other != signed).any() for other in others):
        raise ValueError("The columns `choice` and `response` disagree. Pass only one of them.")
    return signed


def _check_aligned(columns: dict[str, Any]) -> None:
    columns = {name: column for name, column in columns.items() if column is not None}
    for name, column in columns.items():
        if hasattr(column, "owner") and hasattr(column, "eval"):
            raise TypeError(
                f"`{name}` is a symbolic variable. Sign the times first, and hold those: "
                'pm.Data("trials", fo.signed_rt(rt, choice)).'
            )
    shapes = {name: np.shape(column) for name, column in columns.items()}
    if len(set(shapes.values())) > 1 or not {"rt", "choice"} <= set(shapes):
        raise ValueError(
            f"Each trial needs one entry in each argument, but the shapes are {shapes}."
        )
    indexes = [column.index for column in columns.values() if isinstance(column, pd.Series)]
    for index in indexes[1:]:
        if not index.equals(indexes[0]) and set(index) == set(indexes[0]):
            raise ValueError(
                "The columns have the same index in different orders. Sort them alike."
            )


def _as_array(values: Any) -> np.ndarray:
    """An array in which what was masked is None, and numbers beside text stay numbers."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    array = np.asarray(values)
    return np.asarray(values, dtype=object) if array.dtype.kind in "US" else array


def _read_times(rt: Any) -> np.ndarray:
    """Seconds, with NaN for whatever is not a number."""
    array = _as_array(rt)
    if array.dtype.kind == "O" and pd.api.types.infer_dtype(array.ravel()) == "timedelta":
        array = pd.to_timedelta(array.ravel()).to_numpy().reshape(array.shape)
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    if array.dtype.kind == "O":
        numbers = pd.to_numeric(pd.Series(array.ravel(), dtype=object), errors="coerce")
        array = numbers.to_numpy().reshape(array.shape)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"Response times must be numbers, not {array.dtype}.")
    return array.astype(np.float64)


def _read_labels(choice: Any) -> np.ndarray:
    array = _as_array(choice)
    codes, distinct = pd.factorize(array.ravel())
    # The code of a missing entry is -1, which picks the final None.
    return np.array([*map(_label, distinct), None], dtype=object)[codes].reshape(array.shape)


def _label(entry: Any) -> Any:
    """One form for all the spellings of a label: 1, 1.0, "1" and True are the same."""
    text = (entry.decode() if isinstance(entry, bytes) else str(entry)).strip().casefold()
    try:
        number = float(text)
    except ValueError:
        return _SPELLINGS.get(text, text)
    return None if np.isnan(number) else int(number) if number.is_integer() else number


def _read_mask(missed: Any) -> np.ndarray:
    labels = _read_labels(missed)
    if (neither := (labels != 0) & (labels != 1)).any():
        raise ValueError(
            f"`missed` must be True or False for each trial, and is not in {name_rows(neither)}."
        )
    return np.asarray(labels == 1)


def _time_problems(times: np.ndarray, answered: np.ndarray) -> list[str]:
    faults = {
        "missing or not a finite number": ~np.isfinite(times),
        "not positive": np.isfinite(times) & (times <= 0),
    }
    problems = [
        f"The response time is {fault} in {name_rows(rows & answered, times)}. Remove such trials, "
        "or mark those with no response by a deadline with fo.signed_rt(..., missed=)."
        for fault, rows in faults.items()
        if (rows & answered).any()
    ]
    times = np.where(np.isfinite(times), times, 0)
    units = _unit_problems(np.where(answered, times, 0))
    # With `missed=rt > deadline`, milliseconds make a miss of nearly every trial.
    distinct_missed = np.unique(times[~answered & (times > _MILLISECONDS_ABOVE)])
    if not units and distinct_missed.size > max(_MOST_CODES, answered.sum()):
        units = _unit_problems(times)
    return problems + units


def _unit_problems(times: np.ndarray) -> list[str]:
    """Times that are plainly milliseconds. Those that are not positive are passed over."""
    responses = times[times > 0]
    if responses.size and (median := np.median(responses)) > _MILLISECONDS_ABOVE:
        return [
            f"The median response time is {median:g}, so the times are in milliseconds. They must "
            "be in seconds: divide them by 1000."
        ]
    strays = _strays(times)
    if strays.sum() >= max(5, 0.005 * responses.size):
        return [
            f"Most times look like seconds, but they look like milliseconds in "
            f"{name_rows(strays, times)}. All must be in seconds. If these are codes for no "
            "response, mark them with fo.signed_rt(..., missed=)."
        ]
    return []


def _strays(times: np.ndarray) -> np.ndarray:
    median = np.median(times[times > 0]) if (times > 0).any() else 0
    return times > max(_MILLISECONDS_ABOVE, _STRAY_RATIO * median)


def _choice_problems(labels: np.ndarray, answered: np.ndarray, upper: Any) -> list[str]:
    problems = []
    if (absent := answered & pd.isna(labels)).any():
        problems.append(
            f"The choice is missing in {name_rows(absent)}. Remove such trials, or mark those with "
            "no response by a deadline with fo.signed_rt(..., missed=)."
        )
    counts = Counter(labels[answered & ~absent])
    ranked = [label for label, _ in counts.most_common()]
    if len(ranked) > 2:
        listed = ", ".join(f"{label!r} ({count})" for label, count in counts.most_common(5))
        rare = answered & ~absent & (labels != ranked[0]) & (labels != ranked[1])
        problems.append(
            f"The model has two choices, but the data has {len(ranked)} labels: {listed}"
            f"{', ...' * (len(ranked) > 5)}. The third label, or a rarer one, is in "
            f"{name_rows(rare)}. Remove such trials, or mark those with no response by a "
            "deadline with fo.signed_rt(..., missed=)."
        )
    return problems + _boundary_problems(set(counts) if upper in counts else set(ranked[:2]), upper)


def _boundary_problems(labels: set, upper: Any) -> list[str]:
    """Whether it is certain which label is the upper boundary's."""
    listed = " and ".join(sorted(map(repr, labels)))
    if upper is not None:
        # Data of one choice may lack the upper label, but then a typo must not pass for it.
        if upper in labels or any(labels | {upper} <= pair for pair in (*_CODINGS, _R_CODES)):
            return []
        return [
            f"upper={upper!r} is not among the choices, {listed}. If no response is the upper "
            "one, pass the choices as booleans."
        ]
    if any(labels <= pair for pair in _CODINGS):
        return []
    if labels <= _R_CODES:
        return [
            "The codes 1 and 2 are ambiguous: 1 is the upper boundary in Python packages and the "
            "lower in R's. Say which with fo.signed_rt(rt, choice, upper=2) or upper=1."
        ]
    return [
        f"The choices are {listed}. Say which is the upper boundary with "
        "fo.signed_rt(rt, choice, upper=...)."
    ]


def _only_case_differs(choices: np.ndarray) -> bool:
    """Whether there are two labels, such as "b" and "B", that would be read as one."""
    spellings = {str(entry).strip() for entry in pd.unique(choices)}
    return len(spellings) == 2 and len({text.casefold() for text in spellings}) == 1


def _column_of_codes(array: np.ndarray) -> str | None:
    """In a table with times, the name of a column or row that holds nothing but choice codes."""
    if array.ndim != 2:
        return None
    coded = np.isin(array, _NUMERIC_CODES)
    for axis, kind in enumerate(["column", "row"]):
        # A line of zeros is a run of missed trials, and a single entry may be chance.
        lines = coded.all(axis) & (array != 0).any(axis) & (array.shape[axis] > 1)
        if lines.any() and not coded.all():
            return f"{kind} {lines.argmax()}"
    return None
