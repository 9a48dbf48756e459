/* What shapes a search. */
#ifndef WORKFLOWS_TUNE_SETTINGS_H
#define WORKFLOWS_TUNE_SETTINGS_H

#include "common/base/json.h"
#include "common/base/vec.h"
#include "plan/search/search.h"

typedef struct {
    Strategy strategy;
    unsigned budget, seed;
    bool budget_is_chosen; /* and not the default */
    unsigned batch;        /* 0 for the default */
    double seconds;        /* infinite for no limit */
    Strings objectives;
    bool adds_flags; /* the built-in flag space */
    bool previews, warm_start;
    json_t *shape;              /* for one of several shapes: its listed sizes */
    const json_t *other_shapes; /* and a `shape` and its `results`, by variant, for each that was searched before it */
} Settings;

#endif
