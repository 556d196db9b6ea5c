"""The wait for a model's first gradient: with empty caches, then in a second process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.likelihoods.cases import Case
from benchmarks.likelihoods.report import table, title


def first_gradient(likelihood: str, ours: bool) -> float:
    """Seconds from a built model to its first gradient under Numba, without the imports."""
    import pytensor.link.numba.dispatch  # noqa: F401

    from benchmarks.likelihoods.models import build_model, compile_gradient

    model = build_model(Case(likelihood, "group"), ours)
    start = time.perf_counter()
    compile_gradient(model, "Numba")()
    return time.perf_counter() - start


def in_two_processes(likelihood: str, ours: bool) -> tuple[float, float, bool]:
    """The seconds in each, and whether the second found everything in the cache."""
    seconds, entries = [], []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            output = subprocess.check_output(
                [sys.executable, "-m", __name__, json.dumps([likelihood, ours])],
                env=os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"},
            )
            seconds.append(float(output.split()[-1]))
            entries.append(set(Path(cache).rglob("*.nbc")))
    return *seconds, bool(entries[0]) and entries[0] == entries[1]


def compilation_table(likelihoods: list[str]) -> str:
    lines = []
    for name in likelihoods:
        (*ours, found), (*theirs, _) = in_two_processes(name, True), in_two_processes(name, False)
        times = [f"{x:.1f} s" for pair in zip(ours, theirs, strict=True) for x in pair]
        lines.append([title(name), *times, "yes" if found else "no"])
    heads = ["First process", "Peer", "Second process", "Peer", "All from the cache"]
    return table(["Likelihood", *heads], lines)


if __name__ == "__main__":
    print(first_gradient(*json.loads(sys.argv[1])))
