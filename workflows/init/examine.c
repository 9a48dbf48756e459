#include "workflows/init/examine.h"

#include "agent/config.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "compiler/toolchain/advice.h"
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/flags.h"
#include "compiler/toolchain/front.h"
#include "compiler/toolchain/slice.h"
#include "compiler/toolchain/source_text.h"
#include "plan/suite/includes.h"
#include "workflows/init/conditions.h"

#include <ctype.h>
#include <string.h>

/* An extern "C" kernel's symbol has no types, but that of this template, instantiated with the kernel's type, has. */
#define PROBE "kfarm_signature"
enum { MOST_HEADERS = 200, MOST_MACROS = 32 };

typedef struct {
    Arena *arena;
    Examined *examined;
    Toolchain toolchain;
    FrontRequest request;
    FrontOutput output;
    DeclaredKernels declared;
    Strings guessed; /* the symbols of the instances that were guessed */
} Examiner;

static const char *read_code(Arena *arena, const char *source, Strings options)
{
    Strings paths = {0};
    Text all = {0};
    Error unused;

    VEC_PUSH(arena, paths, source);
    for (size_t i = 0; i < paths.count && i < MOST_HEADERS; i++) {
        const char *read = source_read(arena, paths.items[i], MAX_SOURCE_BYTES, &unused), *text = read ? read : "";
        Strings folders = {0};
        Includes includes = includes_scan(arena, text);
        text_printf(&all, "%s\n;\n", source_code_only(arena, text));
        VEC_PUSH(arena, folders, path_folder(arena, paths.items[i]));
        VEC_FOR_EACH (option, options)
            if (text_starts_with(*option, "--include-path="))
                VEC_PUSH(arena, folders, strchr(*option, '=') + 1);
        VEC_FOR_EACH (name, includes.names) {
            VEC_FOR_EACH (folder, folders) {
                const char *path = path_normalize(arena, path_join(arena, *folder, *name));
                if (file_exists(path) && !strings_have(paths, path))
                    VEC_PUSH(arena, paths, path);
            }
        }
    }
    return text_finish(&all, arena);
}

static bool mentions(const char *name, const char *const *parts)
{
    for (; *parts; parts++)
        if (strcasestr(name, *parts))
            return true;
    return false;
}

#define MENTIONS(name, ...) mentions(name, (const char *const[]){__VA_ARGS__, NULL})

static const char *guess_number(const char *code, const char *name)
{
    if (strcasecmp(name, "block_size_z") == 0)
        return "1";
    if (MENTIONS(name, "block", "thread") || (MENTIONS(name, "tile") && !MENTIONS(name, "tile_size_")))
        return strstr(code, "threadIdx.y") ? "16" : "256";
    return MENTIONS(name, "tile_size_", "unroll", "use_") ? "1" : "4";
}

const char *examined_macro(const Examined *examined, const char *name)
{
    VEC_FOR_EACH (macro, examined->macros)
        if (text_equal(macro->name, name))
            return macro->value;
    return NULL;
}

/* The source is examined with the first of the values. */
static void add_values(Examiner *examiner, const char *name, Strings values)
{
    Arena *arena = examiner->arena;
    Examined *examined = examiner->examined;
    const char *listed = strings_join(arena, values, ", ");

    if (!isalpha((unsigned char)*name) || examined->macros.count == MOST_MACROS || examined_macro(examined, name))
        return;
    VEC_PUSH(arena, examined->macros, (Macro){name, values.count > 1 ? arena_printf(arena, "[%s]", listed) : listed});
    VEC_PUSH(arena, examiner->request.options, arena_printf(arena, "--define-macro=%s=%s", name, values.items[0]));
}

static void add_macro(Examiner *examiner, const char *name)
{
    bool is_type = MENTIONS(name, "real", "type", "float") || text_equal(name, "T") || text_ends_with(name, "_T");
    const char *value = is_type ? "float" : guess_number(examiner->examined->code, name);
    Strings tested = conditions_values(examiner->arena, examiner->examined->code, TESTS_OF_EQUALITY, name);

    add_values(examiner, name, tested.count ? tested : (Strings){&value, 1, 1});
}

