/* Judges a run against a standing record, or against one earlier run. docs/reference/regressions.md has the rules, and
 * the report's fields. Start, hand in any second looks through the pairs, fetch the acceptances, and judge. */
#ifndef RESULTS_JUDGE_COMPARE_H
#define RESULTS_JUDGE_COMPARE_H

#include "results/judge/pairing.h"
#include "results/judge/verdict.h"

typedef struct {
    Rules rules;
    Standings past;
    int64_t base; /* the run that `past` is of; 0 for a standing record */
    Results results;
    int64_t run;
    const char *problem; /* why a run is not whole, or NULL */
    Narrowing narrowing;
    const char *night; /* its name, if the run is one */
    const json_t
        *previous; /* the last report of a line that has no record, to tell old regressions from new; or NULL */
} Evidence;

/* A move that this very run shows. */
typedef struct {
    json_t *json; /* as it stands in the report */
    const Pair *pair;
    Metric metric;
    const Result *old, *new; /* `old` is NULL for a new variant */
} Change;

/* It borrows from the evidence, and lives in the arena but for `report`, which the caller frees. */
typedef struct {
    Evidence evidence;
    Pairs pairs;
    VEC(Change) changes, slower_estimates;
    json_t *report;
} Comparison;

/* For Evidence: NULL if the run is whole. */
const char *compare_problem(Arena *arena, int64_t run, bool is_whole);

Comparison compare_start(Arena *arena, const Evidence *evidence);

/* The ids of the changes and gaps for which an acceptance would count. */
Strings compare_ids(Arena *arena, const Comparison *comparison);

/* Fills the report, with its verdict. `acceptances` has the accepted results, each with "change" (an id) and "note". */
void compare_judge(Arena *arena, Comparison *comparison, const json_t *acceptances);

/* The rows of the standing record that a judged night changes; with `is_whole`, the others too. */
json_t *compare_standing_rows(const Comparison *comparison, bool is_whole);

#endif
