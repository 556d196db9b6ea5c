from typing import Any

import numpy as np

ABI_DIGEST: str
MAX_DIMS: int
MAX_INPUTS: int
MAX_STAGES: int
RESULT: int
FIRST_PARTIAL: int
OPCODES: dict[str, int]
TYPES: dict[str, int]
ERRORS: dict[int, tuple[type[Exception], str]]
RUN_ADDRESS: int
DRAW_ADDRESS: int
INTERRUPTED: int
SUPPORTED_TARGETS: dict[str, int]
FUNCTIONS: dict[str, int]
BUILT_IN: dict[str, int]
TARGET: str

def register(identifier: int, address: int) -> dict[str, Any]: ...
def run(
    words: np.ndarray,
    inputs: tuple[np.ndarray, ...],
    bit_generator: np.random.BitGenerator | None = None,
) -> list[np.ndarray]: ...
