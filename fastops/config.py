"""What this installation runs on."""

import platform
from importlib import metadata

from fastops import __version__, _core


def show_config() -> None:
    """Print the instruction set in use and the versions of fastops and what it works with."""
    print(f"fastops          {__version__}")
    print(f"instruction set  {_core.TARGET} (available: {', '.join(_core.SUPPORTED_TARGETS)})")
    print(f"python           {platform.python_version()} on {platform.machine()}")
    for package in ("numpy", "scipy", "pymc", "pytensor", "numba", "nutpie", "jax"):
        try:
            version = metadata.version(package)
        except metadata.PackageNotFoundError:
            version = "not installed"
        print(f"{package:17}{version}")
