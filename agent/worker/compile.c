#include "agent/worker/compile.h"

#include "agent/facts.h"
#include "agent/reads.h"
#include "agent/run/outcome.h"
#include "agent/worker/interface.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "compiler/backend.h"
#include "compiler/toolchain/assembler.h"
#include "compiler/toolchain/cubin.h"
#include "compiler/toolchain/cubin_kernels.h"
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/flags.h"
#include "compiler/toolchain/front.h"
#include "compiler/toolchain/slice.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

enum { MOST_NOTES = 100 };

static const Field fields[] = {
    FIELD(CompileOrder, toolchain, RECORD, .record = &toolchain_record),
    FIELD(CompileOrder, variant, RECORD, .record = &variant_record),
    FIELD(CompileOrder, arch, TEXT),
    FIELD(CompileOrder, allow_flags, STRINGS),
    FIELD(CompileOrder, folder, TEXT),
    FIELD(CompileOrder, stage, UNSIGNED, .limit = STAGE_COUNT),
    FIELD(CompileOrder, instance_symbols, STRINGS),
};
const Record compile_order_record = RECORD_OF(CompileOrder, fields);

typedef struct {
    Arena *arena;
    const CompileOrder *order;
    FrontRequest front;
    Ptxas ptxas;
    Assembler *assembler; /* while it optimises */
    const Text *input;
    BackendRequest backend;
    Build build;
    const json_t *answers;
    Message *reply;
    Error err;
} Compile;

static bool source_is_cubin(const Compile *compile)
{
    return text_ends_with(compile->front.source, ".cubin");
}

static bool run_front_end(Compile *compile)
{
    FrontOutput output;
    bool ok = front_compile(compile->arena, &compile->front, &output, &compile->err);

    json_set_text(compile->reply->head, "front_end", output.name);
    if (!ok)
        return false;
    json_object_set_new(compile->reply->head, "reads", reads_record(compile->arena, output.reads));
    json_object_set_new(compile->reply->head, "instance_symbols", json_strings(output.instance_symbols));
    json_set_text(compile->reply->head, "warnings", output.warnings);
    text_add(&compile->reply->body, output.ptx);
    return true;
}

/* ptxas may know syntax that kfarm's parser does not. Its build needs only the kernels' parameters and the variables.
 */
static PtxModule *parse_outline(const Compile *compile)
{
    Error unused;

    return compile->order->stage == STAGE_ASSEMBLE && compile->ptxas.ptxas
               ? ptx_parse(compile->arena, compile->backend.path, slice_outline(compile->arena, compile->backend.ptx),
                           &unused)
               : NULL;
}

/* The front end has named the instances of templates. */
static Strings kernel_names(const Compile *compile)
{
    Strings names = variant_entries(compile->arena, &compile->order->variant);

    VEC_FOR_EACH (name, names)
        *name = front_symbol(compile->front.instances, compile->order->instance_symbols, *name);
    return names;
}

/* Without the kernels that the variant has no use for, or ptxas would assemble a file anew for each of its kernels. */
static const char *own_part(const Compile *compile, const char *ptx)
{
    const Variant *variant = &compile->order->variant;

    if (variant->alone)
        return slice_kernel(compile->arena, ptx, variant->entry);
    /* A launcher's module is of use only with both its kernels. */
    return variant->prebuilt || source_is_cubin(compile) || strstr(ptx, ORIGINAL_SUFFIX)
               ? ptx
               : slice_entries(compile->arena, ptx, kernel_names(compile));
}

static bool read_interface(Compile *compile)
{
    const CompileOrder *order = compile->order;
    PtxModule *module = ptx_parse(compile->arena, compile->backend.path, compile->backend.ptx, &compile->err);
    Strings symbols = kernel_names(compile);
    const char *missing = NULL;
    bool is_outline = !module && (module = parse_outline(compile)) != NULL;

    if (!module)
        return false;
    module->path = compile->front.source;
    if (!interface_read(compile->arena, module, &order->variant, symbols, &compile->build, &missing, &compile->err)) {
        json_set_text(compile->reply->head, "missing", missing);
        return false;
    }
    Facts facts = facts_read(compile->arena, compile->backend.ptx);
    VEC_FOR_EACH (kernel, compile->build.kernels) {
        const char *warning = backend_warning(compile->arena, module, ptx_find_function(module, kernel->symbol));

        kernel->relaunch = facts_relaunch(&facts, kernel->symbol);
        if (warning)
            VEC_PUSH(compile->arena, compile->build.cautions, warning);
        VEC_FOR_EACH (parameter, kernel->parameters)
            parameter->may_be_read |= is_outline || source_is_cubin(compile);
    }
    return true;
}

