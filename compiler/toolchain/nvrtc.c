#include "compiler/toolchain/nvrtc.h"

#include "common/base/library.h"
#include "compiler/toolchain/tool.h"

#include <string.h>

enum { NVRTC_SUCCESS = 0, NVRTC_INVALID_OPTION = 5, NVRTC_COMPILATION = 6 };
enum { FIRST_WITH_MINIMAL = 1204, FIRST_WITH_CACHE = 1209 };

typedef struct Program *Program;

#define NVRTC_FUNCTIONS(X)                                                                            \
    X(nvrtcVersion, (int *, int *))                                                                   \
    X(nvrtcCreateProgram, (Program *, const char *, const char *, int, const char **, const char **)) \
    X(nvrtcDestroyProgram, (Program *))                                                               \
    X(nvrtcAddNameExpression, (Program, const char *))                                                \
    X(nvrtcCompileProgram, (Program, int, const char *const *))                                       \
    X(nvrtcGetLoweredName, (Program, const char *, const char **))                                    \
    X(nvrtcGetProgramLogSize, (Program, size_t *))                                                    \
    X(nvrtcGetProgramLog, (Program, char *))                                                          \
    X(nvrtcGetPTXSize, (Program, size_t *))                                                           \
    X(nvrtcGetPTX, (Program, char *))

typedef struct {
    NVRTC_FUNCTIONS(LIBRARY_FIELD)
} Nvrtc;

static bool load(const Toolchain *toolchain, Nvrtc *api, Error *err)
{
    const LibrarySymbol symbols[] = {NVRTC_FUNCTIONS(LIBRARY_SYMBOL) LIBRARY_END};

    /* Its disk cache has served code that was compiled under other options. */
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    /* NVRTC asks for its builtins by bare name, which finds them only if they are loaded already. */
    return (!toolchain->builtins || library_load(toolchain->builtins, &(LibrarySymbol){0}, err)) &&
           library_load(toolchain->nvrtc, symbols, err);
}

void nvrtc_preload(const Toolchain *toolchain)
{
    Error unused;

    load(toolchain, &(Nvrtc){0}, &unused);
}

static int version_of(const Nvrtc *api)
{
    int major = 0, minor = 0;

    api->nvrtcVersion(&major, &minor);
    return major * 100 + minor;
}

static Strings options_for(Arena *arena, const Nvrtc *api, const FrontRequest *request)
{
    Strings options = {0};

    VEC_PUSH(arena, options, arena_printf(arena, "--gpu-architecture=compute_%s", request->arch + strlen("sm_")));
    if (version_of(api) >= FIRST_WITH_CACHE)
        VEC_PUSH(arena, options, "--no-cache");
    if (!strings_have(request->options, "--device-debug"))
        VEC_PUSH(arena, options, "--generate-line-info");
    VEC_FOR_EACH (option, request->options)
        VEC_PUSH(arena, options, *option);
    VEC_FOR_EACH (folder, request->toolchain->include_dirs)
        VEC_PUSH(arena, options, arena_printf(arena, "--include-path=%s", *folder));
    return options;
}

static const char *fetch(Arena *arena, Program program, int (*get_size)(Program, size_t *), int (*get)(Program, char *))
{
    size_t size = 0;

    get_size(program, &size);
    char *text = arena_alloc(arena, size + 1, 1);
    get(program, text);
    return text;
}

static int compile(Arena *arena, Nvrtc api, const FrontRequest *request, const char *text, Strings options,
                   FrontOutput *output, Error *err)
{
    Program program = NULL;
    const char *symbol = NULL;
    int status = api.nvrtcCreateProgram(&program, text, request->source, 0, NULL, NULL);
    for (size_t i = 0; status == NVRTC_SUCCESS && i < request->instances.count; i++)
        status = api.nvrtcAddNameExpression(program, request->instances.items[i]);
    if (status == NVRTC_SUCCESS)
        status = api.nvrtcCompileProgram(program, (int)options.count, options.items);
    output->warnings = fetch(arena, program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
    if (status == NVRTC_SUCCESS) {
        output->ptx = fetch(arena, program, api.nvrtcGetPTXSize, api.nvrtcGetPTX);
        VEC_FOR_EACH (instance, request->instances)
            if (api.nvrtcGetLoweredName(program, *instance, &symbol) == NVRTC_SUCCESS)
                VEC_PUSH(arena, output->instance_symbols, arena_strdup(arena, symbol));
    } else if (status == NVRTC_COMPILATION || status == NVRTC_INVALID_OPTION) {
        error_input(err, "%s", tool_first_error(output->warnings));
    } else {
        error_system(err, "NVRTC failed with status %d: %s", status, output->warnings);
    }
    api.nvrtcDestroyProgram(&program);
    return status;
}

/* --minimal saves a quarter of a small compile by not declaring textures, surfaces and the runtime's API. A source
 * that misses them fails, and is compiled again. Headers would make that dear, and may test for the option. */
bool nvrtc_compile(Arena *arena, const FrontRequest *request, const char *text, FrontOutput *output, Error *err)
{
    Nvrtc api = {0};

    if (!load(request->toolchain, &api, err))
        return false;
    if (version_of(&api) >= FIRST_WITH_MINIMAL && !strstr(text, "include")) {
        Strings options = options_for(arena, &api, request);
        VEC_PUSH(arena, options, "--minimal");
        if (compile(arena, api, request, text, options, output, err) == NVRTC_SUCCESS)
            return true;
    }
    return compile(arena, api, request, text, options_for(arena, &api, request), output, err) == NVRTC_SUCCESS;
}
