/* Modifiers and the making of ops. */
#include "agent/sim/ops/decoder.h"

#include "agent/sim/ops/vector.h"

#include <assert.h>
#include <fenv.h>

bool decode_take(Decoder *d, PtxModifier modifier)
{
    for (unsigned i = 0; i < d->form->modifier_count; i++)
        if (d->form->modifiers[i] == modifier)
            d->taken |= 1U << i;
    return ptx_has(d->form, modifier);
}

PtxModifier decode_choice_of(Decoder *d, const PtxModifier *choices)
{
    while (*choices != MOD_UNKNOWN && !decode_take(d, *choices))
        choices++;
    return *choices;
}

void decode_ignore_of(Decoder *d, const PtxModifier *ignored)
{
    for (; *ignored != MOD_UNKNOWN; ignored++)
        decode_take(d, *ignored);
}

bool decode_take_word(Decoder *d, const char *word)
{
    for (unsigned i = 0; i < d->form->modifier_count; i++) {
        if (text_equal(d->form->words[i], word)) {
            d->taken |= 1U << i;
            return true;
        }
    }
    return false;
}

bool decode_require(Decoder *d, bool condition)
{
    d->refused |= !condition;
    return condition;
}

bool type_among_of(PtxType type, const PtxType *types)
{
    while (*types != TYPE_NONE && *types != type)
        types++;
    return *types != TYPE_NONE;
}

bool type_is_integer(PtxType type)
{
    PtxTypeClass class = ptx_type_class(type);

    return (class == CLASS_BITS || class == CLASS_UNSIGNED || class == CLASS_SIGNED) && ptx_type_bits(type) >= 8 &&
           ptx_type_bits(type) <= 64;
}

Op *decode_op(Decoder *d, Handler handler)
{
    Op *op = ARENA_NEW(d->scratch, Op);
    PtxType type = d->form->types[0];

    *op = (Op){.run = handler,
               .in = ARENA_ARRAY(d->scratch, Ref, MAX_OP_INPUTS),
               .out = ARENA_ARRAY(d->scratch, Ref, MAX_OP_OUTPUTS),
               .guard = d->guard,
               .bits = type == TYPE_PRED ? 32 : (uint8_t)ptx_type_bits(type),
               .is_signed = ptx_type_class(type) == CLASS_SIGNED,
               .rounding = MOD_RN,
               .result_mask = UINT64_MAX,
               .next = NO_OP,
               .line = d->line,
               .form = d->form,
               .instr = d->instr};
    VEC_PUSH(d->scratch, d->ops, op);
    return op;
}

Op *decode_vector_op(Decoder *d, VectorHandler handler)
{
    return decode_op(d, d->sim->use_avx2 ? handler.avx2 : handler.portable);
}

void op_read(Op *op, SimValue value)
{
    assert(op->in_count + (value.bits > 32) < MAX_OP_INPUTS);
    op->in[op->in_count++] = value.low;
    if (value.bits > 32)
        op->in[op->in_count++] = value.high;
}

void op_write(Op *op, SimValue value)
{
    assert(op->out_count + (value.bits > 32) < MAX_OP_OUTPUTS);
    op->out[op->out_count++] = value.low;
    if (value.bits > 32)
        op->out[op->out_count++] = value.high;
}

void decode_end_run(Decoder *d, Op *op)
{
    op->ends_run = true;
    op->next = (uint32_t)(d->routine->first_op + d->ops.count);
    op->taint = TAINT_HANDLED;
    op->control_inputs = UINT8_MAX;
}

void decode_run_scalar(Warp *warp, const Op *op)
{
    const uint32_t *low[MAX_SCALAR_ARGS], *high[MAX_SCALAR_ARGS];
    static const Row zeros;
    unsigned count = 0;

    for (unsigned i = 0; i < op->in_count; count++) {
        low[count] = row_at(warp, op->in[i++])->lane;
        high[count] = op->wide_args >> count & 1 ? row_at(warp, op->in[i++])->lane : zeros.lane;
    }
    uint32_t *result_low = row_at(warp, op->out[0])->lane;
    uint32_t *result_high = op->out_count > 1 ? row_at(warp, op->out[1])->lane : NULL;
    FOR_EACH_LANE (l, warp->active) {
        uint64_t args[MAX_SCALAR_ARGS] = {0};
        for (unsigned i = 0; i < count; i++)
            args[i] = low[i][l] | (uint64_t)high[i][l] << 32;
        uint64_t result = op->scalar(op, args) & op->result_mask;
        result_low[l] = (uint32_t)result;
        if (result_high)
            result_high[l] = (uint32_t)(result >> 32);
    }
}

/* The scalar is called through a pointer, so no arithmetic of its can be moved past the change of mode. */
void decode_run_rounded(Warp *warp, const Op *op)
{
    fesetround(op->rounding == MOD_RZ ? FE_TOWARDZERO : op->rounding == MOD_RM ? FE_DOWNWARD : FE_UPWARD);
    decode_run_scalar(warp, op);
    fesetround(FE_TONEAREST);
}