static const char *hash_of(Arena *arena, const char *bytes, size_t size)
{
    return arena_strdup(arena, hash_bytes(bytes, size).hex);
}

/* Takes `answer`, and lends it back. */
static const json_t *remember(Compile *compile, const char *question, json_t *answer)
{
    json_object_set_new(json_object_get(compile->reply->head, "answers"), question, answer);
    return answer;
}

static const char *question_of(Compile *compile, const char *ptx, const char *entry, bool identifies)
{
    return arena_printf(compile->arena, "%s%s %s", identifies ? "code " : "", hash_string(ptx).hex,
                        hash_string(entry).hex);
}

static json_t *ask_ptxas(Compile *compile, const char *ptx, const char *entry, bool identifies)
{
    Resources resources;
    Hash code;
    Error err;

    if (identifies ? assembler_identify(compile->assembler, ptx, entry, &code, &err)
                   : assembler_measure(compile->assembler, ptx, entry, &resources, &err))
        return identifies ? json_string(code.hex) : record_encode(&resources_record, &resources);
    /* Had ptxas lived, the backend might have chosen otherwise, and this build must not be cached. */
    if (err.kind == ERROR_SYSTEM)
        json_set_text(compile->reply->head, "crashed", err.text);
    return json_false();
}

static const json_t *answer_of(Compile *compile, const char *ptx, const char *entry, bool identifies)
{
    const char *question = question_of(compile, ptx, entry, identifies);

    return json_object_get(compile->answers, question)
               ?: remember(compile, question, ask_ptxas(compile, ptx, entry, identifies));
}

static bool assemble_candidate(void *context, const char *ptx, const char *entry, Resources *resources)
{
    Compile *compile = context;

    return record_decode(compile->arena, &resources_record, answer_of(compile, ptx, entry, false), resources,
                         &(Error){0});
}

static bool identify_candidate(void *context, const char *ptx, const char *entry, Hash *code)
{
    const json_t *answer = answer_of(context, ptx, entry, true);

    snprintf(code->hex, sizeof(code->hex), "%s", json_is_string(answer) ? json_string_value(answer) : "");
    return json_is_string(answer);
}

static void announce_candidate(void *context, const char *ptx, const char *entry, bool identifies)
{
    Compile *compile = context;

    if (!json_object_get(compile->answers, question_of(compile, ptx, entry, identifies)))
        assembler_begin(compile->assembler, ptx);
}

static bool is_const(void *context, const char *symbol)
{
    Compile *compile = context;
    const json_t *answer = json_object_get(compile->answers, symbol);

    return json_is_true(answer ? answer
                               : remember(compile, symbol, json_boolean(front_is_const(&compile->front, symbol))));
}

static bool optimise_kernel(Compile *compile, const BuiltKernel *kernel)
{
    BackendRequest *request = &compile->backend;
    BackendOutput output = {0};
    bool is_alone = compile->build.kernels.count == 1;

    request->entry = kernel->symbol;
    request->launch = facts_in_use(compile->arena, &compile->order->variant, kernel->entry);
    VEC_FOR_EACH (member, request->launch.members)
        if (member->variable)
            member->variable = build_variable(&compile->build, member->variable)->symbol;
    if (!backend_compile(compile->arena, request, &output, &compile->err))
        return false;
    request->ptx = output.ptx;
    VEC_FOR_EACH (remark, output.remarks)
        json_append_text(compile->reply->head, "remarks",
                         is_alone ? *remark : arena_printf(compile->arena, "%s: %s", kernel->entry, *remark));
    return true;
}

/* ptxas has mostly seen the adopted version already. Its log and cubin then follow the PTX, each behind a NUL. */
static void hand_on_assembly(Compile *compile)
{
    const Assembly *made = assembler_recall(compile->assembler, compile->backend.ptx);
    Text *body = &compile->reply->body;

    if (!made)
        return;
    text_add_bytes(body, "", 1);
    text_add_bytes(body, made->log, strlen(made->log) + 1);
    text_add_bytes(body, made->cubin.data, made->cubin.length);
}

static bool run_ptxas(Compile *compile, Text *cubin, const char **log)
{
    const Text *input = compile->input;
    size_t log_start = strlen(text_string(input)) + 1;

    if (log_start >= input->length)
        return ptxas_assemble(compile->arena, &compile->ptxas, compile->backend.ptx, cubin, log, &compile->err);
    *log = input->data + log_start;

    size_t cubin_start = MIN(log_start + strlen(*log) + 1, input->length);
    text_add_bytes(cubin, input->data + cubin_start, input->length - cubin_start);
    return true;
}

