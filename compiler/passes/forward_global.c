/* forward-global: a thread that passes over its elements of a buffer several times keeps them in registers. The loops
 * of those passes are unrolled, so that each element has an address of its own, and transform/forward.h does the rest.
 */
#include "compiler/analysis/memory.h"
#include "compiler/analysis/sectors.h"
#include "compiler/analysis/threads.h"
#include "compiler/context/caps.h"
#include "compiler/context/launch_values.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/buffers.h"
#include "compiler/transform/forward.h"
#include "compiler/transform/relative.h"
#include "compiler/transform/settle.h"
#include "compiler/transform/simplify.h"
#include "compiler/transform/unroll.h"

#include <string.h>

enum { MAX_NESTING = 3, MAX_STARTS = 32 };

static const UnrollLimits limits = {.trips = 160, .size = 8000, .total = 24000};

/* Whether the buffer is accessed in more than one loop, or in one and outside it. */
static bool is_passed_again(const Object *object)
{
    VEC_FOR_EACH (access, object->accesses)
        if ((*access)->block->loop != object->accesses.items[0]->block->loop)
            return true;
    return false;
}

static unsigned unroll_passes(IrFunction *fn)
{
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, fn);
    bool *wanted = ARENA_ARRAY(arena, bool, fn->loops.count);

    VEC_FOR_EACH (object, memory.objects) {
        if (object->variable->space != SPACE_PARAM || !is_passed_again(object))
            continue;
        VEC_FOR_EACH (access, object->accesses) {
            const IrLoop *loop = (*access)->block->loop;

            if (loop && loop->is_innermost)
                wanted[loop->id] = true;
        }
    }

    unsigned count = unroll_loops(fn, ranges_find(arena, fn), wanted, limits);
    arena_free(arena);
    return count;
}

/* The front end unrolls a loop by four, after a loop for the rest, whose trips may differ between threads. Each pass
 * thus starts its main loop at a phi of its own. Those that come to the same for every thread are made one. */
static void merge_starts(IrFunction *fn)
{
    Arena *arena = arena_new();
    Threads threads = threads_new(arena, fn, fn->assumed.block);
    const Ranges *ranges = ranges_find(arena, fn);
    IrValues starts = {0};
    IrInstrs merged = {0};

    FOR_ALL_INSTRS (phi, fn) {
        IrValue *start = phi->op == IR_PHI && starts.count < MAX_STARTS ? phi->results[0] : NULL;
        const uint64_t *own =
            start && range_is_natural(ranges_of(ranges, start)) ? threads_values(&threads, start) : NULL;

        VEC_FOR_EACH (other, starts)
            if (own && !start->replacement && (*other)->bits == start->bits &&
                cfg_dominates((*other)->def->block, phi->block) &&
                !memcmp(own, threads_values(&threads, *other), threads.count * sizeof(*own)))
                start->replacement = *other;
        if (own && !start->replacement)
            VEC_PUSH(arena, starts, start);
        else if (own)
            VEC_PUSH(arena, merged, phi);
    }
    VEC_FOR_EACH (phi, merged)
        ir_remove(*phi);
    arena_free(arena);
    simplify(fn);
}

/* The simplifier would merge read-only loads unasked, and so hide what the unrolling gained. */
static void hold_read_only_loads(IrFunction *fn, bool holds)
{
    FOR_ALL_INSTRS (instr, fn)
        if (instr->op == IR_LOAD && forward_is_candidate(instr))
            instr->effects = holds ? PTX_READS : build_access_effects(instr->form);
}

/* A load that hits the first cache costs little, so it is not worth resident warps. */
static bool is_worth_warps(const PassContext *ctx, const Forwarded *forwarded)
{
    unsigned threads = WARP_THREADS * context_resident_warps(ctx, &ctx->current.resources);

    return forwarded->stores || 4 * forwarded->words * threads > FIRST_CACHE_BYTES;
}

static void judge(PassContext *ctx, IrFunction *fn, const Forwarded *forwarded, const IrFunction *unrolled)
{
    caps_release(ctx, fn);

    Version version = caps_settle(ctx, context_measure(ctx, fn));
    const char *objection = context_objection(ctx, &version);

    if (!objection && !context_is_forced(ctx)) {
        if (context_time(ctx, &version) > cost_time(ctx, unrolled, &ctx->current.resources))
            objection = "the cost model expects no gain";
        else if (caps_may_add_wave(ctx, &version) && !forwarded->stores)
            objection = "the grid might no longer be resident all at once";
        else if ((caps_loses_warps(ctx, &version) || caps_spills_more(ctx, &version)) &&
                 !is_worth_warps(ctx, forwarded))
            objection = "it would cost resident warps or spills, and the cache holds the elements anyway";
    }
    if (objection) {
        context_remark(ctx, NULL, "declined to keep %u words in registers: %s", forwarded->words, objection);
        return;
    }
    context_adopt(ctx, version);
    context_remark(ctx, NULL, "%u words stay in registers, which saves %u loads and %u stores", forwarded->words,
                   forwarded->loads, forwarded->stores);
}

void pass_forward_global(PassContext *ctx)
{
    IrFunction *fn = launch_values_for_pass(ctx);

    if (!fn)
        return;
    hold_read_only_loads(fn, true);
    relative_cancel(fn);
    for (int depth = 0; depth < MAX_NESTING && unroll_passes(fn); depth++)
        continue;
    settle_tests(fn);
    if (fn->assumed.block.x)
        merge_starts(fn);

    /* The cost model must guess the trips of the current kernel's loops, so this is the fairer measure. */
    const IrFunction *unrolled = ir_clone(fn);
    Forwarded forwarded = forward_accesses(fn);
    if (forwarded.loads + forwarded.stores) {
        hold_read_only_loads(fn, false);
        buffers_optimise(fn);
        judge(ctx, fn, &forwarded, unrolled);
    } else if (forwarded.blocked) {
        context_remark(ctx, forwarded.blocked, "declined: another thread may touch this one's elements here");
    } else {
        context_remark(ctx, NULL, "nothing to do: no thread is seen to come back to an element of a buffer");
    }
}
