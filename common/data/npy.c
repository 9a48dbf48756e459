/* The format: "\x93NUMPY", two version bytes, the header's length (2 bytes in version 1, else 4), a Python dict
 * with descr, fortran_order and shape, then the items. The descr of records is a list of (name, descr[, shape]). */
#include "common/data/npy.h"

#include "common/base/expr.h"
#include "common/base/file.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MAX_HEADER_BYTES = 65536, MAX_ITEM_BYTES = 1 << 20, MAX_COLUMNS = 4096, HEADER_ALIGN = 64 };

/* bfloat16 and the 8-bit floats are not NumPy's own: these are the codes under which ml_dtypes saves them. */
static const struct {
    const char *code, *name;
} numpy_types[DTYPE_COUNT] = {
    [DTYPE_I8] = {"i1", "int8"},      [DTYPE_U8] = {"u1", "uint8"},     [DTYPE_I16] = {"i2", "int16"},
    [DTYPE_U16] = {"u2", "uint16"},   [DTYPE_I32] = {"i4", "int32"},    [DTYPE_U32] = {"u4", "uint32"},
    [DTYPE_I64] = {"i8", "int64"},    [DTYPE_U64] = {"u8", "uint64"},   [DTYPE_F16] = {"f2", "float16"},
    [DTYPE_BF16] = {"V2", "float32"}, [DTYPE_F32] = {"f4", "float32"},  [DTYPE_F64] = {"f8", "float64"},
    [DTYPE_E4M3] = {"V1", "float32"}, [DTYPE_E5M2] = {"f1", "float32"},
};

static bool damaged(const Npy *npy, Error *err)
{
    return error_input(err, "%s has a damaged .npy header; write it again with numpy.save", npy->path);
}

/* What follows `key` and its colon, or "". A record's field may have the same name, but no colon follows that. */
static const char *field(const char *header, const char *key)
{
    for (const char *at = header; (at = strstr(at, key));) {
        at += strlen(key) + strspn(at + strlen(key), "'\" ");
        if (*at == ':')
            return at + strspn(at, "'\": ");
    }
    return "";
}

static bool add_column(Arena *arena, Npy *npy, const char *name, const char *descr, uint64_t length, Error *err)
{
    const char *code = descr + (*descr && strchr("<>|=", *descr));
    uint64_t size = *code ? strtoull(code + 1, NULL, 10) : 0;
    NpyColumn column = {name, descr, 0, npy->item_bytes, length << (*code == 'c'), *descr == '>', *code == 'c'};

    if (!isalpha((unsigned char)*code) || size > MAX_ITEM_BYTES || (column.is_complex && size % 2) ||
        npy->columns.count == MAX_COLUMNS)
        return damaged(npy, err);
    if (!strchr("biufcV", *code))
        return error_input(err, "%s holds '%.16s' elements, which are not numbers", npy->path, descr);
    code = *code == 'c' ? arena_printf(arena, "f%" PRIu64, size / 2) : text_equal(code, "b1") ? "u1" : code;
    while (column.type < DTYPE_COUNT && !text_equal(numpy_types[column.type].code, code))
        column.type++;
    npy->item_bytes += size * length;
    /* A field with no name is padding. */
    if (*name || !npy->has_records)
        VEC_PUSH(arena, npy->columns, column);
    return (size && npy->item_bytes <= MAX_ITEM_BYTES) || damaged(npy, err);
}

/* How many elements a field's shape stands for; 0 if it is no shape. */
static uint64_t shape_length(Value shape)
{
    ValueList extents = shape.kind == VALUE_LIST ? shape.list : (ValueList){&shape, 1};
    uint64_t length = 1;

    VEC_FOR_EACH (extent, extents)
        length *= extent->kind == VALUE_INTEGER && extent->integer > 0 && extent->integer <= MAX_ITEM_BYTES &&
                          length <= MAX_ITEM_BYTES
                      ? (uint64_t)extent->integer
                      : 0;
    return length <= MAX_ITEM_BYTES ? length : 0;
}

