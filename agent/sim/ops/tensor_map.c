#include "agent/sim/ops/tensor_map.h"

#include "agent/sim/access.h"
#include "agent/sim/ops/map_bytes.h"
#include "agent/sim/stop.h"

enum { MAP_ALIGN = 64, TILE_ALIGN = 128, MAX_PIECES = (1 << DESCRIPTOR_BITS) / PIECE_BYTES };

/* What the manual does not say, and no recording shows. */
static const char *unknown_feature(const TensorMap *map)
{
    if (map->interleave)
        return "an interleaved layout";
    if (map->is_tf32 || map->flushes)
        return "elements that the copy rounds or flushes";
    if (map->axes[0].step != 1)
        return "an element stride in its first dimension";
    if (map->swizzle && map->axes[0].box * dtype_size(map->type) != map->swizzle)
        return "a box that is narrower than its swizzle";
    return NULL;
}

static void check_copy(Warp *warp, const Op *op, unsigned lane, const TensorCopy *copy, const TensorMap *map)
{
    int64_t first_byte = copy->corner[0] * (int64_t)dtype_size(map->type);

    if (unknown_feature(map))
        sim_stop(warp, op, STATUS_UNSUPPORTED, "the simulator cannot use a tensor map with %s", unknown_feature(map));
    if (copy->rank != map->rank)
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS, "a copy of %u dimensions through a tensor map of %u", copy->rank,
                  map->rank);
    if (copy->shared % TILE_ALIGN)
        sim_fault(warp, op, lane, FAULT_MISALIGNED,
                  "a tensor copy needs shared memory at a multiple of %d bytes, not at 0x%x", TILE_ALIGN, copy->shared);
    if (first_byte % PIECE_BYTES)
        sim_fault(warp, op, lane, FAULT_MISALIGNED,
                  "the box starts at element %d of a row, which is at no multiple of %d bytes", copy->corner[0],
                  PIECE_BYTES);
    for (unsigned i = 0; copy->stores && i < map->rank; i++)
        if (copy->corner[i] < 0)
            sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS, "a box that is stored cannot start at %d, before its tensor",
                      copy->corner[i]);
}

Piece *tensor_map_make_room(Warp *warp, const Op *op, unsigned lane, uint64_t count)
{
    SimBlock *block = warp->block;

    if (count > MAX_PIECES)
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS, "it copies %.0f bytes, which no shared memory holds",
                  (double)count * PIECE_BYTES);
    return block->pieces = memory_resize(block->pieces, count + 1, sizeof(Piece));
}

static unsigned rows_along(const TensorAxis *axis)
{
    return (axis->box + axis->step - 1) / axis->step;
}

/* False if the row lies outside the tensor. */
static bool find_row(const TensorMap *map, const TensorCopy *copy, uint64_t row, uint64_t *offset)
{
    *offset = 0;
    for (unsigned i = 1; i < map->rank; i++) {
        const TensorAxis *axis = &map->axes[i];
        int64_t at = copy->corner[i] + (int64_t)(row % rows_along(axis) * axis->step);
        if (at < 0 || (uint64_t)at >= axis->size)
            return false;
        *offset += (uint64_t)at * axis->stride;
        row /= rows_along(axis);
    }
    return true;
}

Box tensor_map_cut(Warp *warp, const Op *op, unsigned lane, const TensorCopy *copy)
{
    Window window = {0};
    uint32_t position =
        access_locate(warp, op, lane, &(Span){SPACE_GLOBAL, copy->map, TENSOR_MAP_BYTES, MAP_ALIGN, false}, &window);
    PlacedMap placed = {0};
    Error err;

    if (!map_bytes_read(window.bytes + position, &placed, &err))
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS, "the tensor map in %s is not valid: %s", window.name, err.text);
    TensorMap map = placed.map;
    check_copy(warp, op, lane, copy, &map);

    int64_t each = (int64_t)dtype_size(map.type), row_end = (int64_t)map.axes[0].size * each;
    uint64_t across = map.axes[0].box * (uint64_t)each / PIECE_BYTES, rows = 1, offset;
    for (unsigned i = 1; i < map.rank; i++)
        rows *= rows_along(&map.axes[i]);

    Box box = {{.items = tensor_map_make_room(warp, op, lane, rows * across)}, placed.type};
    for (uint64_t row = 0; row < rows; row++) {
        bool is_inside = find_row(&map, copy, row, &offset);
        for (int64_t i = 0, at = copy->corner[0] * each; i < (int64_t)across; i++, at += PIECE_BYTES) {
            uint32_t valid = is_inside && at >= 0 ? (uint32_t)MIN(MAX(row_end - at, 0), PIECE_BYTES) : 0;
            uint32_t shared = swizzled(copy->shared + (uint32_t)box.pieces.count * PIECE_BYTES, map.swizzle);
            /* An H100 stores whole pieces, also where a row ends within one. */
            valid = valid && copy->stores ? PIECE_BYTES : valid;
            if (valid < PIECE_BYTES && map.fills_nan && !copy->stores)
                sim_stop(warp, op, STATUS_UNSUPPORTED,
                         "the simulator does not know which NaN a GPU puts where the box leaves the tensor");
            box.pieces.items[box.pieces.count++] = (Piece){placed.address + offset + (uint64_t)at, shared, valid};
        }
    }
    return box;
}
