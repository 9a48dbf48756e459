#include "plan/suite/arrays.h"

#include "common/base/file.h"
#include "common/base/suggest.h"
#include "common/data/npy.h"
#include "plan/suite/chunks.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Where one column of the file goes in each item that is made. */
typedef struct {
    const NpyColumn *column;
    DType type;
    uint64_t offset;
} Placing;

typedef VEC(Placing) Placings;

/* Gives the zeroed elements, behind the header. */
static char *start_array(Text *made, DType type, uint64_t count, Error *err)
{
    if (count > MAX_MADE_BYTES / dtype_size(type)) {
        error_input(err,
                    "it is over the limit of %" PRIu64 " bytes for an array that kfarm makes or converts; save "
                    "it as a .npy file of the buffer's own type",
                    MAX_MADE_BYTES);
        return NULL;
    }
    npy_write_header(made, type, count);
    size_t header = made->length, size = count * dtype_size(type);
    made->length += size;
    made->capacity = made->length + 1;
    made->data = memory_resize(made->data, made->capacity, 1);
    return memset(made->data + header, 0, size + 1);
}

bool arrays_generate(const Expr *expr, Value *values, size_t index_slot, DType type, uint64_t count, Text *made,
                     Error *err)
{
    char *elements = start_array(made, type, count, err);

    for (uint64_t i = 0, bits; elements && i < count; i++) {
        Value value;
        values[index_slot] = value_of_integer(i);
        if (!expr_evaluate(expr, values, &value, err) || !dtype_from_value(type, value, &bits, err))
            return error_input(err, "at i=%" PRIu64 ", %s", i, err->text);
        dtype_store(type, elements, i, bits);
    }
    return elements != NULL;
}

static bool read_raw(const char *path, DType type, Text *made, uint64_t *count, Error *err)
{
    uint64_t size;
    int fd = file_open(path, &size, err);

    if (fd < 0)
        return false;
    *count = size / dtype_size(type);
    char *elements = start_array(made, type, *count, err);
    bool ok = elements &&
              (size % dtype_size(type) == 0 ||
               error_input(err, "%s has %" PRIu64 " bytes, which is no whole number of %s elements", path, size,
                           dtype_names[type])) &&
              (file_read_at(fd, elements, size, 0) || error_system(err, "cannot read all of %s", path));
    close(fd);
    return ok;
}

static bool convert_item(Placings placings, const char *stored, char *item, Error *err)
{
    VEC_FOR_EACH (placing, placings) {
        size_t size = dtype_size(placing->type);
        for (uint64_t i = 0; i < placing->column->length; i++) {
            uint64_t bits = npy_number(placing->column, stored, i);
            if (!npy_holds(placing->column, placing->type) &&
                !dtype_from_value(placing->type, dtype_to_value(placing->column->type, bits), &bits, err))
                return false;
            memcpy(item + placing->offset + i * size, &bits, size);
        }
    }
    return true;
}

/* Each item of the file gives `each` elements of `type`. */
static bool convert(const Npy *npy, Placings placings, DType type, uint64_t each, Text *made, Error *err)
{
    char *elements = start_array(made, type, MIN(npy->count, MAX_MADE_BYTES + 1) * each, err);
    char *stored = elements ? memory_new(npy->count, npy->item_bytes) : NULL;
    bool ok = stored && npy_read_items(npy, stored, err);

    for (uint64_t i = 0; ok && i < npy->count; i++)
        ok = convert_item(placings, stored + i * npy->item_bytes, elements + i * each * dtype_size(type), err) ||
             error_input(err, "%s, element %" PRIu64 ": %s", npy->path, i, err->text);
    free(stored);
    return ok;
}

/* Without the buffer's name before it. */
static const char *own_name(const Arg *owner, const Arg *field)
{
    const char *name = field->name + strlen(owner->name);

    return name + (*name == '.');
}

