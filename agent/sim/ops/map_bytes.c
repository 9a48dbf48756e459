#include "agent/sim/ops/map_bytes.h"

#include "agent/sim/ops/collective.h"
#include "agent/sim/ops/memory.h"

/* Before this version of PTX, ptxas took a new stride in units of 16 bytes, unlike the manual. */
enum { FIRST_VERSION_WITH_STRIDES = 85 };
enum { STRIDE_SHIFT = 4, MAP_WORDS = TENSOR_MAP_BYTES / 4 };

/* Where a number lies, or one for each axis in a row. None crosses a word. */
typedef struct {
    unsigned bit, width;
    bool is_less_one;
} Bits;

static const Bits address_halves = {0, 32, false}, last_axis = {68, 3, false}, element = {71, 4, false},
                  interleave = {75, 2, false}, swizzle = {77, 2, false}, fill = {79, 1, false}, tf32 = {80, 1, false},
                  stride_lows = {96, 32, false}, stride_highs = {224, 4, false}, dims = {256, 32, true},
                  steps = {416, 3, true}, box = {440, 8, true};

/* An im2col map has these in place of the later sides of its box. */
static const Bits im2col = {64, 1, false}, pixels = {480, 10, true};
enum { LOWER_CORNER_BIT = 448, UPPER_CORNER_BIT = 464 };

/* By PTX's numbers for them, which are not the driver's. Its last two are those of f32 with the bit for TF32. */
static const struct {
    DType dtype;
    PtxType type;
} elements[] = {{DTYPE_U8, TYPE_U8},   {DTYPE_U16, TYPE_U16}, {DTYPE_U32, TYPE_U32},  {DTYPE_I32, TYPE_S32},
                {DTYPE_U64, TYPE_U64}, {DTYPE_I64, TYPE_S64}, {DTYPE_F16, TYPE_F16},  {DTYPE_F32, TYPE_F32},
                {DTYPE_F32, TYPE_F32}, {DTYPE_F64, TYPE_F64}, {DTYPE_BF16, TYPE_BF16}};
enum { ELEMENT_F32 = 7, ELEMENT_F32_FTZ, ELEMENT_TF32 = COUNT_OF(elements), ELEMENT_TF32_FTZ };

static void put(uint32_t *words, Bits bits, unsigned index, uint64_t number)
{
    unsigned bit = bits.bit + index * bits.width;

    words[bit / 32] |= (uint32_t)((number - bits.is_less_one) & low_bits(bits.width)) << bit % 32;
}

static uint64_t get(const uint32_t *words, Bits bits, unsigned index)
{
    unsigned bit = bits.bit + index * bits.width;

    return (words[bit / 32] >> bit % 32 & low_bits(bits.width)) + bits.is_less_one;
}

static unsigned element_code(const TensorMap *map)
{
    for (unsigned i = 0; i < COUNT_OF(elements); i++)
        if (elements[i].dtype == map->type)
            return i + map->flushes;
    return dtype_size(map->type) > 1; /* the others are known only by their size */
}

static Bits corner_at(unsigned bit, const TensorMap *map)
{
    return (Bits){bit, tensor_map_corner_bits(map), false};
}

static void put_pixels(uint32_t *words, const TensorMap *map)
{
    put(words, im2col, 0, true);
    put(words, pixels, 0, map->pixels);
    for (unsigned i = 0; i + 2 < map->rank; i++) {
        put(words, corner_at(LOWER_CORNER_BIT, map), i, (uint32_t)map->axes[i + 1].lower);
        put(words, corner_at(UPPER_CORNER_BIT, map), i, (uint32_t)map->axes[i + 1].upper);
    }
}

static int32_t get_signed(const uint32_t *words, Bits bits, unsigned index)
{
    return (int32_t)extend_bits(get(words, bits, index), bits.width, true);
}

static void get_pixels(const uint32_t *words, TensorMap *map)
{
    map->pixels = (unsigned)get(words, pixels, 0);
    for (unsigned i = 0; i + 2 < map->rank; i++) {
        map->axes[i + 1].lower = get_signed(words, corner_at(LOWER_CORNER_BIT, map), i);
        map->axes[i + 1].upper = get_signed(words, corner_at(UPPER_CORNER_BIT, map), i);
    }
}

void sim_tensor_map(uint64_t address, const TensorMap *map, void *bytes)
{
    uint32_t words[MAP_WORDS] = {(uint32_t)address, (uint32_t)(address >> 32)};

    put(words, last_axis, 0, map->rank - 1);
    put(words, element, 0, element_code(map));
    put(words, interleave, 0, tensor_map_code(map->interleave, 16));
    put(words, swizzle, 0, tensor_map_code(map->swizzle, 32));
    put(words, fill, 0, map->fills_nan);
    put(words, tf32, 0, map->is_tf32);
    for (unsigned i = 0; i < map->rank; i++) {
        put(words, dims, i, map->axes[i].size);
        if (!i || !map->pixels)
            put(words, box, i, map->axes[i].box);
        put(words, steps, i, map->axes[i].step);
    }
    for (unsigned i = 1; i < map->rank; i++) {
        put(words, stride_lows, i - 1, map->axes[i].stride >> STRIDE_SHIFT);
        put(words, stride_highs, i - 1, map->axes[i].stride >> (STRIDE_SHIFT + 32));
    }
    if (map->pixels)
        put_pixels(words, map);
    memcpy(bytes, words, sizeof words);
}

