/* Dead-code removal by marking from the effects, so that dead cycles of phis go too. */
#include "compiler/ir/ir.h"

static bool is_needed(const IrInstr *instr, const bool *used)
{
    for (unsigned i = 0; i < instr->result_count; i++)
        if (used[instr->results[i]->id])
            return true;
    return ir_has_effect(instr);
}

typedef struct {
    bool *used;       /* by value id */
    bool *passed;     /* by value id: the sweep found its instruction dead, so far */
    IrInstrs revived; /* those that a loop's way back has since been seen to need */
} Marks;

static void mark_arguments(Marks *marks, IrInstr *instr)
{
    for (unsigned i = 0; i < instr->arg_count; i++) {
        const IrValue *arg = instr->args[i] = ir_resolve(instr->args[i]);

        if (marks->passed[arg->id] && !marks->used[arg->id])
            VEC_PUSH(NULL, marks->revived, arg->def);
        marks->used[arg->id] = true;
    }
}

/* One sweep from the end sees most uses before their definitions. */
bool ir_remove_dead(IrFunction *fn)
{
    Marks marks = {memory_new(fn->value_count, sizeof(bool)), .passed = memory_new(fn->value_count, sizeof(bool))};
    IrInstrs doubted = {0};
    bool changed = false;

    for (size_t id = fn->blocks.count; id-- > 0;) {
        for (IrInstr *instr = fn->blocks.items[id]->last; instr; instr = instr->previous) {
            if (is_needed(instr, marks.used)) {
                mark_arguments(&marks, instr);
                continue;
            }
            VEC_PUSH(NULL, doubted, instr);
            for (unsigned i = 0; i < instr->result_count; i++)
                marks.passed[instr->results[i]->id] = true;
        }
    }
    while (marks.revived.count)
        mark_arguments(&marks, marks.revived.items[--marks.revived.count]);
    VEC_FOR_EACH (instr, doubted) {
        if (!is_needed(*instr, marks.used)) {
            ir_remove(*instr);
            changed = true;
        }
    }
    VEC_FREE(doubted);
    VEC_FREE(marks.revived);
    free(marks.passed);
    free(marks.used);
    return changed;
}
