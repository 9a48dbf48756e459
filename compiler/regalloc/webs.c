/* Joins each tied result with its argument, which emit_select has made safe. Then joins each phi with its arguments
 * where that is safe, the deepest loops first, since their copies cost most. */
#include "compiler/regalloc/webs.h"

enum { MAX_PAIRS = 1 << 14 };

static bool webs_interfere(const Liveness *liveness, const Web *a, const Web *b)
{
    if (a->members.count * b->members.count > MAX_PAIRS)
        return true;
    VEC_FOR_EACH (x, a->members)
        VEC_FOR_EACH (y, b->members)
            if (liveness_interfere(liveness, *x, *y))
                return true;
    return false;
}

static void merge(Arena *arena, Web **webs, Web *a, Web *b)
{
    if (!b || a == b)
        return;

    Web *large = a->members.count >= b->members.count ? a : b, *small = large == a ? b : a;
    VEC_FOR_EACH (member, small->members) {
        VEC_PUSH(arena, large->members, *member);
        webs[(*member)->id] = large;
    }
}

static void join(Arena *arena, const Liveness *liveness, Web **webs, Web *a, Web *b)
{
    if (b && a != b && !webs_interfere(liveness, a, b))
        merge(arena, webs, a, b);
}

static unsigned depth_of(const IrBlock *block)
{
    return block->loop ? block->loop->depth : 0;
}

Web **webs_find(Arena *arena, const Liveness *liveness)
{
    const IrFunction *fn = liveness->fn;
    Web **webs = ARENA_ARRAY(arena, Web *, fn->value_count), *singles = ARENA_ARRAY(arena, Web, fn->value_count);
    unsigned deepest = 0;

    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->result_count; i++) {
            unsigned id = instr->results[i]->id;

            singles[id] = (Web){{&instr->results[i], 1, 1}, id};
            webs[id] = &singles[id];
        }
        deepest = MAX(deepest, depth_of(instr->block));
    }
    FOR_ALL_INSTRS (instr, fn)
        for (unsigned i = 0; ir_is_tied(instr) && i < instr->result_count; i++)
            merge(arena, webs, webs[instr->results[i]->id], webs[instr->args[i]->id]);
    for (unsigned depth = deepest + 1; depth-- > 0;)
        FOR_EACH_IN (block, fn->blocks)
            FOR_EACH_PHI (phi, block)
                for (unsigned i = 0; i < phi->arg_count; i++)
                    if (depth_of(block->preds.items[i]) == depth)
                        join(arena, liveness, webs, webs[phi->results[0]->id], webs[phi->args[i]->id]);
    return webs;
}
