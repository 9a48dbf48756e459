#include "compiler/context/caps.h"

enum { REGISTER_STEP = 8, MAX_TRIES = 2 };

/* The code is not built for one model of GPU. */
enum { FEWEST_MULTIPROCESSORS = 40, MOST_MULTIPROCESSORS = 192 };

bool caps_loses_warps(const PassContext *ctx, const Version *version)
{
    return context_resident_warps(ctx, &version->resources) < context_resident_warps(ctx, &ctx->current.resources);
}

bool caps_spills_more(const PassContext *ctx, const Version *version)
{
    const Resources *before = &ctx->current.resources, *after = &version->resources;

    return after->spill_stores + after->spill_loads > before->spill_stores + before->spill_loads;
}

void caps_release(const PassContext *ctx, IrFunction *fn)
{
    const PtxFunction *source = fn->source;

    /* Directives overrule --maxrregcount, and so does the .reqntid that the copy may get. */
    fn->register_cap = source->maxnreg || source->maxntid.x || source->reqntid.x ? 0 : ctx->max_registers;
}

bool caps_may_add_wave(const PassContext *ctx, const Version *version)
{
    const IrAssumptions *assumed = &version->fn->assumed;
    double warps =
        (double)dim3_count(assumed->grid) * (double)align_up(dim3_count(assumed->block), WARP_THREADS) / WARP_THREADS;

    return !context_is_forced(ctx) && caps_loses_warps(ctx, version) &&
           warps <= MOST_MULTIPROCESSORS * context_resident_warps(ctx, &ctx->current.resources) &&
           warps > FEWEST_MULTIPROCESSORS * context_resident_warps(ctx, &version->resources);
}

/* The most registers with which more warps are resident; 0 if fewer do not help. */
static unsigned next_cap(const PassContext *ctx, Resources resources)
{
    unsigned warps = context_resident_warps(ctx, &resources);

    resources.registers = (unsigned)align_up(resources.registers, REGISTER_STEP);
    while (resources.registers && context_resident_warps(ctx, &resources) <= warps)
        resources.registers -= REGISTER_STEP;
    return resources.registers;
}

/* ptxas may also meet a cap by putting an array back on the stack. */
static bool is_better(const PassContext *ctx, const Version *capped, const Version *uncapped)
{
    const Resources *after = &capped->resources, *before = &uncapped->resources;

    if (capped->is_refused || after->registers > capped->fn->register_cap)
        return false;
    if (after->spill_stores <= before->spill_stores)
        return after->stack_bytes <= before->stack_bytes;
    return context_time(ctx, capped) < context_time(ctx, uncapped) &&
           2 * context_resident_warps(ctx, after) >= 3 * context_resident_warps(ctx, before);
}

/* ptxas spills in the loops that it unrolls itself, whatever the cap. So the last try keeps them as they are. */
Version caps_end_spills(PassContext *ctx, Version version)
{
    unsigned limit = context_register_limit(ctx, version.fn);
    unsigned used = (unsigned)align_up(version.resources.registers, REGISTER_STEP);

    for (int try = 0; try < MAX_TRIES && used < limit && !version.is_refused && version.resources.spill_stores; try++) {
        IrFunction *fn = ir_clone(version.fn);

        fn->register_cap = MIN(limit, try ? 2 * used : used + REGISTER_STEP);
        VEC_FOR_EACH (loop, fn->loops)
            (*loop)->header->no_unroll |= try;

        Version lifted = context_measure(ctx, fn);
        if (!lifted.is_refused && !lifted.resources.spill_stores)
            return lifted;
    }
    return version;
}

Version caps_keep_warps(PassContext *ctx, Version version)
{
    /* Such a kernel is too short to hide the loads that ptxas repeats under a cap. */
    if (caps_may_add_wave(ctx, &version))
        return version;
    for (int try = 0; try < MAX_TRIES && ctx->vendor.assemble && !version.is_refused; try++) {
        unsigned cap = caps_loses_warps(ctx, &version) ? next_cap(ctx, version.resources) : 0;

        if (!cap)
            break;

        IrFunction *fn = ir_clone(version.fn);
        fn->register_cap = cap;

        Version capped = context_measure(ctx, fn);
        if (!is_better(ctx, &capped, &version))
            break;
        version = capped;
    }
    return version;
}

Version caps_settle(PassContext *ctx, Version version)
{
    return caps_spills_more(ctx, &version) ? caps_end_spills(ctx, version) : caps_keep_warps(ctx, version);
}
