"""Virtual environments for the scripts here, made with nothing but the standard library."""

import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def run(*command: object, **options: Any) -> None:
    """Run a command, and exit with its status if it fails."""
    words = [str(word) for word in command]
    print("+", shlex.join(words), flush=True)
    if status := subprocess.run(words, **options).returncode:
        sys.exit(status)


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def prepare(extras: str) -> Path:
    """Build this checkout into `.venv-<Python version>`, and return that environment's Python."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"fastops needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    folder = ROOT / ".venv-{}.{}".format(*sys.version_info)
    python = python_in(folder)
    # pip arrives last, so an environment without it was interrupted.
    if not (python.exists() and any(python.parent.glob("pip*"))):
        venv.create(folder, clear=True, symlinks=os.name != "nt", with_pip=True)
    print(f"Installing into {folder}. The first time takes a few minutes.", flush=True)
    run(python, "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]", cwd=ROOT)
    return python


if __name__ == "__main__":
    prepare(",".join(sys.argv[1:]) or "test,dev")
