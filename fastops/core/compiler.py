"""Compiles C for this machine, once, and loads it.

A library's file is named by all that went into it and by its own digest, and appears by one
rename. So processes can build at once, and a killed build or a damaged file is never loaded.
"""

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import cache
from pathlib import Path

import platformdirs

import fastops
from fastops import _core

INCLUDE = Path(_core.__file__).with_name("include")
# A build directory that has gone unchanged for this many seconds was left by a killed build.
ABANDONED_AFTER = 24 * 3600
_SUFFIX = ".dll" if os.name == "nt" else ".so"


class CompilerError(RuntimeError):
    """No compiler is installed, or it failed."""


def shared_library(source: str, flags: list[str], purpose: str) -> ctypes.CDLL:
    """C source that may include our headers, compiled and loaded. `purpose` is for errors."""
    return ctypes.CDLL(str(_library(source, flags, purpose)))


def cache_directory() -> Path:
    chosen = os.environ.get("FASTOPS_CACHE_DIR")
    return (
        Path(chosen).expanduser().absolute() if chosen else platformdirs.user_cache_path("fastops")
    )


def compiler(purpose: str) -> list[str]:
    """The command of $CC, of the system's compiler, or of the one in the ziglang package."""
    # On Windows, gcc misaligns AVX vectors on the stack, and clang takes other options to link.
    system = [] if os.name == "nt" else [["cc"], ["gcc"], ["clang"]]
    for command in (shlex.split(os.environ.get("CC", "")), *system):
        if command and shutil.which(command[0]):
            return command
    if importlib.util.find_spec("ziglang"):
        # Zig builds for this very CPU unless told otherwise, which could widen the vectors.
        return [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline"]
    raise CompilerError(
        f"{purpose} needs a C compiler. Install gcc or clang (not on Windows), "
        "or run: pip install 'pymc-fastops[compiler]'"
    )


def _library(source: str, flags: list[str], purpose: str) -> Path:
    platform = [sysconfig.get_platform(), fastops.__version__, _core.ABI_DIGEST, _headers_digest()]
    key = digest("\0".join([source, *flags, *platform]).encode())
    directory = cache_directory()
    for path in directory.glob(f"{key}-*{_SUFFIX}"):
        if path.name == _file_name(key, path):
            return path

    command = compiler(purpose)
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        workspace = tempfile.TemporaryDirectory(prefix="building-", dir=directory)
    except OSError as error:
        error.add_note("Set FASTOPS_CACHE_DIR to a directory for compiled code.")
        raise
    _remove_abandoned(directory)
    with workspace as scratch:
        built = Path(scratch, "kernel" + _SUFFIX)
        Path(scratch, "kernel.c").write_text(source)
        command += [*flags, "-shared", "-fPIC", f"-I{INCLUDE}", "kernel.c", "-o", built.name, "-lm"]
        result = subprocess.run(
            command, cwd=scratch, capture_output=True, text=True, errors="replace"
        )
        if result.returncode or not built.exists():
            raise CompilerError(f"{shlex.join(command)} failed:\n{result.stderr[-4000:]}")
        path = directory / _file_name(key, built)
        # Windows cannot replace a library that another process has loaded.
        if not (path.exists() and path.name == _file_name(key, path)):
            built.replace(path)
    return path


def _file_name(key: str, library: Path) -> str:
    return f"{key}-{digest(library.read_bytes())}{_SUFFIX}"


def _remove_abandoned(directory: Path) -> None:
    for path in directory.glob("building-*"):
        try:
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER:
                shutil.rmtree(path, ignore_errors=True)
        except FileNotFoundError:
            continue  # Its build has just finished.


@cache
def _headers_digest() -> str:
    return digest(b"".join(path.read_bytes() for path in sorted(INCLUDE.rglob("*.h"))))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]
