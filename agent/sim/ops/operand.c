/* Operands become rows. Until rows are allocated, register r has rows 4r to 4r + 3 and temporaries follow. */
#include "agent/sim/ops/decoder.h"

#include "agent/sim/ops/special.h"

enum { CONSTANT_SLOTS = 1 << 12, MAX_ROWS = 1 << 24 };

const PtxOperand *decode_operand(Decoder *d, unsigned index)
{
    static const PtxOperand missing = {.kind = OPERAND_NONE};

    return decode_require(d, index < d->instr->operand_count) ? &d->instr->operands[index] : &missing;
}

const PtxOperand *decode_elements(const PtxOperand *operand, unsigned *count)
{
    bool several = operand->kind == OPERAND_VECTOR || operand->kind == OPERAND_PAIR || operand->kind == OPERAND_LIST;

    *count = several ? operand->count : 1;
    return several ? operand->items : operand;
}

/* A collision only costs a second copy. */
static Ref intern(Decoder *d, const Row *row)
{
    if (!d->constant_slots)
        d->constant_slots = ARENA_ARRAY(d->scratch, uint32_t, CONSTANT_SLOTS);

    uint32_t hash = (row->lane[0] + 31 * row->lane[5] + 1021 * row->lane[LANES - 2]) * 0x9e3779b1U;
    uint32_t *slot = &d->constant_slots[(hash >> 16) % CONSTANT_SLOTS];
    if (!*slot || memcmp(&d->constants.items[*slot - 1], row, sizeof *row) != 0) {
        if (!decode_require(d, d->constants.count < MAX_ROWS))
            return ref_make(BANK_CONSTANTS, 0);
        VEC_PUSH(d->scratch, d->constants, *row);
        *slot = (uint32_t)d->constants.count;
    }
    return ref_make(BANK_CONSTANTS, *slot - 1);
}

static Ref intern_word(Decoder *d, uint32_t word)
{
    Row row;

    ACROSS_LANES (l)
        row.lane[l] = word;
    return intern(d, &row);
}

SimValue decode_constant(Decoder *d, uint64_t value, unsigned bits)
{
    value &= low_bits(bits);
    return (SimValue){intern_word(d, (uint32_t)value), intern_word(d, (uint32_t)(value >> 32)), bits};
}

SimValue decode_word(Decoder *d, Ref row)
{
    return (SimValue){row, intern_word(d, 0), 32};
}

SimValue decode_lane_constants(Decoder *d, const Row *row)
{
    return decode_word(d, intern(d, row));
}

static SimValue value_in_rows(Decoder *d, uint32_t row, unsigned bits)
{
    return (SimValue){ref_make(BANK_REGISTERS, row), bits > 32 ? ref_make(BANK_REGISTERS, row + 1) : intern_word(d, 0),
                      bits};
}

SimValue decode_temporary(Decoder *d, unsigned bits)
{
    if (decode_require(d, d->row_count < MAX_ROWS))
        d->row_count += 2;
    return value_in_rows(d, d->row_count - 2, bits);
}

SimValue decode_carry(Decoder *d)
{
    return value_in_rows(d, d->carry_row, 32);
}

static unsigned bits_in_rows(PtxType type)
{
    return type == TYPE_PRED ? 32 : ptx_type_bits(type);
}

static PtxType register_type(const Decoder *d, unsigned reg)
{
    return d->routine->function->registers.items[reg].type;
}

SimValue decode_register(Decoder *d, unsigned reg)
{
    unsigned bits = bits_in_rows(register_type(d, reg));

    return value_in_rows(d, 4 * reg, decode_require(d, bits >= 8 && bits <= 64) ? bits : 32);
}

void decode_quad(Decoder *d, const PtxOperand *operand, SimValue words[4])
{
    bool valid = decode_require(d, operand->kind == OPERAND_REGISTER && register_type(d, operand->reg) == TYPE_B128);

    for (unsigned i = 0; i < 4; i++)
        words[i] = valid ? value_in_rows(d, 4 * operand->reg + i, 32) : decode_temporary(d, 32);
}

static SimValue checked_register(Decoder *d, const PtxOperand *operand, PtxType type)
{
    SimValue value = decode_register(d, operand->reg);
    PtxOpcode op = d->form->op;
    bool may_be_wider = op == OP_LD || op == OP_LDU || op == OP_ST || op == OP_CVT;

    decode_require(d, !operand->text &&
                          (may_be_wider ? value.bits >= bits_in_rows(type) : value.bits == bits_in_rows(type)));
    decode_require(d, (type == TYPE_PRED) == (register_type(d, operand->reg) == TYPE_PRED));
    return value;
}

SimValue decode_result(Decoder *d, const PtxOperand *operand, PtxType type)
{
    decode_require(d, bits_in_rows(type) && bits_in_rows(type) <= 64);
    if (operand->kind == OPERAND_REGISTER && !operand->negated)
        return checked_register(d, operand, type);
    decode_require(d, operand->kind == OPERAND_SINK);
    return decode_temporary(d, bits_in_rows(type));
}

static void run_stack_address(Warp *warp, const Op *op)
{
    row_commit_word(warp, row_at(warp, op->out[0]), warp->frame->stack_base + (uint32_t)op->number);
}

