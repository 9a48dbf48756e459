/* Where the macros that a variant gets by -D meet the compiler's ways.
 *
 * A front end reads -D before its own headers, so a param named T or width breaks those. And nvcc's preprocessor leaves
 * the count of `#pragma unroll` as it is. A header of kfarm's, which comes behind the front end's, mends both. */
#ifndef COMPILER_TOOLCHAIN_MACROS_H
#define COMPILER_TOOLCHAIN_MACROS_H

#include "compiler/toolchain/front.h"

typedef struct {
    bool are_late;     /* the header defines them, in place of -D */
    Strings constants; /* the header declares these as constants too, for a pragma to find */
} MacroPlan;

/* What the source's own text shows that nvcc will need. */
MacroPlan macros_plan_for_nvcc(Arena *arena, Strings options, const char *text);

/* Learns from a failed compile. False if another try would be no different. */
bool macros_revise(Arena *arena, Strings options, const char *log, MacroPlan *plan);

/* Writes the header, if the plan needs one, and changes the request's options to match. */
bool macros_apply(Arena *arena, const MacroPlan *plan, FrontRequest *request, Error *err);

/* Names the macros that are also names in the header where the compile failed. NULL if there are none. */
const char *macros_clash_advice(Arena *arena, Strings options, const char *log);

/* Source text for the end of the file, which defines each macro once more. A compiler says nothing of #undef and a new
 * #define, but it does report this if the value is by then another. */
const char *macros_restate(Arena *arena, Strings options);

/* The warning for -D words among `flags` that the compiler's `log` says were defined again, or NULL. */
const char *macros_redefinition_warning(Arena *arena, Strings flags, const char *log);

#endif
