"""Shared by the scripts here, each of which prints the coefficients of one header."""

import textwrap
from collections.abc import Callable, Sequence

import mpmath as mp

mp.mp.dps = 60


def print_array(name: str, values: Sequence) -> None:
    """Print a C array of doubles."""
    listed = ", ".join(repr(float(value)) for value in values)
    body = textwrap.fill(listed, 96, initial_indent="    ", subsequent_indent="    ")
    print(f"static const double {name}[] = {{\n{body}}};")


def print_polynomial(name: str, function: Callable, low: float, high: float, terms: int) -> None:
    """Print the Chebyshev interpolant of a function, lowest power first, and its error."""
    coefficients, error = mp.chebyfit(function, [low, high], terms, error=True)
    print(f"/* Absolute error {float(error):.0e}. */")
    print_array(name, coefficients[::-1])