SimValue decode_stack_address(Decoder *d, uint32_t offset)
{
    if (d->routine->function->is_entry)
        return decode_constant(d, offset, 32);

    SimValue address = decode_temporary(d, 32);
    Op *op = decode_op(d, run_stack_address);
    op->number = offset;
    op_write(op, address);
    return address;
}

/* "tile" for _ZZ6kernelE4tile, which is how a compiler names a function's own array. */
static const char *plain_name(const char *symbol)
{
    for (const char *at = symbol; text_starts_with(symbol, "_ZZ") && (at = strchr(at, 'E')); at++) {
        char *name;
        size_t length = strtoul(at + 1, &name, 10);
        if (length && length == strlen(name))
            return name;
    }
    return symbol;
}

/* An array gets all the alignment that it could have by luck on a GPU, up to that of the widest swizzle. */
static uint32_t next_shared_address(Decoder *d, const PtxVariable *variable, uint32_t size)
{
    uint32_t align = MAX(variable->align, size >= 1024 ? 1024 : size >= 128 ? 128 : 16);

    d->descriptor_room = (d->descriptor_room - MIN(size, d->descriptor_room)) / align * align;
    return shared_array_address((uint32_t)d->program->shared.count) +
           (d->program->has_descriptors ? d->descriptor_room : 0);
}

static uint32_t place_shared_array(Decoder *d, const PtxVariable *variable)
{
    Program *program = d->program;
    uint32_t *place = &d->places[variable->id];

    if (variable->linkage == LINK_EXTERN && variable->size == 0)
        return SHARED_DYNAMIC;
    if (!*place && decode_require(d, program->shared.count < MAX_SHARED_ARRAYS)) {
        /* An array too large for its addresses is also too large to launch. */
        uint32_t size = (uint32_t)MIN(variable->size, 1U << (SHARED_SHIFT - 1));
        SharedArray array = {plain_name(variable->name), program->shared_storage_bytes, size,
                             next_shared_address(d, variable, size)};
        VEC_PUSH(program->arena, program->shared, array);
        program->shared_storage_bytes += round_up(size, 16);
        program->static_shared_bytes += size;
        *place = (uint32_t)program->shared.count;
    }
    return *place ? *place - 1 : 0;
}

SimValue decode_variable_address(Decoder *d, const PtxVariable *variable, int64_t offset)
{
    uint32_t region = d->sim->variable_regions[variable->id], place = d->places[variable->id];

    if (region)
        return decode_constant(d, region_address(region) + (uint64_t)offset, 64);
    if (variable->space == SPACE_SHARED) {
        uint32_t array = place_shared_array(d, variable);
        return decode_constant(d, d->program->shared.items[array].address + (uint32_t)offset, 32);
    }
    decode_require(d, variable->owner == d->routine->function && variable->space != SPACE_REG);
    if (variable->space == SPACE_PARAM && decode_is_kernel_param(d, variable))
        return decode_constant(d, region_address(REGION_PARAMS) + place + (uint64_t)offset, 64);
    return decode_stack_address(d, place + (uint32_t)offset);
}

bool decode_is_kernel_param(const Decoder *d, const PtxVariable *variable)
{
    if (d->routine->function->is_entry)
        VEC_FOR_EACH (param, d->routine->function->params)
            if (*param == variable)
                return true;
    return false;
}

static SimValue source_register(Decoder *d, const PtxOperand *operand, PtxType type)
{
    SimValue value = checked_register(d, operand, type);

    if (!operand->negated)
        return value;
    decode_require(d, type == TYPE_PRED);

    SimValue inverse = decode_temporary(d, 32);
    decode_as(d, "not.pred", inverse, decode_word(d, value.low))->taint = TAINT_BITWISE;
    return inverse;
}

static SimValue source_value(Decoder *d, const PtxOperand *operand, PtxType type)
{
    switch (operand->kind) {
    case OPERAND_REGISTER:
        return source_register(d, operand, type);
    case OPERAND_INTEGER:
    case OPERAND_F32:
    case OPERAND_F64:
        if (type == TYPE_PRED)
            return decode_constant(d, word_of_bool(operand->bits), 32);
        return decode_constant(d, ptx_immediate_bits(operand, type), ptx_type_bits(type));
    case OPERAND_SPECIAL:
        return special_decode_read(d, operand, type);
    case OPERAND_FUNCTION:
        decode_require(d, ptx_type_bits(type) == 64);
        return decode_constant(d, function_address(operand->function), 64);
    case OPERAND_VARIABLE: {
        SimValue address = decode_variable_address(d, operand->variable, operand->offset);
        /* The low half of a kernel parameter's address is its place among the parameters. */
        decode_require(d, (decode_is_kernel_param(d, operand->variable) ? 32 : address.bits) <= ptx_type_bits(type));
        return address;
    }
    default:
        d->refused = true;
        return decode_constant(d, 0, 32);
    }
}

SimValue decode_source(Decoder *d, const PtxOperand *operand, PtxType type)
{
    SimValue value = source_value(d, operand, type);

    value.bits = bits_in_rows(type);
    decode_require(d, value.bits && value.bits <= 64);
    if (value.bits <= 32)
        value.high = intern_word(d, 0);
    return value;
}

SimValue decode_input(Decoder *d, unsigned index, PtxType type)
{
    return decode_source(d, decode_operand(d, index), type);
}
