/* Liveness by walking back from each use to the definition, which costs no more than the answer's size. */
#include "compiler/analysis/liveness.h"

/* Values come in order, so a repeat is the last item. */
static bool add_once(IrValues *list, IrValue *value)
{
    if (list->count && list->items[list->count - 1] == value)
        return false;
    VEC_PUSH(NULL, *list, value);
    return true;
}

static void trace(Arena *arena, Liveness *liveness, IrValue *value, IrBlocks *work)
{
    VEC_FOR_EACH (use, liveness->uses[value->id]) {
        if (use->instr->op == IR_PHI)
            add_once(&liveness->out[use_block(use)->id], value);
        VEC_PUSH(arena, *work, use_block(use));
    }
    while (work->count) {
        const IrBlock *block = work->items[--work->count];

        if (block == value->def->block || !add_once(&liveness->in[block->id], value))
            continue;
        FOR_EACH_IN (pred, block->preds)
            if (add_once(&liveness->out[pred->id], value))
                VEC_PUSH(arena, *work, pred);
    }
}

/* The lists grow on the heap, as an arena would keep every smaller size too. */
static void move_to_arena(Arena *arena, IrValues *list)
{
    IrValues moved = {arena_copy(arena, list->items, list->count * sizeof(IrValue *)), list->count, list->count};

    VEC_FREE(*list);
    *list = moved;
}

Liveness liveness_find(Arena *arena, const IrFunction *fn)
{
    Liveness liveness = {fn, uses_find(arena, fn), ARENA_ARRAY(arena, IrValues, fn->blocks.count),
                         ARENA_ARRAY(arena, IrValues, fn->blocks.count)};
    IrBlocks work = {0};

    FOR_ALL_INSTRS (instr, fn)
        for (unsigned i = 0; i < instr->result_count; i++)
            trace(arena, &liveness, instr->results[i], &work);
    FOR_EACH_IN (block, fn->blocks) {
        move_to_arena(arena, &liveness.in[block->id]);
        move_to_arena(arena, &liveness.out[block->id]);
    }
    return liveness;
}

static bool contains(const IrValues *list, const IrValue *value)
{
    size_t low = 0, high = list->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (list->items[middle]->id < value->id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < list->count && list->items[low] == value;
}

bool liveness_interfere(const Liveness *liveness, const IrValue *a, const IrValue *b)
{
    const IrValue *first = a->id < b->id ? a : b;
    const IrInstr *second = (first == a ? b : a)->def;

    if (first->def == second || (second->op == IR_PHI && first->def->block == second->block))
        return true;
    if (!cfg_dominates(first->def->block, second->block))
        return false;
    if (contains(&liveness->out[second->block->id], first))
        return true;
    VEC_FOR_EACH (use, liveness->uses[first->id])
        if (use->instr->block == second->block && use->instr->op != IR_PHI && use->instr->position > second->position)
            return true;
    return false;
}
