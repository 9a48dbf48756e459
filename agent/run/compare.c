#include "agent/run/compare.h"

#include "agent/run/check.h"
#include "agent/run/contents.h"
#include "common/base/statistics.h"

#include <math.h>
#include <string.h>

enum { CHUNK_ELEMENTS = 1 << 20, SCALE_PIECES = 32, PIECE_ELEMENTS = 128 };
#define QUARTILE 0.25

/* An output, or one field of it, on the host. */
typedef struct {
    char *elements;
    uint64_t count;
    DType type;
} Column;

static void complain(const Arg *arg, const Mismatch *mismatch, Complaint *complaint)
{
    if (!mismatch->differing)
        return;
    text_add(&complaint->text, complaint->text.length ? "\n" : "");
    check_describe(arg, mismatch, &complaint->text);
    complaint->has_near_miss |= check_is_near_miss(mismatch);
}

static void compare_in_chunks(Device *device, const Arg *arg, Memory got, Memory want, Complaint *complaint)
{
    size_t size = dtype_size(arg->type);
    char *got_chunk = memory_new(MIN(arg->count, CHUNK_ELEMENTS), size);
    char *want_chunk = memory_new(MIN(arg->count, CHUNK_ELEMENTS), size);
    Mismatch mismatch = {0};

    for (uint64_t first = 0; first < arg->count; first += CHUNK_ELEMENTS) {
        size_t count = MIN(arg->count - first, CHUNK_ELEMENTS);
        device->read(device, got, first * size, got_chunk, count * size);
        device->read(device, want, first * size, want_chunk, count * size);
        check_elements(arg, first, count, got_chunk, want_chunk, &mismatch);
    }
    free(got_chunk);
    free(want_chunk);
    complain(arg, &mismatch, complaint);
}

/* In sum_type. Floats are added with Neumaier's correction, so that the order of the terms hardly matters. */
static uint64_t add_up(Column column)
{
    double sum = 0, lost = 0;
    uint64_t whole = 0;

    for (uint64_t i = 0; i < column.count; i++) {
        Value term = dtype_to_value(column.type, dtype_load(column.type, column.elements, i));
        if (term.kind == VALUE_INTEGER) {
            whole += (uint64_t)term.integer;
            continue;
        }
        double next = sum + term.real;
        lost += fabs(sum) >= fabs(term.real) ? (sum - next) + term.real : (term.real - next) + sum;
        sum = next;
    }
    return dtype_is_float(column.type) ? dtype_from_real(DTYPE_F64, isfinite(sum) ? sum + lost : sum) : whole;
}

static void compare_columns(Arg shown, Column got, Column want, Complaint *complaint)
{
    Mismatch mismatch = {0};

    if (shown.check == CHECK_SUM) {
        shown.type = sum_type(shown.type);
        check_elements(&shown, 0, 1, &(uint64_t){add_up(got)}, &(uint64_t){add_up(want)}, &mismatch);
    } else {
        check_elements(&shown, 0, got.count, got.elements, want.elements, &mismatch);
    }
    complain(&shown, &mismatch, complaint);
}

/* Unsigned keys in the order of the values, with every NaN last. */
static uint64_t sort_key(DType type, const char *element)
{
    uint64_t bits = dtype_load(type, element, 0), sign = UINT64_C(1) << (8 * dtype_size(type) - 1);

    if (!dtype_is_float(type))
        return dtype_is_signed(type) ? bits ^ sign : bits;
    return isnan(dtype_to_value(type, bits).real) ? UINT64_MAX : bits & sign ? ~bits & (sign - 1) : bits | sign;
}

static int order_elements(DType type, const char *a, const char *b, uint64_t count)
{
    int order = 0;

    for (size_t size = dtype_size(type); count && !order; count--, a += size, b += size) {
        uint64_t first = sort_key(type, a), second = sort_key(type, b);
        order = (first > second) - (first < second);
    }
    return order;
}

/* Structs go by their fields, the first one first. */
static int by_value(const void *a, const void *b, void *context)
{
    const Arg *arg = context;
    int order = arg->struct_bytes ? 0 : order_elements(arg->type, a, b, 1);

    VEC_FOR_EACH (field, arg->fields)
        if (!order && field->output)
            order = order_elements(field->type, (const char *)a + field->offset, (const char *)b + field->offset,
                                   field_length(arg, field));
    return order;
}

