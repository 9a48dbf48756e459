/* Only normal numbers and zeros go in and come out, so neither .ftz nor the GPU's choice of NaN matters. */
#include "compiler/analysis/constants.h"

#include <float.h>
#include <math.h>
#include <string.h>

static bool is_float(PtxType type)
{
    return type == TYPE_F32 || type == TYPE_F64;
}

/* False for a value at which flushing or a NaN could matter. */
static bool read_float(PtxType type, uint64_t bits, double *value)
{
    float single;

    memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof(single));
    memcpy(value, &bits, sizeof(*value));
    *value = type == TYPE_F32 ? single : *value;
    return *value == 0 || (isfinite(*value) && fabs(*value) > (type == TYPE_F32 ? FLT_MIN : DBL_MIN));
}

/* A double has more than twice a float's digits, so rounding twice is harmless for + - * / and the root. */
static Constant write_float(PtxType type, double value)
{
    float single = (float)value;
    uint32_t word;
    uint64_t bits;

    memcpy(&word, &single, sizeof(word));
    memcpy(&bits, &value, sizeof(bits));
    bits = type == TYPE_F32 ? word : bits;
    return (Constant){read_float(type, bits, &value), bits};
}

static Constant convert(const PtxForm *form, uint64_t bits)
{
    PtxType to = form->types[0], from = form->types[1];
    unsigned width = ptx_type_bits(from);
    double value;

    if (is_float(from))
        return read_float(from, bits, &value) ? write_float(to, value) : (Constant){0};
    if (width > 32 || (ptx_type_class(from) != CLASS_SIGNED && ptx_type_class(from) != CLASS_UNSIGNED))
        return (Constant){0};
    return write_float(to, ptx_type_class(from) == CLASS_SIGNED ? (double)sign_extend(bits, width)
                                                                : (double)(bits & low_mask(width)));
}

/* Without .rn, a sum is rounded to nearest as well, unless ptxas fuses a product into it. */
static bool may_be_fused(const IrInstr *instr)
{
    for (unsigned i = 0; i < instr->arg_count; i++)
        if (instr->args[i]->def && !(instr->args[i]->def->form && ptx_has(instr->args[i]->def->form, MOD_RN)))
            return true;
    return instr->form->op != OP_ADD && instr->form->op != OP_SUB;
}

static Constant compute_float(const IrInstr *instr, const uint64_t *args)
{
    const PtxForm *form = instr->form;
    PtxType type = form->types[0];
    bool rounds = ptx_has(form, MOD_RN);
    double x[4] = {0};

    if (!is_float(type) || form->modifier_count != (unsigned)rounds + ptx_has(form, MOD_FTZ) ||
        (instr->source && instr->source->operand_count != instr->arg_count + 1))
        return (Constant){0};
    if (form->op == OP_CVT)
        return convert(form, args[0]);
    for (unsigned i = 0; i < instr->arg_count; i++)
        if (!read_float(type, args[i], &x[i]))
            return (Constant){0};
    if (form->op == OP_NEG || form->op == OP_ABS)
        return write_float(type, form->op == OP_NEG ? -x[0] : fabs(x[0]));
    switch (rounds || form->op == OP_MUL || !may_be_fused(instr) ? form->op : OP_UNKNOWN) {
    case OP_ADD:
        return write_float(type, x[0] + x[1]);
    case OP_SUB:
        return write_float(type, x[0] - x[1]);
    case OP_MUL:
        return write_float(type, x[0] * x[1]);
    case OP_DIV:
        return write_float(type, x[0] / x[1]);
    case OP_RCP:
        return write_float(type, 1 / x[0]);
    case OP_SQRT:
        return write_float(type, sqrt(x[0]));
    case OP_FMA:
        return write_float(type,
                           type == TYPE_F32 ? fmaf((float)x[0], (float)x[1], (float)x[2]) : fma(x[0], x[1], x[2]));
    default:
        return (Constant){0};
    }
}

static Constant compute(const Constant *constants, const IrInstr *instr)
{
    uint64_t args[4] = {0};
    Constant result = {0};

    if (instr->arg_count > COUNT_OF(args) || instr->results[0]->bits > 64)
        return result;
    for (unsigned i = 0; i < instr->arg_count; i++) {
        if (!constants_of(constants, instr->args[i]).is_known)
            return result;
        args[i] = constants_of(constants, instr->args[i]).bits;
    }
    if (instr->op == IR_PTX && !instr->effects)
        return compute_float(instr, args);
    result.is_known = ir_is_arithmetic(instr->op) && ir_evaluate(instr, args, &result.bits);
    return result;
}

Constant *constants_find(Arena *arena, const IrFunction *fn)
{
    Constant *constants = ARENA_ARRAY(arena, Constant, fn->value_count);

    FOR_ALL_INSTRS (instr, fn)
        if (instr->result_count == 1)
            constants[instr->results[0]->id] = compute(constants, instr);
    return constants;
}
