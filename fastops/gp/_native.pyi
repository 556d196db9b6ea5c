import numpy as np

KINDS: dict[str, int]
ROUTINES: dict[str, int]
ERRORS: dict[int, tuple[type[Exception], str]]
RUN_ADDRESS: int

def run(words: np.ndarray, inputs: tuple[np.ndarray, ...]) -> list[np.ndarray]: ...
