"""Build the C for other compilers and platforms with warnings as errors, and test what can run.

    python scripts/check_platforms.py [clang] [neon] [no-avx] [windows] [macos]

Run it on x86-64 Linux, with the Python that scripts/run_tests.py set up. It needs Debian's
clang, qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross; wine, wine64 and
gcc-mingw-w64-x86-64-win32 for Windows; and the `compiler` extra for macOS.
"""

import os
import runpy
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from environment import ROOT, run

BUILD = runpy.run_path(str(ROOT / "csrc" / "sources.py"))
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
X86, ARM = BUILD["targets_of"]("x86_64"), BUILD["targets_of"]("aarch64")
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
# Quadrature calls a kernel a point at a time, which is slow through a pipe.
VALUE_TESTS = [
    *(f"tests/test_{name}.py" for name in ("densities", "robustness", "gp_routines")),
    *("-k", "not total_probability and not draws and not samplers"),
]


def build_server(platform: str, compiler: list[str], targets: list[str], suffix: str = "") -> Path:
    """tests/foreign/server.c, with everything that the extension modules hold but Cython's C."""
    folder = ROOT / "build" / platform
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "manifest.h").write_text(BUILD["manifest"](targets))

    def compile_for(source: Path, target: str) -> Path:
        built = folder / f"{source.stem}-{target}.o"
        flags = [*BUILD["flags_for"](source.stem, target), *WARNINGS, "-Icsrc", f"-I{folder}"]
        subprocess.run([*compiler, *flags, "-c", source, "-o", built], check=True)
        return built

    plain = ["csrc/dispatch.c", "csrc/gp/targets.c", "tests/foreign/server.c"]
    jobs = [(Path(source), "baseline") for source in plain]
    for sources in BUILD["vector_sources"]().values():
        jobs += [(source, target) for source in sources for target in targets]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(lambda job: compile_for(*job), jobs))
    server = folder / f"server{suffix}"
    subprocess.run([*compiler, *objects, "-o", server, "-lm"], check=True)
    return server


def test_values(server: list[object], targets: str, **variables: str) -> None:
    options = [f"--server={shlex.join(map(str, server))}", f"--server-targets={targets}"]
    run(*PYTEST, "-p", "tests.foreign.plugin", *options, *VALUE_TESTS, env=os.environ | variables)


def clang() -> None:
    test_values([build_server("clang", ["clang"], X86)], "avx512,avx2")


def neon() -> None:
    server = build_server("neon", ["aarch64-linux-gnu-gcc", "-static"], ARM)
    test_values(["qemu-aarch64", server], "neon")


def no_avx() -> None:
    """The real extension modules, in a Python on an emulated processor."""
    # Each of these would have a library use the instructions of the real processor.
    forced = ("FASTOPS_TARGET", "OPENBLAS_CORETYPE")
    variables = {name: text for name, text in os.environ.items() if name not in forced}
    variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for cpu, target in [("Nehalem", "baseline"), ("SandyBridge", "baseline"), ("Haswell", "avx2")]:
        check = f"from fastops._core import TARGET; assert TARGET == {target!r}, TARGET"
        run("qemu-x86_64", "-cpu", f"{cpu},check=off", sys.executable, "-c", check, env=variables)
    tests = ["tests/test_robustness.py", "-k", "any_values and not gp"]
    run("qemu-x86_64", "-cpu", "Nehalem", *PYTEST, *tests, env=variables)


def windows() -> None:
    """Windows's calling convention, 32-bit `long` and stack, with MinGW's C library."""
    libgcc = subprocess.check_output(
        ["x86_64-w64-mingw32-gcc", "-print-libgcc-file-name"], text=True
    )
    compiler = ["clang", "--target=x86_64-w64-windows-gnu", "-Qunused-arguments"]
    # The stack is a quarter of what Windows gives a thread.
    compiler += [f"-L{Path(libgcc.strip()).parent}", "-Wl,--stack,262144"]
    server = build_server("windows", compiler, X86, ".exe")
    prefix = str(server.with_name("wine"))
    test_values(["wine", server], "avx512,avx2", WINEPREFIX=prefix, WINEDEBUG="-all")


def macos() -> None:
    """Compiled and linked only."""
    for machine, targets in [("aarch64", ARM), ("x86_64", X86)]:
        compiler = [sys.executable, "-m", "ziglang", "cc", "-target", f"{machine}-macos"]
        print("Built", build_server(f"macos-{machine}", compiler, targets))


CHECKS = {"clang": clang, "neon": neon, "no-avx": no_avx, "windows": windows, "macos": macos}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(CHECKS):
        sys.exit(__doc__)
    os.chdir(ROOT)
    for name in sys.argv[1:] or CHECKS:
        print(f"--- {name}", flush=True)
        CHECKS[name]()
