/* Constants of the backend's own, in the constant bank. A zeroed pool is empty. */
#ifndef COMPILER_TRANSFORM_POOL_H
#define COMPILER_TRANSFORM_POOL_H

#include "compiler/ir/build.h"

typedef struct {
    PtxVariable *variable;
    VEC(uint64_t) entries;
} Pool;

/* Loads the constant from the pool, adding it if it is new. */
IrValue *pool_load(Pool *pool, Builder *b, const IrValue *constant);

#endif
