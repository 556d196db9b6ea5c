"""Print the coefficients of gamma.h."""

import mpmath as mp
from fitting import print_polynomial

SHIFT = 4
TRIGAMMA_SHIFT = 8


def scale(t: mp.mpf) -> mp.mpf:
    z = SHIFT / (1 - t)
    x = z - SHIFT
    return mp.exp((x + 0.5) * mp.log(z) - z - mp.loggamma(x + 1))


def slope(t: mp.mpf) -> mp.mpf:
    z = SHIFT / (1 - t)
    x = z - SHIFT
    return (x * (mp.digamma(x + 1) - mp.log(z)) - 1) * scale(t)


def trigamma_tail(square: mp.mpf) -> mp.mpf:
    z = 1 / mp.sqrt(square)
    return (mp.psi(1, z) - 1 / z - square / 2) * z**3


# The fit's error is measured at the ends too, where the formulas have only limits.
NEARLY_ZERO = mp.mpf(10) ** -18

print_polynomial("GAMMA_SCALE", scale, 0, 1 - NEARLY_ZERO, 12)
print_polynomial("GAMMA_SLOPE", slope, 0, 1 - NEARLY_ZERO, 12)
print_polynomial("TRIGAMMA_TAIL", trigamma_tail, NEARLY_ZERO, mp.mpf(TRIGAMMA_SHIFT) ** -2, 6)
