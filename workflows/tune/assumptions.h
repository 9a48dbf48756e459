/* What an exported variant launches and what its code takes for granted, for a program and for a reader. */
#ifndef WORKFLOWS_TUNE_ASSUMPTIONS_H
#define WORKFLOWS_TUNE_ASSUMPTIONS_H

#include "common/data/facts.h"
#include "common/data/variant.h"
#include "compiler/ptx/ptx.h"

/* One item of its launches. */
typedef struct {
    Step step;
    KernelCall first; /* without a grid if the loops never reach it */
    const PtxFunction *function;
    LaunchFacts tuned; /* its shape during the search, which the params may suit alone */
    Facts facts;       /* what the backend says that its code relies on */
} ExportedStep;

typedef struct {
    const Variant *variant;
    const PtxModule *module;
    VEC(ExportedStep) steps;
    size_t main; /* the first that is timed */
} Assumptions;

/* `symbol` is that of the variant's entry in `ptx`. */
bool assumptions_find(Arena *arena, const Variant *variant, const char *ptx, const char *symbol,
                      Assumptions *assumptions, Error *err);

/* Declares kfarm_STEM, in the types of templates/winner.h.in. In the launcher's module, each original kernel has its
 * symbol with `original_suffix` added; NULL if the originals are not there. */
void assumptions_declare(Arena *arena, const Assumptions *assumptions, const char *stem, const char *file,
                         const char *original_suffix, Text *text);

/* An array of sentences. */
json_t *assumptions_list(Arena *arena, const Assumptions *assumptions);

#endif
