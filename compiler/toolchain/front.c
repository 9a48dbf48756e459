#include "compiler/toolchain/front.h"
#include "common/base/file.h"
#include "compiler/toolchain/cubin_outline.h"

#include "common/data/variant.h"
#include "compiler/toolchain/advice.h"
#include "compiler/toolchain/clang.h"
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/macros.h"
#include "compiler/toolchain/nvcc.h"
#include "compiler/toolchain/nvrtc.h"
#include "compiler/toolchain/source_text.h"

#include <string.h>

enum { MAX_PTX_BYTES = 256 << 20 };

/* A cubin counts, since it has its outline for PTX. */
static bool is_ptx(const char *source)
{
    size_t length = strlen(source);

    return (length >= 4 && strcasecmp(source + length - 4, ".ptx") == 0) || text_ends_with(source, ".cubin");
}

static FrontEnd first_choice(const Toolchain *toolchain, FrontEnd wanted)
{
    return wanted != FRONT_END_AUTO ? wanted
           : toolchain->nvrtc       ? FRONT_END_NVRTC
           : toolchain->clang       ? FRONT_END_CLANG
           : toolchain->nvcc        ? FRONT_END_NVCC
                                    : FRONT_END_AUTO;
}

const char *front_name(const Toolchain *toolchain, const char *source, FrontEnd wanted)
{
    FrontEnd first = first_choice(toolchain, wanted);

    return is_ptx(source) ? "ptx" : first == FRONT_END_AUTO ? NULL : front_end_names[first];
}

Strings front_instances(Arena *arena, const char *source, Strings entries)
{
    Strings instances = {0};

    VEC_FOR_EACH (entry, entries)
        if (!is_ptx(source) && *entry && strchr(*entry, '<') && !entry_is_shortened(*entry))
            VEC_PUSH(arena, instances, *entry);
    return instances;
}

const char *front_symbol(Strings instances, Strings instance_symbols, const char *entry)
{
    for (size_t i = 0; instances.count == instance_symbols.count && i < instances.count; i++)
        if (text_equal(instances.items[i], entry))
            return instance_symbols.items[i];
    return entry;
}

/* NULL if it has all that the front end needs. */
static const char *lack_of(const Toolchain *toolchain, FrontEnd front_end)
{
    if (front_end == FRONT_END_NVCC)
        return !toolchain->nvcc            ? "nvcc"
               : !toolchain->host_compiler ? "host compiler (g++, or $NVCC_CCBIN) for nvcc"
                                           : NULL;
    if (front_end == FRONT_END_CLANG)
        return toolchain->clang || toolchain->spare_clang ? NULL : "clang";
    return toolchain->nvrtc ? NULL : front_end == FRONT_END_NVRTC ? "NVRTC" : "front end";
}

static bool compile_once(Arena *arena, FrontEnd front_end, FrontRequest request, const char *text, FrontOutput *output,
                         Error *err)
{
    const Toolchain *toolchain = request.toolchain;

    *output = (FrontOutput){.warnings = "", .name = front_name(toolchain, request.source, front_end)};
    if (lack_of(toolchain, front_end))
        return error_input(err,
                           "cannot compile %s: the toolchain %s has no %s. Install it, or name another with "
                           "--toolchain; `kfarm doctor` lists what was found",
                           request.source, toolchain->offer.name, lack_of(toolchain, front_end));
    if (front_end == FRONT_END_NVRTC)
        return nvrtc_compile(arena, &request, arena_printf(arena, "%s\n\n%s", text, request.appendix), output, err);
    if (front_end == FRONT_END_NVCC)
        return nvcc_compile(arena, &request, output, err);
    if (!toolchain->clang) {
        request.toolchain = arena_copy(arena, &(Toolchain){.clang = toolchain->spare_clang}, sizeof(Toolchain));
        output->reads = toolchain_binaries(arena, request.toolchain);
    }
    return clang_compile(arena, &request, output, err);
}

static bool compile_with(Arena *arena, FrontEnd front_end, FrontRequest request, const char *text, FrontOutput *output,
                         Error *err)
{
    MacroPlan plan = front_end == FRONT_END_NVCC ? macros_plan_for_nvcc(arena, request.options, text) : (MacroPlan){0};
    bool ok;

    request.appendix =
        arena_printf(arena, "%s\n%s", request.appendix ? request.appendix : "", macros_restate(arena, request.options));
    do {
        FrontRequest planned = request;
        ok = macros_apply(arena, &plan, &planned, err) && compile_once(arena, front_end, planned, text, output, err);
    } while (!ok && err->kind == ERROR_INPUT && macros_revise(arena, request.options, err->text, &plan));
    /* The header of macros follows from the flags, and is gone when the cache looks for it. */
    for (size_t i = output->reads.count; ok && i-- > 0;)
        if (text_starts_with(output->reads.items[i], request.scratch))
            VEC_REMOVE(output->reads, i);
    return ok;
}

