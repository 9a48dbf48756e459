/* Judges one pair of results of the same variant. */
#ifndef RESULTS_RULES_H
#define RESULTS_RULES_H

#include "common/json.h"

typedef struct {
    const char *metric, *rule;
    bool worse;
} Finding;

typedef struct {
    VEC(Finding) findings;
    Strings not_compared; /* why a kind of figure was left out */
} Verdict;

/* `timed_pairs` is how many times are being tested in all: the more, the stronger the evidence must be. */
Verdict rules_judge(Arena *arena, const json_t *old, const json_t *new, size_t timed_pairs);

/* The stage that the two results' provenance proves to be the cause, or NULL. */
const char *rules_stage(const json_t *old, const json_t *new);

bool rules_failed(const json_t *result);

#endif