static bool place_column(Arena *arena, const Npy *npy, const NpyColumn *column, const ArrayWish *wish,
                         Placings *placings, Error *err)
{
    Strings names = {0};

    VEC_FOR_EACH (field, wish->arg->fields) {
        VEC_PUSH(arena, names, own_name(wish->arg, field));
        if (!text_equal(own_name(wish->arg, field), column->name))
            continue;
        if (column->type == DTYPE_COUNT || column->length != field->count / wish->structs)
            return error_input(err,
                               "in %s the field '%s' is %" PRIu64 " of '%.16s', but in the suite %" PRIu64 " of %s",
                               npy->path, column->name, column->length >> column->is_complex, column->descr,
                               field->count / wish->structs, dtype_names[field->type]);
        VEC_PUSH(arena, *placings, (Placing){column, field->type, field->offset});
        return true;
    }
    return error_input(err, "%s has the field '%.60s', which '%s' lacks%s", npy->path, column->name, wish->arg->name,
                       suggest(column->name, names).text);
}

/* The suite lays the struct out, so the order and the padding of the file's fields do not matter. */
static bool convert_records(Arena *arena, const Npy *npy, const ArrayWish *wish, Text *made, Error *err)
{
    Placings placings = {0};
    Strings found = {0};

    VEC_FOR_EACH (column, npy->columns) {
        if (!place_column(arena, npy, column, wish, &placings, err))
            return false;
        VEC_PUSH(arena, found, column->name);
    }
    VEC_FOR_EACH (field, wish->arg->fields)
        if ((wish->is_expect ? field->output : !field->same_as && !field->file) &&
            !strings_have(found, own_name(wish->arg, field)))
            return error_input(err, "%s lacks the field '%s'; add it to the array", npy->path,
                               own_name(wish->arg, field));
    return convert(npy, placings, DTYPE_U8, wish->arg->struct_bytes, made, err);
}

static bool is_converted(const NpyColumn *column, const ArrayWish *wish)
{
    DType from = column->type, to = wish->arg->type;

    if (from == DTYPE_COUNT || npy_holds(column, to) || wish->arg->struct_bytes ||
        dtype_is_float(from) != dtype_is_float(to))
        return false;
    return (dtype_is_float(to) && (!dtype_is_of_numpy(to) || wish->conversion == CONVERT_FLOATS)) ||
           (wish->conversion != CONVERT_NONE && dtype_size(from) > dtype_size(to));
}

static bool convert_npy(Arena *arena, const char *path, const ArrayWish *wish, Text *made, uint64_t *count, Error *err)
{
    Npy npy;

    if (!npy_describe(arena, path, &npy, err))
        return false;
    if (npy.has_records && wish->arg->struct_bytes) {
        *count = npy.count * wish->arg->struct_bytes;
        return convert_records(arena, &npy, wish, made, err);
    }
    Placing whole = {npy.columns.items, wish->arg->type, 0};
    if (npy.has_records || !is_converted(whole.column, wish))
        return npy_count(path, whole.type, count, err);
    *count = npy.count * whole.column->length;
    return convert(&npy, (Placings){&whole, 1, 1}, whole.type, whole.column->length, made, err);
}

bool arrays_convert(const char *path, const ArrayWish *wish, Text *made, uint64_t *count, Error *err)
{
    if (text_ends_with(path, CHUNKS_ENDING))
        return chunks_read(path, wish->arg->type, made, count, err);
    Arena *arena = arena_new();
    bool ok = wish->is_raw ? read_raw(path, wish->arg->type, made, count, err)
                           : convert_npy(arena, path, wish, made, count, err);

    arena_free(arena);
    return ok;
}

const char *arrays_key(Arena *arena, const ArrayWish *wish)
{
    Text key = {0};

    text_printf(&key, "%s %u %d %d %d", dtype_names[wish->arg->type], wish->arg->struct_bytes, wish->conversion,
                wish->is_expect, wish->is_raw);
    VEC_FOR_EACH (field, wish->arg->fields)
        text_printf(&key, " %s:%s:%u:%" PRIu64 ":%d", own_name(wish->arg, field), dtype_names[field->type],
                    field->offset, field->count / wish->structs,
                    wish->is_expect ? field->output : field->same_as || field->file);
    return text_finish(&key, arena);
}