static bool is_defined_by_flag(const Examiner *examiner, const char *name)
{
    VEC_FOR_EACH (option, examiner->request.options)
        if (text_starts_with(*option, "--define-macro=") && source_find_word(*option, *option, name))
            return true;
    return false;
}

/* To #if an undefined name is 0, so no error names it. Guessing it is the last resort, since 0 may be meant. */
static bool guess_tested_macros(Examiner *examiner, Tests which)
{
    Strings names = conditions_names(examiner->arena, examiner->examined->code, which);
    size_t before = examiner->examined->macros.count;

    VEC_FOR_EACH (name, names)
        if (!is_defined_by_flag(examiner, *name))
            add_values(examiner, *name, conditions_values(examiner->arena, examiner->examined->code, which, *name));
    return examiner->examined->macros.count > before;
}

/* #ifndef NAME, and an #error straight behind it. */
static void add_demanded_macros(Examiner *examiner)
{
    const char *code = examiner->examined->code;

    for (const char *at = code; (at = source_find_word(code, at, "ifndef")); at++) {
        char name[256], directive[16];
        if (sscanf(arena_copy(examiner->arena, at, strnlen(at, 2 * sizeof name)), "ifndef %255s # %15s", name,
                   directive) == 2 &&
            text_equal(directive, "error"))
            add_macro(examiner, arena_strdup(examiner->arena, name));
    }
}

/* Tuners leave their parameters undefined. Other undefined names are mistakes, and stay so. */
static bool guess_macros(Examiner *examiner, const char *log)
{
    static const char *const forms[] = {"identifier \"", "undeclared identifier '", "unknown type name '"};
    size_t before = examiner->examined->macros.count;

    if (strstr(log, "#error"))
        add_demanded_macros(examiner);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (const char *at = log; (at = strstr(at, forms[i]));) {
            at += strlen(forms[i]);
            const char *name = arena_copy(examiner->arena, at, strcspn(at, "\"'"));
            if (!strpbrk(name, "abcdefghijklmnopqrstuvwxyz") || MENTIONS(name, "_size", "unroll"))
                add_macro(examiner, name);
        }
    }
    return examiner->examined->macros.count > before;
}

/* If the guesses do not help, the first error is the one to mend. */
static bool compile(Examiner *examiner, Error *err)
{
    Error later;

    if (front_compile(examiner->arena, &examiner->request, &examiner->output, err))
        return true;
    for (later = *err; guess_macros(examiner, later.text) || guess_tested_macros(examiner, TESTS_OF_EQUALITY) ||
                       guess_tested_macros(examiner, ALL_TESTS);)
        if (front_compile(examiner->arena, &examiner->request, &examiner->output, &later))
            return true;
    Text tried = {0};
    VEC_FOR_EACH (macro, examiner->examined->macros)
        text_printf(&tried, " -D%s=%s", macro->name, macro->value);
    if (tried.length)
        advice_append(err, arena_printf(examiner->arena, "Guessing%.300s did not help: %.*s", tried.data,
                                        (int)MIN(strcspn(later.text, "\n"), 300), later.text));
    text_free(&tried);
    return false;
}

static const char *bare_name(Arena *arena, const char *entry)
{
    const char *name = arena_copy(arena, entry, strcspn(entry, "<("));

    return strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
}

static const char *guess_instance(const Examiner *examiner, const DeclaredKernel *kernel)
{
    Strings arguments = {0};

    VEC_FOR_EACH (parameter, kernel->template_parameters)
        VEC_PUSH(examiner->arena, arguments,
                 text_equal(parameter->type, "typename") || text_equal(parameter->type, "class") ? "float"
                 : text_equal(parameter->type, "bool")
                     ? "false"
                     : guess_number(examiner->examined->code, parameter->name ? parameter->name : ""));
    return arena_printf(examiner->arena, "%s%s<%s>", kernel->scope, kernel->name,
                        strings_join(examiner->arena, arguments, ", "));
}

