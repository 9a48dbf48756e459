#include "agent/sim/ops/tensor_map.h"

#include "agent/sim/access.h"
#include "agent/sim/ops/collective.h"
#include "agent/sim/ops/memory.h"
#include "agent/sim/stop.h"

enum { MAP_ALIGN = 64, TILE_ALIGN = 128, MAX_PIECES = (1 << DESCRIPTOR_BITS) / PIECE_BYTES };

/* Before this version of PTX, ptxas took a new stride in units of 16 bytes, unlike the manual. */
enum { FIRST_VERSION_WITH_STRIDES = 85 };

/* Each field is as tensormap.replace gives it, so that a kernel can make a map from zeros. */
typedef struct {
    uint64_t address, strides[MAX_TENSOR_RANK - 1];
    uint32_t dims[MAX_TENSOR_RANK], box[MAX_TENSOR_RANK], steps[MAX_TENSOR_RANK];
    uint32_t last_axis, element, interleave, swizzle, fill;
} Encoded;

_Static_assert(sizeof(Encoded) <= TENSOR_MAP_BYTES, "it fits a tensor map");

/* By PTX's numbers for them, which are not the driver's. */
static const struct {
    DType dtype;
    PtxType type;
    bool is_tf32, flushes;
} elements[] = {
    {.dtype = DTYPE_U8, TYPE_U8},      {.dtype = DTYPE_U16, TYPE_U16},   {.dtype = DTYPE_U32, TYPE_U32},
    {.dtype = DTYPE_I32, TYPE_S32},    {.dtype = DTYPE_U64, TYPE_U64},   {.dtype = DTYPE_I64, TYPE_S64},
    {.dtype = DTYPE_F16, TYPE_F16},    {.dtype = DTYPE_F32, TYPE_F32},   {DTYPE_F32, TYPE_F32, false, true},
    {.dtype = DTYPE_F64, TYPE_F64},    {.dtype = DTYPE_BF16, TYPE_BF16}, {DTYPE_F32, TYPE_F32, true, false},
    {DTYPE_F32, TYPE_F32, true, true},
};

void sim_tensor_map(uint64_t address, const TensorMap *map, void *bytes)
{
    Encoded encoded = {.address = address,
                       .last_axis = map->rank - 1,
                       .element = dtype_size(map->type) > 1, /* for the types that are known only by their size */
                       .interleave = tensor_map_code(map->interleave, 16),
                       .swizzle = tensor_map_code(map->swizzle, 32),
                       .fill = map->fills_nan};

    for (unsigned i = 0; i < COUNT_OF(elements); i++)
        if (elements[i].dtype == map->type && elements[i].is_tf32 == map->is_tf32 &&
            elements[i].flushes == map->flushes)
            encoded.element = i;
    for (unsigned i = 0; i < map->rank; i++) {
        encoded.dims[i] = (uint32_t)map->axes[i].size;
        encoded.box[i] = map->axes[i].box;
        encoded.steps[i] = map->axes[i].step;
        if (i)
            encoded.strides[i - 1] = map->axes[i].stride;
    }
    memcpy(memset(bytes, 0, TENSOR_MAP_BYTES), &encoded, sizeof encoded);
}

static bool decode_map(const Encoded *encoded, TensorMap *map, Error *err)
{
    if (encoded->element >= COUNT_OF(elements) || encoded->last_axis >= MAX_TENSOR_RANK || encoded->interleave > 2 ||
        encoded->swizzle > 3 || encoded->fill > 1 || !encoded->address)
        return error_input(err, "neither a suite's 'tensor_map' nor tensormap.replace has made it");
    *map = (TensorMap){.rank = encoded->last_axis + 1,
                       .type = elements[encoded->element].dtype,
                       .interleave = 16 * encoded->interleave,
                       .swizzle = encoded->swizzle ? 16 << encoded->swizzle : 0,
                       .fills_nan = encoded->fill,
                       .is_tf32 = elements[encoded->element].is_tf32,
                       .flushes = elements[encoded->element].flushes};
    for (unsigned i = 0; i < map->rank; i++)
        map->axes[i] = (TensorAxis){encoded->dims[i], i ? encoded->strides[i - 1] : dtype_size(map->type),
                                    encoded->box[i], encoded->steps[i]};
    return tensor_map_check(map, err);
}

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
    Encoded encoded;
    TensorMap map = {0};
    Error err;

    memcpy(&encoded, window.bytes + position, sizeof encoded);
    if (!decode_map(&encoded, &map, &err))
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS, "the tensor map in %s is not valid: %s", window.name, err.text);
    check_copy(warp, op, lane, copy, &map);

    int64_t each = (int64_t)dtype_size(map.type), row_end = (int64_t)map.axes[0].size * each;
    uint64_t across = map.axes[0].box * (uint64_t)each / PIECE_BYTES, rows = 1, offset;
    for (unsigned i = 1; i < map.rank; i++)
        rows *= rows_along(&map.axes[i]);

    Box box = {{.items = tensor_map_make_room(warp, op, lane, rows * across)}, elements[encoded.element].type};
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
            box.pieces.items[box.pieces.count++] = (Piece){encoded.address + offset + (uint64_t)at, shared, valid};
        }
    }
    return box;
}

