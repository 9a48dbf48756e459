#include "compiler/context/launches.h"

#include "compiler/analysis/calls.h"
#include "compiler/context/assume.h"

/* The pattern in which a tensor copy swizzles shared memory repeats after so many bytes. */
enum { SWIZZLE_BYTES = 1024, SMALLEST_SWIZZLED_TILE = 256 };

LaunchFacts launches_in_common(const PtxModule *module, const PtxFunction *kernel, LaunchFacts host)
{
    if (calls_may_launch(module, kernel))
        return (LaunchFacts){.dynamic_shared_unknown = true, .cooperative = host.cooperative};
    /* The launch then counts clusters, and %nctaid still counts blocks. */
    if (strings_have(kernel->directives, ".blocksareclusters"))
        host.grid = (Dim3){0};
    return host;
}

static unsigned resident_blocks(const PassContext *ctx, unsigned threads, const Resources *resources)
{
    ArchLimits limits = arch_with_barriers(ctx->arch, resources->barriers);

    return occupancy_blocks(&limits, threads, resources->registers, resources->shared_bytes);
}

static unsigned most_threads(const IrFunction *fn)
{
    uint64_t declared = dim3_count(ir_declared_block(fn));

    return declared && declared < MAX_BLOCK_THREADS ? (unsigned)align_up(declared, WARP_THREADS) : MAX_BLOCK_THREADS;
}

static unsigned largest_block(const PassContext *ctx, const IrFunction *fn, const Resources *resources)
{
    unsigned threads = most_threads(fn);

    while (threads && !occupancy_blocks(ctx->arch, threads, resources->registers, 0))
        threads -= WARP_THREADS;
    return threads;
}

static bool loses_large_blocks(const PassContext *ctx, const Version *version)
{
    return !version->fn->assumed.block.x && largest_block(ctx, version->fn, &version->resources) <
                                                largest_block(ctx, version->fn, &ctx->current.resources);
}

/* For any block that the version takes, and any dynamic shared memory up to the launch's. */
static bool loses_resident_blocks(const PassContext *ctx, const Version *version)
{
    const Resources *after = &version->resources;
    Resources before = ctx->current.resources;
    unsigned most = most_threads(version->fn);

    /* An estimate may be too high, and hide a loss. */
    if (!ctx->vendor.assemble)
        before.registers = MIN(before.registers, FULL_OCCUPANCY_REGISTERS);
    for (unsigned threads = version->fn->assumed.block.x ? most : WARP_THREADS; threads <= most;
         threads += WARP_THREADS)
        if (resident_blocks(ctx, threads, after) < resident_blocks(ctx, threads, &before))
            return true;
    return after->shared_bytes > before.shared_bytes && hint_dynamic_shared_bytes(ctx);
}

static bool breaks_launch_bounds(const PassContext *ctx, const Version *version)
{
    unsigned warps = (hint_threads(ctx) + WARP_THREADS - 1) / WARP_THREADS;

    return context_resident_warps(ctx, &version->resources) < MIN((uint64_t)version->fn->source->minnctapersm * warps,
                                                                  context_resident_warps(ctx, &ctx->current.resources));
}

static bool is_loose(const PtxVariables *variables)
{
    VEC_FOR_EACH (variable, *variables)
        if ((*variable)->space == SPACE_SHARED && (*variable)->align < SWIZZLE_BYTES &&
            (is_dynamic_shared(*variable) || (*variable)->size >= SMALLEST_SWIZZLED_TILE))
            return true;
    return false;
}

unsigned launches_shared_step(const IrFunction *fn)
{
    bool swizzles = calls_have_opcode(fn->unit->module, fn->source, OP_WGMMA);

    VEC_FOR_EACH (instr, fn->source->instrs)
        swizzles |= ptx_has(instr->form, MOD_TENSOR);
    return swizzles && (is_loose(&fn->unit->module->variables) || is_loose(&fn->source->variables)) ? SWIZZLE_BYTES : 1;
}

void launches_make_safe(const PassContext *ctx, IrFunction *fn)
{
    if (launches_break_vendor_spilling(ir_declared_block(fn)))
        fn->vendor_spilling = false;
    /* Without ptxas, only a cap can promise that registers cost no resident block. */
    if (ctx->needs_residency && !ctx->vendor.assemble)
        fn->register_cap = MIN(context_register_limit(ctx, fn), FULL_OCCUPANCY_REGISTERS);
}

bool launches_need_block(const PassContext *ctx, const Version *version)
{
    return !version->fn->assumed.block.x && hint_block(ctx).x &&
           (loses_large_blocks(ctx, version) || (ctx->needs_residency && loses_resident_blocks(ctx, version)));
}

void launches_record_limits(const PassContext *ctx, const Version *version)
{
    if (loses_large_blocks(ctx, version))
        assume_threads(version->fn, largest_block(ctx, version->fn, &version->resources));
    if (version->resources.shared_bytes > ctx->current.resources.shared_bytes)
        assume_dynamic_shared(ctx, version->fn);
}

const char *launches_objection(const PassContext *ctx, const Version *version)
{
    const Resources *before = &ctx->current.resources, *after = &version->resources;
    const IrFunction *fn = version->fn;
    const PtxModule *module = fn->unit->module;

    if (context_resident_warps(ctx, before) && !context_resident_warps(ctx, after))
        return "the block would no longer fit on a multiprocessor";
    if (ctx->needs_residency && loses_resident_blocks(ctx, version))
        return "fewer blocks would be resident, and the blocks may wait for each other";
    if (breaks_launch_bounds(ctx, version))
        return "fewer blocks would be resident than the launch bounds ask for";
    if (after->shared_bytes != before->shared_bytes && (calls_may_read_special(module, fn->source, "total_smem") ||
                                                        calls_may_read_special(module, fn->source, "aggr_smem")))
        return "the kernel may read the size of its shared memory";
    if ((after->shared_bytes - before->shared_bytes) % launches_shared_step(fn))
        return "shared memory would move, and swizzled tiles may depend on its alignment";
    if (launches_break_vendor_spilling(ir_declared_block(fn)) &&
        calls_have_pragma(module, fn->source, VENDOR_SPILLING, true))
        return "a callee asks for " VENDOR_SPILLING ", which ptxas gets wrong for a block with a partial warp";
    if (!context_is_forced(ctx) && loses_large_blocks(ctx, version))
        return "large blocks would no longer launch; give the block's shape or launch bounds";
    return NULL;
}
