"""What is compiled for which instruction sets. Paths are relative to the repository's root."""

import hashlib
import runpy
from pathlib import Path

CSRC = Path("csrc")

# Importing it would import the package, which may not be built yet.
flags_for = runpy.run_path(str(Path(__file__).parent.parent / "fastops/core/flags.py"))["flags_for"]


def densities() -> list[Path]:
    return sorted(CSRC.glob("densities/*.c"), key=lambda path: path.name)


def vector_sources() -> dict[str, list[Path]]:
    """For each extension module, what is compiled once per target."""
    return {
        "fastops._core": [*sorted(CSRC.glob("driver/*.c")), *densities()],
        "fastops.gp._native": [CSRC / "gp" / "routines.c"],
    }


def targets_of(platform: str) -> list[str]:
    """The instruction sets of a platform, fastest first."""
    x86 = "x86_64" in platform or "amd64" in platform
    arm = "aarch64" in platform or "arm64" in platform
    if x86 == arm:  # Neither, or a universal binary for macOS.
        return ["baseline"]
    return ["avx512", "avx2", "baseline"] if x86 else ["neon", "baseline"]


def manifest(targets: list[str]) -> str:
    """The header that lists the targets and the kernels for C."""
    each_target = " ".join(f"F({target})" for target in targets)
    each_kernel = " ".join(f"F({path.stem}, target)" for path in densities())
    digest = hashlib.sha256()
    for path in (CSRC / "abi.h", CSRC / "gp" / "gp.h", *sorted(Path("fastops").rglob("*.pyx"))):
        digest.update(path.read_bytes())
    return (
        f"#define EACH_TARGET(F) {each_target}\n"
        f"#define EACH_KERNEL(F, target) {each_kernel}\n"
        f'#define ABI_DIGEST "{digest.hexdigest()[:16]}"\n'
    )
