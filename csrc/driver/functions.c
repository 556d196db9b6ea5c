/* The elementwise functions that a program may apply around a kernel. Truth is 1 or 0. */
#include "driver.h"
#include "kernel.h"
#include "simd/log.h"

#define EACH_FUNCTION(F)                                     \
    F(add, 2, x[0] + x[1])                                   \
    F(subtract, 2, x[0] - x[1])                              \
    F(multiply, 2, x[0] * x[1])                              \
    F(divide, 2, x[0] / x[1])                                \
    F(negative, 1, -x[0])                                    \
    F(square, 1, x[0] * x[0])                                \
    F(reciprocal, 1, 1 / x[0])                               \
    F(sqrt, 1, vsqrt(x[0]))                                  \
    F(absolute, 1, vabs(x[0]))                               \
    F(exp, 1, vexp(x[0]))                                    \
    F(expm1, 1, vexpm1(x[0]))                                \
    F(log, 1, vlog(x[0]))                                    \
    F(log1p, 1, vlog1p(x[0]))                                \
    F(logistic, 1, vlogistic(x[0]))                          \
    F(softplus, 1, vsoftplus(x[0]))                          \
    F(maximum, 2, where(x[0] == x[0], vmax(x[0], x[1]), x[0])) \
    F(minimum, 2, where(x[0] == x[0], vmin(x[0], x[1]), x[0])) \
    F(less, 2, where(x[0] < x[1], 1.0, 0.0))                 \
    F(less_equal, 2, where(x[0] <= x[1], 1.0, 0.0))          \
    F(greater, 2, where(x[0] > x[1], 1.0, 0.0))              \
    F(greater_equal, 2, where(x[0] >= x[1], 1.0, 0.0))       \
    F(equal, 2, where(x[0] == x[1], 1.0, 0.0))               \
    F(not_equal, 2, where(x[0] != x[1], 1.0, 0.0))           \
    F(choose, 3, where(x[0] != 0, x[1], x[2]))

#define DEFINE(name, arity, formula) \
    TERMS(apply_##name, SPAN(0, arity - 1), COLUMN(arity)) { x[arity] = formula; }
EACH_FUNCTION(DEFINE)

#define ENTRY(name, arity, formula) {#name, &apply_##name},
const fo_function FO_SYMBOL(functions, FO_TARGET)[] = {EACH_FUNCTION(ENTRY){0}};
