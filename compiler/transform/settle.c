#include "compiler/transform/settle.h"

#include "compiler/analysis/threads.h"
#include "compiler/transform/simplify.h"

/* Each value that is looked at takes a word for every thread. */
enum { MOST_WORDS = 1 << 22 };

typedef struct {
    IrInstr *test;
    bool truth;
} Settled;

static bool is_settled(Threads *threads, const IrInstr *test, bool *truth)
{
    const uint64_t *values = threads_values(threads, test->results[0]);
    const bool *runs = values ? threads_find_runners(threads, threads->arena, test->block) : NULL;
    bool seen[2] = {false, false};

    for (unsigned t = 0; runs && t < threads->count; t++)
        seen[values[t] != 0] |= runs[t];
    *truth = seen[true];
    return seen[false] != seen[true];
}

void settle_tests(IrFunction *fn)
{
    if (!fn->assumed.block.x || fn->value_count * dim3_count(fn->assumed.block) > MOST_WORDS)
        return;

    Arena *arena = arena_new();
    Threads threads = threads_new(arena, fn, fn->assumed.block);
    VEC(Settled) found = {0};
    bool truth;

    threads.shuns_addresses = true;
    FOR_ALL_INSTRS (instr, fn)
        if (ir_is_compare(instr->op) && is_settled(&threads, instr, &truth))
            VEC_PUSH(arena, found, (Settled){instr, truth});
    VEC_FOR_EACH (settled, found)
        ir_replace(settled->test, ir_constant(fn, 1, settled->truth));
    if (found.count)
        simplify(fn);
    arena_free(arena);
}
