"""Trials as users save and type them give the clean result, or a message naming the cause."""

import numpy as np
import pandas as pd
import pytest

import fastops as fo
from fastops.optional import require
from fastops.trials import read_observed

RT = [0.5, 0.7, 1.25, 0.625]
CHOICE = [1, 0, 0, 1]
SIGNED = [0.5, -0.7, -1.25, 0.625]
LONG = np.linspace(0.4, 2, 200)


@pytest.mark.parametrize(
    "choice, upper",
    [
        (CHOICE, None),
        ([1.0, -1.0, -1.0, 1.0], None),
        (np.array(CHOICE, dtype=np.uint8), None),
        ([True, False, False, True], None),
        (pd.Series(CHOICE, dtype="boolean"), None),
        (pd.Series(CHOICE, dtype="Int64"), None),
        (["TRUE", "false", "False", "true"], None),
        (["1", "0", " 0.0", "+1"], None),
        (["Upper", " lower", "LOWER ", "upper"], None),
        (np.array([b"upper", b"lower", b"lower", b"upper"]), None),
        (pd.Categorical(["upper", "lower", "lower", "upper"], ["upper", "lower", "x"]), None),
        (["word", "nonword", "Nonword", "WORD "], "Word"),
        ([2, 1, 1, 2], 2),
        ([1, 2, 2, 1], "1"),
        ([0, 1, 1, 0], 0),
        ([False, True, True, False], False),
    ],
)
def test_choices_in_any_coding(choice, upper):
    assert fo.signed_rt(RT, choice, upper=upper).tolist() == SIGNED


@pytest.mark.parametrize(
    "rt",
    [
        pd.Series(RT, dtype="Float64"),
        [f" {time}" for time in RT],
        pd.to_timedelta([500, 700, 1250, 625], unit="ms"),
        [pd.Timedelta(seconds=time) for time in RT],
        np.ma.MaskedArray(RT),
    ],
)
def test_times_of_any_type(rt):
    assert fo.signed_rt(rt, CHOICE).tolist() == SIGNED


@pytest.mark.parametrize(
    "rt, choice, options, message",
    [
        (RT, [1, 2, 2, 1], {}, "1 and 2 are ambiguous.*upper="),
        (RT, [2, 2, 2, 2], {}, "ambiguous"),
        (RT, ["a", "b", "b", "a"], {}, "'a' and 'b'.*upper="),
        (RT, ["a", "b", "b", "a"], {"upper": "c"}, "'c' is not among"),
        (RT, ["word"] * 4, {"upper": "wrod"}, "'wrod' is not among"),
        (RT, ["b", "B", "B", "b"], {"upper": "B"}, "only in letter case"),
        (RT, ["a", "b", "error", "a"], {"upper": "a"}, r"'error' \(1\).*third label.*row 2"),
        (RT, [1, -1, 0, 1], {}, "3 labels"),
        (RT, [1, None, 0, np.nan], {}, "choice is missing in rows 1, 3"),
        (RT, ["upper", "", "NA", "lower"], {}, "choice is missing in rows 1, 2"),
        ([0.5, np.nan, 1, np.inf], CHOICE, {}, "missing.*rows 1 .*, 3 "),
        (pd.Series([0.5, None, 1, 1], dtype="Float64"), CHOICE, {}, "missing.*row 1 "),
        (np.ma.MaskedArray(RT, [0, 0, 1, 0]), CHOICE, {}, "missing.*row 2 "),
        (["0.5", "0,7", "1", "1"], CHOICE, {}, "not a finite number in row 1 "),
        ([0.5, 0, -0.001, 1], CHOICE, {}, r"not positive in rows 1 \(0\), 2 \(-0.001\).*missed="),
        ([500, 700, 1250, 625], CHOICE, {}, "milliseconds"),
        (np.r_[LONG, 1000 * LONG[:20]], np.arange(220) % 2, {}, "milliseconds in rows 200 "),
        (1000 * LONG, np.arange(200) % 2, {"missed": 1000 * LONG > 4}, "in milliseconds"),
        (RT, CHOICE, {"upper": ""}, "stands for a missing choice"),
        (RT, CHOICE, {"upper": np.nan}, "stands for a missing choice"),
        (RT, CHOICE[:3], {}, "shapes"),
        (RT, 1, {}, "shapes"),
        (pd.Series(RT), pd.Series(CHOICE)[::-1], {}, "different orders"),
        (RT, CHOICE, {"missed": [0, 1, 2, 3]}, "True or False"),
        (RT, CHOICE, {"missed": [1]}, "shapes"),
        ([0.5, -1, 1, 1], [1, 2, 2, 1], {}, "(?s)not positive.*ambiguous"),
    ],
)
def test_refusals_name_the_cause(rt, choice, options, message):
    with pytest.raises(ValueError, match=message):
        fo.signed_rt(rt, choice, **options)