static bool add_fields(Arena *arena, Npy *npy, const char *prefix, ValueList fields, Error *err)
{
    VEC_FOR_EACH (item, fields) {
        ValueList parts = item->kind == VALUE_LIST ? item->list : (ValueList){0};
        uint64_t length = parts.count == 3 ? shape_length(parts.items[2]) : parts.count == 2;
        if (!length || parts.items[0].kind != VALUE_TEXT || parts.items[1].kind < VALUE_TEXT)
            return damaged(npy, err);
        const char *name = *parts.items[0].text ? arena_printf(arena, "%s%s", prefix, parts.items[0].text) : "";
        if (parts.items[1].kind == VALUE_TEXT && !add_column(arena, npy, name, parts.items[1].text, length, err))
            return false;
        for (uint64_t i = 0; parts.items[1].kind == VALUE_LIST && i < length; i++) {
            const char *index = parts.count == 3 ? arena_printf(arena, "[%" PRIu64 "]", i) : "";
            if (!add_fields(arena, npy, arena_printf(arena, "%s%s.", name, index), parts.items[1].list, err))
                return false;
        }
    }
    return fields.count || damaged(npy, err);
}

static bool parse_descr(Arena *arena, Npy *npy, const char *descr, Error *err)
{
    const char *end = strrchr(descr, ']');
    ValueList fields;

    npy->has_records = *descr == '[';
    if (!npy->has_records)
        return add_column(arena, npy, "", arena_copy(arena, descr, strcspn(descr, "'\"")), 1, err);
    if (!end || !expr_list(arena, arena_copy(arena, descr, (size_t)(end - descr) + 1), &fields, err))
        return damaged(npy, err);
    return add_fields(arena, npy, "", fields, err) && (npy->columns.count || damaged(npy, err));
}

static bool parse_shape(Npy *npy, const char *at, Error *err)
{
    npy->count = 1;
    if (*at++ != '(')
        return damaged(npy, err);
    while (*(at += strspn(at, " ,L")) != ')') {
        char *end;
        if (!isdigit((unsigned char)*at) || npy->dimensions == NPY_MAX_DIMENSIONS)
            return damaged(npy, err);
        npy->shape[npy->dimensions] = strtoull(at, &end, 10);
        if (__builtin_mul_overflow(npy->count, npy->shape[npy->dimensions++], &npy->count))
            return damaged(npy, err);
        at = end;
    }
    return true;
}

static bool parse_header(Arena *arena, int fd, Npy *npy, Error *err)
{
    unsigned char start[12] = {0};
    uint32_t length = 0;

    if (!file_read_at(fd, start, sizeof start, 0) || memcmp(start, "\x93NUMPY", 6) != 0)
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
    char *header = arena_alloc(arena, length + 1, 1);
    bool ok = (file_read_at(fd, header, length, 8 + width) || damaged(npy, err)) &&
              parse_descr(arena, npy, field(header, "descr"), err) && parse_shape(npy, field(header, "shape"), err);
    npy->fortran = text_starts_with(field(header, "fortran_order"), "True");
    const char *loan = field(header, "kfarm_loan");
    npy->loan = *loan ? arena_copy(arena, loan, strspn(loan, "0123456789abcdef")) : NULL;
    return ok;
}

static bool check_whole(const Npy *npy, uint64_t file_bytes, Error *err)
{
    uint64_t present = (file_bytes - npy->offset) / npy->item_bytes;

    if (present < npy->count)
        return error_input(err, "%s is cut short: it has %" PRIu64 " of its %" PRIu64 " elements", npy->path, present,
                           npy->count);
    return file_bytes - npy->offset == npy->count * npy->item_bytes ||
           error_input(err,
                       "%s goes on behind its elements. It holds several arrays, or was copied as text, which changes "
                       "line ends; write it again with one numpy.save",
                       npy->path);
}

bool npy_describe(Arena *arena, const char *path, Npy *npy, Error *err)
{
    uint64_t file_bytes;
    int fd = file_open(path, &file_bytes, err);

    *npy = (Npy){.path = path};
    if (fd < 0)
        return false;
    bool ok = parse_header(arena, fd, npy, err) && (npy->loan || check_whole(npy, file_bytes, err));
    close(fd);
    return ok;
}

/* Where the item at `index` in Fortran order stands in C order. */
static uint64_t c_position(const Npy *npy, uint64_t index)
{
    uint64_t position = 0;

    for (unsigned d = 0; d < npy->dimensions; d++) {
        position = position * npy->shape[d] + index % npy->shape[d];
        index /= npy->shape[d];
    }
    return position;
}

