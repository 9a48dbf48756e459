/* Seeded buffer contents. An element depends on the seed and its index alone, so any part can be made on demand,
 * and only on arithmetic that IEEE 754 fixes, so that every host makes the same bytes. */
#ifndef COMMON_DATA_FILL_H
#define COMMON_DATA_FILL_H

#include "common/data/dtype.h"

typedef enum {
    FILL_ZEROS,
    FILL_CONSTANT,
    FILL_IOTA,
    FILL_UNIFORM,
    FILL_NORMAL,
    FILL_RANDINT,
    FILL_RANDOM_BITS,
    FILL_KIND_COUNT,
} FillKind;

/* Indexed by FillKind; ends with NULL. */
extern const char *const fill_names[FILL_KIND_COUNT + 1];

typedef struct {
    FillKind kind;
    uint64_t seed;
    double a, b;   /* uniform's ends, or normal's mean and deviation */
    uint64_t bits; /* the constant, or randint's lowest value */
    uint64_t span; /* how many values randint has; 0 for 2^64 */
} Fill;

size_t fill_argument_count(FillKind kind);

/* Checks the arguments against the type. The buffer's name is the seed, so that two buffers differ. */
bool fill_make(FillKind kind, const Value *args, DType type, const char *buffer_name, Fill *fill, Error *err);

/* Writes elements `first` to `first + count - 1` of the buffer to the start of `elements`. */
void fill_range(const Fill *fill, DType type, uint64_t first, size_t count, void *elements);

#endif
