/* specialize: builds the kernel for one launch. Arguments and the launch's dimensions become constants, and buffers are
 * known to be distinct and aligned. The pass's words choose among those facts.
 *
 * The constants bound indices and trip counts, which the simplifier and the unroller then use. Unrolling and reusing
 * loads cost registers, so there are three levels, and the boldest that ptxas can hold is taken. */
#include "compiler/analysis/linear.h"
#include "compiler/context/caps.h"
#include "compiler/context/launch_values.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/buffers.h"
#include "compiler/transform/settle.h"
#include "compiler/transform/unroll.h"

enum { MAX_NESTING = 4, SECTOR_BYTES = 32, PLANE_BYTES = 1 << 18, MANY_PLANES = 7 };

typedef enum { LEVEL_CONSTANTS, LEVEL_BUFFERS, LEVEL_LOOPS } Level;

static const UnrollLimits limits = {.trips = 32, .size = 800, .total = 12000};

/* nvcc marks the remainder of a loop that it has unrolled as the user marks one with `#pragma unroll 1`. */
static const UnrollLimits remainder_limits = {.trips = 3, .size = 800, .total = 12000};

typedef struct {
    unsigned loops;
    BufferGains buffers;
} Gains;

static unsigned unroll_innermost(IrFunction *fn, bool no_unroll, UnrollLimits within)
{
    Arena *arena = arena_new();
    bool *wanted = ARENA_ARRAY(arena, bool, fn->loops.count), any = false;

    VEC_FOR_EACH (loop, fn->loops)
        any |= wanted[(*loop)->id] = (*loop)->is_innermost && (*loop)->header->no_unroll == no_unroll;

    unsigned count = any ? unroll_loops(fn, ranges_find(arena, fn), wanted, within) : 0;
    arena_free(arena);
    return count;
}

static Gains optimise(IrFunction *fn, Level level)
{
    Gains gains = {0};

    settle_tests(fn);
    for (unsigned depth = 0, count = level == LEVEL_LOOPS; count && depth < MAX_NESTING; depth++) {
        count = unroll_innermost(fn, true, remainder_limits);
        count += unroll_innermost(fn, false, limits);
        gains.loops += count;
    }
    if (gains.loops)
        settle_tests(fn);
    if (level == LEVEL_CONSTANTS)
        return gains;
    gains.buffers = buffers_optimise(fn);
    return gains;
}

/* The kernel as it came has unknown trip counts, so its cost says nothing; each level is held to the plainest. */
static const char *find_objection(PassContext *ctx, const Version *version, const IrFunction *plainest)
{
    const Resources *before = &context_current(ctx)->resources, *after = &version->resources;
    const char *objection = context_objection(ctx, version);

    if (objection)
        return objection;
    if (caps_spills_more(ctx, version))
        return "it would spill more";
    /* At worst the time goes with the resident warps, as when the grid then takes a second wave. */
    if (caps_loses_warps(ctx, version) && cost_time(ctx, version->fn, before) * context_resident_warps(ctx, before) >
                                              cost_time(ctx, plainest, before) * context_resident_warps(ctx, after))
        return "it would cost more occupancy than it saves work";
    return NULL;
}

/* Whether a thread writes many planes of a volume, in rows of a block that do not fill whole sectors. The neighbouring
 * blocks then complete each other's sectors in the cache, which works only while they keep in step. Read-only loads
 * let ptxas run many planes ahead. */
static bool shares_sectors_in_many_planes(const IrFunction *fn)
{
    Arena *arena = arena_new();
    Linears linears = linears_new(arena, fn, ranges_find(arena, fn));
    Linear last = {0};
    unsigned planes = 0;

    FOR_ALL_INSTRS (store, fn) {
        if (store->op != IR_STORE || store->form->space != SPACE_GLOBAL ||
            fn->assumed.block.x * ir_access_bytes(store) % SECTOR_BYTES == 0)
            continue;

        Linear form = linear_of(&linears, store->args[0]);
        form.constant = (int64_t)((uint64_t)form.constant + (uint64_t)store->offset);
        planes += linear_same_terms(&form, &last) && (__int128)form.constant - last.constant >= PLANE_BYTES;
        last = form;
    }
    arena_free(arena);
    return planes >= MANY_PLANES;
}

/* As in the pass's row of PASSES. */
static unsigned chosen_kinds(PassMode mode)
{
    static const unsigned of_word[] = {USE_INTEGERS | USE_BUFFERS | USE_ALL_FLOATS, USE_INTEGERS | USE_BUFFERS,
                                       USE_INTEGERS | USE_COSTLY_FLOATS, USE_BUFFERS, 0};

    return mode <= PASS_FIRST_WORD || mode >= PASS_FIRST_FACTORS ? USE_INTEGERS | USE_BUFFERS | USE_COSTLY_FLOATS
                                                                 : of_word[mode - PASS_FIRST_WORD - 1];
}