bool npy_read_items(const Npy *npy, void *items, Error *err)
{
    uint64_t unused, size = npy->item_bytes;

    if (npy->loan)
        return error_input(err,
                           "%s stands for an array that Python lent to one run on its own GPU; `save_suite` "
                           "writes a suite with the elements",
                           npy->path);
    int fd = file_open(npy->path, &unused, err);
    if (fd < 0)
        return false;
    char *stored = npy->fortran ? memory_new(npy->count, size) : items;
    bool ok = file_read_at(fd, stored, npy->count * size, npy->offset);
    for (uint64_t i = 0; ok && npy->fortran && i < npy->count; i++)
        memcpy((char *)items + c_position(npy, i) * size, stored + i * size, size);
    if (stored != items)
        free(stored);
    close(fd);
    return ok || error_system(err, "cannot read all of %s", npy->path);
}

uint64_t npy_number(const NpyColumn *column, const void *item, uint64_t index)
{
    size_t size = dtype_size(column->type);
    uint64_t bits = 0;

    memcpy(&bits, (const char *)item + column->offset + index * size, size);
    return column->big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

bool npy_holds(const NpyColumn *column, DType type)
{
    if (column->type == type || column->type == DTYPE_COUNT)
        return column->type == type;
    if (!dtype_is_of_numpy(type))
        return column->type == (type == DTYPE_BF16 ? DTYPE_U16 : DTYPE_U8);
    return !dtype_is_float(type) && !dtype_is_float(column->type) && dtype_size(type) == dtype_size(column->type);
}

/* astype says nothing when it drops a fraction, an imaginary part or high bits, so the advice must. */
static const char *conversion_advice(Arena *arena, const NpyColumn *column, DType type)
{
    const char *name = numpy_types[type].name;

    if (column->is_complex && type != DTYPE_F32 && type != DTYPE_F64)
        return "";
    if (column->is_complex)
        name = type == DTYPE_F32 ? "complex64" : "complex128";
    return arena_printf(arena, ", or %ssave the array with .astype(numpy.%s)",
                        !dtype_is_float(type) ? "if every value is a whole number that this type holds, "
                        : column->type == DTYPE_U16 || column->type == DTYPE_BF16
                            ? "if they are values and not the bits of 16-bit floats, "
                            : "",
                        name);
}

static bool describe_plain(Arena *arena, const char *path, DType type, Npy *npy, Error *err)
{
    if (!npy_describe(arena, path, npy, err))
        return false;
    const NpyColumn *column = npy->columns.items;
    if (npy->has_records)
        return error_input(err, "%s holds records; give the buffer 'fields' with their names, such as '%.60s'", path,
                           column->name);
    return npy_holds(column, type) ||
           error_input(err, "%s holds '%.16s' elements, but the type is %s; change the type%s", path, column->descr,
                       dtype_names[type], conversion_advice(arena, column, type));
}

bool npy_count(const char *path, DType type, uint64_t *count, Error *err)
{
    Arena *arena = arena_new();
    Npy npy;
    bool ok = describe_plain(arena, path, type, &npy, err);

    if (ok)
        *count = npy.count * npy.columns.items->length;
    arena_free(arena);
    return ok;
}

bool npy_read(const char *path, DType type, uint64_t count, void *elements, Error *err)
{
    Arena *arena = arena_new();
    Npy npy;
    bool ok = describe_plain(arena, path, type, &npy, err);

    if (ok && npy.count * npy.columns.items->length != count)
        ok = error_input(err, "%s has %" PRIu64 " elements, not %" PRIu64, path, npy.count * npy.columns.items->length,
                         count);
    ok = ok && npy_read_items(&npy, elements, err);
    for (uint64_t i = 0; ok && npy.columns.items->big_endian && i < count; i++)
        dtype_store(type, elements, i, npy_number(npy.columns.items, elements, i));
    arena_free(arena);
    return ok;
}

void npy_write_header(Text *text, DType type, uint64_t count)
{
    enum { LEAD_BYTES = 10, DICT_BYTES = 2 * HEADER_ALIGN - LEAD_BYTES };
    Text dict = {0};

    text_printf(&dict, "{'descr': '<%s', 'fortran_order': False, 'shape': (%" PRIu64 ",), }", numpy_types[type].code,
                count);
    text_add_bytes(text, "\x93NUMPY\1\0", 8);
    text_add_bytes(text, (const char[]){DICT_BYTES, 0}, 2);
    text_printf(text, "%-*s\n", DICT_BYTES - 1, dict.data);
    text_free(&dict);
}
