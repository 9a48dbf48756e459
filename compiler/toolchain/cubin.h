/* Reads a cubin, through libelf. */
#ifndef COMPILER_TOOLCHAIN_CUBIN_H
#define COMPILER_TOOLCHAIN_CUBIN_H

#include "common/base/hash.h"
#include "common/base/text.h"

typedef struct {
    uint64_t bytes; /* of the kernel's machine code */
    Hash hash;      /* of that code and the module's initialised data; line tables and other kernels stay out of it */
} KernelCode;

bool cubin_read_code(const Text *cubin, const char *symbol, KernelCode *code, Error *err);

#endif
