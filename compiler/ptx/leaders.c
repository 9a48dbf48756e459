#include "compiler/ptx/leaders.h"

bool *ptx_find_leaders(Arena *arena, const PtxFunction *function)
{
    bool *leads = ARENA_ARRAY(arena, bool, function->instrs.count + 1);

    leads[0] = leads[function->instrs.count] = true;
    for (size_t i = 0; i < function->instrs.count; i++) {
        const PtxInstr *instr = &function->instrs.items[i];

        leads[i + 1] |= (instr->form->properties & PTX_CONTROL) != 0;
        for (unsigned k = 0; k < instr->operand_count; k++)
            if (instr->operands[k].kind == OPERAND_LABEL)
                leads[instr->operands[k].label->instr] = true;
    }
    VEC_FOR_EACH (targets, function->targets)
        VEC_FOR_EACH (target, (*targets)->items)
            if (target->kind == OPERAND_LABEL)
                leads[target->label->instr] = true;
    return leads;
}
