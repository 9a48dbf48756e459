/* Leaves SSA form: each web is one PTX register, and a phi's other arguments are copied on their edges. */
#include "compiler/emit/emit.h"

#include "compiler/emit/emitter.h"

#define PENDING SIZE_MAX

static PtxOperand new_label(Emitter *e, const char *name)
{
    PtxLabel *label = ARENA_NEW(e->arena, PtxLabel);

    *label = (PtxLabel){name, PENDING};
    return (PtxOperand){.kind = OPERAND_LABEL, .label = label};
}

static void place_label(Emitter *e, PtxLabel *label)
{
    label->instr = e->out->instrs.count;
    VEC_PUSH(e->arena, e->out->labels, label);
}

static PtxOperand label_of(const Emitter *e, const IrBlock *block)
{
    return (PtxOperand){.kind = OPERAND_LABEL, .label = e->labels[block->id]};
}

static bool needs_copy(const Emitter *e, const IrInstr *phi, unsigned edge)
{
    return phi->args[edge]->kind != VALUE_UNDEFINED && e->webs[phi->args[edge]->id] != e->webs[phi->results[0]->id];
}

static bool has_copies(const Emitter *e, const IrBlock *from, const IrBlock *to)
{
    unsigned edge = cfg_index_of(&to->preds, from);

    FOR_EACH_PHI (phi, to)
        if (needs_copy(e, phi, edge))
            return true;
    return false;
}

static bool is_overwritten(const Emitter *e, const IrBlock *to, unsigned edge, const IrValue *value)
{
    if (value->def)
        VEC_FOR_EACH (member, e->webs[value->id]->members)
            if ((*member)->def->op == IR_PHI && (*member)->def->block == to && needs_copy(e, (*member)->def, edge))
                return true;
    return false;
}

/* The copies of one edge happen at once, so a source that is also a target is saved first. */
static void emit_copies(Emitter *e, const IrBlock *from, const IrBlock *to)
{
    unsigned edge = cfg_index_of(&to->preds, from);
    VEC(PtxOperand) sources = {0};
    size_t next = 0;

    FOR_EACH_PHI (phi, to) {
        if (!needs_copy(e, phi, edge))
            continue;
        PtxOperand source = emit_operand(e, phi->args[edge]);

        if (is_overwritten(e, to, edge, phi->args[edge])) {
            PtxOperand saved = emit_new_register(e, phi->args[edge]->bits);

            emit_move(e, phi->args[edge]->bits, saved, source);
            source = saved;
        }
        VEC_PUSH(e->scratch, sources, source);
    }
    FOR_EACH_PHI (phi, to)
        if (next < sources.count && needs_copy(e, phi, edge))
            emit_move(e, phi->results[0]->bits, emit_operand(e, phi->results[0]), sources.items[next++]);
}

static bool is_needed_in(const Emitter *e, const Web *web, const IrBlock *block)
{
    VEC_FOR_EACH (member, web->members)
        if (liveness_is_in(&e->liveness, *member, block))
            return true;
    return false;
}

/* Whether the copies of one edge may go before the branch, as they overwrite nothing that the other side needs. */
static bool can_copy_early(const Emitter *e, const IrBlock *from, const IrBlock *to, const IrBlock *other)
{
    unsigned edge = cfg_index_of(&to->preds, from), other_edge = cfg_index_of(&other->preds, from);

    if (is_overwritten(e, to, edge, from->last->args[0]))
        return false;
    FOR_EACH_PHI (phi, to)
        if (needs_copy(e, phi, edge) && is_needed_in(e, e->webs[phi->results[0]->id], other))
            return false;
    FOR_EACH_PHI (phi, other)
        if (is_overwritten(e, to, edge, phi->args[other_edge]))
            return false;
    return true;
}

static void emit_goto(Emitter *e, PtxOperand label)
{
    emit_ptx(e, unit_form(e->fn->unit, "bra.uni"), 1, &label);
}

static void emit_jump(Emitter *e, const IrBlock *from, const IrBlock *to, bool may_fall)
{
    emit_copies(e, from, to);
    if (!may_fall || to->id != from->id + 1)
        emit_goto(e, label_of(e, to));
}

static void emit_branch(Emitter *e, const IrBlock *block)
{
    bool negated = block->succs.items[0]->id == block->id + 1;
    const IrBlock *taken = block->succs.items[negated], *fallen = block->succs.items[!negated];
    bool detour = has_copies(e, block, taken) && !can_copy_early(e, block, taken, fallen);
    PtxOperand target = detour ? new_label(e, arena_printf(e->arena, "$L_%u_else", block->id)) : label_of(e, taken);

    if (!detour)
        emit_copies(e, block, taken);

    PtxOperand guard = emit_register(e, block->last->args[0]);
    guard.negated = negated != detour;
    emit_ptx(e, unit_form(e->fn->unit, "bra"), 1, &target)->guard = guard;
    if (detour) {
        emit_jump(e, block, taken, false);
        place_label(e, target.label);
    }
    emit_jump(e, block, fallen, true);
}

