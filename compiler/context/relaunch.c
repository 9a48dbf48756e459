#include "compiler/context/relaunch.h"

#include "compiler/transform/buffers.h"
#include "compiler/transform/counters.h"
#include "compiler/transform/quotients.h"
#include "compiler/transform/settle.h"
#include "compiler/transform/simplify.h"

void relaunch_decline(PassContext *ctx, Tie tie)
{
    context_remark(ctx, tie.at, "declined: %s", tie.why);
}

IrFunction *relaunch_begin(PassContext *ctx, bool moves_threads, Ties *ties)
{
    if (!hint_may_relaunch(ctx) || ctx->needs_residency) {
        relaunch_decline(ctx,
                         (Tie){.why = ctx->needs_residency
                                          ? "its blocks may wait for each other"
                                          : "it needs the kernel's one grid, block and shared memory, from a suite"});
        return NULL;
    }

    /* Measuring makes copies of its own, so it comes before this one. */
    context_current(ctx);

    IrFunction *fn = ir_clone(ctx->current.fn);
    assume_block(ctx, fn);
    assume_grid(ctx, fn);
    simplify(fn);
    quotients_restore(fn);
    *ties = ties_find(fn);

    Tie tie = moves_threads ? ties->of_threads : ties->of_blocks;
    if (tie.why)
        relaunch_decline(ctx, tie);
    return tie.why ? NULL : fn;
}

const char *relaunch_measure(PassContext *ctx, IrFunction *fn, uint32_t dynamic_shared_bytes, Relaunched *offer)
{
    PassContext after = *ctx;

    simplify(fn);
    settle_tests(fn);
    counters_merge(fn);
    buffers_optimise(fn);
    buffers_join_shared(fn);
    after.known = offer->known = assume_relaunch(ctx, fn, dynamic_shared_bytes);
    offer->version = context_measure(&after, fn);
    offer->resident_warps = context_resident_warps(&after, &offer->version.resources);

    const char *objection = context_objection(&after, &offer->version);
    return objection || offer->resident_warps ? objection : "the block would no longer fit on a multiprocessor";
}

void relaunch_adopt(PassContext *ctx, const Relaunched *offer, const char *word)
{
    const Resources *before = &ctx->current.resources, *after = &offer->version.resources;
    Dim3 grid = offer->version.fn->assumed.grid, block = offer->version.fn->assumed.block;

    context_remark(ctx, NULL, "applied: %s, with grid = %u, %u, %u and block = %u, %u, %u; registers %u -> %u%s", word,
                   grid.x, grid.y, grid.z, block.x, block.y, block.z, before->registers, after->registers,
                   ctx->vendor.assemble ? "" : " (estimate)");
    ctx->known = offer->known;
    ctx->current = offer->version;
    ctx->changed = true;
}

void relaunch_offer(PassContext *ctx, IrFunction *fn, const char *word)
{
    Relaunched offer;
    const char *objection = relaunch_measure(ctx, fn, hint_dynamic_shared_bytes(ctx), &offer);

    if (objection)
        relaunch_decline(ctx, (Tie){.why = objection});
    else
        relaunch_adopt(ctx, &offer, word);
}
