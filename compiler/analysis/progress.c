/* Two kinds of loop are known: one whose trips are settled when it starts, and one that repeats a compare-and-swap with
 * the value that it has just found, which succeeds as soon as the others leave the word alone. */
#include "compiler/analysis/progress.h"

enum { MAX_SLICE = 64, CAS_ADDRESS = 0, CAS_EXPECTED = 1 };

/* Whether the loop makes the value from its own counters and from what came before it, with no look at memory. */
static bool is_settled(const IrLoop *loop, const IrValue *value)
{
    const IrInstr *slice[MAX_SLICE];
    size_t count = 0;

    if (loop_defines(loop, value))
        slice[count++] = value->def;
    for (size_t next = 0; next < count; next++) {
        const IrInstr *instr = slice[next];

        if (instr->effects || (instr->op == IR_PHI && (instr->block != loop->header || instr->arg_count != 2)))
            return false;
        for (unsigned i = 0; i < instr->arg_count; i++) {
            size_t at = 0;

            if (!loop_defines(loop, instr->args[i]))
                continue;
            while (at < count && slice[at] != instr->args[i]->def)
                at++;
            if (at == MAX_SLICE)
                return false;
            if (at == count)
                slice[count++] = instr->args[i]->def;
        }
    }
    return true;
}

static bool is_on_every_trip(const IrLoop *loop, const IrBlock *block)
{
    FOR_EACH_IN (pred, loop->header->preds)
        if (loop_contains(loop, pred) && !cfg_dominates(block, pred))
            return false;
    return true;
}

static bool is_exit(const IrLoop *loop, const IrBlock *block)
{
    FOR_EACH_IN (succ, block->succs)
        if (!loop_contains(loop, succ))
            return true;
    return false;
}

/* Every exit must be settled: a loop that also counts its tries may still be waiting. */
static bool is_counted(const IrLoop *loop)
{
    bool has_exit = false;

    FOR_EACH_IN (block, loop->blocks) {
        if (!is_exit(loop, block))
            continue;
        if (!is_on_every_trip(loop, block) || !is_settled(loop, block->last->args[0]))
            return false;
        has_exit = true;
    }
    return has_exit;
}

/* Whether `found` comes from a compare-and-swap of one word, which on the next trip expects just that. */
static bool is_expected_next(const IrLoop *loop, const IrValue *found, const IrValue *expected)
{
    const IrInstr *swap = found->def, *phi = ir_defined_by(expected, IR_PHI);

    if (!ir_is_ptx(swap, OP_ATOM) || !ptx_has(swap->form, MOD_CAS) || swap->arg_count != 3 ||
        swap->args[CAS_EXPECTED] != expected || loop_defines(loop, swap->args[CAS_ADDRESS]) || !phi ||
        phi->block != loop->header)
        return false;
    for (unsigned i = 0; i < phi->arg_count; i++)
        if (loop_contains(loop, phi->block->preds.items[i]) && phi->args[i] != found)
            return false;
    return true;
}

static bool ends_on_success(const IrLoop *loop, const IrBlock *block)
{
    const IrInstr *test = block->last->op == IR_BRANCH ? block->last->args[0]->def : NULL;

    return test && (test->op == IR_EQ || test->op == IR_NE) &&
           !loop_contains(loop, block->succs.items[test->op == IR_NE]) && is_on_every_trip(loop, block) &&
           (is_expected_next(loop, test->args[0], test->args[1]) ||
            is_expected_next(loop, test->args[1], test->args[0]));
}

static bool is_retry(const IrLoop *loop)
{
    FOR_EACH_IN (block, loop->blocks)
        if (ends_on_success(loop, block))
            return true;
    return false;
}

const bool *progress_find_open_ended(Arena *arena, const IrFunction *fn)
{
    bool *is_open = ARENA_ARRAY(arena, bool, fn->blocks.count);

    FOR_EACH_IN (block, fn->blocks)
        is_open[block->id] = fn->irreducible;
    VEC_FOR_EACH (loop, fn->loops)
        if (!is_open[(*loop)->header->id] && !is_counted(*loop) && !is_retry(*loop))
            FOR_EACH_IN (block, (*loop)->blocks)
                is_open[block->id] = true;
    return is_open;
}
