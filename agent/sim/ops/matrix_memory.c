/* wmma's loads and stores, ldmatrix, stmatrix and movmatrix. All are made of ordinary loads and stores, so the
 * checkers and the time model see them as such. The warp acts as one here, which orders its lanes' accesses. */
#include "agent/sim/check/taint.h"
#include "agent/sim/ops/collective.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/memory.h"
#include "agent/sim/ops/mma.h"

typedef enum { TO_FRAGMENTS, TO_LINES, TRANSPOSE } Rearrangement;

/* One 16-bit element among a warp's words. */
typedef struct {
    unsigned word, lane, half;
} Element;

/* In memory's form, lane 8i + r has line r of matrix i in four words. In a fragment's, word i is matrix i. */
static Element source_of(const Op *op, Element to)
{
    bool flips = ptx_has(op->form, MOD_TRANS);
    unsigned line = op->number == TO_LINES ? to.lane % 8 : to.lane / 4;
    unsigned column = (op->number == TO_LINES ? to.word : to.lane % 4) * 2 + to.half;
    unsigned matrix = op->number == TO_LINES ? to.lane / 8 % op->in_count : to.word;
    unsigned r = flips ? column : line, c = flips ? line : column;

    if (op->number == TO_FRAGMENTS)
        return (Element){c / 2, 8 * matrix + r, c % 2};
    return (Element){matrix, 4 * r + c / 2, c % 2};
}

static void run_rearrange(Warp *warp, const Op *op)
{
    Row words[4] = {{{0}}};
    Taint taints[4];

    mma_require_warp(warp, op);
    if (warp->tainted)
        memset(taints, 0, sizeof taints);
    for (unsigned i = 0; i < 2 * LANES * op->out_count; i++) {
        Element to = {i / 2 / LANES, i / 2 % LANES, i % 2}, from = source_of(op, to);
        const Taint *taint = warp->tainted ? taint_of(warp, op->in[from.word]) : NULL;
        uint32_t value = row_at(warp, op->in[from.word])->lane[from.lane] >> 16 * from.half & 0xffff;
        uint32_t undefined = taint ? taint->bits.lane[from.lane] >> 16 * from.half & 0xffff : 0;
        words[to.word].lane[to.lane] |= value << 16 * to.half;
        if (undefined) {
            taints[to.word].bits.lane[to.lane] |= undefined << 16 * to.half;
            taints[to.word].origins[to.lane] = taint->origins[from.lane];
        }
    }
    for (unsigned word = 0; word < op->out_count; word++) {
        *row_at(warp, op->out[word]) = words[word];
        if (warp->tainted)
            taint_assign(warp, op->out[word], ALL_LANES, &taints[word]);
    }
}

static void decode_rearrange(Decoder *d, Rearrangement how, const SimValue *to, unsigned to_count, const SimValue *from,
                             unsigned from_count)
{
    Op *op = decode_op(d, run_rearrange);

    op->number = how;
    op->taint = TAINT_HANDLED;
    for (unsigned i = 0; i < from_count; i++)
        op_read(op, from[i]);
    for (unsigned i = 0; i < to_count; i++)
        op_write(op, to[i]);
}

void ldmatrix_decode(Decoder *d)
{
    PtxOpcode opcode = d->form->op;
    PtxModifier number = decode_choice(d, MOD_X1, MOD_X2, MOD_X4);
    unsigned count = number == MOD_X4 ? 4 : number == MOD_X2 ? 2 : 1;
    Fragment fragment = {.type = TYPE_B16, .bits = 16, .elements = 2 * count};
    SimValue fragments[MAX_FRAGMENT_WORDS], lines[4];

    decode_ignore(d, MOD_SYNC, MOD_ALIGNED, MOD_TRANS);
    decode_require(d, decode_take_word(d, "m8n8") && d->form->types[0] == TYPE_B16);
    fragment_decode_words(d, decode_operand(d, opcode == OP_STMATRIX), &fragment, opcode != OP_STMATRIX, fragments);
    if (d->refused)
        return;
    if (opcode == OP_MOVMATRIX) {
        lines[0] = decode_input(d, 1, TYPE_B32);
        collective_decode_meeting(d, false);
        decode_rearrange(d, TRANSPOSE, fragments, 1, lines, 1);
        return;
    }

    Place place = memory_decode_place(d, decode_operand(d, opcode == OP_LDMATRIX), d->form->space, 16);
    place.use.lanes = (Mask)low_bits(8 * count);
    for (unsigned i = 0; i < COUNT_OF(lines); i++)
        lines[i] = decode_temporary(d, 32);
    collective_decode_meeting(d, true);
    if (opcode == OP_LDMATRIX) {
        memory_decode_load(d, &place, lines);
        decode_rearrange(d, TO_FRAGMENTS, fragments, count, lines, COUNT_OF(lines));
    } else {
        decode_rearrange(d, TO_LINES, lines, COUNT_OF(lines), fragments, count);
        memory_decode_store(d, &place, lines);
    }
    collective_decode_meeting(d, true);
}

/* A wmma matrix in memory. */
typedef struct {
    Fragment fragment;
    Place first;
    SimValue stride; /* in elements */
    bool by_rows;
} Tile;

