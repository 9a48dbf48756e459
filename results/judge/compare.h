/* What changed between two runs, each {"run", "complete", "results"}. docs/reference/regressions.md has the rules.
 * A result of the older run may have "standards": {metric: a result that stands in for it, or null for none}. */
#ifndef RESULTS_JUDGE_COMPARE_H
#define RESULTS_JUDGE_COMPARE_H

#include "results/judge/rules.h"

/* One variant in the two runs. Either may be NULL. */
typedef struct {
    json_t *old, *new;
} Pair;

typedef VEC(Pair) Pairs;

typedef struct {
    json_t *json; /* as it stands in the report */
    const Pair *pair;
    Metric metric;
    json_t *old, *new; /* the results; `old` is NULL for a new variant's failure */
} Change;

/* It borrows from the runs, and lives in the arena but for `report`, which the caller frees. */
typedef struct {
    Rules rules;
    bool new_failures_count; /* a variant that only the newer run has, and that fails, is a regression */
    Pairs pairs;
    VEC(Change) changes;
    json_t *report; /* {"base", "new", "complete", "summary", "missing", "added", "not_compared", "changes"} */
} Comparison;

/* Pairs the results up. `base` may be NULL. */
Comparison compare_start(Arena *arena, const Rules *rules, const json_t *base, const json_t *latest);

/* Judges the pairs, and fills the report. */
void compare_judge(Arena *arena, Comparison *comparison);

/* What the pair's metric is judged against, or NULL. */
json_t *compare_standard(const Pair *pair, Metric metric);

/* It is the same whenever this metric of this variant changes under this toolchain name. */
Hash compare_change_id(const json_t *result, Metric metric);

#endif
