#include "compiler/toolchain/clang.h"

#include "common/base/embed.h"
#include "common/base/file.h"
#include "common/base/path.h"
#include "common/data/occupancy.h"
#include "compiler/toolchain/advice.h"
#include "compiler/toolchain/instances.h"
#include "compiler/toolchain/tool.h"

#include <string.h>

EMBED_FILE(prelude_base, "compiler/toolchain/prelude/base.cuh");
EMBED_FILE(prelude_math, "compiler/toolchain/prelude/math.cuh");
EMBED_FILE(prelude_sync, "compiler/toolchain/prelude/sync.cuh");

/* The host's own headers are out of reach, so that the cache key covers all that a compile reads.
 * The prelude has what device code takes from these. */
static const char *const covered_headers[] = {
    "cuda.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "device_launch_parameters.h",
    "vector_types.h",
    "math.h",
    "cmath",
    "stdio.h",
    "cstdio",
    "assert.h",
    "cassert",
    "cstdint",
    "cstddef",
    "cfloat",
    "climits",
};

/* A row that ends in '=' passes the value on. An empty translation means that clang behaves so anyway,
 * or that the flag is for ptxas. */
static const struct {
    const char *nvrtc, *clang;
} translations[] = {
    {"--define-macro=", "-D"},
    {"--undefine-macro=", "-U"},
    {"--include-path=", "-I"},
    {"--pre-include=", "--include="},
    {"--std=", "-std="},
    {"--use_fast_math", "-DKFARM_FAST_MATH"},
    {"--use_fast_math", "-fgpu-flush-denormals-to-zero"},
    {"--ftz=true", "-fgpu-flush-denormals-to-zero"},
    {"--ftz=false", "-fno-gpu-flush-denormals-to-zero"},
    {"--fmad=true", "-ffp-contract=fast"},
    {"--fmad=false", "-ffp-contract=off"},
    {"--device-debug", "-O0"},
    {"--disable-warnings", "-w"},
    {"--prec-div=true", ""},
    {"--prec-sqrt=true", ""},
    {"--maxrregcount=", ""},
    {"--device-int128", ""},
    {"--diag-suppress=", ""},
};

static void translate(Arena *arena, const char *option, Strings *argv, Text *ignored)
{
    bool known = false;

    for (size_t i = 0; i < COUNT_OF(translations); i++) {
        const char *from = translations[i].nvrtc;
        if (text_ends_with(from, "=") ? !text_starts_with(option, from) : strcmp(option, from) != 0)
            continue;
        known = true;
        if (*translations[i].clang)
            VEC_PUSH(arena, *argv, arena_printf(arena, "%s%s", translations[i].clang, option + strlen(from)));
    }
    if (!known)
        text_printf(ignored, "clang has no counterpart of %s, so it had no effect\n", option);
}

/* The oldest PTX version that has the architecture; without a toolkit, clang would pick 4.2. */
static unsigned ptx_version(const char *arch)
{
    unsigned sm = arch_number(arch);

    return sm >= 121 || sm == 103 ? 88
           : sm == 120            ? 87
           : sm >= 100            ? 86
           : sm == 90             ? (text_ends_with(arch, "a") ? 80 : 78)
           : sm == 89             ? 78
           : sm == 87             ? 74
           : sm == 86             ? 71
                                  : 70;
}

static bool write_text(Arena *arena, const char *folder, const char *name, const char *text, Error *err)
{
    return file_write(path_join(arena, folder, name), text, strlen(text), FILE_PLAIN, err);
}

bool clang_write_prelude(Arena *arena, const char *folder, Error *err)
{
    bool ok = folder_make(folder, err);

    if (ok && file_exists(path_join(arena, folder, "kfarm_prelude.h")))
        return true;
    for (size_t i = 0; ok && i < COUNT_OF(covered_headers); i++)
        ok = write_text(arena, folder, covered_headers[i], "", err);
    return ok && write_text(arena, folder, "kfarm_prelude.h",
                            arena_printf(arena, "%s%s%s", prelude_base, prelude_math, prelude_sync), err);
}

static const char *arch_for_clang(const FrontRequest *request, Text *remarks)
{
    const char *stand_in = request->toolchain->stand_in_arch;

    if (!stand_in || arch_number(request->arch) <= arch_number(stand_in))
        return request->arch;
    text_printf(remarks, "this clang does not know %s, so the PTX and __CUDA_ARCH__ are those of %s\n", request->arch,
                stand_in);
    return stand_in;
}

Strings clang_command(Arena *arena, const FrontRequest *request, const char *headers, Text *ignored)
{
    const char *arch = arch_for_clang(request, ignored);
    const char *fixed[] = {
        request->toolchain->clang,
        "-x",
        "cuda",
        "--cuda-device-only",
        "-nocudainc",
        "-nocudalib",
        arena_printf(arena, "--cuda-path=%s", headers),
        arena_printf(arena, "--cuda-gpu-arch=%s", arch),
        "-Xclang",
        "-target-feature",
        "-Xclang",
        arena_printf(arena, "+ptx%u", ptx_version(arch)),
        "-S",
        "-O3",
        "-std=c++17",
        "-gline-directives-only",
        "-fdebug-compilation-dir=.",
        "-ffreestanding",
        "-nostdlibinc",
        "-fno-crash-diagnostics",
        "-Wno-unknown-cuda-version",
        "-isystem",
        headers,
        arena_printf(arena, "--include=%s/kfarm_prelude.h", headers),
    };
    Strings argv = {0};

    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        VEC_PUSH(arena, argv, fixed[i]);
    VEC_FOR_EACH (option, request->options)
        translate(arena, *option, &argv, ignored);
    return argv;
}

bool clang_compile(Arena *arena, const FrontRequest *request, FrontOutput *output, Error *err)
{
    const char *headers = path_join(arena, request->scratch, "prelude"), *log = "";
    const char *product = path_join(arena, request->scratch, "front.ptx");
    Text ptx = {0}, warnings = {0};

    const char *appendix = arena_printf(arena, "%s%s", request->appendix, instances_declare(arena, request->instances));
    if (!clang_write_prelude(arena, headers, err) || !write_text(arena, request->scratch, "appendix.cu", appendix, err))
        return false;
    Strings argv = clang_command(arena, request, headers, &warnings);
    VEC_PUSH(arena, argv, arena_printf(arena, "--include=%s", request->source));
    VEC_PUSH(arena, argv, arena_printf(arena, "--output=%s", product));
    VEC_PUSH(arena, argv, path_join(arena, request->scratch, "appendix.cu"));
    bool ok = tool_run(arena, argv, product, &ptx, &log, err);
    if (!ok && err->kind == ERROR_INPUT &&
        (strstr(err->text, "file not found") || strstr(err->text, "undeclared") ||
         strstr(err->text, "unknown type name")))
        advice_append(err, "clang has only kfarm's prelude: no CUDA headers and no double-precision math library.");
    text_add(&warnings, log);
    output->warnings = text_finish(&warnings, arena);
    char *text = text_finish(&ptx, arena);
    output->instance_symbols = instances_take(arena, text);
    output->ptx = text;
    return ok;
}