/* A guarded instruction that is still alone in its block gets its guard back, and the block is passed over. */
static bool emit_guarded(Emitter *e, const IrBlock *block)
{
    bool negated = block->succs.items[1]->id == block->id + 1;
    const IrBlock *side = block->succs.items[negated], *join = block->succs.items[!negated];

    if (!side->is_guard || side->id != block->id + 1 || side->preds.count != 1 || side->first->next != side->last ||
        side->first->op == IR_PHI || side->last->op != IR_JUMP || side->succs.items[0] != join ||
        has_copies(e, side, join) || !can_copy_early(e, block, join, side))
        return false;
    emit_copies(e, block, join);

    PtxOperand guard = emit_register(e, block->last->args[0]);
    guard.negated = negated;
    emit_instr(e, side->first);
    e->out->instrs.items[e->out->instrs.count - 1].guard = guard;
    if (join->id != side->id + 1)
        emit_goto(e, label_of(e, join));
    e->passed_over = side;
    return true;
}

static void emit_switch(Emitter *e, const IrBlock *block)
{
    PtxTargets *targets = ARENA_NEW(e->arena, PtxTargets);
    PtxOperand operands[] = {emit_register(e, block->last->args[0]), {.kind = OPERAND_TARGETS, .targets = targets}};

    targets->name = arena_printf(e->arena, "$L_%u_cases", block->id);
    VEC_PUSH(e->arena, e->out->targets, targets);
    emit_ptx(e, unit_form(e->fn->unit, "brx.idx"), 2, operands);
    FOR_EACH_IN (succ, block->succs) {
        PtxOperand label = label_of(e, succ);

        if (has_copies(e, block, succ)) {
            label = new_label(e, arena_printf(e->arena, "$L_%u_to_%u", block->id, succ->id));
            place_label(e, label.label);
            emit_jump(e, block, succ, false);
        }
        VEC_PUSH(e->arena, targets->items, label);
    }
}

static void emit_block(Emitter *e, const IrBlock *block)
{
    if (block->id > 0)
        place_label(e, e->labels[block->id]);
    if (block->no_unroll && block->loop)
        e->pragma = "\"nounroll\"";
    FOR_EACH_INSTR (instr, block) {
        e->loc = instr->loc ? instr->loc : e->loc;
        if (instr->op == IR_JUMP)
            emit_jump(e, block, block->succs.items[0], true);
        else if (instr->op == IR_BRANCH && !emit_guarded(e, block))
            emit_branch(e, block);
        else if (instr->op == IR_SWITCH)
            emit_switch(e, block);
        else if (instr->op != IR_PHI && instr->op != IR_BRANCH)
            emit_instr(e, instr);
    }
}

static PtxFunction *start_function(Arena *arena, const IrFunction *fn)
{
    PtxFunction *out = arena_copy(arena, fn->source, sizeof(*out));

    out->registers = (__typeof__(out->registers)){0};
    out->variables = (PtxVariables){0};
    out->labels = (__typeof__(out->labels)){0};
    out->targets = (__typeof__(out->targets)){0};
    out->instrs = (__typeof__(out->instrs)){0};
    if (fn->assumed.block.x) {
        out->reqntid = fn->assumed.block;
        out->maxntid = (Dim3){0};
    }
    if (fn->register_cap)
        out->maxnreg = fn->register_cap;
    return out;
}

PtxFunction *emit_function(Arena *arena, const IrFunction *fn, PtxModule *module)
{
    IrFunction *selected = emit_select(fn);
    Arena *scratch = arena_new();
    Emitter e = {
        selected, arena, scratch, module, start_function(arena, fn), .liveness = liveness_find(scratch, selected)};

    e.webs = webs_find(scratch, &e.liveness);
    e.registers = ARENA_ARRAY(scratch, unsigned, selected->value_count);
    e.declared = ARENA_ARRAY(scratch, bool, fn->unit->variable_count);
    e.labels = ARENA_ARRAY(scratch, PtxLabel *, selected->blocks.count);
    e.pragma = fn->vendor_spilling ? "\"enable_smem_spilling\"" : NULL;
    FOR_EACH_IN (block, selected->blocks)
        e.labels[block->id] = new_label(&e, arena_printf(e.arena, "$L_%u", block->id)).label;
    FOR_EACH_IN (block, selected->blocks)
        if (block != e.passed_over)
            emit_block(&e, block);
    arena_free(scratch);
    ir_free(selected);
    return e.out;
}