static bool says(const char *log, size_t length, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (memmem(log, length, *phrases, strlen(*phrases)))
            return true;
    return false;
}

/* Host code fails in too many ways to list, so nvcc is spared only where the source itself refuses its parameters. */
static bool nvcc_may_help(const Error *err)
{
    static const char *const refusals[] = {"static assertion", "static_assert", "#error", NULL};
    size_t first_line = strcspn(err->text, "\n");

    return err->kind == ERROR_INPUT && (err->text[0] == '/' || !says(err->text, first_line, refusals));
}

static bool shows_host_code(const Error *err)
{
    static const char *const signs[] = {
        "open source file", "file not found",    "host function", "host variable",     "execution space",
        "identifier 'cuda", "identifier \"cuda", "ConfigureCall", "CallConfiguration", NULL};

    return says(err->text, strlen(err->text), signs);
}

/* nvcc's verdict is the one to mend, unless it did not get as far as the source. The name stays that of the front end
 * which the file would have if it compiled, and so does its series. */
static bool fall_back(Arena *arena, const FrontRequest *request, const char *text, FrontOutput *output, Error *err)
{
    FrontOutput second;
    Error verdict;

    if (compile_with(arena, FRONT_END_NVCC, *request, text, &second, &verdict)) {
        *output = second;
        return true;
    }
    bool is_broken = text_starts_with(verdict.text, "nvcc fatal") || strstr(verdict.text, "crt/host_config.h");
    output->name = shows_host_code(err) ? second.name : output->name;
    if (!is_broken)
        *err = verdict;
    else if (shows_host_code(err))
        advice_append(
            err,
            arena_printf(
                arena, "nvcc could take host code, but does not work here; $NVCC_CCBIN names its host compiler: %.400s",
                verdict.text));
    return false;
}

static bool compile_source(Arena *arena, const FrontRequest *request, const char *text, FrontOutput *output, Error *err)
{
    FrontEnd first = first_choice(request->toolchain, request->front_end);
    const char *lack = lack_of(request->toolchain, FRONT_END_NVCC);

    if (compile_with(arena, first, *request, text, output, err))
        return true;
    if (first == FRONT_END_NVCC || !nvcc_may_help(err))
        return false;
    if (request->front_end == FRONT_END_AUTO && !lack)
        return fall_back(arena, request, text, output, err);
    if (shows_host_code(err))
        advice_append(err, lack ? arena_printf(arena,
                                               "A file with host code or host headers needs nvcc, and this toolchain "
                                               "has no %s. Install it, or keep the kernels in a file of their own.",
                                               lack)
                                : "A file with host code or host headers needs nvcc: write 'front_end: auto'.");
    return false;
}

static bool compile_file(Arena *arena, const FrontRequest *request, FrontOutput *output, Error *err)
{
    const char *text =
        source_read(arena, request->source, is_ptx(request->source) ? MAX_PTX_BYTES : MAX_SOURCE_BYTES, err);

    *output =
        (FrontOutput){.warnings = "", .name = front_name(request->toolchain, request->source, request->front_end)};
    if (!text)
        return false;
    if (is_ptx(request->source))
        output->ptx = text;
    return output->ptx || compile_source(arena, request, text, output, err);
}

static bool outline_cubin(Arena *arena, const char *path, FrontOutput *output, Error *err)
{
    Text cubin = {0};

    *output = (FrontOutput){.warnings = "", .name = "ptx"};
    if (file_read(path, MAX_PTX_BYTES, &cubin, err))
        output->ptx = cubin_outline(arena, &cubin, err);
    text_free(&cubin);
    return output->ptx != NULL;
}

bool front_compile(Arena *arena, const FrontRequest *request, FrontOutput *output, Error *err)
{
    if (text_ends_with(request->source, ".cubin"))
        return outline_cubin(arena, request->source, output, err);
    bool ok = compile_file(arena, request, output, err);

    if (ok || err->kind != ERROR_INPUT)
        return ok;
    const char *clash = macros_clash_advice(arena, request->options, err->text);
    if (clash)
        advice_append(err, clash);
    else
        advice_add(arena, request->source, err);
    return false;
}

void front_warm_up(const Toolchain *toolchain, const char *source)
{
    if (toolchain->nvrtc && !is_ptx(source))
        nvrtc_preload(toolchain);
}
