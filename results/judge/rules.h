/* Judges one metric of two results of the same variant. docs/reference/regressions.md has the rules. */
#ifndef RESULTS_JUDGE_RULES_H
#define RESULTS_JUDGE_RULES_H

#include "common/base/json.h"
#include "common/base/yaml.h"

typedef enum {
    METRIC_STATUS,
    METRIC_REGISTERS,
    METRIC_SPILL_STORES,
    METRIC_SPILL_LOADS,
    METRIC_STACK_BYTES,
    METRIC_SHARED_BYTES,
    METRIC_OCCUPANCY,
    METRIC_COMPILE_MS,
    METRIC_TIME_US,
    METRIC_COUNT,
} Metric;

/* The fields of a result that they are. */
extern const char *const metric_names[METRIC_COUNT + 1];

static inline bool metric_is_resource(Metric metric)
{
    return metric >= METRIC_REGISTERS && metric <= METRIC_OCCUPANCY;
}

typedef struct {
    double step[METRIC_COUNT]; /* the least move that counts, in the metric's unit, or for a time as a fraction of it */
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
    MOVE_NONE,
    MOVE_SLIGHT, /* it may be worse, by less than counts; such moves can add up */
    MOVE_WORSE,
    MOVE_BETTER,
    MOVE_UNLIKE,  /* the old figure is missing, or of another kind */
    MOVE_UNKNOWN, /* the new figure is missing, or cannot be trusted */
} Move;

typedef struct {
    Move move;
    const char *left_out; /* why two figures that both exist were not judged, or NULL */
} Finding;

/* A time goes by the new result's "remeasured" if it has that: {"old": [[sample...]...], "new": likewise}, a list of
 * samples for each round in which the two binaries took turns. "unsettled": {metric: why} makes a metric unknown. */
Finding rules_judge(const Rules *rules, Metric metric, const json_t *old, const json_t *new);

/* "8 more registers", "a smaller spill". */
const char *rules_describe(Arena *arena, const Rules *rules, Metric metric, Move move);

/* Whether a time moved enough to be worth measuring again. */
bool rules_suspects_time(const Rules *rules, const json_t *old, const json_t *new);

/* How many times as long the `new` rounds took as the `old`: the median over the rounds. NaN without any. */
double rules_time_ratio(const json_t *old_rounds, const json_t *new_rounds);

/* A failure that the suite does not expect. */
bool rules_failed(const json_t *result);

#endif
