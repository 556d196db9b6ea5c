"""Importing the packages that only some features need."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def require(module: str, feature: str) -> ModuleType:
    """Import `module`, or say that `feature` needs it and how to get it."""
    package = module.partition(".")[0]
    if find_spec(package) is None:
        message = f"{feature} needs the package `{package}`: pip install {package}"
        raise ModuleNotFoundError(message, name=package)
    return import_module(module)
