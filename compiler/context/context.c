/* The measuring and judging of offers. */
#include "compiler/context/context.h"

#include "compiler/context/assume.h"
#include "compiler/context/launches.h"
#include "compiler/context/warpgroups.h"
#include "compiler/emit/emit.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/approximations.h"

enum { USUAL_THREADS = 256 };

bool context_is_forced(const PassContext *ctx)
{
    return ctx->mode != PASS_AUTO && ctx->mode != PASS_OFF;
}

unsigned context_register_limit(const PassContext *ctx, const IrFunction *fn)
{
    PtxFunction header = *fn->source;

    if (fn->assumed.block.x)
        header.reqntid = fn->assumed.block;
    if (fn->register_cap)
        header.maxnreg = fn->register_cap;
    return regalloc_limit(&header, ctx->arch, ctx->max_registers);
}

void context_print(const PtxModule *module, IrFunction *const *bodies, const PtxFunction *only, Text *text)
{
    Arena *scratch = arena_new();
    PtxModule copy = *module;

    copy.variables.capacity = copy.variables.count;
    copy.functions = (__typeof__(copy.functions)){0};
    VEC_FOR_EACH (item, module->functions) {
        PtxFunction *function = *item;

        if (bodies[function->id])
            function = emit_function(scratch, bodies[function->id], &copy);
        if (!only || *item == only || !function->is_entry || function->declared_early)
            VEC_PUSH(scratch, copy.functions, function);
    }
    ptx_print(&copy, text);
    arena_free(scratch);
}

/* Unless it is rebuilt from `fn`, the kernel is as it came. */
static void print_version(const PassContext *ctx, IrFunction *fn, bool is_rebuilt, Text *ptx)
{
    IrFunction **bodies = memory_new(fn->unit->module->functions.count, sizeof(IrFunction *));

    bodies[fn->source->id] = is_rebuilt ? fn : NULL;
    /* So that the text of the version that is adopted is the output's, and ptxas need not see it again. */
    if (is_rebuilt)
        facts_print(&fn->assumed.facts, ptx);
    if (!is_rebuilt && ctx->original)
        text_add(ptx, ctx->original);
    else
        context_print(fn->unit->module, bodies, fn->source, ptx);
    free(bodies);
}

static void announce(const PassContext *ctx, IrFunction *fn, bool is_rebuilt)
{
    Text ptx = {0};

    if (!ctx->vendor.assemble || !ctx->vendor.announce)
        return;
    print_version(ctx, fn, is_rebuilt, &ptx);
    ctx->vendor.announce(ctx->vendor.context, text_string(&ptx), fn->source->name, false);
    text_free(&ptx);
}

void context_announce(PassContext *ctx, IrFunction *fn)
{
    launches_make_safe(ctx, fn);
    announce(ctx, fn, true);
}

static Version measure(PassContext *ctx, IrFunction *fn, bool is_rebuilt)
{
    const Vendor *vendor = &ctx->vendor;
    Version version = {.fn = fn, .is_measured = true};

    if (is_rebuilt)
        launches_make_safe(ctx, fn);
    if (vendor->assemble) {
        Text ptx = {0};

        print_version(ctx, fn, is_rebuilt, &ptx);
        version.is_refused =
            !vendor->assemble(vendor->context, text_string(&ptx), fn->source->name, &version.resources);
        text_free(&ptx);
    } else {
        version.resources = regalloc_estimate(fn, context_register_limit(ctx, fn));
    }
    fn->time = 0;
    return version;
}

double context_time(const PassContext *ctx, const Version *version)
{
    if (version->fn->time == 0 && !version->is_refused)
        version->fn->time = cost_time(ctx, version->fn, &version->resources);
    return version->fn->time;
}

Version context_measure(PassContext *ctx, IrFunction *fn)
{
    ir_check(fn, ctx->stage);

    const char *problem = ir_validate(fn);
    if (problem) {
        context_remark(ctx, NULL, "internal error, so the change is dropped: %s", problem);
        return (Version){.fn = fn, .is_measured = true, .is_refused = true};
    }
    if (!approximations_keep(fn)) {
        context_remark(ctx, NULL, "a change is dropped, since ptxas would no longer fold an approximation");
        return (Version){.fn = fn, .is_measured = true, .is_refused = true};
    }
    if (!ctx->current.is_measured)
        context_announce(ctx, fn);
    context_current(ctx);

    Version version = measure(ctx, fn, true);
    if (!version.is_refused && launches_need_block(ctx, &version)) {
        assume_block(ctx, fn);
        version = measure(ctx, fn, true);
    }
    launches_record_limits(ctx, &version);
    return version;
}

const Version *context_current(PassContext *ctx)
{
    if (!ctx->current.is_measured)
        ctx->current = measure(ctx, ctx->current.fn, false);
    return &ctx->current;
}

unsigned context_resident_warps(const PassContext *ctx, const Resources *resources)
{
    unsigned threads = hint_threads(ctx) ? hint_threads(ctx) : USUAL_THREADS;
    uint64_t shared = (uint64_t)resources->shared_bytes + hint_dynamic_shared_bytes(ctx);
    ArchLimits limits = arch_with_barriers(ctx->arch, resources->barriers);

    return occupancy_blocks(&limits, threads, resources->registers, shared) *
           ((threads + WARP_THREADS - 1) / WARP_THREADS);
}

const char *context_objection(PassContext *ctx, const Version *version)
{
    if (context_current(ctx)->is_refused || version->is_refused)
        return "ptxas refuses the result";

    const char *objection = warpgroups_objection(ctx, version);
    return objection ? objection : launches_objection(ctx, version);
}

static void describe_move(Text *text, const char *name, unsigned before, unsigned after)
{
    if (before != after)
        text_printf(text, "%s%s %u -> %u", text->length ? ", " : "", name, before, after);
}

static const char *describe_moves(const PassContext *ctx, const Resources *before, const Resources *after)
{
    Text text = {0};

    describe_move(&text, "registers", before->registers, after->registers);
    describe_move(&text, "spill bytes", before->spill_stores + before->spill_loads,
                  after->spill_stores + after->spill_loads);
    describe_move(&text, "stack bytes", before->stack_bytes, after->stack_bytes);
    describe_move(&text, "shared bytes", before->shared_bytes, after->shared_bytes);
    describe_move(&text, "resident warps", context_resident_warps(ctx, before), context_resident_warps(ctx, after));
    if (!text.length)
        text_add(&text, "the same resources");
    text_add(&text, ctx->vendor.assemble ? "" : " (estimate)");
    return text_finish(&text, ctx->arena);
}

void context_adopt(PassContext *ctx, Version version)
{
    context_remark(ctx, NULL, "applied: %s", describe_moves(ctx, &context_current(ctx)->resources, &version.resources));
    ctx->current = version;
    ctx->changed = true;
}

bool context_offer(PassContext *ctx, IrFunction *fn, const char *what)
{
    Version version = context_measure(ctx, fn);
    const char *objection = context_objection(ctx, &version);

    if (!objection && !context_is_forced(ctx) && context_time(ctx, &version) > context_time(ctx, &ctx->current))
        objection = arena_printf(ctx->arena, "the cost model expects no gain: %s",
                                 describe_moves(ctx, &ctx->current.resources, &version.resources));
    if (objection) {
        context_remark(ctx, NULL, "declined to %s: %s", what, objection);
        ir_free(fn);
        return false;
    }
    context_adopt(ctx, version);
    return true;
}
