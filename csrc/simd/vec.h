/* The vector type and its primitives: the only file that knows an instruction set.
 *
 * `vec` holds the target's own number of doubles. Arithmetic and comparisons are the
 * compiler's vector extensions, so `2 * x + y` and `x < 0` work lane by lane. A comparison
 * gives a `mask`, which combines with &, | and ~.
 */
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__AVX512DQ__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* The standard INFINITY and NAN are floats, which do not mix with vectors of doubles. */
#define INF ((double)INFINITY)
#define NOT_A_NUMBER ((double)NAN)

#define INLINE static inline __attribute__((always_inline))
/* For careful paths: kept out of the hot loop, but still optimised for speed. */
#define OUTLINE static __attribute__((noinline, unused))
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define UNROLL _Pragma("GCC unroll 64")
#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))

typedef double vec __attribute__((vector_size(8 * LANES), may_alias));
typedef double unaligned_vec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
typedef uint64_t bits __attribute__((vector_size(8 * LANES)));
typedef __typeof__((vec){0} < (vec){0}) mask;

/* A scalar in every lane; a vector is left as it is. */
#define splat(x) ((x) - (vec){0})
/* Lane by lane `condition ? a : b`. Both sides are evaluated, and either may be a scalar. */
#define where(condition, a, b) blend(condition, splat(a), splat(b))
/* These give b where either side is NaN, so put the data second to let a NaN through. */
#define vmin(a, b) lesser(splat(a), splat(b))
#define vmax(a, b) greater(splat(a), splat(b))

INLINE vec blend(mask m, vec a, vec b) { return (vec)(((mask)a & m) | ((mask)b & ~m)); }
INLINE vec vabs(vec x) { return (vec)((bits)x & (UINT64_MAX >> 1)); }
INLINE mask is_finite(vec x) { return vabs(x) < INF; }
INLINE mask is_positive(vec x) { return (x > 0) & (x < INF); }

INLINE vec vcopysign(vec magnitude, vec sign) {
    return (vec)((bits)vabs(magnitude) | ((bits)sign & ~(UINT64_MAX >> 1)));
}

#if LANES == 8
INLINE bool any(mask m) { return _mm512_movepi64_mask((__m512i)m); }
INLINE vec lesser(vec a, vec b) { return _mm512_min_pd(a, b); }
INLINE vec greater(vec a, vec b) { return _mm512_max_pd(a, b); }
INLINE vec vsqrt(vec x) { return _mm512_sqrt_pd(x); }
INLINE vec vround(vec x) { return _mm512_roundscale_pd(x, _MM_FROUND_NO_EXC); }
INLINE vec product_error(vec a, vec b, vec ab) { return _mm512_fmsub_pd(a, b, ab); }
#elif LANES == 4
INLINE bool any(mask m) { return _mm256_movemask_pd((__m256d)m); }
INLINE vec lesser(vec a, vec b) { return _mm256_min_pd(a, b); }
INLINE vec greater(vec a, vec b) { return _mm256_max_pd(a, b); }
INLINE vec vsqrt(vec x) { return _mm256_sqrt_pd(x); }
INLINE vec vround(vec x) { return _mm256_round_pd(x, _MM_FROUND_NO_EXC); }
INLINE vec product_error(vec a, vec b, vec ab) { return _mm256_fmsub_pd(a, b, ab); }
#else
INLINE bool any(mask m) { return m[0] | m[1]; }
INLINE vec lesser(vec a, vec b) { return blend(a < b, a, b); }
INLINE vec greater(vec a, vec b) { return blend(a > b, a, b); }
#if defined(__aarch64__)
INLINE vec vsqrt(vec x) { return (vec)vsqrtq_f64((float64x2_t)x); }
INLINE vec vround(vec x) { return (vec)vrndnq_f64((float64x2_t)x); }
#else
INLINE vec vsqrt(vec x) { return (vec){sqrt(x[0]), sqrt(x[1])}; }
INLINE vec vround(vec x) {
    vec size = vabs(x);
    return blend(size < 0x1p52, vcopysign((size + 0x1p52) - 0x1p52, x), x);
}
#endif
/* a * b - ab exactly, where ab is the rounded product. */
INLINE vec product_error(vec a, vec b, vec ab) {
    return (vec){fma(a[0], b[0], -ab[0]), fma(a[1], b[1], -ab[1])};
}
#endif

INLINE bool all(mask m) { return !any(~m); }
/* A whole number that is not negative. */
INLINE mask is_count(vec x) { return (x >= 0) & (x - vround(x) == 0); }

/* x * 2^k, for x near 1 and a whole k within +-2000. */
INLINE vec times_power_of_two(vec x, vec k) {
#if LANES == 8
    return _mm512_scalef_pd(x, k);
#else
    /* Two factors, so that overflow and subnormal results round as they should. */
    bits twice_biased = (bits)(k + (0x1p52 + 2046)), half = twice_biased >> 1;
    return x * (vec)(half << 52) * (vec)((twice_biased - half) << 52);
#endif
}

/* The m in [0.75, 1.5) and the exponent with x = m * 2^exponent, for x >= 0.
 * The exponent is -inf at 0, inf at inf, and NaN below 0 and at NaN. */
INLINE vec split_exponent(vec x, vec *exponent) {
#if LANES == 8
    vec m = _mm512_getmant_pd(x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);
    *exponent = _mm512_getexp_pd(x) - _mm512_getexp_pd(m);
    return m;
#else
    vec offset = splat(0x1p52 + 1023), special = {0};
    if (RARELY(!all((x >= DBL_MIN) & (x <= DBL_MAX)))) {
        special = where(x == 0, -INF, where(x > DBL_MAX, x, 0.0));
        special = where(x >= 0, special, NOT_A_NUMBER);
        offset += where(x < DBL_MIN, 54.0, 0.0);
        x = where(is_positive(x), where(x < DBL_MIN, x * 0x1p54, x), 1.0);
    }
    bits biased = ((bits)x + (UINT64_C(1) << 51)) >> 52;
    *exponent = ((vec)(biased | (bits)splat(0x1p52)) - offset) + special;
    return (vec)((bits)x - ((biased - 1023) << 52));
#endif
}

INLINE double lane_sum(vec x) {
#if LANES == 8
    return _mm512_reduce_add_pd(x);
#elif LANES == 4
    return (x[0] + x[2]) + (x[1] + x[3]);
#else
    return x[0] + x[1];
#endif
}

/* Transposes a square of LANES vectors in place. */
INLINE void transpose(vec *rows) {
#define SWAP_BLOCKS(step, low, high)                                        \
    UNROLL for (int i = 0; i < LANES; i++) if (!(i & step)) {               \
        vec a = rows[i], b = rows[i + step];                                \
        rows[i] = __builtin_shufflevector(a, b, LIST low);                  \
        rows[i + step] = __builtin_shufflevector(a, b, LIST high);          \
    }
#define LIST(...) __VA_ARGS__
#if LANES == 8
    SWAP_BLOCKS(1, (0, 8, 2, 10, 4, 12, 6, 14), (1, 9, 3, 11, 5, 13, 7, 15))
    SWAP_BLOCKS(2, (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15))
    SWAP_BLOCKS(4, (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15))
#elif LANES == 4
    SWAP_BLOCKS(1, (0, 4, 2, 6), (1, 5, 3, 7))
    SWAP_BLOCKS(2, (0, 1, 4, 5), (2, 3, 6, 7))
#else
    SWAP_BLOCKS(1, (0, 2), (1, 3))
#endif
#undef LIST
#undef SWAP_BLOCKS
}
