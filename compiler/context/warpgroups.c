#include "compiler/context/warpgroups.h"

#include "compiler/analysis/calls.h"

const char *warpgroups_objection(const PassContext *ctx, const Version *version)
{
    const Resources *before = &ctx->current.resources, *after = &version->resources;
    const IrFunction *fn = version->fn;
    bool trades_registers = calls_have_opcode(fn->unit->module, fn->source, OP_SETMAXNREG);

    if (!ctx->vendor.assemble && (trades_registers || calls_have_opcode(fn->unit->module, fn->source, OP_WGMMA)))
        return "only ptxas can tell whether wgmma and setmaxnreg would work as before";
    if (!before->serialises_products && after->serialises_products)
        return "ptxas would serialise the wgmma instructions";
    if (!before->serialises_products && after->product_stalls > before->product_stalls)
        return "ptxas would add a fence or a wait to a wgmma";
    /* Warps take the registers that others have given up, and would wait for ever for any that the block lacks. */
    if (trades_registers &&
        (after->registers != before->registers || after->ignores_setmaxnreg != before->ignores_setmaxnreg))
        return "the block would start with other registers than its setmaxnreg counts on";
    return NULL;
}
