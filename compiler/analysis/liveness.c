/* Liveness by walking back from each use to the definition. A value is mostly live in blocks that follow each other,
 * so the answer is kept as runs of blocks, and stays small however many values are live at once. */
#include "compiler/analysis/liveness.h"

typedef struct {
    Arena *arena;
    Liveness *liveness;
    unsigned *in, *out; /* by block id: the id of the last value that was found live there */
    IrBlocks work;
} Tracer;

static BlockRuns gather(Arena *arena, const unsigned *marks, const IrValue *value, unsigned last)
{
    BlockRuns runs = {0};

    for (unsigned id = value->def->block->id; id <= last; id++) {
        if (marks[id] != value->id)
            continue;
        if (runs.count && runs.items[runs.count - 1].end == id)
            runs.items[runs.count - 1].end++;
        else
            VEC_PUSH(arena, runs, (BlockRun){id, id + 1});
    }
    return runs;
}

static void trace(Tracer *t, IrValue *value)
{
    unsigned last = 0;

    VEC_FOR_EACH (use, t->liveness->uses[value->id]) {
        if (use->instr->op == IR_PHI)
            t->out[use_block(use)->id] = value->id;
        if (use->instr->op == IR_PHI || use_block(use) != value->def->block)
            VEC_PUSH(t->arena, t->work, use_block(use));
    }
    if (!t->work.count)
        return;
    while (t->work.count) {
        const IrBlock *block = t->work.items[--t->work.count];

        last = MAX(last, block->id);
        if (block == value->def->block || t->in[block->id] == value->id)
            continue;
        t->in[block->id] = value->id;
        FOR_EACH_IN (pred, block->preds) {
            if (t->out[pred->id] != value->id)
                VEC_PUSH(t->arena, t->work, pred);
            t->out[pred->id] = value->id;
        }
    }
    t->liveness->in[value->id] = gather(t->arena, t->in, value, last);
    t->liveness->out[value->id] = gather(t->arena, t->out, value, last);
    if (t->liveness->out[value->id].count)
        VEC_PUSH(t->arena, t->liveness->crossing, value);
}

Liveness liveness_find(Arena *arena, const IrFunction *fn)
{
    Liveness liveness = {fn, uses_find(arena, fn), ARENA_ARRAY(arena, BlockRuns, fn->value_count),
                         .out = ARENA_ARRAY(arena, BlockRuns, fn->value_count)};
    Tracer t = {arena, &liveness, ARENA_ARRAY(arena, unsigned, fn->blocks.count),
                .out = ARENA_ARRAY(arena, unsigned, fn->blocks.count)};

    FOR_ALL_INSTRS (instr, fn)
        for (unsigned i = 0; i < instr->result_count; i++)
            trace(&t, instr->results[i]);
    return liveness;
}

/* The end of the run that has the block; 0 if none has. */
static unsigned run_end(const BlockRuns *runs, const IrBlock *block)
{
    size_t low = 0, high = runs->count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (runs->items[middle].end <= block->id)
            low = middle + 1;
        else
            high = middle;
    }
    return low < runs->count && runs->items[low].begin <= block->id ? runs->items[low].end : 0;
}

bool liveness_is_in(const Liveness *liveness, const IrValue *value, const IrBlock *block)
{
    return run_end(&liveness->in[value->id], block);
}

bool liveness_is_out(const Liveness *liveness, const IrValue *value, const IrBlock *block)
{
    return liveness_out_until(liveness, value, block);
}

unsigned liveness_out_until(const Liveness *liveness, const IrValue *value, const IrBlock *block)
{
    return run_end(&liveness->out[value->id], block);
}

IrValues liveness_list(Arena *arena, const Liveness *liveness, const IrBlock *block, LiveSide side)
{
    const BlockRuns *runs = side == LIVE_IN ? liveness->in : liveness->out;
    IrValues values = {0};

    VEC_FOR_EACH (value, liveness->crossing)
        if (run_end(&runs[(*value)->id], block))
            VEC_PUSH(arena, values, *value);
    return values;
}

bool liveness_is_after(const Liveness *liveness, const IrValue *value, const IrInstr *instr)
{
    if (!cfg_precedes(value->def, instr))
        return false;
    if (liveness_is_out(liveness, value, instr->block))
        return true;
    VEC_FOR_EACH (use, liveness->uses[value->id])
        if (use->instr->block == instr->block && use->instr->op != IR_PHI && use->instr->position > instr->position)
            return true;
    return false;
}

bool liveness_interfere(const Liveness *liveness, const IrValue *a, const IrValue *b)
{
    const IrValue *first = a->id < b->id ? a : b;
    const IrInstr *second = (first == a ? b : a)->def;

    return first->def == second || (second->op == IR_PHI && first->def->block == second->block) ||
           liveness_is_after(liveness, first, second);
}
