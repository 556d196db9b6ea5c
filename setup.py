"""Builds the extension modules, with the vector sources compiled once per instruction set."""

import os
import runpy
import shutil
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

BUILD = runpy.run_path("csrc/sources.py")
CSRC = Path("csrc")
HEADERS = sorted(CSRC.rglob("*.h"))
VECTOR_SOURCES = BUILD["vector_sources"]()
TARGETS = BUILD["targets_of"](os.environ.get("ARCHFLAGS") or sysconfig.get_platform())
WARNINGS = ["-Wall", "-Wextra", *(["-Werror"] if os.environ.get("FASTOPS_WERROR") else [])]


def vector_extension(name: str, sources: list[str], **options) -> Extension:
    return Extension(
        name,
        sources,
        include_dirs=[str(CSRC), np.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        depends=[str(path) for path in HEADERS + VECTOR_SOURCES[name]],
        **options,
    )


class BuildVectorExtensions(build_ext):
    def build_extensions(self) -> None:
        if self.compiler.compiler_type == "msvc":
            # MSVC has no vector extensions. Its linker and its C library still serve.
            self.compiler.initialize()
            self.compiler.cc = shutil.which("clang-cl")
            if not self.compiler.cc:
                raise SystemExit("On Windows, fastops needs LLVM's clang-cl on the PATH.")
        super().build_extensions()

    def spelled(self, flags: list[str]) -> list[str]:
        """Some of gcc's flags, and the warnings, as this compiler takes them."""
        if self.compiler.compiler_type == "msvc":
            return [f"/clang:{flag}" for flag in flags]
        return [*flags, *WARNINGS]

    def build_extension(self, extension: Extension) -> None:
        temporary = Path(self.build_temp)
        temporary.mkdir(parents=True, exist_ok=True)
        (temporary / "manifest.h").write_text(BUILD["manifest"](TARGETS))
        extension.include_dirs.append(str(temporary))
        extension.extra_compile_args = self.spelled(["-g0"])

        def compile_for(source: Path, target: str) -> str:
            return self.compiler.compile(
                [str(source)],
                output_dir=str(temporary / target),
                include_dirs=[str(CSRC)],
                extra_postargs=self.spelled(BUILD["flags_for"](source.stem, target)),
            )[0]

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [
                pool.submit(compile_for, source, target)
                for source in VECTOR_SOURCES[extension.name]
                for target in TARGETS
            ]
        extension.extra_objects = [job.result() for job in jobs]
        super().build_extension(extension)

    def run(self) -> None:
        super().run()
        # Kernels from formulas are compiled at run time, against these headers.
        include = Path(self.get_ext_fullpath("fastops._core")).with_name("include")
        shutil.rmtree(include, ignore_errors=True)
        for header in HEADERS:
            copy = include / header.relative_to(CSRC)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(header, copy)


NUMPY = Path(np.__file__).parent
setup(
    cmdclass={"build_ext": BuildVectorExtensions},
    ext_modules=[
        vector_extension(
            "fastops._core",
            ["fastops/_core.pyx", "csrc/dispatch.c"],
            library_dirs=[str(NUMPY / "random" / "lib"), str(NUMPY / "_core" / "lib")],
            libraries=["npyrandom", "npymath"],
        ),
        vector_extension("fastops.gp._native", ["fastops/gp/_native.pyx", "csrc/gp/targets.c"]),
    ],
)