static void list_without(Arena *arena, Strings *words, WithheldKind kind, uint64_t argument)
{
    const char *word = pass_mode_name(arena, PASS_SPECIALIZE, withheld_encode((Withheld){kind, (unsigned)argument}));

    if (!strings_have(*words, word))
        VEC_PUSH(arena, *words, word);
}

/* Doing without a fact can gain only if something came of that fact. */
static Strings list_words(PassContext *ctx, IrFunction *plainest)
{
    IrFunction *with_floats = ir_clone(ctx->current.fn);
    BufferGains gains = optimise(plainest, LEVEL_LOOPS).buffers;
    Strings words = {0};

    launch_values_apply(ctx, with_floats, USE_INTEGERS | USE_BUFFERS | USE_ALL_FLOATS);
    VEC_PUSH(ctx->arena, words, "on");
    if (with_floats->assumed.facts.count > plainest->assumed.facts.count)
        VEC_PUSH(ctx->arena, words, "all-floats");
    VEC_PUSH(ctx->arena, words, "values");
    VEC_FOR_EACH (fact, plainest->assumed.facts) {
        if (fact->kind == RELIES_ON_ARGUMENT || (fact->kind == RELIES_ON_MEMBER && !fact->member.variable))
            list_without(ctx->arena, &words, WITHHOLD_VALUE,
                         fact->kind == RELIES_ON_ARGUMENT ? fact->argument : fact->member.argument);
        VEC_FOR_EACH (buffer, fact->buffers) {
            if (gains.read_only + gains.saved && fact->kind != RELIES_ON_ALIGNED)
                list_without(ctx->arena, &words, WITHHOLD_DISTINCTNESS, *buffer);
            if (gains.joined && fact->kind != RELIES_ON_DISTINCT)
                list_without(ctx->arena, &words, WITHHOLD_ALIGNMENT, *buffer);
        }
    }
    return words;
}

void pass_specialize(PassContext *ctx)
{
    static const char *const level_names[] = {"use the launch's constants", "use the buffers' facts", "unroll loops"};

    if (!hint_knows_launch(ctx)) {
        context_remark(ctx, NULL, "nothing to do: nothing is known of the launch");
        return;
    }

    if (ctx->mode >= PASS_FIRST_FACTORS) {
        if (withheld_decode(ctx->mode).argument >= ctx->current.fn->source->params.count) {
            context_remark(ctx, NULL, "declined: the kernel has no argument %u; they count from 0",
                           withheld_decode(ctx->mode).argument);
            return;
        }
        ctx->known = known_without(ctx, withheld_decode(ctx->mode));
    }

    /* Measuring makes copies of its own, so it comes before these. */
    context_current(ctx);

    IrFunction *plainest = ir_clone(ctx->current.fn);
    launch_values_apply(ctx, plainest, chosen_kinds(ctx->mode));
    if (ctx->mode == PASS_FIRST_WORD) {
        context_list(ctx, list_words(ctx, plainest));
        return;
    }

    bool holds_back = !context_is_forced(ctx) && shares_sectors_in_many_planes(plainest);
    if (holds_back)
        context_remark(ctx, NULL,
                       "declined to use the buffers' facts: neighbouring blocks share sectors in many planes");
    for (int level = holds_back ? LEVEL_CONSTANTS : LEVEL_LOOPS; level >= LEVEL_CONSTANTS; level--) {
        IrFunction *fn = ir_clone(plainest);
        Gains gains = optimise(fn, level);
        Version version = caps_settle(ctx, context_measure(ctx, fn));
        const char *objection = find_objection(ctx, &version, plainest);

        /* The constants alone tempt ptxas to unroll such a kernel too, within the registers and at a loss. */
        if (!version.is_refused && caps_may_add_wave(ctx, &version)) {
            context_remark(ctx, NULL, "declined: the grid might no longer be resident all at once");
            return;
        }
        level -= level == LEVEL_LOOPS && !gains.loops;
        if (objection && !(level == LEVEL_CONSTANTS && context_is_forced(ctx) && !context_objection(ctx, &version))) {
            context_remark(ctx, NULL, "declined to %s: %s", level_names[level], objection);
            ir_free(fn);
            continue;
        }
        context_adopt(ctx, version);
        context_remark(
            ctx, NULL,
            "%u loops unrolled, %u loads read-only, %u accesses saved, %u joined into wider ones; the code is "
            "right for this launch only",
            gains.loops, gains.buffers.read_only, gains.buffers.saved, gains.buffers.joined);
        return;
    }
}
