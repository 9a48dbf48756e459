/* Evaluates a value for all threads at once. An object's address counts as ORIGIN, in every state space. */
#include "compiler/analysis/threads.h"

#include <string.h>

enum { ORIGIN = 1 << 24, MAX_DEPTH = 64, MAX_TESTS = 16 };

Threads threads_new(Arena *arena, const IrFunction *fn, Dim3 block)
{
    return (Threads){arena, block, (unsigned)dim3_count(block),
                     .known = ARENA_ARRAY(arena, const uint64_t *, fn->value_count)};
}

static bool read_special(const Threads *threads, PtxSpecial special, uint64_t *values)
{
    Dim3 block = threads->block;

    for (unsigned t = 0; t < threads->count && special <= SREG_NTID_Z; t++)
        values[t] = (uint32_t[]){
            t % block.x, t / block.x % block.y, t / block.x / block.y, block.x, block.y, block.z}[special - SREG_TID_X];
    for (unsigned t = 0; t < threads->count && special == SREG_LANEID; t++)
        values[t] = t % WARP_THREADS;
    return special <= SREG_NTID_Z || special == SREG_LANEID;
}

static bool compute(Threads *threads, const IrInstr *instr, uint64_t *values)
{
    const uint64_t *columns[4];
    uint64_t args[4];

    for (unsigned i = 0; i < instr->arg_count; i++) {
        columns[i] = threads_values(threads, instr->args[i]);
        if (!columns[i])
            return false;
    }
    for (unsigned t = 0; t < threads->count; t++) {
        for (unsigned i = 0; i < instr->arg_count; i++)
            args[i] = columns[i][t];
        if (!ir_evaluate(instr, args, &values[t]))
            return false;
    }
    return true;
}

static const IrValue *first_value(const IrInstr *phi)
{
    unsigned first = 0;

    for (unsigned i = 1; i < phi->arg_count; i++)
        first = phi->block->preds.items[i]->id < phi->block->preds.items[first]->id ? i : first;
    return phi->args[first];
}

/* Follows one thread from the dominator of a phi's block. False if its way is long, or depends on more. */
static bool follow(Threads *threads, const IrInstr *phi, unsigned thread, uint64_t *value)
{
    const IrBlock *block = phi->block->dominator;

    for (int step = 0; step < MAX_DEPTH && block->id < phi->block->id; step++) {
        const uint64_t *tests = block->last->op == IR_BRANCH ? threads_values(threads, block->last->args[0]) : NULL;

        if (!tests && block->last->op != IR_JUMP)
            return false;

        const IrBlock *next = block->succs.items[tests && !tests[thread]];
        if (next->id <= block->id)
            return false;
        if (next == phi->block) {
            const uint64_t *values = threads_values(threads, phi->args[cfg_index_of(&next->preds, block)]);

            *value = values ? values[thread] : 0;
            return values;
        }
        block = next;
    }
    return false;
}

static const uint64_t *merge(Threads *threads, const IrInstr *phi)
{
    FOR_EACH_IN (pred, phi->block->preds)
        if (pred->id >= phi->block->id)
            return NULL;

    uint64_t *values = ARENA_ARRAY(threads->arena, uint64_t, threads->count);
    for (unsigned t = 0; t < threads->count; t++)
        if (!follow(threads, phi, t, &values[t]))
            return NULL;
    return values;
}

static const uint64_t *derive(Threads *threads, const IrValue *value)
{
    const IrInstr *def = value->def;

    if (def && def->op == IR_CVTA)
        return threads_values(threads, def->args[0]);
    if (def && def->op == IR_PHI && threads->first_trip)
        return threads_values(threads, first_value(def));
    if (def && def->op == IR_PHI)
        return merge(threads, def);
    if (value->kind == VALUE_UNDEFINED || (value->variable && threads->shuns_addresses) ||
        (def && def->op != IR_SPECIAL && !ir_is_arithmetic(def->op)))
        return NULL;

    uint64_t *values = ARENA_ARRAY(threads->arena, uint64_t, threads->count);
    for (unsigned t = 0; !def && t < threads->count; t++)
        values[t] = value->variable ? ORIGIN : value->constant;
    return !def || (def->op == IR_SPECIAL ? read_special(threads, def->index, values) : compute(threads, def, values))
               ? values
               : NULL;
}

const uint64_t *threads_values(Threads *threads, const IrValue *value)
{
    static const uint64_t unknown = 0; /* only its address is used */

    if (!value->def && value != threads->last_leaf) {
        threads->last_leaf = value;
        threads->last_values = derive(threads, value);
    }
    if (!value->def)
        return threads->last_values;
    if (!threads->known[value->id]) {
        const uint64_t *values = ++threads->depth <= MAX_DEPTH ? derive(threads, value) : NULL;

        threads->depth--;
        threads->known[value->id] = values ? values : &unknown;
    }
    return threads->known[value->id] == &unknown ? NULL : threads->known[value->id];
}

int64_t *threads_offsets(Threads *threads, const IrInstr *access)
{
    const uint64_t *addresses = threads_values(threads, access->args[0]);
    int64_t *offsets = addresses ? ARENA_ARRAY(threads->arena, int64_t, threads->count) : NULL;

    for (unsigned t = 0; offsets && t < threads->count; t++)
        offsets[t] = sign_extend(addresses[t] + (uint64_t)access->offset - ORIGIN, 32);
    return offsets;
}

const bool *threads_find_runners(Threads *threads, Arena *arena, const IrBlock *block)
{
    bool *runs = ARENA_ARRAY(arena, bool, threads->count);

    memset(runs, true, threads->count);
    for (int step = 0; step < MAX_TESTS && block->id; step++, block = block->dominator) {
        const IrBlock *pred = block->preds.items[0];
        const uint64_t *tests = block->preds.count == 1 && pred->last->op == IR_BRANCH
                                    ? threads_values(threads, pred->last->args[0])
                                    : NULL;

        for (unsigned t = 0; tests && t < threads->count; t++)
            runs[t] &= pred->succs.items[!tests[t]] == block;
    }
    return runs;
}
