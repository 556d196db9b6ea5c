"""Distributions for NGBoost from SymPy formulas, on compiled kernels.

`Beta`, `BetaBernoulli`, `BetaBinomial`, `BetaBinomialEstN` and `LogitNormal` are ready to use;
each is built when first named. Importing this loads neither PyMC nor PyTensor.
"""

from typing import Any

from fastops.ngboost import ready
from fastops.ngboost.factory import make_distribution, make_sympy_log_score

__all__ = ["make_distribution", "make_sympy_log_score"]
__all__ += ready.RECIPES


def __getattr__(name: str) -> Any:
    if name not in ready.RECIPES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    made = ready.RECIPES[name]()
    made.__module__ = __name__
    return globals().setdefault(name, made)


def __dir__() -> list[str]:
    return __all__
