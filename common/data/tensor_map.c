#include "common/data/tensor_map.h"

#include <inttypes.h>

enum { MAX_BOX = 256, MAX_PIXELS = 1024, MAX_STEP = 8, PIECE_BYTES = 16, STRIDE_BITS = 40 };

static const Field axis_fields[] = {FIELD(TensorAxis, size, U64),       FIELD(TensorAxis, stride, U64),
                                    FIELD(TensorAxis, box, UNSIGNED),   FIELD(TensorAxis, step, UNSIGNED),
                                    FIELD(TensorAxis, lower, UNSIGNED), FIELD(TensorAxis, upper, UNSIGNED)};
static const Record axis_record = RECORD_OF(TensorAxis, axis_fields);

static const Field map_fields[] = {
    FIELD(TensorMap, rank, UNSIGNED, .limit = MAX_TENSOR_RANK + 1),
    FIELD(TensorMap, axes[0], RECORD, .record = &axis_record),
    FIELD(TensorMap, axes[1], RECORD, .record = &axis_record),
    FIELD(TensorMap, axes[2], RECORD, .record = &axis_record),
    FIELD(TensorMap, axes[3], RECORD, .record = &axis_record),
    FIELD(TensorMap, axes[4], RECORD, .record = &axis_record),
    FIELD(TensorMap, type, UNSIGNED, .limit = DTYPE_COUNT),
    FIELD(TensorMap, interleave, UNSIGNED),
    FIELD(TensorMap, swizzle, UNSIGNED),
    FIELD(TensorMap, l2_promotion, UNSIGNED),
    FIELD(TensorMap, fills_nan, BOOL),
    FIELD(TensorMap, is_tf32, BOOL),
    FIELD(TensorMap, flushes, BOOL),
    FIELD(TensorMap, pixels, UNSIGNED),
};
const Record tensor_map_record = RECORD_OF(TensorMap, map_fields);

unsigned tensor_map_code(unsigned bytes, unsigned least)
{
    return bytes < least ? 0 : 1 + (unsigned)__builtin_ctz(bytes / least);
}

static bool check_axis(const TensorMap *map, unsigned index, Error *err)
{
    const TensorAxis *axis = &map->axes[index];
    unsigned unit = MAX(map->interleave, PIECE_BYTES);

    if (!axis->size || axis->size > UINT32_MAX)
        return error_input(err, "each of dims is 1 to %u, not %" PRIu64, UINT32_MAX, axis->size);
    if ((!index || !map->pixels) && (!axis->box || axis->box > MAX_BOX))
        return error_input(err, "each side of the box is 1 to %d, not %u", MAX_BOX, axis->box);
    if (!axis->step || axis->step > MAX_STEP)
        return error_input(err, "each of element_strides is 1 to %d, not %u", MAX_STEP, axis->step);
    return !index || !(axis->stride % unit || axis->stride >> STRIDE_BITS) ||
           error_input(err, "a stride is a multiple of %u bytes below 2^%d, not %" PRIu64 "; pad the rows", unit,
                       STRIDE_BITS, axis->stride);
}

static bool check_modes(const TensorMap *map, Error *err)
{
    unsigned swizzle = map->swizzle, promotion = map->l2_promotion;

    if (swizzle && swizzle != 32 && swizzle != 64 && swizzle != 128)
        return error_input(err, "swizzle is 0, 32, 64 or 128 bytes, not %u", swizzle);
    if (map->interleave && map->interleave != 16 && map->interleave != 32)
        return error_input(err, "interleave is 0, 16 or 32 bytes, not %u", map->interleave);
    if (promotion && promotion != 64 && promotion != 128 && promotion != 256)
        return error_input(err, "l2_promotion is 0, 64, 128 or 256 bytes, not %u", promotion);
    if (map->interleave && (map->rank < 3 || (map->interleave == 32 && swizzle != 32)))
        return error_input(err, "interleave needs at least three dims, and one of 32 needs a swizzle of 32");
    if ((map->is_tf32 || map->flushes) && map->type != DTYPE_F32)
        return error_input(err, "tf32 and ftz are for elements of f32, not %s", dtype_names[map->type]);
    return !map->fills_nan || (dtype_is_float(map->type) && dtype_size(map->type) > 1) ||
           error_input(err, "a fill of NaN is for floats of 16 bits or more, not %s", dtype_names[map->type]);
}

unsigned tensor_map_element_bytes(const TensorMap *map)
{
    return map->interleave ? map->interleave : (unsigned)dtype_size(map->type);
}

unsigned tensor_map_corner_bits(const TensorMap *map)
{
    return 16 / (map->rank - 2);
}

static bool check_pixels(const TensorMap *map, Error *err)
{
    if (map->rank < 3 || map->pixels > MAX_PIXELS)
        return error_input(err, "an im2col map has at least three dims, and a box of at most %d pixels", MAX_PIXELS);

    int32_t limit = 1 << (tensor_map_corner_bits(map) - 1);
    for (const TensorAxis *axis = map->axes + 1; axis < map->axes + map->rank - 1; axis++) {
        if (MIN(axis->lower, axis->upper) < -limit || MAX(axis->lower, axis->upper) >= limit)
            return error_input(err, "with %u dims, the corners are from %d to %d", map->rank, -limit, limit - 1);
        if ((int64_t)axis->size + axis->upper <= axis->lower)
            return error_input(err, "the corners %d and %d leave no pixel of %" PRIu64, axis->lower, axis->upper,
                               axis->size);
    }
    return true;
}

bool tensor_map_check(const TensorMap *map, Error *err)
{
    size_t row_bytes = map->axes[0].box * dtype_size(map->type);

    if (!map->rank || map->rank > MAX_TENSOR_RANK)
        return error_input(err, "a tensor has 1 to %d dims, not %u", MAX_TENSOR_RANK, map->rank);
    if (!check_modes(map, err))
        return false;
    for (unsigned i = 0; i < map->rank; i++)
        if (!check_axis(map, i, err))
            return false;
    if (map->pixels && !check_pixels(map, err))
        return false;
    if (row_bytes % PIECE_BYTES)
        return error_input(err, "a row of the box has %zu bytes, which is no multiple of %d", row_bytes, PIECE_BYTES);
    return !map->swizzle || map->interleave || row_bytes <= map->swizzle ||
           error_input(err, "a row of the box has %zu bytes, which is more than the swizzle's %u", row_bytes,
                       map->swizzle);
}

Integer tensor_map_span_bytes(const TensorMap *map)
{
    Integer bytes = tensor_map_element_bytes(map);

    for (const TensorAxis *axis = map->axes; axis < map->axes + map->rank; axis++)
        bytes += (Integer)(axis->size - 1) * axis->stride;
    return bytes;
}