def test_swapped_arguments_are_refused():
    with pytest.raises(TypeError, match="must be numbers"):
        fo.signed_rt([True, False], [0.5, 0.7])


def test_missed_trials_are_zero_whatever_they_hold():
    rt, choice = [0.5, -0.001, np.nan, 0.7, 9999], ["a", None, "timeout", "b", "a"]
    signed = fo.signed_rt(rt, choice, upper="a", missed=[False, True, True, False, True])
    assert signed.tolist() == [0.5, 0, 0, -0.7, 0]


def test_a_stalled_trial_is_kept_and_named():
    with pytest.warns(UserWarning, match=r"row 200 \(1174.8\)"):
        signed = fo.signed_rt(np.r_[LONG, 1174.8], np.ones(201))
    assert signed[-1] == 1174.8


def test_a_code_for_no_response_among_signed_times_is_named():
    with pytest.warns(UserWarning, match=r"row 4 \(-999\).*code for no response"):
        read_observed([*SIGNED, -999])


@pytest.mark.parametrize("shape", [(50,), (50, 2)])
def test_every_trial_may_be_missed(shape):
    signed = fo.signed_rt(np.full(shape, 9999), np.full(shape, None), missed=np.ones(shape))
    np.testing.assert_array_equal(read_observed(signed), np.zeros(shape))


def test_one_choice_only_and_no_trials():
    assert fo.signed_rt([0.5, 0.6], [1, 1], upper=2).tolist() == [-0.5, -0.6]
    assert fo.signed_rt([], []).shape == (0,)


@pytest.mark.parametrize(
    "observed",
    [
        SIGNED,
        pd.Series(SIGNED),
        {"rt": RT, "choice": CHOICE},
        {"rt": RT, "response": [2, 1, 1, 2], "upper": 2},
        {"RT": RT, "Choice": [0, 1, 1, 0], "Upper": 0},
        pd.DataFrame({"subject": 3, " RT": RT, "Response": [1, -1, -1, 1]}),
        pd.DataFrame({"rt": RT, "response": [1, -1, -1, 1], "choice": CHOICE}),
        np.c_[RT, [1, -1, -1, 1]],
        list(zip(RT, CHOICE, strict=True)),
        list(zip(RT, ["upper", "lower", "lower", "upper"], strict=True)),
    ],
)
def test_observed_in_any_form(observed):
    assert read_observed(observed).tolist() == SIGNED


def test_tables_of_signed_times_keep_their_shape():
    table = np.reshape(SIGNED, (2, 2))
    np.testing.assert_array_equal(read_observed(table), table)
    np.testing.assert_array_equal(read_observed(np.dstack([abs(table), table > 0])), table)


def test_all_upper_data_is_passed_as_a_dict():
    np.testing.assert_array_equal(read_observed({"rt": LONG, "choice": np.ones(200)}), LONG)


@pytest.mark.parametrize(
    "observed, message",
    [
        (LONG, "unsigned"),
        (LONG * (np.arange(200) % 2), "unsigned"),
        ([500, -700], "milliseconds"),
        ([0.5, np.nan, -0.6], "row 1, .*cannot be imputed"),
        (np.ma.MaskedArray(SIGNED, [0, 1, 0, 0]), "cannot be imputed"),
        (np.c_[RT, [1, 2, 2, 1]], "ambiguous"),
        (np.c_[RT, [1, -1, np.nan, 1]], "choice is missing in row 2"),
        (np.c_[RT, [1, -1, -1, 0.1]], "third label.*row 3"),
        (np.c_[LONG, np.arange(200) % 2 - 0.5], "-0.5 and 0.5.*upper="),
        ({"rt": RT, "choice": CHOICE, "response": list("abba")}, "pass only one"),
        (np.c_[[0.5, -999], [1, -1]], "not positive"),
        (np.c_[[1, -1, -1, 1], RT], "column 0 holds choice codes"),
        (np.c_[[1, -1], RT[:2]], "column 0 holds choice codes"),
        ((RT, CHOICE), "row 1 holds choice codes"),
        (np.c_[RT, [1, -1, -1, 1], [3.5] * 4], "column 1 holds choice codes"),
        (pd.DataFrame({"time": RT, "resp": CHOICE}), r"column `rt`.*'time', 'resp'"),
        ({"rt": RT, "choice": CHOICE, "response": [0, 0, 0, 1]}, "disagree"),
    ],
)
def test_observed_that_would_be_misread(observed, message):
    with pytest.raises(ValueError, match=message):
        read_observed(observed)


def test_a_missing_optional_package_is_named():
    with pytest.raises(ModuleNotFoundError, match=r"fo.plots needs the package `not_installed`"):
        require("not_installed.pyplot", "fo.plots")
