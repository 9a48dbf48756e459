/* A suite's variants under one toolchain after another, for `bisect` and `reduce`. No result is kept. */
#ifndef WORKFLOWS_REGRESS_LINEUP_H
#define WORKFLOWS_REGRESS_LINEUP_H

#include "results/judge/compare.h"
#include "workflows/regress/inquiry.h"

typedef struct {
    RunRequest request;
    Client *client;
    Plan plan; /* a target for each toolchain, in the order given */
    VEC(Pinned) toolchains;
    Metric metric;
    Rules rules; /* for that metric alone; at first, any move of a resource figure counts */
    Inquiry inquiry;
    json_t *kept; /* all that was handed out */
} Lineup;

/* The toolchains are the request's, or else all of its config's. Close it whatever happens. */
bool lineup_open(Lineup *lineup, const RunRequest *request, Metric metric, Error *err);

/* For one target, through a client that is open already and stays the caller's. Close it whatever happens. */
bool lineup_join(Lineup *lineup, Client *client, const RunRequest *request, const Needs *needs, Metric metric,
                 Error *err);
void lineup_close(Lineup *lineup);

/* What identifies each of the variants that the request selects. */
json_t *lineup_variants(Lineup *lineup, Error *err);

/* Their results under the toolchain at this index. `variants` may be results too. */
json_t *lineup_try(Lineup *lineup, size_t toolchain, const json_t *variants, Error *err);

/* Whether the result tells anything about the metric. */
bool lineup_has_figure(const Lineup *lineup, const json_t *result);

/* Judges the metric alone, after a second look. */
bool lineup_compare(Lineup *lineup, json_t *old, json_t *new, Comparison *comparison, Error *err);

/* Why some figures could not be compared, or NULL. */
const char *lineup_gap(const Comparison *comparison);

/* The first change for the worse, else the first for the better, else NULL. */
const Change *lineup_worst(const Comparison *comparison);

/* A list of this one result. */
json_t *lineup_only(Lineup *lineup, const json_t *result);

#endif