bool map_bytes_read(const uint8_t *bytes, PlacedMap *placed, Error *err)
{
    uint32_t words[MAP_WORDS];
    TensorMap *map = &placed->map;

    memcpy(words, bytes, sizeof words);
    placed->address = get(words, address_halves, 0) | get(words, address_halves, 1) << 32;

    uint64_t code = get(words, element, 0), span = get(words, swizzle, 0);
    if (!placed->address || code >= COUNT_OF(elements) || get(words, last_axis, 0) >= MAX_TENSOR_RANK)
        return error_input(err, "no suite's 'tensor_map', driver or tensormap.replace has made it");
    placed->type = elements[code].type;
    *map = (TensorMap){.rank = (unsigned)get(words, last_axis, 0) + 1,
                       .type = elements[code].dtype,
                       .interleave = 16 * (unsigned)get(words, interleave, 0),
                       .swizzle = span ? 16 << span : 0,
                       .fills_nan = get(words, fill, 0),
                       .is_tf32 = get(words, tf32, 0),
                       .flushes = code == ELEMENT_F32_FTZ};
    for (unsigned i = 0; i < map->rank; i++) {
        uint64_t stride = i ? (get(words, stride_highs, i - 1) << 32 | get(words, stride_lows, i - 1)) << STRIDE_SHIFT
                            : tensor_map_element_bytes(map);

        map->axes[i] = (TensorAxis){.size = get(words, dims, i),
                                    .stride = stride,
                                    .box = (unsigned)get(words, box, i),
                                    .step = (unsigned)get(words, steps, i)};
    }
    if (get(words, im2col, 0))
        get_pixels(words, map);
    return tensor_map_check(map, err);
}

static void decode_put(Decoder *d, Bits bits, unsigned index, SimValue number)
{
    unsigned bit = bits.bit + index * bits.width;
    Place place = memory_decode_place(d, decode_operand(d, 0), d->form->space, 4);
    SimValue word = decode_temporary(d, 32), stored = decode_temporary(d, 32);

    place.use.offset += 4 * (int64_t)(bit / 32);
    decode_as(d, "sub.u32", stored, decode_word(d, number.low), decode_constant(d, bits.is_less_one, 32));
    if (bits.width < 32) {
        memory_decode_load(d, &place, &word);
        decode_as(d, "bfi.b32", stored, stored, word, decode_constant(d, bit % 32, 32),
                  decode_constant(d, bits.width, 32));
    }
    memory_decode_store(d, &place, &stored);
}

static void decode_put_wide(Decoder *d, Bits low, unsigned low_index, Bits high, unsigned high_index, SimValue number)
{
    decode_put(d, low, low_index, number);
    decode_put(d, high, high_index, decode_word(d, number.high));
}

static void decode_stride(Decoder *d, unsigned axis, SimValue bytes)
{
    SimValue units = decode_temporary(d, 64);

    decode_require(d, axis < MAX_TENSOR_RANK - 1 && d->sim->module->version >= FIRST_VERSION_WITH_STRIDES);
    decode_as(d, "shr.u64", units, bytes, decode_constant(d, STRIDE_SHIFT, 32));
    decode_put_wide(d, stride_lows, axis, stride_highs, axis, units);
}

/* As ptxas does, it leaves the bit for TF32 as it is unless the new type has it. */
static void decode_element(Decoder *d, const PtxOperand *code)
{
    bool is_tf32 = code->bits >= ELEMENT_TF32;

    decode_require(d, code->kind == OPERAND_INTEGER && code->bits <= ELEMENT_TF32_FTZ);
    decode_put(d, element, 0, decode_constant(d, code->bits - (is_tf32 ? ELEMENT_TF32 - ELEMENT_F32 : 0), 32));
    if (is_tf32)
        decode_put(d, tf32, 0, decode_constant(d, 1, 32));
}

static void decode_replace(Decoder *d)
{
    static const struct {
        const char *word;
        const Bits *bits;
    } plain[] = {{"global_dim", &dims}, {"box_dim", &box},          {"element_stride", &steps},
                 {"rank", &last_axis},  {"swizzle_mode", &swizzle}, {"interleave_layout", &interleave},
                 {"fill_mode", &fill}};
    bool has_axis = d->instr->operand_count == 3;
    const PtxOperand *axis = has_axis ? decode_operand(d, 1) : &(PtxOperand){.kind = OPERAND_INTEGER};
    SimValue value = decode_input(d, 1 + has_axis, d->form->types[0]);
    bool is_wide = d->form->types[0] == TYPE_B64;

    if (!decode_require(d, decode_take_word(d, "tile") && decode_take_word(d, "b1024") &&
                               axis->kind == OPERAND_INTEGER && axis->bits < MAX_TENSOR_RANK))
        return;
    if (is_wide && decode_take_word(d, "global_address"))
        decode_put_wide(d, address_halves, 0, address_halves, 1, value);
    else if (is_wide && decode_take_word(d, "global_stride"))
        decode_stride(d, (unsigned)axis->bits, value);
    else if (decode_take_word(d, "elemtype"))
        decode_element(d, decode_operand(d, 1));
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (decode_take_word(d, plain[i].word))
            decode_put(d, *plain[i].bits, (unsigned)axis->bits, value);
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

void map_bytes_decode(Decoder *d)
{
    if (decode_take_word(d, "replace"))
        decode_replace(d);
    else if (decode_require(d, decode_take_word(d, "cp_fenceproxy")))
        decode_publish(d);
}
