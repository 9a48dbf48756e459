/* Keeps approximate instructions on the GPU. Given a constant, ptxas works out rcp.approx or div.full itself, with
 * other last bits than the hardware's; so an input that a pass has made constant is mixed with a zero from the
 * constant bank, which ptxas cannot know. */
#include "compiler/transform/pool.h"
#include "compiler/transform/simplify.h"

static bool is_approximate(const IrInstr *instr)
{
    return instr->op == IR_PTX && instr->arg_count &&
           (ptx_has(instr->form, MOD_APPROX) || ptx_has(instr->form, MOD_FULL));
}

/* By value id: whether it may differ from run to run. ptxas unrolls loops, so a phi varies only if an argument does. */
static bool *find_varying(const IrFunction *fn)
{
    bool *varies = memory_new(fn->value_count, sizeof(bool));

    for (bool changed = true; changed;) {
        changed = false;
        FOR_ALL_INSTRS (instr, fn) {
            bool any = instr->op == IR_LOAD || instr->op == IR_SPECIAL || instr->effects;

            for (unsigned i = 0; i < instr->arg_count; i++)
                any |= varies[instr->args[i]->id];
            for (unsigned i = 0; any && i < instr->result_count; i++) {
                changed |= !varies[instr->results[i]->id];
                varies[instr->results[i]->id] = true;
            }
        }
    }
    return varies;
}

void approximations_note(IrFunction *fn)
{
    bool *varies = find_varying(fn);

    FOR_ALL_INSTRS (instr, fn)
        instr->input_varies = is_approximate(instr) && varies[instr->args[instr->arg_count - 1]->id];
    free(varies);
}

void approximations_keep(IrFunction *fn)
{
    bool *varies = find_varying(fn);
    Pool pool = {0};

    FOR_ALL_INSTRS (instr, fn) {
        if (!instr->input_varies || varies[instr->args[instr->arg_count - 1]->id])
            continue;

        IrValue **input = &instr->args[instr->arg_count - 1];
        Builder b = build_before(fn, instr);
        *input = build_binary(&b, IR_XOR, false, *input, pool_load(&pool, &b, ir_constant(fn, (*input)->bits, 0)));
    }
    free(varies);
    cfg_refresh(fn);
}
