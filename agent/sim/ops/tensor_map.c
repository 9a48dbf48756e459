#include "agent/sim/ops/tensor_map.h"

#include "agent/sim/access.h"
#include "agent/sim/ops/map_bytes.h"
#include "agent/sim/ops/rules.h"
#include "agent/sim/stop.h"

#include <inttypes.h>

enum { MAP_ALIGN = 64, TILE_ALIGN = 128, MAX_PIECES = (1 << DESCRIPTOR_BITS) / PIECE_BYTES };

/* An H100 ends the launch at each of these, with "illegal instruction". */
static void check_pixels(Warp *warp, const Op *op, unsigned lane, const TensorCopy *copy, const TensorMap *map)
{
    for (unsigned i = 1; i < map->rank - 1; i++) {
        const TensorAxis *axis = &map->axes[i];
        int64_t end = (int64_t)axis->size + axis->upper;

        if (copy->corner[i] < axis->lower || copy->corner[i] >= end)
            sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS,
                      "the copy starts at %d in dimension %u, where the map's pixels go from %d to %" PRId64,
                      copy->corner[i], i, axis->lower, end - 1);
        if (copy->stores && (axis->lower < 0 || axis->upper > 0))
            sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS,
                      "a store needs an im2col map whose corners lie within its tensor");
    }
}

static void check_copy(Warp *warp, const Op *op, unsigned lane, const TensorCopy *copy, const TensorMap *map)
{
    if (copy->rank != map->rank)
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS, "a copy of %u dimensions through a tensor map of %u", copy->rank,
                  map->rank);
    if (copy->is_im2col != (map->pixels != 0))
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS, "%s copy through %s tensor map",
                  copy->is_im2col ? "an im2col" : "a tiled", map->pixels ? "an im2col" : "a tiled");
    if (map->pixels && map->interleave)
        sim_stop(warp, op, STATUS_UNSUPPORTED, "the simulator cannot use an im2col map with an interleaved layout");
    if (map->pixels)
        check_pixels(warp, op, lane, copy, map);
    if (copy->shared % TILE_ALIGN)
        sim_fault(warp, op, lane, FAULT_MISALIGNED,
                  "a tensor copy needs shared memory at a multiple of %d bytes, not at 0x%x", TILE_ALIGN, copy->shared);
    if (copy->corner[0] * (int64_t)map->axes[0].stride % PIECE_BYTES)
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

/* Goes through the rows of a box. A row is what lies along the first axis. */
typedef struct {
    const TensorMap *map;
    const TensorCopy *copy;
    int64_t at[MAX_TENSOR_RANK], restart[MAX_TENSOR_RANK], end[MAX_TENSOR_RANK];
    uint64_t rows;
} Walk;

static unsigned steps_along(unsigned box, const TensorAxis *axis)
{
    return (box + axis->step - 1) / axis->step;
}

/* An interleaved layout has its groups of channels along the last axis but one, and a copy takes only one of them. */
static Walk start_walk(const TensorMap *map, const TensorCopy *copy)
{
    Walk walk = {map, copy, .rows = MAX(map->pixels, 1)};

    for (unsigned i = 1; i < map->rank; i++) {
        const TensorAxis *axis = &map->axes[i];
        unsigned box = map->interleave && i == map->rank - 2 ? 1 : axis->box;

        walk.at[i] = copy->corner[i];
        walk.restart[i] = map->pixels ? axis->lower : walk.at[i];
        walk.end[i] = map->pixels ? (int64_t)axis->size + axis->upper : walk.at[i] + box;
        walk.rows *= map->pixels ? 1 : steps_along(box, axis);
    }
    return walk;
}

static void advance(Walk *walk)
{
    for (unsigned i = 1; i < walk->map->rank; i++) {
        walk->at[i] += walk->map->axes[i].step;
        if (walk->at[i] < walk->end[i] || i == walk->map->rank - 1)
            return;
        walk->at[i] = walk->restart[i];
    }
}

