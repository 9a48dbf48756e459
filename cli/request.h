/* From options to the requests that workflows take. */
#ifndef CLI_REQUEST_H
#define CLI_REQUEST_H

#include "cli/options.h"
#include "workflows/runs/request.h"

/* --farm and --db. */
Place request_place(const Options *options);

/* The operands are the suites. An option that the command does not take leaves its default. */
bool request_read(const Options *options, RunRequest *request, Error *err);

#endif
