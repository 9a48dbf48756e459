/* The options that shape a search, and what its run keeps of them so that it can be resumed. */
#ifndef CLI_TUNE_OPTIONS_H
#define CLI_TUNE_OPTIONS_H

#include "cli/options.h"
#include "common/base/json.h"
#include "workflows/tune/settings.h"

bool settings_read(const Options *options, Settings *settings, Error *err);
json_t *settings_save(const Options *options);

/* Fills in the suite and the options that the command line lacks from the run that --resume names, and gives its id. */
int64_t settings_restore(Options *options, Error *err);

#endif
