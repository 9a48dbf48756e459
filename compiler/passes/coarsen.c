/* coarsen: one thread does the work of several, and one block that of several. More loads are then in flight, what the
 * threads have in common is done once, neighbours' accesses join, and the GPU starts fewer blocks.
 *
 * This file chooses the factors; transform/coarsen.h applies them. The best ones depend on the GPU, so the choice is a
 * list for a search to time, with the likeliest first. */
#include "compiler/transform/coarsen.h"

#include "compiler/analysis/sectors.h"
#include "compiler/context/caps.h"
#include "compiler/context/relaunch.h"
#include "compiler/passes/passes.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/atomics.h"

#include <string.h>

enum { WIDEST_ACCESS = 16, USUAL_THREADS = 256, FEWEST_BLOCKS = 512, MOST_MEASURED = 3 };

/* `auto` takes only light kernels, with narrow accesses, that still fill a large GPU twice afterwards. */
enum { FEWEST_THREADS_FOR_AUTO = 1 << 19, MOST_REGISTERS_FOR_AUTO = 32 };

/* The factors to try, in order. Those that do not suit the launch or the kernel drop out. */
#define FOR_STREAMS "x4 x8 x16 x2 w4 w2 w8"
#define FOR_IMAGES \
    "x4 x4y2 y4 x8 x4y4 x16 y8 x2y2 x2y4 x2y8 y16 y2 x8y2 x2 by4 x4by4 z2 z4 bz4 x4z2 x4bz4 y4bz2 bx4 w4 x4y8"
#define FOR_SUMS "w8bx4 bx16 bx32 w4bx8 w8bx8"
#define FOR_TILES \
    "w4 w8 x4w4 y4 x4 w2 bx2 bx4 x4y4 x2w4 x4w2 x4w8 y8 x2 w4bx2 y4bx2 x2y4 x4y2 y8bx2 x4y8 w16 x2y2 x8 z2 z4 by2 by4"

/* ptxas takes seconds over more, and the cache of instructions would not hold it. */
enum { MOST_LISTED_INSTRS = 12000, FEW_COPIES = 4, MOST_LISTED_INSTRS_FOR_MORE = 5000 };

typedef struct {
    PassContext *ctx;
    const IrFunction *fn;
    Ties ties;
    VEC(Coarsening) candidates;
    Tie first_objection;
} Chooser;

typedef struct {
    IrFunction *fn;
    Copies copies;
    uint32_t dynamic_bytes;
    Tie objection;
} Prepared;

static Prepared prepare(const Chooser *c, Coarsening factors)
{
    Prepared p = {ir_clone(c->fn), .dynamic_bytes = hint_dynamic_shared_bytes(c->ctx)};

    p.objection = coarsen_prepare(p.fn, &c->ties, factors, &p.dynamic_bytes, &p.copies);

    uint64_t static_bytes = p.objection.why ? 0 : regalloc_static_bytes(p.fn, SPACE_SHARED);
    if (!p.objection.why && (static_bytes > MAX_STATIC_SHARED_BYTES ||
                             !occupancy_blocks(c->ctx->arch, WARP_THREADS, 0, static_bytes + p.dynamic_bytes)))
        p.objection.why = "the block would need too much shared memory";
    return p;
}

/* The most registers that are in use at once, if each copy keeps its own of what differs. */
static unsigned estimate_pressure(const Prepared *p)
{
    Arena *arena = arena_new();
    Variation variation = variation_among_copies(arena, p->fn, p->copies.directions);
    Pressure pressure = pressure_find(arena, p->fn);
    int *steps = ARENA_ARRAY(arena, int, p->fn->instr_count + 1), live = 0, peak = 0;

    FOR_ALL_INSTRS (instr, p->fn) {
        for (unsigned i = 0; i < instr->result_count; i++) {
            const IrValue *value = instr->results[i];
            /* The copies' indices and addresses mostly come to share one register. */
            unsigned count = instr->op == IR_ADD || instr->op == IR_MUL || instr->op == IR_RESIZE || instr->op == IR_SHL
                                 ? 1
                                 : jam_count_differing(&p->copies, variation_of_value(&variation, value));

            VEC_FOR_EACH (interval, pressure.intervals[value->id]) {
                steps[interval->begin] += (int)(count * pressure.size[value->id]);
                steps[interval->end] -= (int)(count * pressure.size[value->id]);
            }
        }
    }
    for (unsigned at = 0; at < p->fn->instr_count; at++) {
        live += steps[at];
        peak = MAX(peak, live);
    }
    arena_free(arena);
    return (unsigned)peak;
}

/* A search's trial on such code would be lost, and its compile is the slowest by far. */
static bool is_hopeless(const Chooser *c, const Prepared *p, Coarsening factors)
{
    const Resources *before = &c->ctx->current.resources;
    uint64_t copies = coarsening_copies(factors);

    caps_release(c->ctx, p->fn);

    unsigned limit = context_register_limit(c->ctx, p->fn);
    return p->copies.instrs > (copies > FEW_COPIES ? MOST_LISTED_INSTRS_FOR_MORE : MOST_LISTED_INSTRS) ||
           before->registers > limit || (copies > 1 && MIN(estimate_pressure(p), copies * before->registers) > limit);
}

