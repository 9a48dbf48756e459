/* Arrays that an agent could not read as they are: those in another type, records, raw bytes and formulas.
 * The submitting command makes a plain .npy file of each, so that any fault in them shows before anything runs. */
#ifndef PLAN_SUITE_ARRAYS_H
#define PLAN_SUITE_ARRAYS_H

#include "common/base/expr.h"
#include "common/data/launch.h"

/* Such an array is made in memory. */
#define MAX_MADE_BYTES (UINT64_C(1) << 32)

/* Which files of another type may stand for the buffer's. Floats always stand for bf16, which NumPy lacks. */
typedef enum {
    CONVERT_NONE,
    CONVERT_WIDER,  /* for an `expect` */
    CONVERT_FLOATS, /* for a buffer whose type differs between variants */
} Conversion;

/* What a buffer wants of a file. */
typedef struct {
    const Arg *arg;
    uint64_t structs; /* how many the counts of its fields are for */
    Conversion conversion;
    bool is_expect, is_raw;
} ArrayWish;

/* Tells apart the wishes that would give different arrays. */
const char *arrays_key(Arena *arena, const ArrayWish *wish);

/* `made` stays empty if the file serves as it is. `count` is in elements of the buffer's type: bytes, for structs. */
bool arrays_convert(const char *path, const ArrayWish *wish, Text *made, uint64_t *count, Error *err);

/* Evaluates `expr` for each element, with its index in values[index_slot]. */
bool arrays_generate(const Expr *expr, Value *values, size_t index_slot, DType type, uint64_t count, Text *made,
                     Error *err);

#endif
