"""Print the coefficients of sine.h."""

import mpmath as mp
from fitting import print_polynomial

print_polynomial("SINE_RATIO", lambda z: mp.pi * mp.sincpi(mp.sqrt(z)), 0, 0.25, 9)
