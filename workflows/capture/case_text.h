/* A saved launch as a case of a suite. */
#ifndef WORKFLOWS_CAPTURE_CASE_TEXT_H
#define WORKFLOWS_CAPTURE_CASE_TEXT_H

#include "workflows/capture/code.h"
#include "workflows/capture/data.h"
#include "workflows/capture/leeway.h"

typedef struct {
    const char *name;
    const char *source; /* the name of its file */
    const SeenKernel *kernel;
    const CapturedCode *code;
    const Tally *tally;
    SavedLaunch launch;
    const Leeway *leeways; /* for each region */
} CaseDraft;

/* Writes the code into the folder of the data, and sets `source`. */
bool case_write_source(Arena *arena, const char *data, CaseDraft *draft, Error *err);

/* The lines of a case that say what its code is. */
const char *case_code_text(Arena *arena, const CaseDraft *draft, uint64_t launches, double gpu_us);

/* An item of `cases`. */
const char *case_text(Arena *arena, const CaseDraft *draft);

/* What that text calls one of the launch's regions. */
const char *case_region_name(Arena *arena, const CaseDraft *draft, size_t region);

#endif
