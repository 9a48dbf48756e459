/* A reproducer's check.sh: it builds the input in the old way and the new, and succeeds while they differ as they did.
 */
#ifndef WORKFLOWS_REDUCE_SCRIPT_H
#define WORKFLOWS_REDUCE_SCRIPT_H

#include "common/data/variant.h"
#include "compiler/toolchain/toolchain.h"
#include "results/judge/rules.h"

/* What stands between the input and ptxas. */
typedef enum { ROUTE_PTX, ROUTE_EMBEDDED, ROUTE_SOURCE } Route;

typedef struct {
    Toolchain toolchain;
    Route route;
    const char *front_end; /* for ROUTE_SOURCE */
    const char *outcome;   /* for a status, what the script must print; NULL for any */
} Side;

typedef struct {
    const char *folder; /* absolute */
    const char *input;  /* its name there */
    const char *home;   /* below the folder: what the variant's paths are relative to */
    const Variant *variant;
    Strings instances; /* its template kernels */
    const char *arch, *symbol;
    Metric metric;
    int64_t least; /* the smallest move that counts; below 0 for a fall */
    Side old, new;
} Script;

/* Whether a compile alone shows this metric. */
bool script_can_show(Metric metric);

/* With what it needs beside it. */
bool script_write(Arena *arena, const Script *script, Error *err);

#endif
