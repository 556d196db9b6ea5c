"""Compiler flags, shared by the package's build and by kernels built at run time."""

# Contraction into FMAs is off under a strict -std, and errno would keep sqrt scalar.
COMMON_FLAGS = ["-std=gnu11", "-O3", "-ffp-contract=fast", "-fno-math-errno", "-fwrapv", "-g0"]

_AVX2 = ["-mavx2", "-mfma"]
_AVX512 = ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw"]
TARGET_FLAGS = {
    "avx512": [*_AVX2, *_AVX512, "-mprefer-vector-width=512"],
    "avx2": _AVX2,
    "neon": [],
    "baseline": [],
}


def flags_for(name: str, target: str) -> list[str]:
    """The flags that compile the file `name`.c for one instruction set."""
    return [*COMMON_FLAGS, *TARGET_FLAGS[target], f"-DFO_NAME={name}", f"-DFO_TARGET={target}"]
