/* The standing record: for each variant, what each metric is held to and which regressions are open. A night changes
 * only the entries that it has evidence on, so an entry outlives the nights that lack its variant. */
#ifndef RESULTS_JUDGE_STANDING_H
#define RESULTS_JUDGE_STANDING_H

#include "results/judge/rules.h"

typedef struct {
    const json_t *change; /* as it was last reported; NULL if none is open */
    const Result *result; /* which showed it */
} OpenRegression;

typedef struct {
    const Result *last;               /* the newest result, tried or not, which names the entry */
    const Result *good[METRIC_COUNT]; /* the last good value is this result's; NULL if there never was one */
    OpenRegression open[METRIC_COUNT];
} Standing;

typedef VEC(Standing) Standings;

/* A record in which one run is the standard. It borrows the results. */
Standings standings_of_run(Arena *arena, Results results);

/* Adds a page of the stored record, {"rows", "results"}, and borrows from it. A row has the id of the entry's last
 * "result", the last good values that are "held" back from it, {metric: id or null}, and what is "open":
 * {metric: {"change", "result": id}}. */
void standings_add_page(Arena *arena, Standings *standings, const json_t *page);

/* The entry's row, which "replaces" the row of that result; NULL is none. An entry without `last` only removes it. */
json_t *standing_row(const Standing *standing, const Result *replaced);

/* Whether any run has tried the variant. */
bool standing_has_past(const Standing *standing);

#endif
