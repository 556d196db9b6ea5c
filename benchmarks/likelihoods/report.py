"""Timings from pytest-benchmark as Markdown tables and a chart."""

import re
from collections import defaultdict
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from benchmarks.likelihoods.cases import Case
from fastops import _core

LAYOUT_TITLES = {"scalar": "Scalar parameters", "group": "By group", "row": "By row"}
WORK_TITLES = {
    "model": "One logp and gradient of a whole model",
    "density": "Log-densities through `fo.stats`",
    "draws": "Draws",
}
TARGET_TITLES = {"avx512": "AVX-512", "avx2": "AVX2", "neon": "NEON", "baseline": "baseline"}
COLOURS = ["#9ecae1", "#4292c6", "#08306b"]


class Comparison(NamedTuple):
    """The best seconds a call, for fastops and for the fastest peer."""

    work: str
    case: Case
    ours: float
    theirs: float
    peer: str

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def comparisons(benchmarks: list[dict]) -> list[Comparison]:
    sides = defaultdict(dict)
    for benchmark in benchmarks:
        info = benchmark["extra_info"]
        case = Case(*(info[field] for field in Case._fields))
        sides[info["work"], case][info["side"]] = benchmark["stats"]["min"]
    found = []
    for (work, case), times in sides.items():
        ours, peer = times.pop("fastops"), min(times, key=times.get)
        found.append(Comparison(work, case, ours, times[peer], peer))
    return found


def title(likelihood: str) -> str:
    return likelihood.replace("_", " ").capitalize().replace("poisson", "Poisson")


def figure(number: float) -> str:
    return f"{number:,.{0 if number >= 10 else 1 if number >= 1 else 2}f}"


def table(heads: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [heads, ["---"] * len(heads), *lines])


def tables(found: list[Comparison]) -> str:
    """For each kind of work, a table with a column for each layout."""
    parts = []
    sized = len({c.case.rows for c in found}) > 1
    for work, heading in WORK_TITLES.items():
        cells = defaultdict(dict)
        for c in (c for c in found if c.work == work):
            rows = c.case.rows
            label = [title(c.case.likelihood), c.case.variant, f"{rows:,} rows" if sized else ""]
            times = f"{figure(c.ours / rows * 1e9)} / {figure(c.theirs / rows * 1e9)} ns"
            cell = f"**{figure(c.ratio)}x** {times} ({c.peer})"
            cells[", ".join(filter(None, label))][c.case.layout] = cell
        if cells:
            layouts = [x for x in LAYOUT_TITLES if any(x in line for line in cells.values())]
            lines = [[name, *(line.get(x, "") for x in layouts)] for name, line in cells.items()]
            parts.append(table([heading, *map(LAYOUT_TITLES.get, layouts)], lines))
    return "\n\n".join(parts)


def hardware() -> str:
    from cpuinfo import get_cpu_info

    cpu = get_cpu_info()
    family = f" (family {cpu['family']})" if "family" in cpu else ""
    versions = ", ".join(
        f"{x} {metadata.version(x)}" for x in ("PyMC", "PyTensor", "HSSM", "SciPy")
    )
    return f"One core, {cpu['brand_raw']}{family}, {TARGET_TITLES[_core.TARGET]}; {versions}"


def save_chart(found: list[Comparison], caption: str, path: Path) -> None:
    from matplotlib.figure import Figure

    ratios = {c.case[:2]: c.ratio for c in found if c.work == "model"}
    peers = {c.case.likelihood: c.peer.split(",")[0] for c in found if c.work == "model"}
    names = sorted(peers, key=lambda name: ratios.get((name, "row"), 0))
    chart = Figure(figsize=(8, 1.5 + 0.55 * len(names)), layout="constrained")
    axes = chart.subplots()
    for k, (layout, colour) in enumerate(zip(LAYOUT_TITLES, COLOURS, strict=True)):
        bars = {i + 0.27 * (1 - k): ratios.get((name, layout)) for i, name in enumerate(names)}
        bars = {place: ratio for place, ratio in bars.items() if ratio}
        widths = [ratio - 1 for ratio in bars.values()]
        drawn = axes.barh(list(bars), widths, 0.25, left=1, color=colour)
        drawn.set_label(LAYOUT_TITLES[layout] if bars else None)
        axes.bar_label(drawn, [f"{figure(x)}x" for x in bars.values()], padding=3, fontsize=8)
    axes.set_xscale("log")
    axes.set_xlim(min(1, 0.6 * min(ratios.values())), 1.6 * max(ratios.values()))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter("")
    axes.set_yticks(range(len(names)), [f"{title(name)}\nvs {peers[name]}" for name in names])
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(caption, fontsize=8, color="0.35")
    chart.suptitle(f"Speed-up of a whole model's logp and gradient, {found[0].case.rows:,} rows")
    axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
    chart.savefig(path, dpi=130)


def publish(page: Path, section: str, text: str) -> None:
    """Replace what the page has between this section's markers, or add the section at its end."""
    begin, end = f"<!-- begin {section} -->", f"<!-- end {section} -->"
    block, old = f"{begin}\n\n{text}\n\n{end}", page.read_text()
    new, replaced = re.subn(f"{begin}.*{end}", lambda _: block, old, flags=re.DOTALL)
    page.write_text(new if replaced else f"{old}\n{block}\n")
