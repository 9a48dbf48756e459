/* Follows a loaded value forward through its basic block. */
#include "agent/sim/ops/polling.h"

enum { MAX_FOLLOWED = 32 };

typedef struct {
    unsigned registers[MAX_FOLLOWED], count;
} Followed;

static bool mentions(const Followed *followed, const PtxOperand *operand)
{
    unsigned count;
    const PtxOperand *elements = decode_elements(operand, &count);

    for (unsigned e = 0; e < count; e++)
        for (unsigned i = 0; i < followed->count; i++)
            if (elements[e].kind == OPERAND_REGISTER && elements[e].reg == followed->registers[i])
                return true;
    return false;
}

static void follow(Followed *followed, const PtxOperand *operand)
{
    unsigned count;
    const PtxOperand *elements = decode_elements(operand, &count);

    for (unsigned e = 0; e < count && followed->count < MAX_FOLLOWED; e++)
        if (elements[e].kind == OPERAND_REGISTER)
            followed->registers[followed->count++] = elements[e].reg;
}

static void forget(Followed *followed, const PtxOperand *operand)
{
    for (unsigned i = followed->count; i-- > 0;)
        if (mentions(&(Followed){{followed->registers[i]}, 1}, operand))
            followed->registers[i] = followed->registers[--followed->count];
}

bool polling_decides_branch(const Decoder *d)
{
    const PtxInstr *instrs = d->routine->function->instrs.items;
    const Flow *flow = d->routine->flow;
    const PtxInstr *last = &instrs[flow->blocks.items[flow->block_of[d->instr - instrs]].end - 1];
    Followed followed = {0};

    if (d->form->op != OP_LD || !d->instr->operand_count || last->form->op != OP_BRA)
        return false;
    follow(&followed, &d->instr->operands[0]);
    for (const PtxInstr *instr = d->instr + 1; instr < last; instr++) {
        bool derived = false;
        for (unsigned i = 1; i < instr->operand_count; i++)
            derived |= mentions(&followed, &instr->operands[i]);
        if (derived && instr->form->properties & PTX_WRITES)
            return false;
        if (derived && instr->form->properties & PTX_DEST)
            follow(&followed, &instr->operands[0]);
        else if (instr->guard.kind == OPERAND_NONE && ptx_writes_first_operand(instr))
            forget(&followed, &instr->operands[0]);
    }
    return mentions(&followed, &last->guard);
}
