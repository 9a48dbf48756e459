/* The pipeline: parse, and for each kernel import, clean up, run the passes in order, and print. */
#include "compiler/backend.h"

#include "compiler/ir/import.h"
#include "compiler/passes/passes.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/simplify.h"

#include <string.h>

enum { DEFAULT_SM = 90 };

/* Facts come first, as they open the way for the rest. What frees shared memory comes before what spends it. */
static const struct {
    PassId id;
    void (*run)(PassContext *ctx);
} pipeline[] = {
    {PASS_SPECIALIZE, pass_specialize},           {PASS_FORWARD_SHARED, pass_forward_shared},
    {PASS_SCALARIZE_LOCAL, pass_scalarize_local}, {PASS_OVERLAY_SHARED, pass_overlay_shared},
    {PASS_LOCAL_TO_SHARED, pass_local_to_shared}, {PASS_SINK_CONSTANTS, pass_sink_constants},
    {PASS_SPILL_TO_SHARED, pass_spill_to_shared},
};

static const ArchLimits *arch_for(const BackendRequest *request, const PtxModule *module)
{
    const ArchLimits *arch = arch_limits(request->sm ? request->sm : module->sm);

    return arch ? arch : arch_limits(DEFAULT_SM);
}

static void start_stage(PassContext *ctx, const char *stage)
{
    const BackendRequest *request = ctx->request;

    ctx->stage = request->entry ? stage : arena_printf(ctx->arena, "%s: %s", ctx->current.fn->source->name, stage);
}

static void dump_stage(PassContext *ctx, const char *stage)
{
    const char *wanted = ctx->request->dump_after ? ctx->request->dump_after : getenv("KFARM_DUMP");

    if (wanted && (strstr(wanted, stage) || text_equal(wanted, "all"))) {
        text_printf(ctx->dump, "after %s: ", stage);
        ir_dump(ctx->current.fn, ctx->dump);
    }
}

/* Copies and address conversions cost nothing, so removing them is no reason to print a kernel anew. */
static bool is_work(const PtxInstr *instr)
{
    PtxOpcode op = instr->form->op;

    return !(instr->form->properties & PTX_CONTROL) && op != OP_MOV && op != OP_CVT && op != OP_CVTA &&
           instr->form->space != SPACE_PARAM && instr->form->types[0] != TYPE_PRED &&
           !text_equal(instr->form->spelling, "add.u64");
}

static unsigned count_removable(const IrFunction *imported)
{
    IrFunction *fn = ir_clone(imported);
    const PtxFunction *source = fn->source;
    unsigned lines = source->instrs.count ? source->instrs.items[source->instrs.count - 1].line + 1 : 1, removed = 0;
    bool *kept = memory_new(lines, sizeof(bool));

    simplify_basic(fn);
    FOR_ALL_INSTRS (instr, fn)
        kept[instr->line] = true;
    VEC_FOR_EACH (instr, source->instrs)
        removed += is_work(instr) && !kept[instr->line];
    free(kept);
    return removed;
}

/* Even an equal program can draw a worse allocation from ptxas, so a kernel with nothing to gain keeps its text. */
static void finish_clean_up(PassContext *ctx, IrFunction *cleaned, unsigned removed)
{
    start_stage(ctx, "clean-up");
    if (removed || ctx->request->always_rebuild) {
        Version version = context_measure(ctx, cleaned);
        const Resources *before = &context_current(ctx)->resources, *after = &version.resources;

        if (!context_objection(ctx, &version) &&
            (ctx->request->always_rebuild ||
             (after->registers <= before->registers && after->spill_stores <= before->spill_stores))) {
            context_remark(ctx, NULL, "%u instructions were constant or dead", removed);
            context_adopt(ctx, version);
            return;
        }
    }
    context_remark(ctx, NULL, "nothing to gain, so the kernel is left as it came");
}

