/* Judges one metric of two results of the same variant. docs/reference/regressions.md has the rules. */
#ifndef RESULTS_JUDGE_RULES_H
#define RESULTS_JUDGE_RULES_H

#include "common/base/yaml.h"
#include "common/data/result.h"

#define ANY_OCCUPANCY 1e-6

/* id, name, the field of a result that it is, and the least move that counts by default. `variant` is no figure: it
 * "regresses" where a variant cannot be paired with its predecessor. */
#define METRICS(X)                                      \
    X(STATUS, "status", STATUS, 1)                      \
    X(REGISTERS, "registers", REGISTERS, 8)             \
    X(SPILL_STORES, "spill_stores", SPILL_STORES, 1)    \
    X(SPILL_LOADS, "spill_loads", SPILL_LOADS, 1)       \
    X(STACK_BYTES, "stack_bytes", STACK_BYTES, 1)       \
    X(SHARED_BYTES, "shared_bytes", SHARED_BYTES, 1)    \
    X(OCCUPANCY, "occupancy", OCCUPANCY, ANY_OCCUPANCY) \
    X(COMPILE_MS, "compile_ms", COMPILE_MS, 1000)       \
    X(TIME_US, "time_us", TIME_US, 0.02)                \
    X(PTXAS_NOTES, "ptxas_notes", PTXAS_NOTES, 1)       \
    X(CHECK, "checked_against", CHECKED_AGAINST, 1)     \
    X(VARIANT, "variant", VARIANT, 1)

#define X(id, ...) METRIC_##id,
typedef enum { METRICS(X) METRIC_COUNT } Metric;
#undef X

extern const char *const metric_names[METRIC_COUNT + 1];
extern const ResultField metric_fields[METRIC_COUNT];

static inline bool metric_is_resource(Metric metric)
{
    return metric >= METRIC_REGISTERS && metric <= METRIC_OCCUPANCY;
}

/* Whether `bisect` can follow it through toolchains. */
static inline bool metric_can_be_followed(Metric metric)
{
    return metric <= METRIC_TIME_US;
}

typedef struct {
    double step[METRIC_COUNT]; /* in the metric's unit, or for a time as a fraction of it; infinite for no rule */
    double compile_factor;
    double false_alarm_rate; /* for a whole comparison */
    size_t timed_pairs;      /* how many times are being tested in all: the more, the stronger the evidence must be */
} Rules;

Rules rules_default(void);

/* Any move of a resource figure counts. */
Rules rules_exact(void);

/* Reads a config's `thresholds`. */
bool rules_read(const Yaml *config, Rules *rules, Error *err);

typedef enum {
    MOVE_GAP, /* the two should have been compared, and cannot be */
    MOVE_NONE,
    MOVE_SLIGHT, /* it may be worse, by less than counts; such moves can add up */
    MOVE_WORSE,
    MOVE_BETTER,
    MOVE_UNLIKE,  /* the old result has nothing to hold the new one to */
    MOVE_UNKNOWN, /* the new result lacks the figure, for a reason that is judged elsewhere or is harmless */
} Move;

typedef struct {
    Move move;
    const char *left_out; /* why the figures were not judged, or NULL. A gap always has one. */
} Finding;

#define RULES_LOST_GPU "outputs: it ran on a GPU before, and now there is only the simulator"

/* The evidence of a second look at one variant, which a workflow hands in. Zeros are none. */
typedef struct {
    /* {"old": [[sample...]...], "new": likewise}: the samples of each round in which the two binaries took turns */
    const json_t *rounds;
    bool outputs_agree;                  /* with those of the last good binary, although their bits differ */
    const char *unsettled[METRIC_COUNT]; /* why a look that was needed could not be taken */
} SecondLook;

/* `new` was tried. `old` and `look` may be NULL. */
Finding rules_judge(const Rules *rules, Metric metric, const Result *old, const Result *new, const SecondLook *look);

Move rules_move(double worsening, double step);

/* A failure is mended only by going at least as far: a wrong kernel that is now merely compiled, or checked against
 * less, proves nothing. `good` is the last result before it, or NULL. */
bool rules_is_mended(const Result *failure, const Result *good, const Result *new, const SecondLook *look);

/* Its outputs are not the old ones, and no `expect` or reference vouches for them. Either may be NULL. */
bool rules_outputs_changed(const Result *old, const Result *new);

/* "a smaller spill". A number in it is called a threshold, so that nobody takes it for what was measured. */
const char *rules_describe(Arena *arena, const Rules *rules, Metric metric, Move move);

#endif