/* False if the row lies outside the tensor. */
static bool find_row(const Walk *walk, uint64_t *offset)
{
    *offset = 0;
    for (unsigned i = 1; i < walk->map->rank; i++) {
        int64_t at = walk->at[i] + walk->copy->offsets[i];

        if (at < 0 || (uint64_t)at >= walk->map->axes[i].size)
            return false;
        *offset += (uint64_t)at * walk->map->axes[i].stride;
    }
    return true;
}

/* How a row falls into pieces. It is one run of bytes, or in an interleaved layout one for each of its elements. */
typedef struct {
    unsigned pieces, run_pieces;
    int64_t run_step;
    unsigned pitch; /* in shared memory */
} RowShape;

static RowShape shape_row(const TensorMap *map)
{
    const TensorAxis *axis = map->axes;
    unsigned run_bytes = map->interleave ? map->interleave : axis->box * (unsigned)axis->stride;
    unsigned bytes = run_bytes * (map->interleave ? steps_along(axis->box, axis) : 1);

    return (RowShape){bytes / PIECE_BYTES, run_bytes / PIECE_BYTES, (int64_t)run_bytes * axis->step,
                      map->interleave ? bytes : MAX(bytes, map->swizzle)};
}

static PlacedMap read_map(Warp *warp, const Op *op, unsigned lane, uint64_t address)
{
    Window window = {0};
    uint32_t position =
        access_locate(warp, op, lane, &(Span){SPACE_GLOBAL, address, TENSOR_MAP_BYTES, MAP_ALIGN, false}, &window);
    PlacedMap placed = {0};
    Error err;

    if (!map_bytes_read(window.bytes + position, &placed, &err))
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS, "the tensor map in %s is not valid: %s", window.name, err.text);
    return placed;
}

Box tensor_map_cut(Warp *warp, const Op *op, unsigned lane, const TensorCopy *copy)
{
    PlacedMap placed = read_map(warp, op, lane, copy->map);
    const TensorMap *map = &placed.map;

    check_copy(warp, op, lane, copy, map);

    Walk walk = start_walk(map, copy);
    RowShape shape = shape_row(map);
    int64_t first = copy->corner[0] * (int64_t)map->axes[0].stride,
            end = (int64_t)(map->axes[0].size * map->axes[0].stride);
    Box box = {{.items = tensor_map_make_room(warp, op, lane, walk.rows * shape.pieces)},
               placed.type,
               map->fills_nan,
               map->is_tf32,
               map->flushes};
    for (uint32_t row = 0; row < walk.rows; row++, advance(&walk)) {
        uint64_t offset;
        bool is_inside = find_row(&walk, &offset);

        for (unsigned i = 0; i < shape.pieces; i++) {
            int64_t at = first + i / shape.run_pieces * shape.run_step + i % shape.run_pieces * PIECE_BYTES;
            uint32_t valid = is_inside && at >= 0 ? (uint32_t)MIN(MAX(end - at, 0), PIECE_BYTES) : 0;

            /* An H100 stores whole pieces, also where a row ends within one. */
            box.pieces.items[box.pieces.count++] =
                (Piece){placed.address + offset + (uint64_t)at,
                        swizzled(copy->shared + row * shape.pitch + i * PIECE_BYTES, map->swizzle),
                        valid && copy->stores ? PIECE_BYTES : valid};
        }
    }
    return box;
}

/* To the nearest, and ties to even. Even a map with ftz keeps subnormals here. */
static uint32_t round_to_tf32(uint32_t bits)
{
    const uint32_t kept = 0xffffe000;

    return is_nan_32(bits) ? INT32_MAX & kept : (bits + 0xfff + (bits >> 13 & 1)) & kept;
}

void tensor_map_finish_piece(const Box *box, unsigned valid, uint8_t *bytes)
{
    for (unsigned at = 0; box->rounds && at < valid; at += 4)
        access_write_word(bytes + at, 4, round_to_tf32(access_read_word(bytes + at, 4)));
    for (unsigned at = valid; box->fills_nan && at < PIECE_BYTES; at += 2)
        access_write_word(bytes + at, 2, OOB_NAN);
}
