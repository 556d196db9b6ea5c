"""Run the tests of the compiled code under AddressSanitizer and UBSan, on each instruction set.

Run it on Linux with gcc, with the Python that scripts/run_tests.py set up. Its arguments, if any,
go to pytest in place of the usual tests. The instrumented build is a copy, in build/sanitized.
"""

import os
import shutil
import subprocess
import sys

from environment import ROOT, run

from fastops._core import SUPPORTED_TARGETS

FLAGS = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
TESTS = [
    *(f"tests/test_{name}.py" for name in ("robustness", "densities", "gp_routines")),
    *("-k", "not total_probability and not mpmath"),
]

if __name__ == "__main__":
    copy = ROOT / "build" / "sanitized"
    shutil.rmtree(copy, ignore_errors=True)
    # Cython's C may have been generated against another NumPy than this environment has.
    built = shutil.ignore_patterns("*.so", "_*.c")
    for folder in ("csrc", "fastops", "tests"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=built)
    for file in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, copy)
    flags = {"CFLAGS": FLAGS, "LDFLAGS": FLAGS, "FASTOPS_WERROR": ""}
    run(sys.executable, "setup.py", "-q", "build_ext", "-i", cwd=copy, env=os.environ | flags)

    # Python is not instrumented, so the runtime is preloaded. It hooks C++'s exceptions too.
    libraries = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    variables = {
        "LD_PRELOAD": " ".join(libraries),
        # Python frees little at exit. tests/test_long_runs.py looks for leaks.
        "ASAN_OPTIONS": "detect_leaks=0",
        "PYTHONMALLOC": "malloc",
    }
    for target in SUPPORTED_TARGETS:
        print(f"--- {target}", flush=True)
        # A report ends the process, so it must not be captured.
        command = [sys.executable, "-m", "pytest", "-q", "--capture=sys", *(sys.argv[1:] or TESTS)]
        run(*command, cwd=copy, env=os.environ | variables | {"FASTOPS_TARGET": target})
