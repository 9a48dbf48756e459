/* The element types of arguments and buffers. An element's bits travel zero-extended in a uint64_t. */
#ifndef COMMON_DATA_DTYPE_H
#define COMMON_DATA_DTYPE_H

#include "common/base/value.h"

#include <stddef.h>

typedef enum {
    DTYPE_I8,
    DTYPE_U8,
    DTYPE_I16,
    DTYPE_U16,
    DTYPE_I32,
    DTYPE_U32,
    DTYPE_I64,
    DTYPE_U64,
    DTYPE_F16,
    DTYPE_BF16,
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_E4M3,
    DTYPE_E5M2,
    DTYPE_COUNT,
} DType;

/* Indexed by DType; ends with NULL. */
extern const char *const dtype_names[DTYPE_COUNT + 1];

/* Takes C's and NumPy's spellings too. */
bool dtype_parse(const char *name, DType *type);
const char *dtype_c_name(DType type);
size_t dtype_size(DType type);
bool dtype_is_float(DType type);
bool dtype_is_signed(DType type);

/* False for the floats that NumPy lacks. A file holds their bits as unsigned integers, or their values as others. */
bool dtype_is_of_numpy(DType type);

/* Floats round to nearest, ties to even. Integers round down and saturate. */
uint64_t dtype_from_real(DType type, double real);

/* Fails if an integer type cannot hold the value exactly, or if a finite one would become infinite. */
bool dtype_from_value(DType type, Value value, uint64_t *bits, Error *err);
Value dtype_to_value(DType type, uint64_t bits);

uint64_t dtype_load(DType type, const void *elements, size_t index);
void dtype_store(DType type, void *elements, size_t index, uint64_t bits);

#endif
