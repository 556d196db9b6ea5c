/* The error function and the normal distribution function, with their relatives.
 *
 * All rest on the mean excess of a normal tail, g(z) = phi(z) / Phi(-z) - z for z >= 0, which
 * is one rational function with positive coefficients. Mills' ratio is 1 / (z + g), and
 * erfcx(x) is sqrt(2 / pi) times Mills' ratio at sqrt(2) x (DLMF 7.8.1).
 * Worst measured error: 4 ulp for erf, erfc, erfcx and Mills' ratio, 6 ulp for the others.
 */
#pragma once

#include "log.h"

#define SQRT_2 1.4142135623730951
#define SQRT_2PI 2.5066282746310007
#define INVERSE_SQRT_2PI 0.3989422804014327
#define SQRT_2_OVER_PI 0.7978845608028654

/* Past this the mean excess is 1 / z to the last digit. */
#define EXCESS_IS_RECIPROCAL 1e9
/* Below this 1 - erfc(x) would cancel. */
#define ERF_IS_SMALL 0.75

/* Relative error 3e-17. */
static const double EXCESS_NUMERATOR[] = {
    0.7978845608028654, 1.1486106977081338, 0.8347250988188152, 0.3952623466754164,
    0.133648295301603, 0.033533789343728304, 0.006311145035178191, 0.0008807544289532752,
    8.762034078556397e-05, 5.662114317814658e-06, 1.8370652389640974e-07};
static const double EXCESS_DENOMINATOR[] = {
    1.0, 1.8949996022220645, 1.7725918610855722, 1.0677581864315633, 0.45728323394002807,
    0.14575257818773166, 0.035261325533516685, 0.0064852834773474356, 0.0008920786575911777,
    8.798775383334641e-05, 5.662114317814677e-06, 1.837065238964097e-07};
/* Absolute error 8e-19. */
static const double ERF_TAIL[] = {
    0.1283791670955126, -0.37612638903183715, 0.11283791670952596, -0.026866170644428485,
    0.005223977615420539, -0.0008548326188759752, 0.00012055289567541706,
    -1.4924196305569617e-05, 1.643068417974155e-06, -1.5940066854661717e-07,
    1.1472499701094691e-08};

/* E[Z - z | Z > z] for a standard normal Z, for z >= 0. */
INLINE vec vmean_excess(vec z) {
    mask far = z > EXCESS_IS_RECIPROCAL;
    return where(far, 1.0, polynomial(z, EXCESS_NUMERATOR)) /
           where(far, z, polynomial(z, EXCESS_DENOMINATOR));
}

/* Mills' ratio, Phi(-z) / phi(z), for z >= 0. It takes one division. */
INLINE vec vmills(vec z) {
    mask far = z > EXCESS_IS_RECIPROCAL;
    vec below = polynomial(z, EXCESS_DENOMINATOR);
    return where(far, 1.0, below) / where(far, z, z * below + polynomial(z, EXCESS_NUMERATOR));
}

/* exp(factor x^2), where the factor is +-1 or +-1/2. The rounding of x^2 is put back. */
INLINE vec exp_of_square(vec x, double factor) {
    x = vmin(40.0, vabs(x));
    vec square = x * x;
    return vexp(factor * square) * (1 + factor * product_error(x, x, square));
}

/* exp(x^2) erfc(x), for x >= 0. */
INLINE vec verfcx_positive(vec x) { return SQRT_2_OVER_PI * vmills(SQRT_2 * x); }

/* exp(x^2) erfc(x). */
INLINE vec verfcx(vec x) {
    vec result = verfcx_positive(vabs(x));
    return any(x < 0) ? where(x < 0, 2 * exp_of_square(x, 1) - result, result) : result;
}

INLINE vec verfc(vec x) {
    vec tail = exp_of_square(x, -1) * verfcx_positive(vabs(x));
    return where(x < 0, 2 - tail, tail);
}

INLINE vec verf(vec x) {
    return where(vabs(x) < ERF_IS_SMALL, x + x * polynomial(x * x, ERF_TAIL),
                 vcopysign(1 - verfc(vabs(x)), x));
}

/* log(erfc(x)). */
INLINE vec vlog_erfc(vec x) {
    return where(x < ERF_IS_SMALL, vlog1p(-verf(x)), vlog(verfcx_positive(x)) - x * x);
}

/* phi(z). */
INLINE vec vnormal_pdf(vec z) { return INVERSE_SQRT_2PI * exp_of_square(z, -0.5); }

/* Phi(z). */
INLINE vec vnormal_cdf(vec z) {
    vec tail = vnormal_pdf(z) * vmills(vabs(z));
    return where(z > 0, 1 - tail, tail);
}

/* log(p), where p is 1 - tail in the lanes of `complement`: one logarithm for log and log1p. */
INLINE vec log_of_side(vec p, mask complement, vec tail) {
    vec k, f = split_exponent(p, &k) - 1;
    f = where(complement & (k == 0), -tail, f);
    return (k * LOG_2 + f) + reduced_log1pmx(f);
}

/* log Phi(z), and its derivative phi(z) / Phi(z). */
INLINE vec vnormal_logcdf_and_slope(vec z, vec *slope) {
    mask right = z > 0;
    vec density = vnormal_pdf(z), mills = vmills(vabs(z)), tail = density * mills;
    /* Phi(z) on the right; on the left Phi(z) exp(z^2 / 2), which cannot underflow. */
    vec scaled = where(right, 1 - tail, INVERSE_SQRT_2PI * mills);
    *slope = where(right, density, INVERSE_SQRT_2PI) / scaled;
    return log_of_side(scaled, right, tail) - where(right, 0.0, 0.5 * z * z);
}

/* log Phi(z). */
INLINE vec vnormal_logcdf(vec z) {
    vec slope;
    return vnormal_logcdf_and_slope(z, &slope);
}

/* The inverse Mills ratio, phi(z) / Phi(-z): the hazard of a standard normal. */
INLINE vec vinverse_mills(vec z) {
    vec slope;
    vnormal_logcdf_and_slope(-z, &slope);
    return slope;
}
