"""Build the sdist, a manylinux wheel from it, and try that wheel in a clean environment.

Run it on Linux, with the Python that scripts/environment.py set up.
"""

import argparse
import os
import re
import sys
import tempfile
import tomllib
from pathlib import Path

from environment import ROOT, python_in, run

INSTALLED = ROOT / "scripts" / "installed.py"


def oldest(requirements: list[str]) -> list[str]:
    """Each lower bound as a pin: the latest patch of the release that it names."""
    return [re.sub(r">=([\d.]+).*", r"==\1.*", text) for text in requirements if ">=" in text]


def check(options: argparse.Namespace, folder: Path) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    run(options.python, "-m", "venv", folder / "env")
    python = python_in(folder / "env")
    variables = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
    variables["PYTENSOR_FLAGS"] = f"base_compiledir={folder / 'pytensor'}"
    variables["FASTOPS_CACHE_DIR"] = str(folder / "formulas")

    def pip(*arguments: object) -> None:
        run(python, "-m", "pip", "--quiet", *arguments, cwd=folder, env=variables)

    def try_installed(feature: str, compiler: bool) -> None:
        bare = {} if compiler else {"PATH": str(python.parent), "CC": "", "CXX": ""}
        run(python, INSTALLED, feature, cwd=folder, env=variables | bare)

    run(sys.executable, "-m", "build", "--quiet", "--sdist", "--outdir", folder, ROOT)
    (sdist,) = folder.glob("*.tar.gz")
    pins, isolation = [], []
    if options.oldest:
        pip("install", *oldest(project["build-system"]["requires"]))
        pins, isolation = oldest(project["project"]["dependencies"]), ["--no-build-isolation"]
    pip("wheel", "--no-deps", "--no-cache-dir", *isolation, sdist)
    # auditwheel looks for patchelf on the PATH.
    tools = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    repair = [sys.executable, "-m", "auditwheel", "repair", *folder.glob("*.whl")]
    run(*repair, cwd=folder, env=variables | tools)
    (wheel,) = folder.glob("wheelhouse/*manylinux*.whl")

    pip("install", "--no-compile", f"{wheel}[formulas]", *pins, *options.also)
    try_installed("sample", compiler=False)
    try_installed("formula", compiler=True)
    if options.git:
        pip("install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
        try_installed("sample", compiler=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the interpreter to build for")
    parser.add_argument("--git", action="store_true", help="install from a git URL as well")
    parser.add_argument("--oldest", action="store_true", help="build and run at the lower bounds")
    parser.add_argument("--also", nargs="+", default=[], help="further requirements")
    with tempfile.TemporaryDirectory() as scratch:
        check(parser.parse_args(), Path(scratch))
