"""Run the Python blocks of the README and of docs/, a page as one script.

Run it with the Python that scripts/run_tests.py set up. Its arguments, if any, are the pages.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

from environment import ROOT, run

BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
# From standard input, as in a notebook: a spawned chain then has no script to run again.
RUNNER = "import sys; exec(compile(sys.stdin.read(), sys.argv.pop(), 'exec'))"


def code_of(page: str) -> str:
    """The blocks on the lines that they have in the page, so that tracebacks point into it."""
    code = ""
    for block in BLOCK.finditer(page):
        code += "\n" * (page.count("\n", 0, block.start(1)) - code.count("\n")) + block[1]
    return code


if __name__ == "__main__":
    pages = [Path(name).resolve() for name in sys.argv[1:]]
    variables = os.environ | {"MPLBACKEND": "Agg", "PYTHONUTF8": "1"}
    for page in pages or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        if code := code_of(page.read_text(encoding="utf-8")):
            # A page may read the checkout's folders, and what it writes is thrown away.
            with tempfile.TemporaryDirectory() as folder:
                for name in ("csrc", "examples", "tests"):
                    Path(folder, name).symlink_to(ROOT / name)
                command = [sys.executable, "-c", RUNNER, page]
                run(*command, input=code.encode(), cwd=folder, env=variables)
