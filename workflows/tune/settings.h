/* The options that shape a search. */
#ifndef WORKFLOWS_TUNE_SETTINGS_H
#define WORKFLOWS_TUNE_SETTINGS_H

#include "cli/options.h"
#include "common/base/json.h"
#include "plan/search/search.h"

typedef struct {
    Strategy strategy;
    unsigned budget, seed;
    unsigned batch; /* 0 if it was not given */
    double seconds; /* infinite if it was not given */
    Strings objectives;
} Settings;

bool settings_read(const Options *options, Settings *settings, Error *err);

/* What a run keeps of the command line. */
json_t *settings_save(const Options *options);

/* Fills in the suite and the options that the command line lacks from the run that --resume names, and gives its id. */
int64_t settings_restore(Options *options, Error *err);

#endif