static bool try_instances(Examiner *examiner, Strings more)
{
    size_t before = examiner->request.instances.count;
    FrontOutput output;
    Error unused;

    VEC_FOR_EACH (instance, more)
        VEC_PUSH(examiner->arena, examiner->request.instances, *instance);
    bool ok = more.count && front_compile(examiner->arena, &examiner->request, &output, &unused);
    if (ok)
        examiner->output = output;
    else
        examiner->request.instances.count = before;
    return ok;
}

static const char *probe_for(Arena *arena, const char *symbol)
{
    return arena_printf(arena, PROBE "<decltype(%s)>", symbol);
}

static void add_instances(Examiner *examiner)
{
    Arena *arena = examiner->arena;
    Strings symbols = slice_symbols(arena, examiner->output.ptx), names = {0}, probes = {0};

    VEC_FOR_EACH (symbol, symbols) {
        VEC_PUSH(arena, names, bare_name(arena, entry_source_name(arena, *symbol)));
        if (!text_starts_with(*symbol, "_Z"))
            VEC_PUSH(arena, probes, probe_for(arena, *symbol));
    }
    VEC_FOR_EACH (kernel, examiner->declared) {
        const char *instance = guess_instance(examiner, kernel);
        if (kernel->template_parameters.count && !strings_have(names, kernel->name) &&
            !try_instances(examiner, (Strings){&instance, 1, 0}))
            VEC_PUSH(arena, examiner->examined->left_out, kernel->name);
    }
    examiner->guessed = examiner->output.instance_symbols;
    examiner->request.appendix = "template <class F> __global__ void " PROBE "() {}\n";
    try_instances(examiner, probes);
}

/* The types in the last brackets of a demangled name. */
static Declarations parameter_types(const Examiner *examiner, const char *symbol)
{
    Arena *arena = examiner->arena;
    const char *probe =
        front_symbol(examiner->request.instances, examiner->output.instance_symbols, probe_for(arena, symbol));
    const char *signature = entry_signature(arena, text_starts_with(probe, "_Z") ? probe : symbol);
    const char *open = text_starts_with(probe, "_Z") ? strchr(signature, '(')
                                                     : signature + strlen(entry_without_parameters(arena, signature));

    return open && *open && source_skip_brackets(open)
               ? declarations_split(arena, "", open + 1, source_skip_brackets(open) - 1, false)
               : (Declarations){0};
}

/* Names are the source's. Types are the compiler's, where it tells them and no name of a type says more. */
static Declarations parameters_of(const Examiner *examiner, const PtxFunction *function, const char *name)
{
    Declarations types = parameter_types(examiner, function->name), written = {0}, all = {0};

    VEC_FOR_EACH (kernel, examiner->declared)
        if (text_equal(kernel->name, name) && kernel->parameters.count == function->params.count && !written.count)
            written = kernel->parameters;
    for (size_t i = 0; i < function->params.count; i++) {
        Declaration one = written.count ? written.items[i] : (Declaration){.type = "?"};
        const char *own_name = one.name ? one.name : arena_printf(examiner->arena, "arg%zu", i + 1);
        if (types.count == function->params.count && !text_ends_with(one.type, "Object_t"))
            one = types.items[i];
        else if (one.length && !one.stars)
            one.stars = 1;
        one.name = own_name;
        one.length = 0;
        VEC_PUSH(examiner->arena, all, one);
    }
    return all;
}

static bool is_used(const char *ptx, const char *symbol)
{
    const char *declared = source_find_word(ptx, ptx, symbol);

    return declared && source_find_word(ptx, declared + 1, symbol);
}

