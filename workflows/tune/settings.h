/* What shapes a search. */
#ifndef WORKFLOWS_TUNE_SETTINGS_H
#define WORKFLOWS_TUNE_SETTINGS_H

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
} Settings;

#endif
