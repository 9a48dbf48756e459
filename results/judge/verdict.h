/* The one rule for green. Each variant that was expected ends in an outcome, and the outcomes make the verdict.
 * The zero value of both is "not compared": whatever nobody vouched for is no pass. */
#ifndef RESULTS_JUDGE_VERDICT_H
#define RESULTS_JUDGE_VERDICT_H

#include "common/data/result.h"

typedef enum {
    OUTCOME_NOT_COMPARED, /* evidence that should be there is not */
    OUTCOME_FINE,
    OUTCOME_FAILED,
    OUTCOME_REGRESSED,
    OUTCOME_ACCEPTED, /* it fails or regressed, and a user has said that it may */
    OUTCOME_SKIPPED,  /* nothing was expected of it, as on an architecture that its case excludes */
    OUTCOME_COUNT,
} OutcomeKind;

typedef enum { VERDICT_INCOMPLETE, VERDICT_CLEAN, VERDICT_REGRESSED, VERDICT_COUNT } VerdictKind;

/* As JSON spells them. */
extern const char *const outcome_names[OUTCOME_COUNT], *const verdict_names[VERDICT_COUNT];

typedef struct {
    OutcomeKind kind;
    const char *reason;          /* NULL for one that is fine */
    const Result *result;        /* NULL where the run lacks a variant that has an open regression */
    VEC(const json_t *) changes; /* its regressions, open or accepted */
} VariantOutcome;

typedef struct {
    VerdictKind kind;
    const char *reason; /* why it is incomplete, or NULL */
    size_t counts[OUTCOME_COUNT];
    VEC(VariantOutcome) outcomes; /* of each result in order, and then of the variants without one */
} Verdict;

/* Of a run by itself, in which a failure is all that can be "regressed". `is_whole` says that the run went to its end,
 * so that each expected variant has a result. The verdict lives in the arena, and borrows the results. */
Verdict verdict_of_run(Arena *arena, Results results, bool is_whole);

/* Of a search, whose trials may fail at no cost so long as one variant wins. */
VerdictKind verdict_of_search(Arena *arena, Results trials, bool is_whole, bool has_winner);

/* Of the newer run of a comparison or a night. `report` has the findings of results/judge/compare.h. */
Verdict verdict_of_report(Arena *arena, Results results, const json_t *report);

/* As "verdict", "reason" and "counts", for all others to read. */
void verdict_write(const Verdict *verdict, json_t *report);

/* Writes the verdict of a report into it, and whether it is "complete". */
void verdict_renew(Results results, json_t *report);

/* What verdict_write wrote. */
VerdictKind verdict_read(const json_t *report);

/* A failure that the suite does not expect. */
bool result_failed(const Result *result);

/* Neither NULL, not-run nor skipped. */
bool result_tried(const Result *result);

/* A regression that nobody has accepted. */
bool change_is_open(const json_t *change);

#endif
