/* The pipeline: parse, and for each kernel import, clean up, run the passes in order, and print. */
#include "compiler/backend.h"

#include "compiler/analysis/calls.h"
#include "compiler/analysis/waits.h"
#include "compiler/context/contraction.h"
#include "compiler/context/launches.h"
#include "compiler/explain/explain.h"
#include "compiler/ir/import.h"
#include "compiler/passes/passes.h"
#include "compiler/regalloc/allocate.h"
#include "compiler/transform/simplify.h"

#include <string.h>

enum { DEFAULT_SM = 90 };

static const struct {
    PassId id;
    void (*run)(PassContext *ctx);
} pipeline[] = {
#define X(number, id, run, ...) {PASS_##id, run},
    PASSES(X)
#undef X
};

/* The passes get the context alone, so that they cannot read the launch unrecorded. */
typedef struct {
    const BackendRequest *request;
    IrUnit *unit;
    Text dump;
    PassContext ctx;
} Driver;

static const ArchLimits *arch_for(const BackendRequest *request, const PtxModule *module)
{
    const ArchLimits *arch = arch_limits(request->sm ? request->sm : module->sm);

    return arch ? arch : arch_limits(DEFAULT_SM);
}

static void start_stage(Driver *driver, const char *stage)
{
    PassContext *ctx = &driver->ctx;

    ctx->stage =
        driver->request->entry ? stage : arena_printf(ctx->arena, "%s: %s", ctx->current.fn->source->name, stage);
}

