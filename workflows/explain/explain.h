/* Why a stored result is slower or faster than another, or what limits one. It needs no GPU, toolchain or agent. */
#ifndef WORKFLOWS_EXPLAIN_EXPLAIN_H
#define WORKFLOWS_EXPLAIN_EXPLAIN_H

#include "workflows/runs/client.h"

typedef struct {
    Client *client;
    const json_t *old, *new; /* results with their "run"; `old` is NULL for what limits `new` */
    Strings suites;          /* see specimen_open */
    const char *device_file; /* its text, or NULL */
    bool names_figures;      /* where no cause of a slowdown is found, give those that the compiler's figures show */
    double seconds;          /* for all but fetching the results' files */
} ExplainRequest;

typedef struct {
    json_t *causes;      /* the largest share first; the caller frees them */
    const char *summary; /* a sentence on the times */
    Strings notes;       /* sentences on what the causes leave open */
    bool is_faster;      /* the causes are those of a gain */
    bool is_cut_short;   /* the note says why */
} Explanation;

Explanation explain(Arena *arena, const ExplainRequest *request);

#endif
