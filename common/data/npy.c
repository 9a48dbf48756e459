/* The format: "\x93NUMPY", two version bytes, the header's length (2 bytes in version 1, else 4), a Python dict
 * with descr, fortran_order and shape, then the elements. */
#include "common/data/npy.h"

#include "common/base/file.h"
#include "common/base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MAX_DIMENSIONS = 64, MAX_HEADER_BYTES = 65536 };

typedef struct {
    const char *path;
    int fd;
    uint64_t file_bytes, offset, count, shape[MAX_DIMENSIONS];
    unsigned dimensions;
    bool big_endian, fortran;
} Npy;

static const char *const numpy_names[DTYPE_COUNT] = {"int8",  "uint8",  "int16",   "uint16", "int32",   "uint32",
                                                     "int64", "uint64", "float16", "uint16", "float32", "float64"};

static bool damaged(const Npy *npy, Error *err)
{
    return error_input(err, "%s has a damaged .npy header; write it again with numpy.save", npy->path);
}

/* What follows `key` and its colon, or "". */
static const char *field(const char *header, const char *key)
{
    const char *at = strstr(header, key);

    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool check_descr(Npy *npy, const char *descr, DType type, Error *err)
{
    const char *code = descr + (*descr && strchr("<>|=", *descr));
    const char *kinds = type == DTYPE_BF16 ? "uV" : dtype_is_float(type) ? "f" : "iub";

    npy->big_endian = *descr == '>';
    if (*code && strchr(kinds, *code) && strtoul(code + 1, NULL, 10) == dtype_size(type))
        return true;
    if (!isalpha((unsigned char)*code))
        return *descr == '[' ? error_input(err, "%s holds records, not plain numbers", npy->path) : damaged(npy, err);
    return error_input(err, "%s holds '%.*s' elements, but the type is %s; change the type, or save the array %s%s)",
                       npy->path, (int)MIN(strcspn(descr, "'\""), 16), descr, dtype_names[type],
                       type == DTYPE_BF16 ? "with .view(numpy." : "with .astype(numpy.", numpy_names[type]);
}

static bool parse_shape(Npy *npy, const char *at, Error *err)
{
    npy->count = 1;
    if (*at++ != '(')
        return damaged(npy, err);
    while (*(at += strspn(at, " ,L")) != ')') {
        char *end;
        if (!isdigit((unsigned char)*at) || npy->dimensions == MAX_DIMENSIONS)
            return damaged(npy, err);
        npy->shape[npy->dimensions] = strtoull(at, &end, 10);
        if (__builtin_mul_overflow(npy->count, npy->shape[npy->dimensions++], &npy->count))
            return damaged(npy, err);
        at = end;
    }
    return true;
}

static bool parse_header(Npy *npy, DType type, Error *err)
{
    unsigned char start[12] = {0};
    uint32_t length = 0;

    if (!file_read_at(npy->fd, start, sizeof start, 0) || memcmp(start, "\x93NUMPY", 6) != 0)
        return error_input(err, "%s is not a .npy file; %s", npy->path,
                           memcmp(start, "version http", sizeof start) == 0
                               ? "it stands in for one, which `git lfs pull` fetches"
                               : "write it with numpy.save (not savez or tofile)");
    if (start[6] < 1 || start[6] > 3)
        return error_input(err, "%s has .npy version %d; versions 1 to 3 can be read", npy->path, start[6]);
    size_t width = start[6] == 1 ? 2 : 4;
    memcpy(&length, start + 8, width);
    npy->offset = 8 + width + (uint64_t)length;
    if (length > MAX_HEADER_BYTES)
        return damaged(npy, err);
    char *header = memory_new(length + 1, 1);
    bool ok = (file_read_at(npy->fd, header, length, 8 + width) || damaged(npy, err)) &&
              check_descr(npy, field(header, "descr"), type, err) && parse_shape(npy, field(header, "shape"), err);
    npy->fortran = text_starts_with(field(header, "fortran_order"), "True");
    free(header);
    return ok;
}

/* On success the caller closes npy->fd. */
static bool npy_open(const char *path, DType type, Npy *npy, Error *err)
{
    *npy = (Npy){.path = path};
    npy->fd = file_open(path, &npy->file_bytes, err);
    if (npy->fd < 0)
        return false;
    if (parse_header(npy, type, err)) {
        uint64_t present = (npy->file_bytes - npy->offset) / dtype_size(type);
        if (present < npy->count)
            error_input(err, "%s is cut short: it has %" PRIu64 " of its %" PRIu64 " elements", path, present,
                        npy->count);
        else if (npy->file_bytes - npy->offset > npy->count * dtype_size(type))
            error_input(err,
                        "%s goes on behind its elements. It holds several arrays, or was copied as text, which changes "
                        "line ends; write it again with one numpy.save",
                        path);
        else
            return true;
    }
    close(npy->fd);
    return false;
}

bool npy_count(const char *path, DType type, uint64_t *count, Error *err)
{
    Npy npy;

    if (!npy_open(path, type, &npy, err))
        return false;
    close(npy.fd);
    *count = npy.count;
    return true;
}

/* Where the element at `index` in Fortran order stands in C order. */
static uint64_t c_position(const Npy *npy, uint64_t index)
{
    uint64_t position = 0;

    for (unsigned d = 0; d < npy->dimensions; d++) {
        position = position * npy->shape[d] + index % npy->shape[d];
        index /= npy->shape[d];
    }
    return position;
}

static bool read_elements(const Npy *npy, DType type, void *elements)
{
    size_t size = dtype_size(type);
    void *raw = npy->fortran ? memory_new(npy->count, size) : elements;
    bool ok = file_read_at(npy->fd, raw, npy->count * size, npy->offset);

    for (uint64_t i = 0; ok && (npy->fortran || npy->big_endian) && i < npy->count; i++) {
        uint64_t bits = dtype_load(type, raw, i);
        dtype_store(type, elements, npy->fortran ? c_position(npy, i) : i,
                    npy->big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits);
    }
    if (raw != elements)
        free(raw);
    return ok;
}

bool npy_read(const char *path, DType type, uint64_t count, void *elements, Error *err)
{
    Npy npy;

    if (!npy_open(path, type, &npy, err))
        return false;
    bool ok = npy.count == count
                  ? read_elements(&npy, type, elements) || error_system(err, "cannot read all of %s", path)
                  : error_input(err, "%s has %" PRIu64 " elements, not %" PRIu64, path, npy.count, count);
    close(npy.fd);
    return ok;
}
