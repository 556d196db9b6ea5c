"""Print the coefficients of exp.h and log.h."""

import mpmath as mp
from fitting import print_polynomial

REDUCED = mp.log(2) / 2

print_polynomial("EXP_TAIL", lambda r: mp.hyp1f1(1, 3, r) / 2, -REDUCED, REDUCED, 10)
print_polynomial("ATANH_TAIL", lambda z: 2 * mp.hyp2f1(1, 1.5, 2.5, z) / 3, 0, 0.04, 8)
