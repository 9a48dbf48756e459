/* Finds each add whose operand is a product from the same basic block. */
#include "agent/sim/decode/contract.h"

struct Fusion {
    Fusion *product; /* for an add: the mul that it absorbs */
    unsigned operand;
    bool absorbed;
    Value factors[2];
};

static bool is_free(const PtxInstr *instr, PtxOpcode op)
{
    const PtxForm *form = instr->form;

    return form->op == op && type_among(form->types[0], TYPE_F32, TYPE_F64) && !form->modifier_count &&
           instr->operand_count == 3 && instr->operands[0].kind == OPERAND_REGISTER;
}

Fusion *contract_find(Decoder *d)
{
    const PtxFunction *function = d->routine->function;
    const uint32_t *block_of = d->routine->flow->block_of;

    if (!d->sim->options.contract)
        return NULL;

    Fusion *fusions = ARENA_ARRAY(d->scratch, Fusion, function->instrs.count);
    uint32_t *writers = ARENA_ARRAY(d->scratch, uint32_t, function->registers.count);
    for (uint32_t i = 0; i < function->instrs.count; i++) {
        const PtxInstr *instr = &function->instrs.items[i];
        for (unsigned k = 1; k < 3 && (is_free(instr, OP_ADD) || is_free(instr, OP_SUB)) && !fusions[i].product; k++) {
            uint32_t writer = instr->operands[k].kind == OPERAND_REGISTER ? writers[instr->operands[k].reg] : 0;
            if (writer-- && block_of[writer] == block_of[i] && is_free(&function->instrs.items[writer], OP_MUL) &&
                function->instrs.items[writer].guard.kind == OPERAND_NONE) {
                fusions[i] = (Fusion){.product = &fusions[writer], .operand = k};
                fusions[writer].absorbed = d->program->contracted = true;
            }
        }
        if (instr->operand_count && instr->operands[0].kind == OPERAND_REGISTER)
            writers[instr->operands[0].reg] = i + 1;
    }
    return fusions;
}

static Value negated(Decoder *d, Value value)
{
    Value result = decode_temporary(d, value.bits);

    decode_as(d, value.bits > 32 ? "xor.b64" : "xor.b32", result, value,
              decode_constant(d, (uint64_t)1 << (value.bits - 1), value.bits));
    return result;
}

bool contract_decode(Decoder *d)
{
    Fusion *fusion = d->fusions ? &d->fusions[d->instr - d->routine->function->instrs.items] : NULL;
    PtxType type = d->form->types[0];

    for (unsigned i = 0; fusion && fusion->absorbed && i < 2; i++) {
        Value factor = decode_input(d, i + 1, type);
        decode_move(d, fusion->factors[i] = decode_temporary(d, factor.bits), factor);
    }
    if (!fusion || !fusion->product)
        return false;

    Value a = fusion->product->factors[0], b = fusion->product->factors[1],
          c = decode_input(d, 3 - fusion->operand, type);
    if (d->form->op == OP_SUB && fusion->operand == 1)
        c = negated(d, c);
    else if (d->form->op == OP_SUB)
        a = negated(d, a);
    decode_as(d, type == TYPE_F64 ? "fma.rn.f64" : "fma.rn.f32", decode_result(d, decode_operand(d, 0), type), a, b, c);
    return true;
}
