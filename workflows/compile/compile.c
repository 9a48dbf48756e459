#include "workflows/compile/compile.h"

#include "agent/config.h"
#include "agent/facts.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "compiler/backend.h"
#include "compiler/guard.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/flags.h"
#include "compiler/toolchain/front.h"
#include "plan/suite/resolve.h"
#include "workflows/runs/submit.h"
#include "workflows/runs/targets_ptx.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const CompileRequest *request;
    Text *notes;
    Arena *arena;
    Plan plan;
    const char *folder; /* that `source` and the flags are relative to; NULL for the current one */
    const char *source;
    Strings entries; /* none for every kernel */
    Variant variant; /* from a suite; else zeroed */
    Strings flags, frozen, rewritten;
    Toolchain toolchain;
    FrontRequest front;
    Assembler *assembler; /* NULL without ptxas */
    BackendRequest backend;
} Compilation;

static bool keep_embedded_point(void *context, const Point *point, Error *err)
{
    Point *first = context;

    (void)err;
    if (!first->c && point_backend(point) == BACKEND_EMBEDDED)
        *first = *point;
    return true;
}

static void take_variant(Compilation *c, const Suite *suite, const Variant *variant)
{
    c->folder = suite->folder;
    c->source = arena_strdup(c->arena, variant->files.items[0].path);
    c->variant = *variant;
    c->entries = variant_entries(c->arena, variant);
    c->flags = variant->flags;
    c->front.front_end = variant->front_end;
    c->backend.passes = variant->passes;
    VEC_FOR_EACH (global, variant->launch.globals)
        if (facts_is_rewritten(&variant->launch, global))
            VEC_PUSH(c->arena, c->rewritten, global->name);
        else if (global->frozen)
            VEC_PUSH(c->arena, c->frozen, global->name);
}

/* The first variant of the one case that --case and --set leave. */
static bool read_suite(Compilation *c, Error *err)
{
    const RunRequest *run = &c->request->run;
    Point point = {0};
    Variant variant;
    SizeSet sizes = run->sizes ? *run->sizes : SIZES_GPU;
    bool ok = submit_prepare(run, &c->plan, err);
    const Suite *suite = ok ? c->plan.suites.items[0] : NULL;

    ok = ok &&
         (suite->cases.count == 1 ||
          error_input(err, "%s has %zu cases to choose from; name one with --case", suite->path, suite->cases.count)) &&
         space_walk(suite->cases.items, sizes, keep_embedded_point, &point, err) &&
         (point.c || error_input(err, "that case has no variant for the embedded backend")) &&
         resolve_variant(c->arena, &(Resolver){.inputs = c->plan.inputs}, &point, &variant, err);
    if (ok)
        take_variant(c, suite, &variant);
    return ok;
}

/* A lone file's plan serves only to choose its architecture, so the compiler is left to find what is wrong with it. */
static bool read_lone_file(Compilation *c, Error *err)
{
    if (!file_exists(c->source))
        return error_input(err, "there is no file %s", c->source);
    if (!submit_prepare(&c->request->run, &c->plan, &(Error){0}))
        c->plan.suites.count = 0;
    return true;
}

static bool assemble_candidate(void *context, const char *ptx, const char *entry, Resources *resources)
{
    return assembler_measure(((Compilation *)context)->assembler, ptx, entry, resources, &(Error){0});
}

static bool identify_candidate(void *context, const char *ptx, const char *entry, Hash *code)
{
    return assembler_identify(((Compilation *)context)->assembler, ptx, entry, code, &(Error){0});
}

static void announce_candidate(void *context, const char *ptx, const char *entry, bool identifies)
{
    (void)entry, (void)identifies;
    assembler_begin(((Compilation *)context)->assembler, ptx);
}

static bool is_const(void *context, const char *symbol)
{
    return front_is_const(&((const Compilation *)context)->front, symbol);
}

static const char *last_of(Strings values)
{
    return values.count ? values.items[values.count - 1] : NULL;
}