static bool optimise(Compile *compile)
{
    const Variant *variant = &compile->order->variant;
    BackendRequest *request = &compile->backend;
    const char *before = request->ptx;

    if (!read_interface(compile))
        return false;
    json_object_set_new(compile->reply->head, "answers", json_object());
    request->passes = passes_in_effect(variant->passes);
    compile->assembler = assembler_new(&compile->ptxas);
    request->vendor = compile->ptxas.ptxas
                          ? (Vendor){compile, assemble_candidate, is_const, identify_candidate, announce_candidate}
                          : (Vendor){compile, .is_const = is_const};
    VEC_FOR_EACH (global, variant->launch.globals) {
        const char *symbol = build_variable(&compile->build, global->name)->symbol;

        if (facts_is_rewritten(&variant->launch, global))
            VEC_PUSH(compile->arena, request->rewritten, symbol);
        else if (global->frozen)
            VEC_PUSH(compile->arena, request->frozen, symbol);
    }
    VEC_FOR_EACH (kernel, compile->build.kernels)
        if (!optimise_kernel(compile, kernel))
            return false;
    json_set_bool(compile->reply->head, "changed", strcmp(before, request->ptx) != 0);
    text_add(&compile->reply->body, request->ptx);
    hand_on_assembly(compile);
    return true;
}

static void add_once(Arena *arena, Strings *list, const char *text)
{
    if (!strings_have(*list, text) && list->count < MOST_NOTES)
        VEC_PUSH(arena, *list, text);
}

static void keep_notes(Compile *compile, const char *log, const BuiltKernel *kernel)
{
    Build *build = &compile->build;
    PtxasNotes notes = ptxas_read_notes(compile->arena, log, compile->backend.ptx, kernel->symbol);

    VEC_FOR_EACH (note, notes) {
        add_once(compile->arena, &build->remarks, note->text);
        if (note->is_warning || note->loss)
            add_once(compile->arena, &build->cautions, note->text);
        if (note->loss)
            add_once(compile->arena, &build->losses, note->loss);
    }
}

/* Adds to `identity` what makes this kernel's code the same as another's. */
static bool read_kernel(Compile *compile, const Text *cubin, const char *log, BuiltKernel *kernel, Strings *identity)
{
    const Resources *used = &kernel->resources;
    LaunchShape made = kernel->relaunch.made;
    KernelCode code;

    if ((log && !ptxas_read_figures(log, compile->backend.ptx, kernel->symbol, &kernel->resources, &compile->err)) ||
        !cubin_read_code(cubin, kernel->symbol, &code, &compile->err))
        return false;
    kernel->code_bytes = code.bytes;
    keep_notes(compile, log ? log : "", kernel);
    VEC_PUSH(compile->arena, *identity,
             arena_printf(compile->arena, "%s %u %u %u", code.hash.hex, used->registers, used->stack_bytes,
                          used->shared_bytes));
    if (made.grid.x)
        VEC_PUSH(compile->arena, *identity,
                 arena_printf(compile->arena, "%u %u %u %u %u %u", made.grid.x, made.grid.y, made.grid.z, made.block.x,
                              made.block.y, made.block.z));
    return true;
}

/* A cubin does not tell its spills. */
static bool read_source_cubin(Compile *compile, Text *cubin)
{
    CubinKernels list;

    if (!file_read(compile->front.source, MAX_SOURCE_BYTES, cubin, &compile->err) ||
        !cubin_list_kernels(compile->arena, cubin, &list, &compile->err))
        return false;
    VEC_FOR_EACH (kernel, compile->build.kernels)
        VEC_FOR_EACH (listed, list.kernels)
            if (text_equal(listed->symbol, kernel->symbol))
                kernel->resources = (Resources){.registers = (unsigned)fmax(listed->registers, 0),
                                                .stack_bytes = (unsigned)fmax(listed->stack_bytes, 0),
                                                .shared_bytes = (unsigned)fmax(listed->shared_bytes, 0),
                                                .lacks_spills = true,
                                                .lacks_stack = isnan(listed->stack_bytes)};
    return true;
}