static Column download(Device *device, const Arg *arg, Memory memory, DType type)
{
    size_t size = arg->struct_bytes ? arg->struct_bytes : dtype_size(type);
    Column column = {memory_new(memory.bytes, 1), memory.bytes / size, type};

    device->read(device, memory, 0, column.elements, memory.bytes);
    if (arg->check == CHECK_SORTED)
        qsort_r(column.elements, column.count, size, by_value, (void *)arg);
    return column;
}

static Column column_of(const Arg *arg, const Arg *field, Column structs)
{
    uint64_t count = structs.count * field_length(arg, field);
    Column column = {memory_new(count, dtype_size(field->type)), count, field->type};

    contents_gather(arg, field, structs.elements, structs.count, column.elements);
    return column;
}

static void compare_on_host(Device *device, const Arg *arg, Memory got, Memory want, DType want_type,
                            Complaint *complaint)
{
    Column all_got = download(device, arg, got, arg->type), all_wanted = download(device, arg, want, want_type);

    if (!arg->struct_bytes)
        compare_columns(*arg, all_got, all_wanted, complaint);
    VEC_FOR_EACH (field, arg->fields) {
        if (!field->output)
            continue;
        Column own_got = column_of(arg, field, all_got), own_wanted = column_of(arg, field, all_wanted);
        Arg shown = *field;
        shown.check = arg->check;
        compare_columns(shown, own_got, own_wanted, complaint);
        free(own_got.elements);
        free(own_wanted.elements);
    }
    free(all_got.elements);
    free(all_wanted.elements);
}

/* How far its values spread, by pieces from all over the buffer. What a kernel masks out or never writes may be huge,
 * so the small values set a bound. For a normal distribution around zero, both are about 1.3 deviations. */
static double scale_of(Device *device, Memory want, DType type)
{
    uint64_t size = dtype_size(type), count = want.bytes / size, piece[PIECE_ELEMENTS];
    double values[SCALE_PIECES * PIECE_ELEMENTS] = {0};
    size_t found = 0;

    for (uint64_t first = 0; first < count; first += MAX(count / SCALE_PIECES + 1, PIECE_ELEMENTS)) {
        size_t length = MIN(count - first, PIECE_ELEMENTS);
        device->read(device, want, first * size, piece, length * size);
        for (size_t i = 0; i < length; i++) {
            values[found] = dtype_to_value(type, dtype_load(type, piece, i)).real;
            found += values[found] != 0 && isfinite(values[found]);
        }
    }
    if (!found)
        return 0;
    double spread = statistics_quantile(values, found, 1 - QUARTILE) - statistics_quantile(values, found, QUARTILE);
    for (size_t i = 0; i < found; i++)
        values[i] = fabs(values[i]);
    return fmin(spread, statistics_quantile(values, found, QUARTILE) / QUARTILE);
}

static bool surely_matches(Device *device, const Arg *arg, Memory got, Memory want, DType want_type)
{
    bool is_plain = !arg->struct_bytes && arg->check == CHECK_EACH;

    return got.bytes == want.bytes && arg->type == want_type &&
           !device->scan(device, got, want, arg->type, is_plain ? arg->tolerance : (Tolerance){0}).unlike;
}

/* Adds to the tolerance what `stol` allows, unless they match without it. */
static bool surely_matches_scaled(Device *device, Arg *arg, Memory got, Memory want, DType want_type)
{
    if (surely_matches(device, arg, got, want, want_type))
        return true;
    if (arg->tolerance.stol <= 0 || arg->struct_bytes || !dtype_is_float(want_type))
        return false;
    arg->tolerance.atol += arg->tolerance.stol * scale_of(device, want, want_type);
    return surely_matches(device, arg, got, want, want_type);
}

bool compare_surely_matches(Device *device, const Arg *arg, Memory got, Memory want)
{
    Arg scaled = *arg;

    return surely_matches_scaled(device, &scaled, got, want, arg->type);
}

void compare_output(Device *device, const Arg *arg, Memory got, Memory want, DType want_type, Complaint *complaint)
{
    Arg scaled = *arg;

    if (surely_matches_scaled(device, &scaled, got, want, want_type))
        return;
    if (!arg->struct_bytes && arg->check == CHECK_EACH)
        compare_in_chunks(device, &scaled, got, want, complaint);
    else
        compare_on_host(device, &scaled, got, want, want_type, complaint);
}
