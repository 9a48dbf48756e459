/* The end that `compare` and `nightly` share: the printed report and the exit status. */
#ifndef CLI_TABLES_VERDICT_H
#define CLI_TABLES_VERDICT_H

#include "cli/options.h"
#include "common/base/json.h"

/* Reads --format and --json early, so that a mistake in them costs no night. */
bool verdict_check_options(const Options *options, Error *err);

/* Prints it as the options ask, and gives the exit status. */
int verdict_tell(const Options *options, const json_t *report);

#endif
