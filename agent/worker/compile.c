#include "agent/worker/compile.h"

#include "agent/run/outcome.h"
#include "common/clock.h"
#include "compiler/backend.h"
#include "compiler/toolchain/cubin.h"
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/flags.h"
#include "compiler/toolchain/front.h"
#include "compiler/toolchain/param_reads.h"
#include "compiler/toolchain/ptxas.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static const Field fields[] = {
    FIELD(CompileOrder, toolchain, RECORD, .record = &toolchain_record),
    FIELD(CompileOrder, variant, RECORD, .record = &variant_record),
    FIELD(CompileOrder, arch, TEXT),
    FIELD(CompileOrder, allow_flags, STRINGS),
    FIELD(CompileOrder, folder, TEXT),
    FIELD(CompileOrder, after_front, BOOL),
    FIELD(CompileOrder, instance_symbol, OPTIONAL),
};
const Record compile_order_record = RECORD_OF(CompileOrder, fields);

typedef struct {
    Arena *arena;
    const CompileOrder *order;
    FrontRequest front;
    Ptxas ptxas;
    BackendRequest backend;
    Build build;
    Message *reply;
    Error err;
} Compile;

static bool run_front_end(Compile *compile)
{
    FrontOutput output;

    if (!front_compile(compile->arena, &compile->front, &output, &compile->err))
        return false;
    json_set_text(compile->reply->head, "instance_symbol", output.instance_symbol);
    json_set_text(compile->reply->head, "warnings", output.warnings);
    text_add(&compile->reply->body, output.ptx);
    return true;
}

static bool missing(Compile *compile, const char *name)
{
    json_set_text(compile->reply->head, "missing", name);
    return false;
}

static bool find_variables(Compile *compile, const PtxModule *module)
{
    Arena *arena = compile->arena;
    Build *build = &compile->build;
    Strings listed = {0};

    VEC_FOR_EACH (global, compile->order->variant.launch.globals) {
        const PtxVariable *variable = entry_find_variable(arena, module, global->name, &compile->err);
        if (!variable)
            return missing(compile, global->name);
        VEC_PUSH(arena, build->variables, (ModuleVariable){variable->name, global->name, variable->size});
        VEC_PUSH(arena, listed, variable->name);
        if (global->frozen && global->keeps_initialiser)
            VEC_PUSH(arena, compile->backend.frozen, variable->name);
    }
    /* A launch may change these too, and the next one must not see that. Names with a $ are string literals. */
    VEC_FOR_EACH (variable, module->variables)
        if ((*variable)->space == SPACE_GLOBAL && (*variable)->size && !strchr((*variable)->name, '$') &&
            !strings_have(listed, (*variable)->name))
            VEC_PUSH(arena, build->variables,
                     (ModuleVariable){.symbol = (*variable)->name, .bytes = (*variable)->size});
    return true;
}

static bool read_interface(Compile *compile)
{
    const CompileOrder *order = compile->order;
    Build *build = &compile->build;
    PtxModule *module = ptx_parse(compile->arena, compile->backend.path, compile->backend.ptx, &compile->err);

    if (!module)
        return false;
    module->path = compile->front.source;
    const PtxFunction *kernel = entry_find(
        compile->arena, module, order->instance_symbol ? order->instance_symbol : order->variant.entry, &compile->err);
    if (!kernel)
        return missing(compile, order->variant.entry);
    build->symbol = compile->backend.entry = kernel->name;
    build->max_block = kernel->maxntid;
    build->required_block = kernel->reqntid;
    uint64_t reads = param_reads(kernel);
    for (size_t i = 0; i < kernel->params.count; i++)
        VEC_PUSH(compile->arena, build->parameters,
                 (Parameter){(unsigned)kernel->params.items[i]->size, (reads & param_bit(i)) != 0});
    return find_variables(compile, module);
}

static bool assemble_candidate(void *context, const char *ptx, const char *entry, Resources *resources)
{
    Compile *compile = context;
    Text cubin = {0};
    const char *log;
    Error err;
    bool ok = ptxas_assemble(compile->arena, &compile->ptxas, ptx, &cubin, &log, &err) &&
              ptxas_read_figures(log, entry, resources, &err);

    /* Had ptxas lived, the backend might have chosen otherwise, and this build must not be cached. */
    if (!ok && err.kind == ERROR_SYSTEM)
        json_set_text(compile->reply->head, "crashed", err.text);
    text_free(&cubin);
    return ok;
}

static bool is_const(void *context, const char *symbol)
{
    return front_is_const(&((Compile *)context)->front, symbol);
}

