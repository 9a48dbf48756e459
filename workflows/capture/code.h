/* A kernel's code, out of the image that a program loaded: PTX, a cubin, or a container of both. */
#ifndef WORKFLOWS_CAPTURE_CODE_H
#define WORKFLOWS_CAPTURE_CODE_H

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/vec.h"
#include "workflows/capture/addressing.h"
#include "workflows/capture/atomics.h"

/* What runs on one GPU. */
typedef struct {
    const char *ptx;     /* NULL if the image has none of that code */
    Text cubin;          /* in the arena; empty if the driver compiles the PTX */
    const char *outline; /* the cubin's interface, once it was needed */
    Strings flags;       /* what ptxas was told, as a suite spells it */
} ModuleCode;

typedef struct {
    Text source; /* in the arena: PTX with no other kernel, or else the cubin */
    bool is_ptx;
    Strings flags;
    Strings variables; /* those that it may use */
    unsigned param_count;
    const Addressing *addressing; /* this and the next only for PTX */
    Atomics atomics;
} CapturedCode;

bool code_read_image(Arena *arena, const Text *image, unsigned sm, ModuleCode *module, Error *err);

/* Fails with the reason if the kernel cannot be replayed. */
bool code_of_kernel(Arena *arena, ModuleCode *module, const char *symbol, CapturedCode *code, Error *err);

#endif
