/* A change as a report has it: its id, its fields, and since when it is known. */
#ifndef RESULTS_JUDGE_CHANGE_H
#define RESULTS_JUDGE_CHANGE_H

#include "results/judge/pairing.h"

/* It is the same whenever this metric of this variant changes under this toolchain name. The variants of a case share
 * one for METRIC_VARIANT, so that one acceptance serves them all. */
Hash change_id(const Result *result, Metric metric);

/* It is the same whenever nights of this name have a gap for this reason. */
Hash change_gap_id(const char *night, const char *reason);

/* The fields that tell a reader which variant it is. */
json_t *change_identity(const Result *result);

json_t *change_new(Arena *arena, const Rules *rules, const Pair *pair, Metric metric, Move move);

/* An entry of a report's "slower_estimates". */
json_t *change_of_estimate(const Result *old, const Result *new);

/* Gives a night's change its "since": tonight's run, unless it is the `known` one and has not grown. That one's stage,
 * repair and cause then hold too. `known` may be NULL. */
void change_date(Arena *arena, const Rules *rules, const Pair *pair, Metric metric, const json_t *known,
                 json_t *change);

/* An open regression on which the run has no evidence, as it stood. */
json_t *change_carried(const Pair *pair, Metric metric);

#endif
