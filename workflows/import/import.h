/* Stores the figures of a build that was made elsewhere, as a run. */
#ifndef WORKFLOWS_IMPORT_IMPORT_H
#define WORKFLOWS_IMPORT_IMPORT_H

#include "workflows/runs/request.h"

typedef struct {
    Arena *arena;
    Place place;
    Strings files;
    /* Each may be NULL. What is given overrides what a file says. */
    const char *command, *label, *commit, *branch, *date;
    const char *suite, *case_name, *toolchain, *arch;
} ImportRequest;

/* Gives {"run", "started_at", "results", "build_failed"}, with the results as they were read. */
json_t *import_files(const ImportRequest *request, Error *err);

#endif
