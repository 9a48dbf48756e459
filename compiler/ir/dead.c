/* Dead-code removal by marking from the effects, so that dead cycles of phis go too. */
#include "compiler/ir/ir.h"

static bool is_needed(const IrInstr *instr, const bool *used)
{
    for (unsigned i = 0; i < instr->result_count; i++)
        if (used[instr->results[i]->id])
            return true;
    return ir_has_effect(instr);
}

bool ir_remove_dead(IrFunction *fn)
{
    bool *used = memory_new(fn->value_count, sizeof(bool)), changed = false;
    IrInstrs work = {0};

    FOR_ALL_INSTRS (instr, fn)
        if (ir_has_effect(instr))
            VEC_PUSH(NULL, work, instr);
    while (work.count) {
        IrInstr *instr = work.items[--work.count];

        ir_resolve_args(instr);
        for (unsigned i = 0; i < instr->arg_count; i++) {
            const IrValue *arg = instr->args[i];

            if (arg->def && !used[arg->id])
                VEC_PUSH(NULL, work, arg->def);
            used[arg->id] = true;
        }
    }
    FOR_ALL_INSTRS (instr, fn) {
        if (!is_needed(instr, used)) {
            ir_remove(instr);
            changed = true;
        }
    }
    VEC_FREE(work);
    free(used);
    return changed;
}