static void read_variables(const Examiner *examiner, const PtxModule *module, const char *ptx, ExaminedKernel *kernel)
{
    Arena *arena = examiner->arena;

    VEC_FOR_EACH (item, module->variables) {
        const PtxVariable *variable = *item;
        const char *name = entry_source_name(arena, variable->name);
        Declaration declared;
        if (!is_used(ptx, variable->name))
            continue;
        kernel->has_dynamic_shared |= variable->space == SPACE_SHARED && !variable->size;
        if (variable->space == SPACE_SHARED || variable->bytes ||
            !declarations_of_variable(arena, examiner->examined->code, bare_name(arena, name), &declared))
            continue;
        declared.name = name;
        declared.is_const = declared.stars ? declared.is_const : variable->space == SPACE_CONST;
        declared.bytes = variable->size;
        VEC_PUSH(arena, kernel->variables, declared);
    }
}

static void read_indices(Arena *arena, const char *ptx, ExaminedKernel *kernel)
{
    kernel->dimensions = 1;
    for (unsigned i = 0; i < COUNT_OF(kernel->reads_block_index); i++) {
        if (strstr(ptx, arena_printf(arena, "%%tid.%c", "xyz"[i])))
            kernel->dimensions = kernel->block_dimensions = i + 1;
        if ((kernel->reads_block_index[i] = strstr(ptx, arena_printf(arena, "%%ctaid.%c", "xyz"[i])) != NULL))
            kernel->dimensions = i + 1;
    }
}

static bool add_kernel(Examiner *examiner, const char *symbol, const char *entry, Error *err)
{
    Arena *arena = examiner->arena;
    const char *ptx = slice_kernel(arena, examiner->output.ptx, symbol);
    const PtxModule *module = ptx_parse(arena, "the front end's PTX", ptx, err);
    const PtxFunction *function = module ? ptx_find_function(module, symbol) : NULL;

    if (!function)
        return false;
    ExaminedKernel kernel = {.name = bare_name(arena, entry),
                             .entry = entry,
                             .entry_is_guess = strings_have(examiner->guessed, symbol),
                             .texture_dimensions = strstr(ptx, ".3d")   ? 3
                                                   : strstr(ptx, ".2d") ? 2
                                                                        : 1,
                             .is_cooperative = strstr(ptx, "%envreg") != NULL,
                             .required_block = function->reqntid,
                             .max_block = function->maxntid};
    read_indices(arena, ptx, &kernel);
    kernel.launched_block = declarations_launched_block(arena, examiner->examined->code, kernel.name);
    kernel.parameters = parameters_of(examiner, function, kernel.name);
    read_variables(examiner, module, ptx, &kernel);
    VEC_PUSH(arena, examiner->examined->kernels, kernel);
    return true;
}

bool examine_source(Arena *arena, const char *toolchain, const char *path, Strings flags, const char *scratch,
                    Examined *examined, Error *err)
{
    Examiner examiner = {.arena = arena, .examined = examined};
    StageFlags routed;

    if (!flags_route(arena, flags, (Strings){0}, &routed, err) ||
        !toolchain_open(arena, toolchain, path_join(arena, agent_config_defaults(arena).cache, "toolchains"),
                        &examiner.toolchain, err))
        return false;
    *examined = (Examined){.code = read_code(arena, path, routed.front)};
    examiner.declared = declarations_of_kernels(arena, examined->code);
    examiner.request = (FrontRequest){.toolchain = &examiner.toolchain,
                                      .source = path,
                                      .arch = toolchain_default_arch(&examiner.toolchain.offer),
                                      .options = routed.front,
                                      .scratch = scratch};
    if (!compile(&examiner, err))
        return false;
    /* The kernels themselves may stand under #if. */
    bool has_none = !slice_symbols(arena, examiner.output.ptx).count;
    VEC_FOR_EACH (kernel, examiner.declared)
        has_none &= !kernel->template_parameters.count;
    if (has_none && guess_tested_macros(&examiner, ALL_TESTS) && !compile(&examiner, err))
        return false;
    add_instances(&examiner);
    Strings symbols = slice_symbols(arena, examiner.output.ptx), entries = entry_names(arena, symbols);
    for (size_t i = 0; i < symbols.count; i++)
        if (!strstr(entries.items[i], PROBE) && !text_starts_with(entries.items[i], "cub::") &&
            !add_kernel(&examiner, symbols.items[i], entries.items[i], err))
            return false;
    return true;
}
