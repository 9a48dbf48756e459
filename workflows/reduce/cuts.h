/* Ways to make PTX shorter. They work on its lines and need no parser, so they serve for what a parser refuses too.
 * A cut changes what the code computes, and need not even assemble: an oracle has the last word. */
#ifndef WORKFLOWS_REDUCE_CUTS_H
#define WORKFLOWS_REDUCE_CUTS_H

#include "common/base/vec.h"

typedef struct {
    size_t first, count; /* lines */
} Span;

typedef VEC(Span) Spans;

typedef enum {
    CUT_DEBUG,       /* line information, all at once */
    CUT_DEFINITIONS, /* whole functions and variables */
    CUT_BLOCKS,      /* nested braces, such as those of a call */
    CUT_INSTRUCTIONS,
    CUT_LEFTOVERS, /* labels, declarations and directives */
    CUT_KIND_COUNT,
} CutKind;

/* Without comments and blank lines. */
Strings cuts_split(Arena *arena, const char *ptx);

Spans cuts_list(Arena *arena, Strings lines, CutKind kind);

/* The lines without these spans. What read a register that they alone wrote reads another of its kind, and what they
 * alone needed goes with them, so that every register that is read is still written somewhere. */
Strings cuts_apply(Arena *arena, Strings lines, const Span *spans, size_t count);

#endif
