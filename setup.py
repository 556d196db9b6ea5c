"""Builds the extension modules, with the vector sources compiled once per instruction set."""

import hashlib
import os
import runpy
import shutil
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CSRC = Path("csrc")
DENSITIES = sorted(CSRC.glob("densities/*.c"))
HEADERS = sorted(CSRC.rglob("*.h"))
# For each extension module, what is compiled once per target.
VECTOR_SOURCES = {
    "fastops._core": [*sorted(CSRC.glob("driver/*.c")), *DENSITIES],
    "fastops.gp._native": [CSRC / "gp" / "routines.c"],
}
FLAGS = runpy.run_path("fastops/core/flags.py")
WARNINGS = ["-Wall", "-Wextra", *(["-Werror"] if os.environ.get("FASTOPS_WERROR") else [])]


def targets() -> list[str]:
    """The instruction sets of the platform that is being built for, fastest first."""
    platform = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()
    if "x86_64" in platform or "amd64" in platform:
        return ["avx512", "avx2", "baseline"]
    if "aarch64" in platform or "arm64" in platform:
        return ["neon", "baseline"]
    return ["baseline"]


def manifest() -> str:
    """The header that lists the targets and the kernels for C."""
    each_target = " ".join(f"F({target})" for target in targets())
    each_kernel = " ".join(f"F({path.stem}, target)" for path in DENSITIES)
    digest = hashlib.sha256()
    for path in (CSRC / "abi.h", CSRC / "gp" / "gp.h", *sorted(Path("fastops").rglob("*.pyx"))):
        digest.update(path.read_bytes())
    return (
        f"#define EACH_TARGET(F) {each_target}\n"
        f"#define EACH_KERNEL(F, target) {each_kernel}\n"
        f'#define ABI_DIGEST "{digest.hexdigest()[:16]}"\n'
    )


def vector_extension(name: str, sources: list[str], **options) -> Extension:
    return Extension(
        name,
        sources,
        include_dirs=[str(CSRC), np.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        depends=[str(path) for path in HEADERS + VECTOR_SOURCES[name]],
        extra_compile_args=["-g0", *WARNINGS],
        **options,
    )


class BuildVectorExtensions(build_ext):
    def build_extension(self, extension: Extension) -> None:
        temporary = Path(self.build_temp)
        temporary.mkdir(parents=True, exist_ok=True)
        (temporary / "manifest.h").write_text(manifest())
        extension.include_dirs.append(str(temporary))

        def compile_for(source: Path, target: str) -> str:
            return self.compiler.compile(
                [str(source)],
                output_dir=str(temporary / target),
                include_dirs=[str(CSRC)],
                extra_postargs=[*FLAGS["flags_for"](source.stem, target), *WARNINGS],
            )[0]

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [
                pool.submit(compile_for, source, target)
                for source in VECTOR_SOURCES[extension.name]
                for target in targets()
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
