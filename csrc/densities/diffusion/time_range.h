/* Integrals of the density at one boundary over a span of decision times.
 *
 * The span is cut to where the density matters, and integrated by Gauss-Legendre in log time,
 * with the nodes in the lanes of a vector. A panel is split until its last Legendre coefficients
 * are small. Every integrand is positive, so a tiny probability keeps its relative accuracy.
 */
#pragma once

#include <string.h>

#include "start_range.h"

enum { BY_RANGE = START_PARTS, GROSS_BY_TIME, PARTS };
enum { MOST_NODES = 32, MOST_SPLITS = 6 };
/* In log time. The span suffices for a start that is 1e-50 from its boundary. */
#define LONGEST_PANEL 7.0
#define LONGEST_SPAN 240.0

/* Each part is exp(log_scale) times the sum of its lanes. */
typedef struct {
    double log_scale;
    vec parts[PARTS];
} integral;

#define NO_INTEGRAL ((integral){.log_scale = -INF})

/* What to integrate. Over a range of non-decision times, `used` runs from 0 at the longest
 * decision time to 1 at the shortest. */
typedef enum {
    MEAN_DENSITY, /* f / range */
    STILL_TO_END, /* f (1 - used), with BY_TIME and BY_RANGE those of the whole survival */
    ENDED,        /* f used */
    PROBABILITY,  /* f */
} integrand;

typedef struct {
    const boundary *boundary;
    integrand integrand;
    double longest, range;
    double end; /* Of what is left after the cut. Log times count from here. */
} time_span;

static inline void add_integral(integral *total, const integral *term) {
    /* The lesser of two that are this far apart may have overflowed on its way to nothing. */
    double excess = term->log_scale - total->log_scale;
    if (!(fabs(excess) < 700)) {
        if (excess > 0) *total = *term;
        return;
    }
    double ratio = exp(-fabs(excess));
    double keep = excess > 0 ? ratio : 1, take = excess > 0 ? 1 : ratio;
    if (excess > 0) total->log_scale = term->log_scale;
    for (int i = 0; i < PARTS; i++)
        total->parts[i] = keep * total->parts[i] + take * term->parts[i];
}

/* Adds nodes whose weights are for a mean over the range, or for a PROBABILITY's integral. */
INLINE void add_nodes(const time_span *span, const vec *at_node, vec weight, vec used, vec *parts) {
    vec share = weight, by_time = {0};
    switch (span->integrand) {
    case MEAN_DENSITY: by_time = weight * at_node[BY_TIME]; break;
    case STILL_TO_END: share *= span->range * (1 - used), by_time = -weight * at_node[MASS]; break;
    case ENDED: share *= span->range * used; break;
    case PROBABILITY: used = (vec){0}; break;
    }
    UNROLL for (int i = 0; i < BY_TIME; i++) parts[i] += share * at_node[i];
    parts[BY_TIME] += by_time;
    parts[BY_RANGE] -= used * by_time;
    parts[GROSS_BY_TIME] += vabs(by_time);
}

/* The limit of a range that shrinks to the time u. */
static inline integral at_one_time(const time_span *span, double u) {
    crest c = crest_at(span->boundary, splat(u));
    integral result = {.log_scale = c.log_height[0]};
    vec at_node[START_PARTS];
    mean_over_start(span->boundary, &c, result.log_scale, at_node);
    add_nodes(span, at_node, splat(1.0 / LANES), splat(0.5), result.parts);
    return result;
}

INLINE vec load_nodes(const double *table) {
    vec x;
    memcpy(&x, table, sizeof x);
    return x;
}

/* One rule between two log times. Returns the relative size of its last Legendre coefficients. */
INLINE double integrate_panel(const time_span *span, double from, double to,
                              const checked_rule *checked, integral *panel) {
    const legendre_rule *rule = checked->rule;
    int vectors = rule->order / LANES;
    double inverse_range = span->integrand == PROBABILITY ? 1 : 1 / span->range;
    crest crests[MOST_NODES / LANES];
    vec used[MOST_NODES / LANES], highest = splat(-INF);
    for (int i = 0; i < vectors; i++) {
        vec log_time = to + 0.5 * (to - from) * (load_nodes(NODES + rule->first + i * LANES) - 1);
        decay time = decay_of(log_time);
        crests[i] = crest_at(span->boundary, span->end * time.value);
        used[i] = ((span->longest - span->end) - span->end * time.less_one) * inverse_range;
        highest = vmax(crests[i].log_height, highest);
    }

    *panel = (integral){.log_scale = lane_max(highest)};
    vec whole = {0}, last[2] = {0};
    for (int i = 0; i < vectors; i++) {
        vec at_node[START_PARTS];
        mean_over_start(span->boundary, crests + i, panel->log_scale, at_node);
        vec weight = load_nodes(WEIGHTS + rule->first + i * LANES) * crests[i].u *
                     ((to - from) * inverse_range);
        add_nodes(span, at_node, weight, used[i], panel->parts);
        vec mass = weight * at_node[MASS];
        whole += mass;
        for (int k = 0; k < 2; k++)
            last[k] += mass * load_nodes(checked->last_polynomials + k * rule->order + i * LANES);
    }
    double caution = span->boundary->caution, squared = caution * caution;
    double size = fabs(lane_sum(last[0])) + fabs(lane_sum(last[1]));
    return squared * squared * size / lane_sum(whole);
}

