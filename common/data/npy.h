/* NumPy's .npy files: every header version, either byte order, C or Fortran order, numbers or records. */
#ifndef COMMON_DATA_NPY_H
#define COMMON_DATA_NPY_H

#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/data/dtype.h"

enum { NPY_MAX_DIMENSIONS = 64 };

/* The numbers that one field holds in each item. A complex number is two. */
typedef struct {
    const char *name;  /* "" in a plain array; nested fields are as in a.b[1].c */
    const char *descr; /* such as <f4 */
    DType type;        /* DTYPE_COUNT if kfarm has none like it */
    uint64_t offset, length;
    bool big_endian, is_complex;
} NpyColumn;

typedef struct {
    const char *path;
    VEC(NpyColumn) columns;
    bool has_records;
    uint64_t count, item_bytes; /* of its items, which are numbers or records */
    uint64_t offset, shape[NPY_MAX_DIMENSIONS];
    unsigned dimensions;
    bool fortran;
    const char *loan; /* or NULL; the file is a header alone, and names the items, which a process holds on a GPU */
} Npy;

/* Reads the header, and checks that the file is whole. */
bool npy_describe(Arena *arena, const char *path, Npy *npy, Error *err);

/* Reads all the items as they are stored, but in C order. */
bool npy_read_items(const Npy *npy, void *items, Error *err);

/* The bits of the column's number at `index` in one item. */
uint64_t npy_number(const NpyColumn *column, const void *item, uint64_t index);

/* Whether the column's bits are those of `type`. Integers of one width stand for each other, and u2 for bf16. */
bool npy_holds(const NpyColumn *column, DType type);

/* Checks that the file holds plain elements of `type`, and counts them. */
bool npy_count(const char *path, DType type, uint64_t *count, Error *err);

/* Reads exactly `count` such elements, little-endian and in C order. */
bool npy_read(const char *path, DType type, uint64_t count, void *elements, Error *err);

/* Appends what stands before `count` elements in a file. */
void npy_write_header(Text *text, DType type, uint64_t count);

#endif