static bool assemble(Compile *compile)
{
    Build *build = &compile->build;
    Text cubin = {0};
    Strings identity = {0};
    const Variant *variant = &compile->order->variant;
    const char *log = NULL;
    bool ok = source_is_cubin(compile) ? read_source_cubin(compile, &cubin)
              : variant->prebuilt ? file_read(variant->files.items[1].path, MAX_SOURCE_BYTES, &cubin, &compile->err)
                                  : run_ptxas(compile, &cubin, &log);

    VEC_FOR_EACH (kernel, build->kernels)
        ok = ok && read_kernel(compile, &cubin, log, kernel, &identity);
    if (ok) {
        build->code_hash = arena_strdup(compile->arena, hash_string(strings_join(compile->arena, identity, "\n")).hex);
        build->cubin_hash = hash_of(compile->arena, cubin.data, cubin.length);
        text_add_bytes(&compile->reply->body, cubin.data, cubin.length);
    }
    text_free(&cubin);
    return ok;
}

static bool estimate(Compile *compile)
{
    VEC_FOR_EACH (kernel, compile->build.kernels) {
        compile->backend.entry = kernel->symbol;
        if (!backend_estimate(&compile->backend, &kernel->resources, &compile->err))
            return false;
    }
    return true;
}

static bool list_kernels(Compile *compile)
{
    Strings symbols = slice_symbols(compile->arena, compile->backend.ptx),
            entries = entry_names(compile->arena, symbols);
    json_t *kernels = json_array();

    for (size_t i = 0; i < symbols.count; i++)
        json_array_append_new(
            kernels, json_pack("{soso}", "symbol", json_text(symbols.items[i]), "entry", json_text(entries.items[i])));
    json_object_set_new(compile->reply->head, "kernels", kernels);
    return (symbols.count <= MAX_SOURCE_KERNELS &&
            json_dumpb(kernels, NULL, 0, JSON_COMPACT) < MESSAGE_MAX_HEAD_BYTES / 2) ||
           error_input(&compile->err, "%s has over %d kernels, or 4 MiB of their names, which are the limits; split it",
                       compile->front.source, MAX_SOURCE_KERNELS);
}

static bool run_back_end(Compile *compile)
{
    Build *build = &compile->build;

    if (text_equal(compile->order->variant.entry, EVERY_KERNEL))
        return list_kernels(compile);
    if (!read_interface(compile))
        return false;
    build->ptx_bytes = strlen(compile->backend.ptx);
    build->ptx_hash = hash_of(compile->arena, compile->backend.ptx, build->ptx_bytes);
    text_add_bytes(&compile->reply->body, compile->backend.ptx, build->ptx_bytes + 1);
    build->estimated = !compile->ptxas.ptxas && !compile->order->variant.prebuilt && !source_is_cubin(compile);
    if (build->estimated ? !estimate(compile) : !assemble(compile))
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
        .toolchain = &order->toolchain,
        .source = source,
        .arch = order->arch,
        .options = flags.front,
        .instances = front_instances(compile->arena, source, variant_entries(compile->arena, &order->variant)),
        .scratch = scratch,
        .front_end = order->variant.front_end};
    compile->ptxas = (Ptxas){order->toolchain.ptxas, order->arch, flags.ptxas, scratch};
    compile->build = (Build){.max_registers = flags.max_registers, .contract = flags.contract};
    compile->backend = (BackendRequest){.path = text_equal(front_name(&order->toolchain, source, FRONT_END_AUTO), "ptx")
                                                    ? source
                                                    : "the front end's PTX",
                                        .ptx = own_part(compile, text_string(ptx)),
                                        .sm = arch_number(order->arch),
                                        .max_registers = flags.max_registers,
                                        .contract = flags.contract};
    return chdir(order->folder) == 0 ||
           error_system(&compile->err, "cannot enter %s: %s", order->folder, strerror(errno));
}

void compile_step(Arena *arena, const CompileOrder *order, const char *scratch, const Message *request, Message *reply)
{
    static bool (*const stages[STAGE_COUNT])(Compile *) = {run_front_end, optimise, run_back_end};
    Compile compile = {.arena = arena,
                       .order = order,
                       .input = &request->body,
                       .answers = json_object_get(request->head, "answers"),
                       .reply = reply};
    double start = clock_seconds();

    if (prepare(&compile, scratch, &request->body) && stages[order->stage](&compile))
        json_set_figure(reply->head, "ms", round((clock_seconds() - start) * 1e4) / 10);
    else if (compile.err.kind == ERROR_SYSTEM)
        json_set_text(reply->head, "crashed", compile.err.text);
    else
        outcome_set(reply->head, STATUS_COMPILE_ERROR, "%s", compile.err.text);
    assembler_free(compile.assembler);
}