/* The agent's cache key has these facts and no others. */
static bool optimise(Compile *compile)
{
    const Variant *variant = &compile->order->variant;
    BackendRequest *request = &compile->backend;
    BackendOutput output = {0};

    request->passes = variant->passes;
    request->launch =
        (LaunchFacts){.block = variant->launch.block, .dynamic_shared_bytes = variant->launch.shared_bytes};
    if (variant->passes.mode[PASS_SPECIALIZE] != PASS_OFF) {
        request->launch.grid = variant->launch.grid;
        VEC_FOR_EACH (arg, variant->launch.args)
            VEC_PUSH(compile->arena, request->launch.args,
                     (ArgFact){arg->count ? FACT_BUFFER : FACT_SCALAR, arg->bits});
    }
    request->vendor = (Vendor){compile, compile->ptxas.ptxas ? assemble_candidate : NULL, is_const};
    if (!backend_compile(compile->arena, request, &output, &compile->err))
        return false;
    request->ptx = output.ptx;
    compile->build.remarks = output.remarks;
    return true;
}

static const char *hash_of(Arena *arena, const char *bytes, size_t size)
{
    return arena_strdup(arena, hash_bytes(bytes, size).hex);
}

static bool assemble(Compile *compile)
{
    Build *build = &compile->build;
    Text cubin = {0};
    KernelCode code;
    const char *log;
    bool ok = ptxas_assemble(compile->arena, &compile->ptxas, compile->backend.ptx, &cubin, &log, &compile->err) &&
              ptxas_read_figures(log, build->symbol, &build->resources, &compile->err) &&
              cubin_read_code(&cubin, build->symbol, &code, &compile->err);

    if (ok) {
        const Resources *used = &build->resources;
        const char *identity = arena_printf(compile->arena, "%s %u %u %u", code.hash.hex, used->registers,
                                            used->stack_bytes, used->shared_bytes);
        build->code_bytes = code.bytes;
        build->code_hash = hash_of(compile->arena, identity, strlen(identity));
        build->cubin_hash = hash_of(compile->arena, cubin.data, cubin.length);
        text_add_bytes(&compile->reply->body, cubin.data, cubin.length);
        for (const char *at = log; (at = strstr(at, "ptxas warning")); at++)
            VEC_PUSH(compile->arena, build->remarks, arena_copy(compile->arena, at, strcspn(at, "\n")));
    }
    text_free(&cubin);
    return ok;
}

static bool run_back_end(Compile *compile)
{
    Build *build = &compile->build;

    if (!read_interface(compile) || (compile->order->variant.backend == BACKEND_EMBEDDED && !optimise(compile)))
        return false;
    build->ptx_bytes = strlen(compile->backend.ptx);
    build->ptx_hash = hash_of(compile->arena, compile->backend.ptx, build->ptx_bytes);
    text_add_bytes(&compile->reply->body, compile->backend.ptx, build->ptx_bytes + 1);
    build->estimated = !compile->ptxas.ptxas;
    if (build->estimated ? !backend_estimate(&compile->backend, &build->resources, &compile->err) : !assemble(compile))
        return false;
    json_object_update_new(compile->reply->head, record_encode(&build_record, build));
    return true;
}

static bool prepare(Compile *compile, const char *scratch, const Text *ptx)
{
    const CompileOrder *order = compile->order;
    const char *source = order->variant.files.items[0].path;
    StageFlags flags;

    if (!flags_route(compile->arena, order->variant.flags, order->allow_flags, &flags, &compile->err))
        return false;
    compile->front = (FrontRequest){
        &order->toolchain, source, order->arch, flags.front, front_instance(source, order->variant.entry), scratch};
    compile->ptxas = (Ptxas){order->toolchain.ptxas, order->arch, flags.ptxas, scratch};
    compile->build = (Build){.max_registers = flags.max_registers, .contract = flags.contract};
    compile->backend = (BackendRequest){
        .path = text_equal(front_name(&order->toolchain, source), "ptx") ? source : "the front end's PTX",
        .ptx = text_string(ptx),
        .sm = arch_number(order->arch),
        .max_registers = flags.max_registers,
        .contract = flags.contract};
    return chdir(order->folder) == 0 ||
           error_system(&compile->err, "cannot enter %s: %s", order->folder, strerror(errno));
}

void compile_step(Arena *arena, const CompileOrder *order, const char *scratch, const Text *ptx, Message *reply)
{
    Compile compile = {.arena = arena, .order = order, .reply = reply};
    double start = clock_seconds();

    if (prepare(&compile, scratch, ptx) && (order->after_front ? run_back_end(&compile) : run_front_end(&compile)))
        json_set_figure(reply->head, "ms", round((clock_seconds() - start) * 1e4) / 10);
    else if (compile.err.kind == ERROR_SYSTEM)
        json_set_text(reply->head, "crashed", compile.err.text);
    else
        outcome_set(reply->head, STATUS_COMPILE_ERROR, "%s", compile.err.text);
}
