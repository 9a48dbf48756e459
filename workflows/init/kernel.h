/* `kfarm init kernel.cu`: a suite for the kernels of a source. */
#ifndef WORKFLOWS_INIT_KERNEL_H
#define WORKFLOWS_INIT_KERNEL_H

#include "common/base/error.h"
#include "common/base/vec.h"

typedef struct {
    Arena *arena;
    const char *source, *suite;
    Strings flags;         /* each a line of them */
    const char *toolchain; /* NULL for the default */
} InitRequest;

/* Warns of the kernels that it could not launch. */
bool init_write_suite(const InitRequest *request, Error *err);

#endif