static bool consider(Chooser *c, Coarsening factors)
{
    VEC_FOR_EACH (known, c->candidates)
        if (coarsening_encode(*known) == coarsening_encode(factors))
            return true;
    if (!coarsening_encode(factors))
        return false;

    Prepared p = prepare(c, factors);
    bool is_taken = !p.objection.why && !(c->ctx->mode == PASS_FIRST_WORD && is_hopeless(c, &p, factors));
    if (is_taken)
        VEC_PUSH(c->ctx->arena, c->candidates, factors);
    /* An objection that is kept points into its copy, which then lasts until the pass ends. */
    if (p.objection.why && (!c->first_objection.why || (p.objection.at && !c->first_objection.at)))
        c->first_objection = p.objection;
    else
        ir_free(p.fn);
    return is_taken;
}

/* Merges blocks up to so many threads, or splits them, so that there are enough for all multiprocessors. */
static bool consider_shaped(Chooser *c, Coarsening factors, unsigned most_threads)
{
    uint64_t threads = dim3_count(coarsen_block(c->fn->assumed.block, factors));
    uint64_t blocks = dim3_count(c->fn->assumed.grid) / factors.by[FACTOR_BLOCKS_X] / factors.by[FACTOR_BLOCKS_Y] /
                      factors.by[FACTOR_BLOCKS_Z];
    unsigned *merged = &factors.by[FACTOR_MERGED], *split = &factors.by[FACTOR_SPLIT];

    while (*merged < MAX_FACTOR && 2 * *merged * threads <= most_threads &&
           (blocks >= 4 * *merged * FEWEST_BLOCKS || *merged * threads < WARP_THREADS))
        *merged *= 2;
    while (*merged == 1 && *split < MAX_FACTOR && blocks * *split < FEWEST_BLOCKS &&
           threads >= 2 * *split * WARP_THREADS)
        *split *= 2;
    while (!consider(c, factors)) {
        if (*merged * *split == 1)
            return false;
        *(*merged > 1 ? merged : split) /= 2;
    }
    return true;
}

/* The likeliest shape of block comes first. Blocks that run long between barriers do better small. */
static void consider_shapes(Chooser *c, Coarsening factors)
{
    unsigned likeliest = !c->ties.has_barrier ? USUAL_THREADS : c->fn->loops.count ? WARP_THREADS : USUAL_THREADS / 2;

    if (!consider_shaped(c, factors, likeliest) || c->ctx->mode != PASS_FIRST_WORD)
        return;
    consider_shaped(c, factors, likeliest == USUAL_THREADS / 2 ? WARP_THREADS : USUAL_THREADS / 2);
    if (c->ties.has_barrier)
        consider_shaped(c, factors, USUAL_THREADS);
}

/* Neighbours along x gain only where their accesses can join, and lose coalescing where those are wide already. */
static bool suits_stride(Coarsening factors, unsigned stride, bool has_shared)
{
    unsigned along_x = factors.by[FACTOR_X];

    if (along_x == 1 || (has_shared && along_x <= 4))
        return true;
    return along_x * (stride ? stride : 4) <= 2 * WIDEST_ACCESS;
}

/* A block of less than a warp leaves lanes idle, so such factors are the last resort. */
static void put_thin_blocks_last(Chooser *c)
{
    VEC(Coarsening) thin = {0};
    size_t kept = 0;

    VEC_FOR_EACH (factors, c->candidates) {
        if (dim3_count(coarsen_block(c->fn->assumed.block, *factors)) * factors->by[FACTOR_MERGED] < WARP_THREADS)
            VEC_PUSH(c->ctx->arena, thin, *factors);
        else
            c->candidates.items[kept++] = *factors;
    }
    VEC_FOR_EACH (factors, thin)
        c->candidates.items[kept++] = *factors;
}

/* The more copies merge theirs, the fewer queue up for one word. */
static bool has_global_atomic(const IrFunction *fn)
{
    FOR_ALL_INSTRS (instr, fn)
        if ((ir_is_ptx(instr, OP_ATOM) || ir_is_ptx(instr, OP_RED)) && instr->form->space == SPACE_GLOBAL &&
            ptx_type_class(instr->form->types[0]) != CLASS_FLOAT)
            return true;
    return false;
}