static void decode_replace(Decoder *d)
{
    static const struct {
        const char *word;
        unsigned offset, size, count;
    } fields[] = {
        {"global_address", offsetof(Encoded, address), 8, 1},
        {"global_stride", offsetof(Encoded, strides), 8, MAX_TENSOR_RANK - 1},
        {"global_dim", offsetof(Encoded, dims), 4, MAX_TENSOR_RANK},
        {"box_dim", offsetof(Encoded, box), 4, MAX_TENSOR_RANK},
        {"element_stride", offsetof(Encoded, steps), 4, MAX_TENSOR_RANK},
        {"rank", offsetof(Encoded, last_axis), 4, 1},
        {"elemtype", offsetof(Encoded, element), 4, 1},
        {"interleave_layout", offsetof(Encoded, interleave), 4, 1},
        {"swizzle_mode", offsetof(Encoded, swizzle), 4, 1},
        {"fill_mode", offsetof(Encoded, fill), 4, 1},
    };
    size_t i = 0;

    while (i < COUNT_OF(fields) && !decode_take_word(d, fields[i].word))
        i++;
    if (!decode_require(d, i < COUNT_OF(fields) && decode_take_word(d, "tile") && decode_take_word(d, "b1024")))
        return;

    bool is_array = fields[i].count > 1;
    const PtxOperand *axis = is_array ? decode_operand(d, 1) : &(PtxOperand){.kind = OPERAND_INTEGER};
    Place place = memory_decode_place(d, decode_operand(d, 0), d->form->space, fields[i].size);
    SimValue words[MAX_DATA_WORDS] = {{0}};

    if (!decode_require(d, axis->kind == OPERAND_INTEGER && axis->bits < fields[i].count) ||
        !decode_require(d, fields[i].offset != offsetof(Encoded, strides) ||
                               d->sim->module->version >= FIRST_VERSION_WITH_STRIDES))
        return;
    place.use.offset += (int64_t)(fields[i].offset + axis->bits * fields[i].size);
    memory_decode_data(d, decode_operand(d, 1 + is_array), d->form->types[0], fields[i].size, words);
    memory_decode_store(d, &place, words);
}

/* Each lane of the warp copies one word. */
static void decode_publish(Decoder *d)
{
    Place places[2] = {memory_decode_place(d, decode_operand(d, 0), d->form->space, 4),
                       memory_decode_place(d, decode_operand(d, 1), d->form->second_space, 4)};
    SimValue word = decode_temporary(d, 32);
    Row offsets;

    decode_ignore(d, MOD_RELEASE, MOD_SYNC, MOD_ALIGNED);
    memory_decode_scope(d);
    decode_take_word(d, "tensormap::generic");
    ACROSS_LANES (l)
        offsets.lane[l] = 4 * l;
    for (Place *place = places; place < places + COUNT_OF(places); place++) {
        SimValue base = {place->base.low, place->base.high, 64}, offset = decode_lane_constants(d, &offsets);
        offset.bits = 64;
        decode_as(d, "add.u64", place->base = decode_temporary(d, 64), base, offset);
    }
    collective_decode_meeting(d, true);
    memory_decode_load(d, &places[1], &word);
    memory_decode_store(d, &places[0], &word);
    collective_decode_meeting(d, true);
}

void tensor_map_decode(Decoder *d)
{
    if (decode_take_word(d, "replace"))
        decode_replace(d);
    else if (decode_require(d, decode_take_word(d, "cp_fenceproxy")))
        decode_publish(d);
}
