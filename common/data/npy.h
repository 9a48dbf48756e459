/* NumPy's .npy files: every header version, either byte order, C or Fortran order. */
#ifndef COMMON_DATA_NPY_H
#define COMMON_DATA_NPY_H

#include "common/data/dtype.h"

/* Checks that the file is whole and holds elements of `type`, and counts them.
 * Integers of one width stand for each other, and bf16 is stored as u2. */
bool npy_count(const char *path, DType type, uint64_t *count, Error *err);

/* Reads exactly `count` elements, little-endian and in C order. */
bool npy_read(const char *path, DType type, uint64_t count, void *elements, Error *err);

#endif