/* With a `total` of threads' work, or 0 for any. */
static void find_candidates(Chooser *c, unsigned total)
{
    Dim3 grid = c->fn->assumed.grid, block = c->fn->assumed.block;
    unsigned stride = sectors_find(c->fn).stride;
    bool is_flat = dim3_count(grid) == grid.x && dim3_count(block) == block.x;
    bool works_together = c->ties.has_barrier || c->ties.has_shared || c->ties.of_warps.why;
    const char *words = works_together ? FOR_TILES : is_flat ? FOR_STREAMS : FOR_IMAGES;
    Coarsening factors;

    if (c->ctx->mode == PASS_FIRST_WORD && dim3_count(grid) < FEWEST_BLOCKS)
        consider_shaped(c, coarsening_decode(0), 0);
    if (total)
        words = arena_printf(c->ctx->arena, works_together ? "w%1$u y%1$u x%1$u bx%1$u" : "x%1$u y%1$u w%1$u bx%1$u",
                             total);
    else if (!works_together && stride && stride < 4)
        words = arena_printf(c->ctx->arena, "x8 %s", words);
    if (!total && c->ctx->mode == PASS_FIRST_WORD && has_global_atomic(c->fn))
        words = arena_printf(c->ctx->arena, FOR_SUMS " %s", words);
    for (char *rest = arena_strdup(c->ctx->arena, words), *word; (word = strsep(&rest, " ")) != NULL;)
        if (coarsening_parse(word, &factors) && suits_stride(factors, stride, c->ties.has_shared))
            consider_shapes(c, factors);
    for (unsigned merged = 2; !total && merged <= 4; merged *= 2) {
        factors = coarsening_decode(0);
        factors.by[FACTOR_MERGED] = merged;
        if (merged * dim3_count(block) <= 2 * USUAL_THREADS)
            consider(c, factors);
    }
    put_thin_blocks_last(c);
}

static Tie measure(const Chooser *c, Coarsening factors, Relaunched *offer)
{
    Prepared p = prepare(c, factors);

    if (p.objection.why)
        return p.objection;
    if (p.copies.directions)
        jam_copies(p.fn, &p.copies);
    atomics_merge(p.fn);
    coarsen_narrow_barriers(p.fn, c->fn->assumed.block, factors);
    caps_release(c->ctx, p.fn);
    return (Tie){.why = relaunch_measure(c->ctx, p.fn, p.dynamic_bytes, offer)};
}

static bool spills_more(const PassContext *ctx, const Relaunched *offer)
{
    return offer->version.resources.spill_stores > ctx->current.resources.spill_stores;
}

static bool is_sure_gain(const Chooser *c, const Relaunched *offer, Coarsening factors)
{
    const PassContext *ctx = c->ctx;
    const IrAssumptions *launch = &offer->version.fn->assumed;
    const Resources *before = &ctx->current.resources;

    return !spills_more(ctx, offer) && sectors_find(c->fn).stride < WIDEST_ACCESS &&
           before->registers <= MOST_REGISTERS_FOR_AUTO &&
           dim3_count(launch->grid) * dim3_count(launch->block) >= FEWEST_THREADS_FOR_AUTO &&
           offer->resident_warps * coarsening_copies(factors) >= 2 * (uint64_t)context_resident_warps(ctx, before);
}

/* The first candidate that does not spill, or else the first that can be used. */
static void choose(Chooser *c)
{
    PassContext *ctx = c->ctx;
    const Coarsening *chosen = NULL;
    Relaunched best = {0}, offer = {0};

    for (size_t i = 0; i < MIN(c->candidates.count, MOST_MEASURED) && (!chosen || spills_more(ctx, &best)); i++) {
        Tie objection = measure(c, c->candidates.items[i], &offer);

        if (objection.why) {
            c->first_objection = objection;
        } else if (!chosen || !spills_more(ctx, &offer)) {
            chosen = &c->candidates.items[i];
            best = offer;
        }
    }
    if (!chosen)
        relaunch_decline(ctx, c->first_objection.why ? c->first_objection : (Tie){.why = "no factor suits the launch"});
    else if (!context_is_forced(ctx) && !is_sure_gain(c, &best, *chosen))
        relaunch_decline(ctx, (Tie){.why = "a gain is not sure; let `kfarm tune` time the factors"});
    else
        relaunch_adopt(ctx, &best, coarsening_name(ctx->arena, *chosen));
}

void pass_coarsen(PassContext *ctx)
{
    Chooser c = {.ctx = ctx};
    Coarsening given = coarsening_decode(ctx->mode < PASS_FIRST_FACTORS ? 0 : ctx->mode - PASS_FIRST_FACTORS);
    Strings words = {0};
    IrFunction *fn = relaunch_begin(ctx, true, &c.ties);

    if (!fn)
        return;
    coarsen_keep_lockstep(fn);
    c.fn = fn;
    if (ctx->mode < PASS_FIRST_FACTORS || given.by[FACTOR_ANY] > 1)
        find_candidates(&c, given.by[FACTOR_ANY] > 1 ? given.by[FACTOR_ANY] : 0);
    else
        consider(&c, given);
    VEC_FOR_EACH (factors, c.candidates)
        VEC_PUSH(ctx->arena, words, coarsening_name(ctx->arena, *factors));
    if (!context_list(ctx, words))
        choose(&c);
}
