#include "compiler/context/caps.h"

enum { REGISTER_STEP = 8, MAX_TRIES = 2 };

bool caps_loses_warps(const PassContext *ctx, const Version *version)
{
    return context_resident_warps(ctx, &version->resources) < context_resident_warps(ctx, &ctx->current.resources);
}

bool caps_spills_more(const PassContext *ctx, const Version *version)
{
    const Resources *before = &ctx->current.resources, *after = &version->resources;

    return after->spill_stores + after->spill_loads > before->spill_stores + before->spill_loads;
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

Version caps_keep_warps(PassContext *ctx, Version version)
{
    for (int try = 0; try < MAX_TRIES && ctx->vendor.assemble && !version.is_refused; try++) {
        unsigned cap = caps_loses_warps(ctx, &version) ? next_cap(ctx, version.resources) : 0;

        if (!cap)
            break;

        IrFunction *fn = ir_clone(version.fn);
        fn->register_cap = cap;

        Version capped = context_measure(ctx, fn);
        if (capped.is_refused || capped.resources.registers > cap ||
            (caps_spills_more(ctx, &capped) && capped.time > version.time))
            break;
        version = capped;
    }
    return version;
}
