"""Print the coefficients of trigonometric.h."""

import mpmath as mp
from fitting import print_polynomial

EIGHTH = mp.tan(mp.pi / 8) ** 2

print_polynomial("ATAN_TAIL", lambda z: -mp.hyp2f1(1, 1.5, 2.5, -z) / 3, 0, EIGHTH, 11)
