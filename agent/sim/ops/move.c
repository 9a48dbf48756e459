/* mov, with its packing and unpacking, and the conversion of addresses between spaces. */
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/memory.h"

static PtxType bits_type(unsigned bits)
{
    return bits == 8 ? TYPE_B8 : bits == 16 ? TYPE_B16 : bits == 32 ? TYPE_B32 : bits == 64 ? TYPE_B64 : TYPE_B128;
}

/* The type of each element, where an operand's elements together make up `bits` bits. */
static PtxType element_type(Decoder *d, const PtxOperand *operand, unsigned bits)
{
    unsigned count;

    decode_elements(operand, &count);
    if (!decode_require(d, (count == 1 || count == 2 || count == 4) && bits / count >= 8))
        return TYPE_B32;
    return bits_type(bits / count);
}

void move_decode(Decoder *d)
{
    const PtxOperand *to = decode_operand(d, 0), *from = decode_operand(d, 1);
    PtxType type = d->form->types[0];

    if (to->kind != OPERAND_VECTOR && from->kind != OPERAND_VECTOR && type != TYPE_B128) {
        SimValue source = decode_source(d, from, type);
        decode_require(d, d->form->vector == 1);
        decode_move(d, decode_result(d, to, type), source);
        return;
    }

    /* The words go through temporaries, since a vector may be a permutation of itself. */
    unsigned bits = ptx_type_bits(type) * d->form->vector;
    SimValue words[MAX_DATA_WORDS];
    PtxType source_type = d->form->vector > 1 ? type : element_type(d, from, bits);
    unsigned count = memory_decode_data(d, from, source_type, bits / 8, words);
    for (unsigned i = 0; d->form->vector > 1 && i < count; i++) {
        SimValue copy = decode_temporary(d, 32);
        decode_move(d, copy, words[i]);
        words[i] = copy;
    }
    memory_decode_spread(d, to, d->form->vector > 1 ? type : element_type(d, to, bits), bits / 8, words);
}

static uint64_t is_in_space(const Op *op, const uint64_t *arg)
{
    uint64_t region = arg[0] >> REGION_SHIFT;

    switch (op->form->space) {
    case SPACE_SHARED:
        return word_of_bool(region == REGION_SHARED && (uint32_t)arg[0] >> RANK_SHIFT == 0);
    case SPACE_SHARED_CLUSTER:
        return word_of_bool(region == REGION_SHARED);
    case SPACE_LOCAL:
        return word_of_bool(region == REGION_LOCAL);
    case SPACE_PARAM:
        return word_of_bool(region == REGION_PARAMS);
    case SPACE_CONST:
        return word_of_bool(region >= FIXED_REGIONS && region < arg[1]);
    default:
        return word_of_bool(region != REGION_SHARED && region != REGION_LOCAL);
    }
}

/* Global and constant addresses are generic as they are. So are a parameter's, unless cut to 32 bits. */
static uint64_t window_of(const Decoder *d)
{
    PtxSpace space = d->form->space;

    if (space == SPACE_SHARED || space == SPACE_SHARED_CLUSTER)
        return region_address(REGION_SHARED);
    return space == SPACE_LOCAL ? region_address(REGION_LOCAL) : 0;
}

void address_decode(Decoder *d)
{
    SimValue address = decode_input(d, 1, TYPE_U64);

    decode_require(d, d->form->space != SPACE_GENERIC);
    if (d->form->op == OP_ISSPACEP) {
        SimValue args[] = {address, decode_constant(d, d->sim->end_of_constants, 32)};
        decode_compute(d, is_in_space, decode_result(d, decode_operand(d, 0), TYPE_PRED), args, COUNT_OF(args));
        return;
    }
    decode_require(d, ptx_type_bits(d->form->types[0]) == 64);

    bool is_to = decode_take(d, MOD_TO);
    SimValue result = decode_result(d, decode_operand(d, 0), TYPE_U64);
    if (d->form->space == SPACE_PARAM && !is_to)
        decode_as(d, "or.b64", result, address, decode_constant(d, region_address(REGION_PARAMS), 64));
    else
        decode_as(d, "add.u64", result, address, decode_constant(d, is_to ? -window_of(d) : window_of(d), 64));
}