/* Last coefficients this small leave an error below 1e-9, as later ones fall faster still. */
#define RESOLVED 2e-5

/* Tries the rules from number `level` up, and then halves the panel. */
static void add_panel(const time_span *span, double from, double to, int level, int splits,
                      integral *total) {
    const int last = LENGTH(CHECKED_RULES) - 1;
    for (;; level++) {
        integral panel;
        double unresolved = integrate_panel(span, from, to, CHECKED_RULES + level, &panel);
        double rounding = 1e-11 * fabs(panel.log_scale);
        if (!(unresolved > RESOLVED + rounding) || splits == MOST_SPLITS) {
            add_integral(total, &panel);
            return;
        }
        if (level == last) break;
    }
    add_panel(span, from, 0.5 * (from + to), last, splits + 1, total);
    add_panel(span, 0.5 * (from + to), to, last, splits + 1, total);
}

INLINE double clamp(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

/* Minus the log-density at its best start, but for powers of u. It has a single minimum. */
INLINE double depth_at(const boundary *b, double u) {
    double shortfall = clamp(b->mu * u, b->nearest, b->nearest + b->width) - b->mu * u;
    return shortfall * shortfall / (2 * u * (1 + b->eta_squared * u)) + HALF_PI_SQUARED * u;
}

/* A time before which the normal curve's part of the depth exceeds `depth`. */
INLINE double earliest_time(const boundary *b, double depth) {
    double w = b->nearest, work = w * b->mu;
    return w * w / (work + depth + sqrt(depth * (depth + 2 * (work + b->eta_squared * w * w))));
}

/* A time after which the depth exceeds `depth`. With s held at its value at one such time, the
 * depth is quadratic over u, and its root is a closer one. */
static inline double latest_time(const boundary *b, double depth) {
    double latest = depth / HALF_PI_SQUARED;
    for (int step = 0; step < 20; step++) {
        double spread = 1 + b->eta_squared * latest, reached = b->mu * latest;
        double w = clamp(reached, b->nearest, b->nearest + b->width);
        double square = b->mu * b->mu + PI * PI * spread, linear = w * b->mu + depth * spread;
        double root = (linear + sqrt(linear * linear - square * w * w)) / square;
        if (reached > b->nearest && root * b->mu < w) root = w / b->mu;
        if (!(root < latest)) break;
        latest = root;
        if (1 + b->eta_squared * latest > 0.8 * spread) break;
    }
    return latest;
}

/* Adds the integral between two times, the second of which may be infinite. */
static void add_span(time_span span, double shortest, integral *total) {
    const boundary *b = span.boundary;
    double middle = b->nearest + 0.5 * b->width;
    double start = shortest > 0 ? shortest : 0, end = span.longest;
    double best = clamp(middle / sqrt(b->mu * b->mu + PI * PI), start, end);
    double least = depth_at(b, best), deepest = least + b->negligible + 1e-13 * least;
    double start_depth = start > 0 ? depth_at(b, start) : INF, end_depth = depth_at(b, end);
    bool cut_start = start_depth > deepest, cut_end = !(end_depth <= deepest);
    if (cut_start) start = clamp(earliest_time(b, deepest - HALF_PI_SQUARED * start), start, best);
    if (cut_end) end = clamp(latest_time(b, deepest), best, end);
    span.end = end;

    /* The ends of a narrow range have lost digits that its width still has. */
    bool whole = !cut_start && !cut_end && span.range < 0.5 * end;
    double length = whole ? -log1p(-span.range / end) : log(end / start);
    if (!(length < LONGEST_SPAN)) length = LONGEST_SPAN;

    /* A guess at the rule, which only saves time. */
    double climb = (start_depth > end_depth ? start_depth : end_depth) - least;
    double nodes = b->caution * (5 + 3 * length + 1 * sqrt(clamp(climb, 0, NEGLIGIBLE)));
    int level = (nodes > 8) + (nodes > 16) + (nodes > 24);
    int panels = (int)(length / LONGEST_PANEL) + 1;
    for (int i = 0; i < panels; i++)
        add_panel(&span, -length * (i + 1) / panels, -length * i / panels, level, 0, total);
}

/* Adds an integral over the decision times that a range of non-decision times allows. */
static inline void add_range(const boundary *b, integrand integrand, double longest, double range,
                             integral *total) {
    time_span span = {.boundary = b, .integrand = integrand, .longest = longest, .range = range};
    if (range > 1e-100 * longest) {
        add_span(span, longest - range, total);
    } else {
        integral point = at_one_time(&span, longest);
        add_integral(total, &point);
    }
}

/* Adds the probability of reaching the boundary between two times. */
static inline void add_probability(const boundary *b, double from, double to, integral *total) {
    time_span span = {.boundary = b, .integrand = PROBABILITY, .longest = to, .range = to - from};
    add_span(span, from, total);
}
