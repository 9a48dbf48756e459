/* Builds the control-flow graph of a PTX function, and from it the SSA form. */
#include "compiler/ir/import.h"

#include "compiler/ir/cfg.h"
#include "compiler/ir/slots.h"

#include <string.h>

typedef struct {
    Builder b;
    IrBlock **labelled; /* by instruction */
} Importer;

static bool has_operands(const PtxInstr *instr, unsigned count, PtxOperandKind last)
{
    return instr->operand_count == count && instr->operands[count - 1].kind == last;
}

static bool is_list_of_words(const PtxFunction *source, const PtxOperand *operand)
{
    for (unsigned i = 0; operand->kind == OPERAND_VECTOR && i < operand->count; i++)
        if (operand->items[i].kind != OPERAND_REGISTER ||
            ptx_type_bits(source->registers.items[operand->items[i].reg].type) != 32)
            return false;
    return operand->kind == OPERAND_VECTOR;
}

static bool is_malformed(const PtxFunction *source, const PtxInstr *instr)
{
    const PtxOperand *operands = instr->operands;

    if (instr->form->op == OP_BRA)
        return !has_operands(instr, 1, OPERAND_LABEL);
    if (instr->form->op == OP_BRX)
        return !has_operands(instr, 2, OPERAND_TARGETS) || operands[1].targets->kind != TARGETS_BRANCH ||
               operands[0].kind != OPERAND_REGISTER || source->registers.items[operands[0].reg].type == TYPE_PRED;
    if (instr->form->op == OP_WGMMA && instr->operand_count && !has_operands(instr, 1, OPERAND_INTEGER) &&
        (instr->operand_count < 2 || !is_list_of_words(source, operands)))
        return true;
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (operands[i].kind == OPERAND_LABEL ||
            (operands[i].kind == OPERAND_TARGETS && operands[i].targets->kind == TARGETS_BRANCH))
            return true;
    return false;
}

const PtxInstr *ir_find_malformed(const PtxFunction *source)
{
    VEC_FOR_EACH (instr, source->instrs)
        if (is_malformed(source, instr))
            return instr;
    return NULL;
}

const PtxInstr *ir_find_obstacle(const PtxFunction *source)
{
    VEC_FOR_EACH (instr, source->instrs)
        if (instr->form->properties & PTX_OPAQUE || (instr->form->op == OP_WGMMA && !source->is_entry))
            return instr;
    return ir_find_malformed(source);
}

static IrBlock *block_at(Importer *m, size_t index)
{
    if (!m->labelled[index])
        m->labelled[index] = cfg_new_block(m->b.fn, 2 * (unsigned)index + 1);
    return m->labelled[index];
}

static void branch(Importer *m, const PtxOperand *guard, IrBlock *taken, IrBlock *not_taken)
{
    IrValue *condition = slots_get(&m->b, guard->reg);

    build_instr(&m->b, IR_BRANCH, 0, 1, &condition);
    cfg_add_edge(m->b.fn, m->b.block, guard->negated ? not_taken : taken);
    cfg_add_edge(m->b.fn, m->b.block, guard->negated ? taken : not_taken);
}

static void jump(Importer *m, IrBlock *to)
{
    build_instr(&m->b, IR_JUMP, 0, 0, NULL);
    cfg_add_edge(m->b.fn, m->b.block, to);
}

/* Each case gets a block of its own, as two may have one target. */
static void import_switch(Importer *m, const PtxInstr *instr)
{
    IrValue *index = slots_get(&m->b, instr->operands[0].reg);

    build_instr(&m->b, IR_SWITCH, 0, 1, &index);
    VEC_FOR_EACH (target, instr->operands[1].targets->items) {
        IrBlock *to = block_at(m, target->label->instr), *edge = cfg_new_block(m->b.fn, to->rank);

        cfg_add_edge(m->b.fn, m->b.block, edge);
        cfg_end_with_jump(m->b.fn, edge, to);
    }
}

static void import_unguarded(Importer *m, const PtxInstr *instr)
{
    if (instr->form->op == OP_BRA)
        jump(m, block_at(m, instr->operands[0].label->instr));
    else if (instr->form->op == OP_BRX)
        import_switch(m, instr);
    else if (instr->form->properties & PTX_CONTROL)
        build_instr(&m->b, IR_LEAVE, 0, 0, NULL)->form = instr->form;
    else
        ir_import_instr(&m->b, instr);
}

static bool is_open(const IrBlock *block)
{
    return !block->last || block->last->op < IR_JUMP;
}

static void import_statement(Importer *m, size_t index)
{
    PtxInstr instr = m->b.fn->source->instrs.items[index];
    bool is_guarded = instr.guard.kind == OPERAND_REGISTER;

    m->b.loc = instr.loc;
    m->b.line = instr.line;
    if (instr.pragma) {
        m->b.block->no_unroll |= strstr(instr.pragma, "\"nounroll\"") != NULL;
        m->b.fn->vendor_spilling |= strstr(instr.pragma, "\"enable_smem_spilling\"") != NULL;
    }
    if (is_guarded && instr.form->op == OP_BRA && instr.operands[0].label->instr != index + 1) {
        branch(m, &instr.guard, block_at(m, instr.operands[0].label->instr), block_at(m, index + 1));
        return;
    }
    if (is_guarded) {
        IrBlock *guarded = cfg_new_block(m->b.fn, 2 * (unsigned)index + 2);

        guarded->is_guard = true;
        branch(m, &instr.guard, guarded, block_at(m, index + 1));
        m->b.block = guarded;
    }
    import_unguarded(m, &m->b.fn->source->instrs.items[index]);
}

IrFunction *ir_import(IrUnit *unit, const PtxFunction *source)
{
    IrFunction *fn = ir_new_function(unit, source);
    Importer m = {{.fn = fn, .block = cfg_new_block(fn, 0)}, memory_new(source->instrs.count + 1, sizeof(IrBlock *))};

    fn->assumed.block = source->reqntid;
    VEC_FOR_EACH (reg, source->registers)
        slots_new(fn, ptx_type_bits(reg->type));
    VEC_FOR_EACH (label, source->labels)
        block_at(&m, (*label)->instr);
    for (size_t i = 0; i <= source->instrs.count; i++) {
        if (m.labelled[i] || !is_open(m.b.block)) {
            if (is_open(m.b.block))
                jump(&m, m.labelled[i]);
            m.b.block = block_at(&m, i);
        }
        if (i < source->instrs.count)
            import_statement(&m, i);
    }
    build_instr(&m.b, IR_LEAVE, 0, 0, NULL)->form = unit_form(unit, "ret");
    free(m.labelled);
    slots_promote(fn);

    /* Most of what was made on the way is dead. */
    IrFunction *compact = ir_clone(fn);
    ir_free(fn);
    ir_check(compact, "import");
    return compact;
}