static void run_passes(PassContext *ctx)
{
    IrFunction *fn = ctx->current.fn;
    unsigned removed = count_removable(fn);

    prepare_function(fn, ctx->request->contract);

    IrFunction *cleaned = ir_clone(fn);
    simplify(fn);
    dump_stage(ctx, "import");
    for (size_t i = 0; i < COUNT_OF(pipeline); i++) {
        ctx->pass = pipeline[i].id;
        start_stage(ctx, pass_names[ctx->pass]);
        if (ctx->request->passes.mode[ctx->pass] != PASS_OFF)
            pipeline[i].run(ctx);
        dump_stage(ctx, pass_names[ctx->pass]);
    }
    if (!ctx->changed)
        finish_clean_up(ctx, cleaned, removed);
}

/* The new body, or NULL to leave the kernel as it came. */
static IrFunction *optimise(PassContext ctx, IrUnit *unit, const PtxFunction *kernel)
{
    const PtxInstr *obstacle = ir_find_obstacle(kernel);
    const char *reason = obstacle ? arena_printf(ctx.arena, "it uses %s (PTX line %u), whose effects are not modelled",
                                                 obstacle->form->spelling, obstacle->line)
                         : unit->module->debug              ? "it is a debug build"
                         : unit->module->address_bits != 64 ? "its addresses are not 64 bits wide"
                                                            : NULL;

    ctx.current.fn = reason ? &(IrFunction){.source = kernel} : ir_import(unit, kernel);
    if (reason) {
        start_stage(&ctx, "backend");
        context_remark(&ctx, NULL, "the kernel is left as it came: %s", reason);
        return NULL;
    }
    run_passes(&ctx);
    if (ctx.request->explain) {
        start_stage(&ctx, "explain");
        explain_kernel(&ctx);
    }
    return ctx.changed ? ctx.current.fn : NULL;
}

static const PtxModule *read_module(Arena *arena, const BackendRequest *request, Error *err)
{
    const PtxModule *module = ptx_parse(arena, request->path, request->ptx, err);
    const PtxFunction *entry = module && request->entry ? ptx_find_function(module, request->entry) : NULL;

    if (module && request->entry && !(entry && entry->is_entry && entry->has_body)) {
        error_format(err, ERROR_INPUT, NULL, 0, "%s has no kernel named %s", request->path, request->entry);
        return NULL;
    }
    return module;
}

bool backend_compile(Arena *arena, const BackendRequest *request, BackendOutput *output, Error *err)
{
    Arena *scratch = arena_new();
    const PtxModule *module = read_module(scratch, request, err);
    Text dump = {0};
    bool changed = false;

    *output = (BackendOutput){0};
    if (module) {
        IrFunction **bodies = ARENA_ARRAY(scratch, IrFunction *, module->functions.count);
        PassContext ctx = {request, arch_for(request, module), arena, &output->remarks, .dump = &dump};
        IrUnit *unit = unit_new(scratch, module);

        VEC_FOR_EACH (item, module->functions) {
            const PtxFunction *kernel = *item;

            if (kernel->is_entry && kernel->has_body && (!request->entry || text_equal(request->entry, kernel->name)))
                bodies[kernel->id] = optimise(ctx, unit, kernel);
            changed |= bodies[kernel->id] != NULL;
        }
        output->ptx = changed ? context_print(arena, module, bodies, NULL) : arena_strdup(arena, request->ptx);
        output->dump = text_finish(&dump, arena);
    }
    arena_free(scratch);
    return module;
}

bool backend_estimate(const BackendRequest *request, Resources *resources, Error *err)
{
    if (!request->entry)
        return error_input(err, "an estimate is for one kernel; name it");

    Arena *arena = arena_new();
    const PtxModule *module = read_module(arena, request, err);
    const PtxFunction *kernel = module ? ptx_find_function(module, request->entry) : NULL;
    const PtxInstr *malformed = kernel ? ir_find_malformed(kernel) : NULL;

    if (malformed) {
        error_format(err, ERROR_INPUT, request->path, malformed->line, "%s has the wrong operands",
                     malformed->form->spelling);
    } else if (kernel) {
        IrFunction *fn = ir_import(unit_new(arena, module), kernel);

        simplify(fn);
        *resources = regalloc_estimate(fn, regalloc_limit(kernel, arch_for(request, module), request->max_registers));
    }
    arena_free(arena);
    return kernel && !malformed;
}