static const char *choose_arch(const Compilation *c)
{
    const char *usual = toolchain_default_arch(&c->toolchain.offer);
    const char *needed = targets_arch_of_ptx(c->arena, &c->plan, usual);

    return needed && toolchain_knows_arch(&c->toolchain.offer, needed) ? needed : usual;
}

static bool open_tools(Compilation *c, const char *scratch, Error *err)
{
    const char *memo = path_join(c->arena, agent_config_defaults(c->arena).cache, "toolchains");
    const char *arch = last_of(c->request->run.archs);
    StageFlags flags;

    if (!flags_route(c->arena, c->flags, (Strings){0}, &flags, err) ||
        !toolchain_open(c->arena, last_of(c->request->run.toolchains), memo, &c->toolchain, err))
        return false;
    arch = arch ? arch : choose_arch(c);
    c->front = (FrontRequest){.toolchain = &c->toolchain,
                              .source = c->source,
                              .arch = arch,
                              .options = flags.front,
                              .instances = front_instances(c->arena, c->source, c->entries),
                              .scratch = scratch,
                              .front_end = c->front.front_end};
    c->backend.path = text_ends_with(c->source, ".ptx") ? c->source : "the front end's PTX";
    c->backend.sm = arch_number(arch);
    c->backend.max_registers = flags.max_registers;
    c->backend.contract = flags.contract;
    c->backend.vendor = (Vendor){c, .is_const = is_const};
    if (c->toolchain.ptxas) {
        c->assembler = assembler_new(&(Ptxas){c->toolchain.ptxas, arch, flags.ptxas, scratch});
        c->backend.vendor = (Vendor){c, assemble_candidate, is_const, identify_candidate, announce_candidate};
    }
    return true;
}

static bool find_symbols(Arena *arena, const PtxModule *module, Strings names, Strings *symbols, Error *err)
{
    VEC_FOR_EACH (name, names) {
        const PtxVariable *variable = entry_find_variable(arena, module, *name, err);

        if (!variable)
            return false;
        VEC_PUSH(arena, *symbols, variable->name);
    }
    return true;
}

static void warn_of_source(const Compilation *c, const PtxModule *module)
{
    VEC_FOR_EACH (function, module->functions) {
        const char *warning = (*function)->is_entry ? backend_warning(c->arena, module, *function) : NULL;

        if (warning)
            log_warning("%s", warning);
    }
}

/* A case with one kernel lends its launch to whichever kernel --entry names. */
static LaunchFacts facts_of(const Compilation *c, const char *entry)
{
    const Variant *variant = &c->variant;
    LaunchFacts facts = {.dynamic_shared_unknown = true};

    if (c->folder && (!variant->launch.steps.count || strings_have(variant_entries(c->arena, variant), entry)))
        facts = facts_of_entry(c->arena, variant, variant->launch.steps.count ? entry : variant->entry);
    if (c->request->block.x)
        facts.block = c->request->block;
    if (c->request->shared_bytes) {
        facts.dynamic_shared_unknown = false;
        facts.dynamic_shared_bytes = *c->request->shared_bytes;
    }
    return facts;
}

/* With no entry, every kernel. */
static bool optimise_kernel(Compilation *c, const FrontOutput *front, const PtxModule *module, const char *entry,
                            Error *err)
{
    const char *name = front_symbol(c->front.instances, front->instance_symbols, entry);
    const PtxFunction *function = name ? entry_find(c->arena, module, name, err) : NULL;
    const char *prefix = c->entries.count > 1 ? arena_printf(c->arena, "%s: ", entry) : "";
    BackendOutput output;

    c->backend.entry = function ? function->name : NULL;
    c->backend.launch = facts_of(c, entry);
    VEC_FOR_EACH (member, c->backend.launch.members) {
        Strings symbols = {0};

        if (member->variable && !find_symbols(c->arena, module, (Strings){&member->variable, 1, 1}, &symbols, err))
            return false;
        member->variable = symbols.count ? symbols.items[0] : NULL;
    }
    if ((name && !function) || !backend_compile(c->arena, &c->backend, &output, err))
        return false;
    c->backend.ptx = output.ptx;
    text_add(c->notes, output.dump);
    for (size_t i = 0; c->backend.explain && i < output.remarks.count; i++)
        text_printf(c->notes, "%s%s\n", prefix, output.remarks.items[i]);
    return true;
}

