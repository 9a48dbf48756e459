/* A branch on a value that differs between threads makes all up to its post-dominator divergent, and so every value
 * that is made there or merged at its end. The two are propagated until nothing changes. */
#include "compiler/analysis/uniformity.h"

typedef struct {
    Arena *arena;
    const IrFunction *fn;
    Trust trust;
    const bool *matters; /* by block id: a thread that goes elsewhere counts as gone */
    unsigned exit;       /* the id of a node that every way out leads to */
    unsigned *number;    /* in a postorder of the reversed graph, from 1; 0 where no way leads out */
    unsigned *post_dominator;
    bool *together, *is_join, *is_spread; /* by block id */
    bool *differs;                        /* by value id */
} Uniformity;

bool uniformity_is_full_barrier(const IrInstr *instr)
{
    if (!ir_is_ptx(instr, OP_BAR) && !ir_is_ptx(instr, OP_BARRIER))
        return false;

    const PtxForm *form = instr->form;
    unsigned operands = instr->source ? instr->source->operand_count : instr->arg_count;
    if (ptx_has(form, MOD_WARP) || ptx_has(form, MOD_CLUSTER) || ptx_has(form, MOD_ARRIVE) ||
        ptx_has(form, MOD_UNKNOWN))
        return false;
    return operands == (ptx_has(form, MOD_RED) ? 3 : 1);
}

static unsigned count_succs(const Uniformity *u, const IrBlock *block)
{
    unsigned count = 0;

    FOR_EACH_IN (succ, block->succs)
        count += u->matters[succ->id];
    return count;
}

static bool leads_out(const Uniformity *u, const IrBlock *block)
{
    return u->matters[block->id] && count_succs(u, block) < MAX(block->succs.count, 1);
}

static IrBlocks reversed_postorder(Uniformity *u)
{
    IrBlocks order = {0}, stack = {0};
    unsigned *visited = ARENA_ARRAY(u->arena, unsigned, u->exit); /* preds looked at, plus one */

    FOR_EACH_IN (root, u->fn->blocks) {
        if (leads_out(u, root) && !visited[root->id]++)
            VEC_PUSH(u->arena, stack, root);
        while (stack.count) {
            IrBlock *block = stack.items[stack.count - 1];
            unsigned next = visited[block->id]++ - 1;

            if (next >= block->preds.count) {
                VEC_PUSH(u->arena, order, stack.items[--stack.count]);
                u->number[block->id] = (unsigned)order.count;
            } else if (!visited[block->preds.items[next]->id]) {
                visited[block->preds.items[next]->id] = 1;
                VEC_PUSH(u->arena, stack, block->preds.items[next]);
            }
        }
    }
    u->number[u->exit] = u->exit + 1;
    return order;
}

static unsigned meet(const Uniformity *u, unsigned a, unsigned b)
{
    while (a != b) {
        if (u->number[a] < u->number[b])
            a = u->post_dominator[a];
        else
            b = u->post_dominator[b];
    }
    return a;
}

static void find_post_dominators(Uniformity *u)
{
    IrBlocks order = reversed_postorder(u);
    bool *done = ARENA_ARRAY(u->arena, bool, u->exit);

    for (unsigned id = 0; id < u->exit; id++)
        u->post_dominator[id] = u->exit;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = order.count; i-- > 0;) {
            const IrBlock *block = order.items[i];
            unsigned found = leads_out(u, block) ? u->exit : UINT32_MAX;

            /* A thread that enters an endless loop never comes to any later block. */
            FOR_EACH_IN (succ, block->succs) {
                if (u->matters[succ->id] && !u->number[succ->id])
                    found = u->exit;
                else if (done[succ->id])
                    found = found == UINT32_MAX ? succ->id : meet(u, found, succ->id);
            }
            changed |= !done[block->id] || found != u->post_dominator[block->id];
            u->post_dominator[block->id] = found;
            done[block->id] = true;
        }
    }
}

static void spread(Uniformity *u, IrBlock *branch)
{
    unsigned join = u->post_dominator[branch->id];
    bool *seen = memory_new(u->exit, sizeof(bool));
    IrBlocks work = {0};

    u->is_spread[branch->id] = u->is_join[join] = true;
    VEC_PUSH(NULL, work, branch);
    while (work.count) {
        const IrBlock *block = work.items[--work.count];

        FOR_EACH_IN (succ, block->succs) {
            if (succ->id == join || seen[succ->id] || !u->matters[succ->id])
                continue;
            seen[succ->id] = true;
            u->together[succ->id] = false;
            VEC_PUSH(NULL, work, succ);
        }
    }
    VEC_FREE(work);
    free(seen);
}

static bool result_differs(const Uniformity *u, const IrInstr *instr)
{
    if (!u->together[instr->block->id] || (instr->op == IR_PHI && u->is_join[instr->block->id]))
        return true;
    if (instr->op == IR_SPECIAL)
        return instr->index < SREG_NTID_X || instr->index > SREG_NCTAID_Z;
    if (uniformity_is_full_barrier(instr))
        return u->trust == TRUST_NOTHING;
    if (instr->effects && !(u->trust == TRUST_MEMORY && instr->op == IR_LOAD && instr->effects == PTX_READS &&
                            (instr->form->space == SPACE_GLOBAL || instr->form->space == SPACE_SHARED)))
        return true;
    for (unsigned i = 0; i < instr->arg_count; i++)
        if (u->differs[instr->args[i]->id] || instr->args[i]->kind == VALUE_UNDEFINED)
            return true;
    return false;
}

static bool propagate(Uniformity *u, IrBlock *block)
{
    bool changed = false;

    FOR_EACH_INSTR (instr, block) {
        for (unsigned i = 0; i < instr->result_count; i++) {
            bool *differs = &u->differs[instr->results[i]->id];

            if (!*differs && result_differs(u, instr))
                *differs = changed = true;
        }
    }
    if (u->is_spread[block->id] || count_succs(u, block) < 2 || !result_differs(u, block->last))
        return changed;
    spread(u, block);
    return true;
}

static Uniformity start(Arena *arena, const IrFunction *fn, const bool *matters, Trust trust)
{
    unsigned count = (unsigned)fn->blocks.count;
    Uniformity u = {arena,
                    fn,
                    trust,
                    matters,
                    count,
                    ARENA_ARRAY(arena, unsigned, count + 1),
                    ARENA_ARRAY(arena, unsigned, count + 1),
                    arena_copy(arena, matters, count),
                    ARENA_ARRAY(arena, bool, count + 1),
                    ARENA_ARRAY(arena, bool, count),
                    ARENA_ARRAY(arena, bool, fn->value_count)};

    find_post_dominators(&u);
    return u;
}

IrBlock **uniformity_post_dominators(Arena *arena, const IrFunction *fn)
{
    bool *everywhere = ARENA_ARRAY(arena, bool, fn->blocks.count);
    IrBlock **blocks = ARENA_ARRAY(arena, IrBlock *, fn->blocks.count);

    FOR_EACH_IN (block, fn->blocks)
        everywhere[block->id] = true;

    Uniformity u = start(arena, fn, everywhere, TRUST_NOTHING);
    for (unsigned id = 0; id < u.exit; id++)
        blocks[id] = u.post_dominator[id] == u.exit ? NULL : fn->blocks.items[u.post_dominator[id]];
    return blocks;
}

bool *uniformity_find(Arena *arena, const IrFunction *fn, const bool *matters, Trust trust)
{
    Uniformity u = start(arena, fn, matters, trust);

    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_IN (block, fn->blocks)
            changed |= matters[block->id] && propagate(&u, block);
    }
    return u.together;
}