static Tile decode_tile(Decoder *d, PtxModifier role, unsigned address)
{
    Shape shape = fragment_decode_shape(d);
    Tile tile = {.fragment = fragment_decode(d, role, shape, d->form->types[0])};
    unsigned rows = role == MOD_B ? shape.k : shape.m, columns = role == MOD_A ? shape.k : shape.n;

    tile.first = memory_decode_place(d, decode_operand(d, address), d->form->space, MAX(tile.fragment.bits / 8, 1));
    tile.by_rows = decode_choice(d, MOD_ROW, MOD_COL) == MOD_ROW;
    tile.stride = d->instr->operand_count > 2 ? decode_input(d, 2, TYPE_U32)
                                              : decode_constant(d, tile.by_rows ? columns : rows, 32);
    return tile;
}

/* How many elements of a register lie side by side in memory. */
static unsigned elements_together(const Tile *tile)
{
    Coordinates first = fragment_place(&tile->fragment, 0, 0), second = fragment_place(&tile->fragment, 0, 1);
    bool adjacent = tile->by_rows ? first.row == second.row : first.column == second.column;

    return adjacent ? MAX(32 / tile->fragment.bits, 1) : 1;
}

static Place decode_element_place(Decoder *d, const Tile *tile, unsigned element)
{
    SimValue index = decode_temporary(d, 32), offset = decode_temporary(d, 32);
    unsigned bits = tile->fragment.bits;
    Place place = tile->first;
    Row major, minor;

    for (unsigned l = 0; l < LANES; l++) {
        Coordinates at = fragment_place(&tile->fragment, l, element);
        major.lane[l] = tile->by_rows ? at.row : at.column;
        minor.lane[l] = tile->by_rows ? at.column : at.row;
    }
    decode_as(d, "mad.lo.u32", index, decode_lane_constants(d, &major), tile->stride, decode_lane_constants(d, &minor));
    decode_as(d, "shr.u32", offset, index, decode_constant(d, bits < 8, 32));
    place.base = decode_temporary(d, 64);
    decode_as(d, "mad.wide.u32", place.base, offset, decode_constant(d, MAX(bits / 8, 1), 32),
              (SimValue){tile->first.base.low, tile->first.base.high, 64});
    place.use.size = elements_together(tile) * bits / 8;
    decode_require(d, place.use.size > 0);
    return place;
}

static void decode_tile_load(Decoder *d, const Tile *tile, const SimValue *words, unsigned count)
{
    unsigned step = elements_together(tile), bits = tile->fragment.bits * step,
             distinct = fragment_words(&tile->fragment);
    SimValue parts[8];

    for (unsigned element = 0; !d->refused && element < tile->fragment.elements; element += step) {
        Place place = decode_element_place(d, tile, element);
        unsigned bit = element * tile->fragment.bits;
        if (bits >= 32) {
            memory_decode_load(d, &place, &words[bit / 32]);
            continue;
        }
        parts[bit % 32 / bits] = decode_temporary(d, 32);
        memory_decode_load(d, &place, &parts[bit % 32 / bits]);
        if ((bit + bits) % 32 == 0)
            decode_move(d, words[bit / 32], decode_pack(d, parts, 32 / bits, bits));
    }
    for (unsigned word = distinct; word < count; word++)
        decode_move(d, words[word], words[word % distinct]);
}

static void decode_tile_store(Decoder *d, const Tile *tile, const SimValue *words)
{
    unsigned step = elements_together(tile), bits = tile->fragment.bits * step;

    for (unsigned element = 0; !d->refused && element < tile->fragment.elements; element += step) {
        Place place = decode_element_place(d, tile, element);
        unsigned bit = element * tile->fragment.bits;
        SimValue part = decode_temporary(d, 32);
        if (bits < 32)
            decode_extract(d, part, words[bit / 32], bit % 32, bits, false);
        memory_decode_store(d, &place, bits < 32 ? &part : &words[bit / 32]);
    }
}

void wmma_decode(Decoder *d)
{
    PtxModifier action = decode_choice(d, MOD_LOAD, MOD_STORE, MOD_MMA);
    const PtxType *types = d->form->types;
    SimValue words[MAX_FRAGMENT_WORDS];

    if (action == MOD_MMA) {
        const PtxType with_halves[] = {types[0], TYPE_F16, TYPE_F16, types[1]};
        mma_decode_product(d, d->form->type_count == 2 ? with_halves : types);
        return;
    }

    PtxModifier role = decode_choice(d, MOD_A, MOD_B, MOD_C, MOD_D);
    Tile tile = decode_tile(d, role == MOD_D ? MOD_C : role, action == MOD_LOAD);
    unsigned count =
        fragment_decode_words(d, decode_operand(d, action == MOD_STORE), &tile.fragment, action == MOD_LOAD, words);

    decode_ignore(d, MOD_SYNC, MOD_ALIGNED);
    if (!decode_require(d, action != MOD_UNKNOWN && role != MOD_UNKNOWN) || d->refused)
        return;
    collective_decode_meeting(d, true);
    if (action == MOD_LOAD)
        decode_tile_load(d, &tile, words, count);
    else
        decode_tile_store(d, &tile, words);
    collective_decode_meeting(d, true);
}