static bool optimise(Compilation *c, const FrontOutput *front, Error *err)
{
    const PtxModule *module = ptx_parse(c->arena, c->backend.path, front->ptx, err);
    bool ok = module && find_symbols(c->arena, module, c->frozen, &c->backend.frozen, err) &&
              find_symbols(c->arena, module, c->rewritten, &c->backend.rewritten, err);

    if (ok)
        warn_of_source(c, module);
    c->backend.ptx = front->ptx;
    VEC_FOR_EACH (entry, c->entries)
        ok = ok && optimise_kernel(c, front, module, *entry, err);
    ok = ok && (c->entries.count || optimise_kernel(c, front, module, NULL, err));
    /* No launcher comes with this code, so it checks its own launch. */
    return ok && guard_kernels(c->arena, c->backend.ptx, &c->backend.ptx, err);
}

static bool produce(const Compilation *c, Text *product, Error *err)
{
    if (!c->request->wants_cubin) {
        text_add(product, c->backend.ptx);
        return true;
    }
    if (!c->assembler)
        return error_system(
            err, "a cubin needs ptxas, and this toolchain has none; ask for PTX, or name a toolkit with --toolchain");

    const Assembly *made = assembler_run(c->assembler, c->backend.ptx);
    if (made->ok)
        text_add_bytes(product, made->cubin.data, made->cubin.length);
    else
        *err = made->err;
    return made->ok;
}

static bool enter(const char *folder, Error *err)
{
    return !folder || chdir(folder) == 0 || error_system(err, "cannot enter %s", folder);
}

static bool compile(Compilation *c, Text *product, Error *err)
{
    char *scratch = folder_make_temporary(c->arena, err), *home = getcwd(NULL, 0);
    FrontOutput front;
    bool ok = scratch && open_tools(c, scratch, err) && enter(c->folder, err) &&
              front_compile(c->arena, &c->front, &front, err) && optimise(c, &front, err) && produce(c, product, err) &&
              enter(c->folder ? home : NULL, err);

    if (ok && front.warnings)
        text_add(c->notes, front.warnings);
    assembler_free(c->assembler);
    if (scratch)
        folder_remove(scratch);
    free(home);
    return ok;
}

static void overrule(Compilation *c)
{
    const CompileRequest *request = c->request;

    VEC_FOR_EACH (setting, request->passes)
        c->backend.passes.mode[setting->pass] = setting->mode;
    c->backend.passes = passes_in_effect(c->backend.passes);
    VEC_FOR_EACH (flag, request->flags)
        VEC_PUSH(c->arena, c->flags, *flag);
    VEC_FOR_EACH (name, request->frozen)
        VEC_PUSH(c->arena, c->frozen, *name);
    if (request->entry)
        c->entries = (Strings){arena_copy(c->arena, &request->entry, sizeof request->entry), 1, 1};
    c->backend.dump_after = request->dump_after;
    c->backend.explain = request->explains;
}

bool compile_alone(const CompileRequest *request, Text *product, Text *notes, Error *err)
{
    const char *path = request->run.suites.items[0];
    bool is_suite = text_ends_with(path, ".yaml") || text_ends_with(path, ".yml");
    Compilation c = {request, notes, request->run.arena, .source = path, .backend.passes = pass_defaults()};

    bool ok = is_suite ? read_suite(&c, err) : read_lone_file(&c, err);
    if (ok)
        overrule(&c);
    ok = ok && compile(&c, product, err);
    inputs_free(c.plan.inputs);
    return ok;
}
