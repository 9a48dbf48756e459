/* Finds each result's entry in the standing record: that of the same variant, or else of its predecessor. */
#ifndef RESULTS_JUDGE_PAIRING_H
#define RESULTS_JUDGE_PAIRING_H

#include "results/judge/standing.h"

typedef struct {
    const Standing *past; /* NULL for a new variant */
    Result *new;          /* NULL for one that the run lacks */
    bool is_ambiguous;    /* it is new, and takes the place of variants of which no one is its predecessor */
    bool shares_past;     /* its predecessor may only have been left out, and keeps its own entry */
    SecondLook look;
    bool has_left; /* once it is judged: its entry ends */
    Standing next; /* once it is judged; without `last` if the record stays as it is */
} Pair;

typedef VEC(Pair) Pairs;

/* What options left out of the suites. A variant that a run lacks for that reason has not left its suite. */
typedef struct {
    bool cases, backends, toolchains;
    bool checkers, sizes; /* what these leave out is a way to fail, and no variant */
} Narrowing;

/* A pair for each result in order, and then for each entry that is left. */
Pairs pairing_find(Arena *arena, Standings standings, Results results, Narrowing narrowing, bool is_night);

/* The result that the metric is held to, or NULL. */
static inline const Result *pair_standard(const Pair *pair, Metric metric)
{
    return pair->past ? pair->past->good[metric] : NULL;
}

/* The variant's newest result before this one, or NULL. */
static inline const Result *pair_last(const Pair *pair)
{
    return pair->past ? pair->past->last : NULL;
}

#endif
