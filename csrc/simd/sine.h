/* sin(pi x) = x P(x^2) for |x| <= 1/2. Worst measured error: 4 ulp. */
#pragma once

#include "polynomial.h"

/* Absolute error 7e-19. */
static const double SINE_RATIO[] = {
    3.141592653589793, -5.167712780049969, 2.5501640398773007, -0.5992645293189447,
    0.0821458865731029, -0.007370430505916944, 0.0004662998161898394, -2.1903497074626018e-05,
    7.697826768224191e-07};

INLINE vec reduced_sinpi(vec x) { return x * polynomial(x * x, SINE_RATIO); }