Op *decode_compute(Decoder *d, Scalar scalar, SimValue result, const SimValue *args, unsigned count)
{
    Op *op = decode_op(d, decode_run_scalar);

    assert(count <= MAX_SCALAR_ARGS);
    op->scalar = scalar;
    op->result_mask = low_bits(result.bits);
    for (unsigned i = 0; i < count; i++) {
        op->wide_args |= (args[i].bits > 32) << i;
        op_read(op, args[i]);
    }
    op_write(op, result);
    return op;
}

Op *decode_accelerate(Decoder *d, Op *op)
{
    const VectorHandler *vector = vector_find(d->form->spelling);

    if (vector)
        op->run = d->sim->use_avx2 ? vector->avx2 : vector->portable;
    return op;
}

Op *decode_scalar_of(Decoder *d, Scalar scalar, PtxType result, const PtxType *types)
{
    SimValue args[MAX_SCALAR_ARGS], target = decode_result(d, decode_operand(d, 0), result);
    unsigned count = 0;

    for (; types[count] != TYPE_NONE; count++)
        args[count] = decode_input(d, count + 1, types[count]);
    decode_require(d, count && d->instr->operand_count == count + 1);

    Op *op = decode_compute(d, scalar, target, args, count);
    return result == TYPE_PRED || target.bits == ptx_type_bits(result) ? decode_accelerate(d, op) : op;
}

Op *decode_as_of(Decoder *d, const char *spelling, SimValue result, const SimValue *args, unsigned count)
{
    const VectorHandler *vector = vector_find(spelling);

    assert(vector);
    Op *op = decode_compute(d, NULL, result, args, count);
    op->run = d->sim->use_avx2 ? vector->avx2 : vector->portable;
    return op;
}

void decode_move(Decoder *d, SimValue to, SimValue from)
{
    from.bits = to.bits;
    decode_as(d, to.bits > 32 ? "mov.b64" : "mov.b32", to, from)->taint = TAINT_MOVE;
}

VECTOR_HANDLER(extract)
{
    const Row *word = row_at(warp, op->in[0]);
    unsigned left = 32 - op->bits - (unsigned)op->number, right = 32U - op->bits;
    uint32_t keep = (uint32_t)(op->is_signed ? op->result_mask : low_bits(op->bits));
    Row low, high;

    ACROSS_LANES (l)
        low.lane[l] = (uint32_t)((int32_t)(word->lane[l] << left) >> right) & keep;
    row_commit(warp, row_at(warp, op->out[0]), &low);
    if (op->out_count > 1) {
        uint32_t sign = word_of_bool(op->is_signed);
        ACROSS_LANES (l)
            high.lane[l] = (uint32_t)((int32_t)low.lane[l] >> 31) & sign;
        row_commit(warp, row_at(warp, op->out[1]), &high);
    }
}

void decode_extract(Decoder *d, SimValue to, SimValue word, unsigned shift, unsigned bits, bool is_signed)
{
    Op *op = decode_vector_op(d, (VectorHandler)VECTOR_PAIR(extract));

    op_read(op, decode_word(d, word.low));
    op_write(op, to);
    op->number = shift;
    op->bits = (uint8_t)bits;
    op->is_signed = is_signed;
    op->result_mask = low_bits(to.bits);
    op->taint = TAINT_MOVE;
}

VECTOR_HANDLER(pack)
{
    uint32_t keep = (uint32_t)low_bits(op->bits);
    Row word = {{0}};

    for (unsigned i = 0; i < op->in_count; i++) {
        const Row *part = row_at(warp, op->in[i]);
        unsigned shift = i * op->bits;
        ACROSS_LANES (l)
            word.lane[l] |= (part->lane[l] & keep) << shift;
    }
    row_commit(warp, row_at(warp, op->out[0]), &word);
}

SimValue decode_pack(Decoder *d, const SimValue *parts, unsigned count, unsigned bits)
{
    SimValue word = decode_temporary(d, 32);
    Op *op = decode_vector_op(d, (VectorHandler)VECTOR_PAIR(pack));

    for (unsigned i = 0; i < count; i++)
        op_read(op, decode_word(d, parts[i].low));
    op_write(op, word);
    op->bits = (uint8_t)bits;
    op->taint = TAINT_MOVE;
    return word;
}

void decode_reach(Decoder *d, const PtxFunction *function)
{
    Routine **routine = &d->program->routines[function->id];

    if (*routine || !function->has_body || (function->is_entry && d->program->entry))
        return;
    *routine = ARENA_NEW(d->program->arena, Routine);
    (*routine)->function = function;
    VEC_PUSH(d->scratch, d->pending, *routine);
}
