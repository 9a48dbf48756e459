/* What `ptxas -v` states about a kernel, whether kfarm ran it or found its words in a build log. */
#ifndef COMPILER_TOOLCHAIN_STATEMENT_H
#define COMPILER_TOOLCHAIN_STATEMENT_H

#include "common/base/vec.h"

/* A function's own figures, in bytes. NaN is unknown. */
typedef struct {
    double stack_bytes, spill_stores, spill_loads;
} Frame;

/* The number before `label` on the first line of `text`, or NaN. ptxas prints spills below zero once it has moved them
 * to shared memory; those count as 0. */
double statement_figure(const char *text, const char *label);

/* Of a line such as "8 bytes stack frame, 4 bytes spill stores, 4 bytes spill loads". */
Frame statement_frame(const char *line);

typedef struct {
    Frame own;
    double cumulative_bytes; /* of stack; NaN where ptxas prints none */
    bool is_unbounded;       /* known to recurse */
    bool is_bounded;         /* known not to */
    VEC(Frame) callees;      /* the functions that it calls, however indirectly, and that were not inlined */
} CallTree;

/* The kernel's figures with those of its callees. */
Frame statement_total(const CallTree *tree);

/* A warning or a numbered note of ptxas's. */
typedef struct {
    const char *text;   /* from "ptxas" on, without the name of its input */
    const char *symbol; /* the function that it names, or NULL */
    bool is_warning;
    /* For one that tells of lost performance, its words without the function's name or a line number, so that they
     * are the same after an edit; else NULL. */
    const char *loss;
} PtxasNote;

/* False if the first line of `text` is none. */
bool statement_note(Arena *arena, const char *text, PtxasNote *note);

#endif
