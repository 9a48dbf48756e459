/* The embedded backend alone, in this process, for a user's own build. */
#ifndef WORKFLOWS_COMPILE_COMPILE_H
#define WORKFLOWS_COMPILE_COMPILE_H

#include "workflows/runs/request.h"

typedef struct {
    PassId pass;
    PassMode mode;
} PassSetting;

/* What is given here overrules a suite's own. */
typedef struct {
    RunRequest run; /* its one suite, which may be a .cu or .ptx file; and its selection, architecture and toolchain */
    const char *entry; /* NULL for every kernel, or the case's */
    Strings flags, frozen;
    VEC(PassSetting) passes;
    Dim3 block;                   /* zero if it is not given */
    const unsigned *shared_bytes; /* NULL likewise */
    const char *dump_after;
    bool explains, wants_cubin;
} CompileRequest;

/* Appends the PTX or cubin to `product`, and the dumps, explanations and front end's warnings to `notes`. */
bool compile_alone(const CompileRequest *request, Text *product, Text *notes, Error *err);

#endif
