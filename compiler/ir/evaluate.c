/* What the IR's integer arithmetic computes. */
#include "compiler/ir/ir.h"

static bool divide(const IrInstr *instr, __int128 a, __int128 b, uint64_t *result)
{
    if (b == 0 || (instr->op == IR_REM && (a < 0 || b < 0)))
        return false;
    *result = (uint64_t)(instr->op == IR_DIV ? a / b : a % b);
    return true;
}

/* `a` and `b` are the first two arguments as the numbers that they stand for. */
static uint64_t compute(const IrInstr *instr, __int128 a, __int128 b, const uint64_t *args)
{
    unsigned bits = instr->args[0]->bits;

    switch (instr->op) {
    case IR_ADD:
        return args[0] + args[1];
    case IR_SUB:
        return args[0] - args[1];
    case IR_MUL:
        return args[0] * args[1];
    case IR_MULHI:
        return (uint64_t)((unsigned __int128)a * (unsigned __int128)b >> bits);
    case IR_MIN:
        return (uint64_t)MIN(a, b);
    case IR_MAX:
        return (uint64_t)MAX(a, b);
    case IR_AND:
        return args[0] & args[1];
    case IR_OR:
        return args[0] | args[1];
    case IR_XOR:
        return args[0] ^ args[1];
    case IR_SHL:
        return args[1] < bits ? args[0] << args[1] : 0;
    case IR_SHR:
        return (uint64_t)(a >> MIN(args[1], bits));
    case IR_EQ:
        return a == b;
    case IR_NE:
        return a != b;
    case IR_LT:
        return a < b;
    case IR_LE:
        return a <= b;
    case IR_SELECT:
        return args[0] ? args[1] : args[2];
    case IR_EXTRACT:
        return args[0] >> args[1] & low_mask((unsigned)args[2]);
    case IR_INSERT:
        return args[0] ^ ((args[0] ^ args[1] << args[2]) & low_mask((unsigned)args[3]) << args[2]);
    case IR_PACK:
        return args[0] | args[1] << bits;
    default:
        return (uint64_t)a;
    }
}

bool ir_evaluate(const IrInstr *instr, const uint64_t *args, uint64_t *result)
{
    __int128 numbers[2] = {0};

    for (unsigned i = 0; i < MIN(instr->arg_count, 2); i++)
        numbers[i] = instr->is_signed ? (__int128)sign_extend(args[i], instr->args[i]->bits) : (__int128)args[i];
    if (instr->op != IR_DIV && instr->op != IR_REM)
        *result = compute(instr, numbers[0], numbers[1], args);
    else if (!divide(instr, numbers[0], numbers[1], result))
        return false;
    *result &= low_mask(instr->results[0]->bits);
    return true;
}
