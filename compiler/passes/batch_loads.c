/* batch-loads: a thread starts many loads from global memory before it waits for the first. Left alone, ptxas keeps
 * few in flight, so that many warps fit. That starves a grid that has few warps, and a loop that does little but load.
 *
 * The pass runs several trips of a loop as one, moves the loads to the front, and lets ptxas take the registers. */
#include "compiler/context/caps.h"
#include "compiler/context/launch_values.h"
#include "compiler/context/launches.h"
#include "compiler/passes/passes.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/batches.h"
#include "compiler/transform/buffers.h"
#include "compiler/transform/simplify.h"
#include "compiler/transform/unroll.h"

/* The pass's words are FEWEST_WORDS and its doubles. */
enum { FEWEST_WORDS = 16, USUAL_WORDS = 32, MAX_NESTING = 3, MOST_TRIPS = 64, MOST_INSTRS = 3000 };

enum { SPARE_REGISTERS = 4, REGISTER_STEP = 8 };

/* The front end leaves a loop of so few trips for the rest of one that it has unrolled. */
enum { REMAINDER_TRIPS = 3 };
/* Each loop costs a pass over the whole kernel, so a long kernel has only its first loops unrolled. */
enum { MOST_REWRITTEN = 1 << 17 };

/* With no more warps in the grid, no GPU is short of registers for them. */
enum { MOST_WARPS_FOR_AUTO = 1024 };

/* How many trips load so many words; 0 for a loop that is not worth unrolling. */
static unsigned trips_for(const IrLoop *loop, unsigned words)
{
    unsigned bytes = 0, size = 0, trips = 1;

    FOR_EACH_IN (block, loop->blocks) {
        FOR_EACH_INSTR (instr, block) {
            bytes += batches_take(instr) ? MAX(ir_access_bytes(instr), 4) : 0;
            size++;
        }
    }
    while (trips < MOST_TRIPS && 2 * trips * bytes <= 4 * words && 2 * trips * size <= MOST_INSTRS)
        trips *= 2;
    return bytes && loop->is_innermost ? trips : 0;
}

/* Without its loop, a load is also seen to be the same in each trip of the loop around. */
static unsigned unroll_short_loops(IrFunction *fn, unsigned words)
{
    Arena *arena = arena_new();
    Ranges *ranges = ranges_find(arena, fn);
    bool *wanted = ARENA_ARRAY(arena, bool, fn->loops.count);

    VEC_FOR_EACH (loop, fn->loops)
        wanted[(*loop)->id] = trips_for(*loop, words);

    unsigned count = unroll_loops(fn, ranges, wanted, (UnrollLimits){words / 2, MOST_INSTRS, 4 * MOST_INSTRS});
    arena_free(arena);
    return count;
}

/* What is left of a loop after its long trips gets shorter ones. */
static unsigned unroll_long_loops(IrFunction *fn, unsigned words)
{
    size_t rewritten = 0;
    Arena *arena = arena_new();
    const Ranges *ranges = ranges_find(arena, fn);
    IrBlocks headers = {0};
    unsigned count = 0;

    VEC_FOR_EACH (loop, fn->loops) {
        uint64_t most = ranges_trips(ranges, *loop);

        if (!most || most > REMAINDER_TRIPS)
            VEC_PUSH(arena, headers, (*loop)->header);
    }
    FOR_EACH_IN (header, headers) {
        unsigned trips = trips_for(header->loop, words);

        if (trips > 1 && (rewritten += fn->instr_count) > MOST_REWRITTEN)
            break;
        count += trips > 1 && unroll_partly(fn, header->loop, trips);
        if (trips >= 8)
            unroll_partly(fn, header->loop, trips / 4);
    }
    arena_free(arena);
    simplify(fn);
    return count;
}

static Strings list_words(Arena *arena, const IrFunction *fn)
{
    unsigned straight = 0, most = 0;
    Strings words = {0};

    FOR_ALL_INSTRS (instr, fn) {
        straight += batches_take(instr) ? (ir_access_bytes(instr) + 3) / 4 : 0;
        most = batches_take(instr) && instr->block->loop ? 8 * FEWEST_WORDS : most;
    }
    /* Coarsening may yet multiply the loads. */
    most = MAX(most, MIN(8 * straight, 4 * FEWEST_WORDS));
    for (unsigned each = FEWEST_WORDS; each <= most; each *= 2)
        VEC_PUSH(arena, words, arena_printf(arena, "%u", each));
    return words;
}

/* ptxas takes a cap as leave to use so many registers. With no cap it would undo the batches, and with the highest it
 * would load all that it can at once. */
static Version measure_with_room(PassContext *ctx, IrFunction *fn)
{
    caps_release(ctx, fn);

    unsigned limit = context_register_limit(ctx, fn);
    unsigned needed = regalloc_estimate(fn, limit).registers + SPARE_REGISTERS;
    fn->register_cap = MIN(limit, MAX((unsigned)align_up(needed, REGISTER_STEP), FULL_OCCUPANCY_REGISTERS));

    Version version = context_measure(ctx, fn);
    if (!version.resources.spill_stores || fn->register_cap == limit)
        return version;
    fn->register_cap = MIN(limit, 2 * fn->register_cap);
    return context_measure(ctx, fn);
}

static const char *find_objection(PassContext *ctx, const Version *version)
{
    const IrAssumptions *launch = &version->fn->assumed;
    uint64_t threads = dim3_count(launch->grid) * dim3_count(launch->block);
    const char *objection = context_objection(ctx, version);

    if (objection || context_is_forced(ctx))
        return objection;
    return !threads || threads > (uint64_t)MOST_WARPS_FOR_AUTO * WARP_THREADS || caps_spills_more(ctx, version)
               ? "a gain is not sure; let `kfarm tune` time it"
               : NULL;
}

void pass_batch_loads(PassContext *ctx)
{
    IrFunction *fn = launch_values_for_pass(ctx);
    unsigned words = ctx->mode > PASS_FIRST_WORD ? FEWEST_WORDS << (ctx->mode - PASS_FIRST_WORD - 1) : USUAL_WORDS;
    unsigned loops = 0;

    if (!fn || context_list(ctx, list_words(ctx->arena, fn)))
        return;
    for (unsigned depth = 0, count = 1; count && depth < MAX_NESTING; depth++)
        loops += count = unroll_short_loops(fn, words);
    buffers_optimise(fn);
    loops += unroll_long_loops(fn, words);
    buffers_optimise(fn);

    unsigned moved = batches_gather(fn, words);
    if (!loops && !moved) {
        context_remark(ctx, NULL, "nothing to do: no global load can start sooner");
        return;
    }
    simplify(fn);

    Version version = measure_with_room(ctx, fn);
    const char *objection = find_objection(ctx, &version);
    if (objection) {
        context_remark(ctx, NULL, "declined: %s", objection);
        return;
    }
    context_adopt(ctx, version);
    context_remark(ctx, NULL, "%u loops unrolled, and %u loads moved up into batches of %u words", loops, moved, words);
}
