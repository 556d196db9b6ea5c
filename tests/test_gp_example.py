"""The latent Gaussian process example recovers what it simulated."""

import re
import sys

import pytest

pytest.importorskip("matplotlib").use("Agg")
pytest.importorskip("nutpie")


def test_the_example_recovers_the_rate_and_p(tmp_path, monkeypatch, capsys):
    from examples import latent_gp as example

    plot = tmp_path / "rate.png"
    monkeypatch.setattr(sys, "argv", ["example", "--chains=1", "--draws=300", f"--plot={plot}"])
    example.main()
    printed = capsys.readouterr().out
    for name, truth in example.TRUTH.items():
        mean, sd = map(float, re.search(rf"^{name} +\S+ +(\S+) +(\S+)", printed, re.M).groups())
        assert mean == pytest.approx(truth, abs=3 * sd)
        assert sd < 0.4 * truth
    assert int(re.search(r"true rate at (\d+) of 50", printed)[1]) >= 43
    assert plot.read_bytes().startswith(b"\x89PNG")
