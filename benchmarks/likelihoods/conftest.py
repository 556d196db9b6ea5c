"""Which cases the timings run on. `python -m benchmarks.likelihoods` sets these options."""

import pytest

from benchmarks.likelihoods.cases import LAYOUTS, MODES, VARIANTS, Case
from fastops.core.kernel import likelihood_names


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--likelihoods", nargs="+", default=likelihood_names())
    parser.addoption("--layouts", nargs="+", default=LAYOUTS, choices=LAYOUTS)
    parser.addoption("--rows", nargs="+", default=[10_000], type=int)
    parser.addoption("--peers", nargs="+", default=list(MODES), choices=MODES)
    parser.addoption("--variants", action="store_true")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    options = metafunc.config.option
    variants = VARIANTS if options.variants else {"": LAYOUTS}
    cases = [
        Case(likelihood, layout, rows, variant)
        for likelihood in options.likelihoods
        for variant, layouts in variants.items()
        for layout in layouts
        for rows in options.rows
        if layout in options.layouts
    ]
    cases = [case for case in cases if case.record.workload]
    if "backend" in metafunc.fixturenames:
        sides = ["fastops", *options.peers]
        metafunc.parametrize("case, backend", [(c, s) for c in cases for s in sides], ids=str)
    else:
        # Arrays have no index, so parameters by group are parameters by row.
        cases = [case for case in cases if case.layout != "group"]
        metafunc.parametrize("case, ours", [(c, s) for c in cases for s in (True, False)], ids=str)
