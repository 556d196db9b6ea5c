"""The cache of compiled formulas, and kernels in other processes."""

import importlib.util
import os
import pickle
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import sympy as sp

import fastops as fo
from fastops import _core
from fastops.core import compiler

y, mu = sp.symbols("y mu", real=True)
# Stands for a compiler, where the library is never loaded. It writes a part, then the rest.
FAKE_COMPILER = """#!/bin/sh
echo part > kernel.so
[ -n "$DIE" ] && kill -9 $PPID
echo $$ >> kernel.so
"""
CHILD = "import pickle, sys; print(pickle.load(sys.stdin.buffer).stats.logpdf(3, mu=1))"


def library_of(source, flags):
    return compiler._library(source, flags, "A test")


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTOPS_CACHE_DIR", str(tmp_path / "a cache"))
    monkeypatch.setenv("PYTHONPATH", str(Path(fo.__file__).parents[1]))
    return tmp_path / "a cache"


@pytest.fixture
def fake_compiler(tmp_path, monkeypatch):
    (tmp_path / "fake").write_text(FAKE_COMPILER)
    monkeypatch.setenv("CC", f"sh '{tmp_path / 'fake'}'")


def test_processes_with_an_empty_cache_build_a_pickled_kernel_at_once(directory):
    pickled = pickle.dumps(fo.from_sympy(-((y - mu) ** 4), y, [mu]))
    for path in directory.glob("*"):
        path.unlink()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    children = [subprocess.Popen([sys.executable, "-c", CHILD], **pipes) for _ in range(2)]
    for child in children:
        child.stdin.write(pickled)
        child.stdin.flush()
    assert [float(child.communicate()[0]) for child in children] == [-16, -16]
    assert {path.suffix for path in directory.iterdir()} == {".so"}


def test_a_library_is_reused_until_anything_in_it_changes(directory, fake_compiler, monkeypatch):
    first = library_of("source", ["-O3"])
    assert library_of("source", ["-O3"]) == first
    libraries = {first, library_of("other", ["-O3"]), library_of("source", ["-mavx2"])}
    changes = [(fo, "__version__", "99"), (_core, "ABI_DIGEST", "new")]
    for change in [*changes, (compiler, "_headers_digest", lambda: "new")]:
        monkeypatch.setattr(*change)
        libraries.add(library_of("source", ["-O3"]))
    assert len({path.name.partition("-")[0] for path in libraries}) == 6


def test_a_damaged_library_is_rebuilt(directory, fake_compiler):
    library_of("source", []).write_bytes(b"par")
    assert library_of("source", []).read_bytes().startswith(b"part\n")


def test_a_killed_build_leaves_nothing_to_load(directory, fake_compiler):
    code = "from fastops.core import compiler; compiler._library('source', [], 'A test')"
    assert (
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"DIE": "1"}).returncode == -9
    )
    [abandoned] = directory.iterdir()
    os.utime(abandoned, (0, 0))
    library = library_of("source", [])
    assert (list(directory.iterdir()), len(library.read_text().split())) == ([library], 2)


def test_a_missing_or_failing_compiler_is_named(directory, monkeypatch):
    monkeypatch.setenv("CC", "false")
    with pytest.raises(compiler.CompilerError, match=r"false .* failed"):
        library_of("source", [])
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(compiler.CompilerError, match=r"gcc or clang.*\[compiler\]"):
        library_of("source", [])


def test_windows_passes_over_the_system_compiler(monkeypatch):
    monkeypatch.setattr(compiler, "os", SimpleNamespace(name="nt", environ={}))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name == "ziglang")
    assert compiler.compiler("A test")[1:4] == ["-m", "ziglang", "cc"]
