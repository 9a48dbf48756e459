#include "compiler/transform/hoist.h"

enum { MAX_DEPTH = 10 };

static bool is_ready(const IrValue *value, const IrInstr *place)
{
    return !value->def || cfg_precedes(value->def, place);
}

static bool can_make_ready(const IrValue *value, const IrInstr *place, unsigned depth)
{
    if (is_ready(value, place))
        return true;

    const IrInstr *def = value->def;
    if (!depth || ((def->op == IR_DIV || def->op == IR_REM) && !ir_is_constant(def->args[1])) ||
        !(ir_is_arithmetic(def->op) || def->op == IR_CVTA || ir_reads_constant_bank(def)))
        return false;
    for (unsigned i = 0; i < def->arg_count; i++)
        if (!can_make_ready(def->args[i], place, depth - 1))
            return false;
    return true;
}

bool hoist_can_have(const IrValue *value, const IrInstr *place)
{
    return can_make_ready(value, place, MAX_DEPTH);
}

void hoist_value(IrValue *value, IrInstr *place)
{
    if (!is_ready(value, place))
        hoist_before(value->def, place);
}

void hoist_before(IrInstr *instr, IrInstr *place)
{
    for (unsigned i = 0; i < instr->arg_count; i++)
        hoist_value(instr->args[i], place);
    ir_remove(instr);
    ir_insert(place->block, place, instr);
    instr->position = place->position - 1;
}
