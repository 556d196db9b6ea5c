"""Time every likelihood beside its peers on one core, and write the results into the docs.

python -m benchmarks.likelihoods              models, fo.stats and draws, and the chart
python -m benchmarks.likelihoods variants     other indexes, data and back ends
python -m benchmarks.likelihoods sizes        10 to 10 million rows
python -m benchmarks.likelihoods compilation  the first gradient, and a second process's
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.likelihoods import report
from benchmarks.likelihoods.compilation import compilation_table
from fastops import _core
from fastops.core.kernel import likelihood_names

HERE = Path(__file__).parent
DOCS = HERE.parent.parent / "docs"
SIZES = ["--rows", "10", "1000", "100000", "10000000"]
# The files that pytest runs, and their options.
SUITES = {
    "headline": (["time_models.py", "time_arrays.py"], []),
    "variants": (["time_models.py"], ["--variants"]),
    "sizes": (["time_models.py"], [*SIZES, "--layouts", "row", "--peers", "Numba"]),
}


def timings(suite: str, options: list[str]) -> list[report.Comparison]:
    files, defaults = SUITES[suite]
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        command = [sys.executable, "-m", "pytest", *(str(HERE / name) for name in files), "-q"]
        command += ["--benchmark-max-time=0.3", "--benchmark-min-rounds=2"]
        command += ["--benchmark-min-time=0.001", "--benchmark-quiet", "--benchmark-disable-gc"]
        command += [f"--benchmark-json={results}", *defaults, *options]
        if status := subprocess.run(command).returncode:
            sys.exit(status)
        return report.comparisons(json.loads(results.read_text())["benchmarks"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="For pytest: --layouts scalar group row, --rows N ..., --peers Numba C JAX.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suite", nargs="?", default="headline", choices=[*SUITES, "compilation"])
    parser.add_argument("--likelihoods", nargs="+", default=likelihood_names())
    parser.add_argument("--print-only", action="store_true", help="leave the docs as they are")
    chosen, for_pytest = parser.parse_known_args(sys.argv[1:] or ["headline"])

    # A chain gets one core, and JAX would spread a gradient over them all.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    if chosen.suite == "compilation":
        found, text = [], compilation_table(chosen.likelihoods)
    else:
        found = timings(chosen.suite, ["--likelihoods", *chosen.likelihoods, *for_pytest])
        text = report.tables(found)
    hardware = report.hardware()
    forced = f"FASTOPS_TARGET={_core.TARGET} " if os.environ.get("FASTOPS_TARGET") else ""
    command = " ".join([f"{forced}python -m benchmarks.likelihoods", *sys.argv[1:]])
    text = f"{text}\n\n{hardware}. Command: `{command}`."
    print(text)
    if not chosen.print_only:
        report.publish(DOCS / "benchmarks.md", f"{chosen.suite} {_core.TARGET}", text)
        if chosen.suite == "headline":
            report.save_chart(found, hardware, DOCS / f"speedup-{_core.TARGET}.png")


main()