static void dump_stage(Driver *driver, const char *stage)
{
    const char *wanted = driver->request->dump_after ? driver->request->dump_after : getenv("KFARM_DUMP");

    if (wanted && (strstr(wanted, stage) || text_equal(wanted, "all"))) {
        text_printf(&driver->dump, "after %s: ", stage);
        ir_dump(driver->ctx.current.fn, &driver->dump);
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
    ir_free(fn);
    return removed;
}

/* Even an equal program can draw a worse allocation from ptxas, so a kernel with nothing to gain keeps its text. */
static void finish_clean_up(Driver *driver)
{
    PassContext *ctx = &driver->ctx;
    IrFunction *cleaned = ir_import(driver->unit, ctx->current.fn->source);
    unsigned removed = count_removable(cleaned);

    start_stage(driver, "clean-up");
    if (removed || driver->request->always_rebuild) {
        prepare_function(cleaned);

        Version version = context_measure(ctx, cleaned);
        const Resources *before = &context_current(ctx)->resources, *after = &version.resources;

        if (!context_objection(ctx, &version) &&
            (driver->request->always_rebuild ||
             (after->registers <= before->registers && after->spill_stores <= before->spill_stores))) {
            context_remark(ctx, NULL, "%u instructions were constant or dead", removed);
            context_adopt(ctx, version);
            return;
        }
    }
    context_remark(ctx, NULL, "nothing to gain, so the kernel is left as it came");
}

/* Frees all that a stage made or replaced. */
static void end_stage(Driver *driver, unsigned made, IrFunction *before)
{
    const IrFunction *current = driver->ctx.current.fn;

    unit_free_functions(driver->unit, made, current);
    ir_free(before == current ? NULL : before);
}

static void run_passes(Driver *driver)
{
    PassContext *ctx = &driver->ctx;

    ctx->needs_residency = driver->request->launch.cooperative || waits_outside(ctx->current.fn).needs_residency;

    const IrInstr *doubt = prepare_function(ctx->current.fn);
    if (doubt) {
        start_stage(driver, "backend");
        context_remark(ctx, doubt,
                       "the kernel is left as it came: kfarm cannot tell whether ptxas folds an approximate "
                       "instruction that takes this value, which would give other last bits");
        return;
    }
    simplify(ctx->current.fn);
    dump_stage(driver, "import");
    for (size_t i = 0; i < COUNT_OF(pipeline); i++) {
        const char *name = pass_names[pipeline[i].id];
        IrFunction *before = ctx->current.fn;
        unsigned made = driver->unit->made;

        ctx->mode = driver->request->passes.mode[pipeline[i].id];
        start_stage(driver, name);
        if (ctx->mode != PASS_OFF)
            pipeline[i].run(ctx);
        end_stage(driver, made, before);
        dump_stage(driver, name);
    }
    ctx->mode = PASS_AUTO;
    if (!ctx->changed)
        finish_clean_up(driver);
}

/* Writes ptxas's choices of contraction into the kernel. Returns why that cannot be done, or NULL. */
static const char *pin_contraction(Driver *driver, const PtxFunction *kernel, Contraction **pinned)
{
    PassContext *ctx = &driver->ctx;
    const PtxInstr *doubt = NULL;

    if (driver->request->contract)
        *pinned = contraction_pin(driver->unit->arena, &ctx->vendor, driver->unit->module, kernel, &doubt);
    ctx->original = contraction_original(*pinned);
    return doubt ? arena_printf(ctx->arena,
                                "kfarm cannot tell whether ptxas fuses a multiply into the %s at PTX line %u, which "
                                "would give other last bits; write fma or __fadd_rn there, or use --fmad=false",
                                doubt->form->spelling, doubt->line)
                 : NULL;
}

/* The launch that `ptx` must get, to do the work of the one requested. */
static LaunchFacts launch_for(Arena *arena, const BackendRequest *request, const char *ptx, const char *kernel)
{
    LaunchFacts launch = request->launch;
    Facts facts = facts_read(arena, ptx);
    Relaunch relaunch = facts_relaunch(&facts, kernel);

    launch.is_relaunched = relaunch.made.grid.x;
    if (launch.is_relaunched) {
        launch.grid = relaunch.made.grid;
        launch.block = relaunch.made.block;
        launch.dynamic_shared_bytes = relaunch.made.shared_bytes;
    }
    return launch;
}

/* The new body, or NULL to leave the kernel as it came. */
static IrFunction *optimise(Driver *driver, const PtxFunction *kernel)
{
    PassContext *ctx = &driver->ctx;
    IrUnit *unit = driver->unit;
    const PtxInstr *obstacle = ir_find_obstacle(kernel);
    const char *reason = obstacle ? arena_printf(ctx->arena, "it uses %s (PTX line %u), whose effects are not modelled",
                                                 obstacle->form->spelling, obstacle->line)
                         : unit->module->debug              ? "it is a debug build"
                         : unit->module->address_bits != 64 ? "its addresses are not 64 bits wide"
                                                            : NULL;
    unsigned made = unit->made;
    Contraction *pinned = NULL;

    const BackendRequest *request = driver->request;
    LaunchFacts launch =
        launches_in_common(unit->module, kernel, launch_for(unit->arena, request, request->ptx, kernel->name));
    ctx->known = known_new(unit->arena, &launch, request->frozen, request->rewritten);
    reason = reason ? reason : pin_contraction(driver, kernel, &pinned);
    ctx->current = (Version){.fn = reason ? ir_new_function(unit, kernel) : ir_import(unit, kernel)};
    ctx->changed = false;
    unit->effort = 0;
    if (reason) {
        start_stage(driver, "backend");
        context_remark(ctx, NULL, "the kernel is left as it came: %s", reason);
    } else {
        run_passes(driver);
    }
    if (!reason && driver->request->explain) {
        start_stage(driver, "explain");
        explain_kernel(ctx);
    }

    IrFunction *body = ctx->changed ? ctx->current.fn : NULL;
    unit_free_functions(unit, made, body);
    contraction_undo(body ? NULL : pinned);
    return body;
}

/* The module as PTX. */
static const char *optimise_module(Driver *driver)
{
    const BackendRequest *request = driver->request;
    const PtxModule *module = driver->unit->module;
    IrFunction **bodies = ARENA_ARRAY(driver->unit->arena, IrFunction *, module->functions.count);
    bool changed = false;

    VEC_FOR_EACH (item, module->functions) {
        const PtxFunction *kernel = *item;

        if (kernel->is_entry && kernel->has_body && (!request->entry || text_equal(request->entry, kernel->name)))
            bodies[kernel->id] = optimise(driver, kernel);
        changed |= bodies[kernel->id] != NULL;
    }
    if (!changed)
        return arena_strdup(driver->ctx.arena, request->ptx);

    /* The parser drops comments, and with them what earlier runs over this module came to rely on. */
    Facts facts = facts_read(driver->unit->arena, request->ptx);
    Text text = {0};
    for (size_t id = 0; id < module->functions.count; id++)
        for (size_t i = 0; bodies[id] && i < bodies[id]->assumed.facts.count; i++)
            facts_add(driver->unit->arena, &facts, bodies[id]->assumed.facts.items[i]);
    facts_print(&facts, &text);
    context_print(module, bodies, NULL, &text);
    return text_finish(&text, driver->ctx.arena);
}

static LaunchFacts launch_to_make(Arena *arena, const BackendRequest *request, const PtxModule *module, const char *ptx)
{
    LaunchFacts launch = launch_for(arena, request, ptx, request->entry);

    if (request->entry && !launch.block.x)
        launch.block = ptx_find_function(module, request->entry)->reqntid;
    return launch;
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

    *output = (BackendOutput){0};
    if (module) {
        Driver driver = {request, unit_new(scratch, module),
                         .ctx = {.arch = arch_for(request, module),
                                 .vendor = request->vendor,
                                 .max_registers = request->max_registers,
                                 .arena = arena,
                                 .remarks = &output->remarks}};

        output->ptx = optimise_module(&driver);
        output->facts = facts_read(arena, output->ptx);
        output->launch = launch_to_make(scratch, request, module, output->ptx);
        output->dump = text_finish(&driver.dump, arena);
        unit_free_functions(driver.unit, 0, NULL);
    }
    arena_free(scratch);
    return module;
}

const char *backend_warning(Arena *arena, const PtxModule *module, const PtxFunction *kernel)
{
    Dim3 declared = kernel->reqntid.x ? kernel->reqntid : kernel->maxntid;

    if (!launches_break_vendor_spilling(declared) || !calls_have_pragma(module, kernel, VENDOR_SPILLING, false))
        return NULL;
    return arena_printf(arena,
                        "%s asks for " VENDOR_SPILLING " and declares %llu threads, which is no multiple of %d: ptxas "
                        "13.0 then spills beyond the block's shared memory. Round the launch bounds up to whole warps, "
                        "or drop the pragma",
                        kernel->name, (unsigned long long)dim3_count(declared), WARP_THREADS);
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
        ir_free(fn);
    }
    arena_free(arena);
    return kernel && !malformed;
}
