"""The example, as a newcomer runs it."""

import re
import sys

import pytest

from examples import drift_diffusion as example

pytest.importorskip("matplotlib").use("Agg")


def test_the_example_converges_near_the_published_threshold(tmp_path, monkeypatch, capsys):
    plot = tmp_path / "fit.png"
    monkeypatch.setattr(sys, "argv", ["example", "--plot", str(plot)])
    example.main()
    printed = capsys.readouterr().out
    assert float(re.search(r"Largest R-hat.*: (\S+)", printed)[1]) <= 1.01
    mean, sd = example.PUBLISHED_THRESHOLD
    assert float(re.search(r"Group threshold: (\S+),", printed)[1]) == pytest.approx(
        mean, abs=2 * sd
    )
    assert plot.read_bytes().startswith(b"\x89PNG")
