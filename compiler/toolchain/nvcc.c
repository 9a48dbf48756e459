#include "compiler/toolchain/nvcc.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/process.h"
#include "compiler/toolchain/instances.h"
#include "compiler/toolchain/tool.h"

#include <string.h>

#define MAIN_FILE "kfarm.cu"
#define HARMLESS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-=.,"

/* nvcc names what is private to a file after a hash of the file's path, its name, and its first external symbol. */
#define MODULE_NAME "_8_kfarm_cu_"
enum { MODULE_HASH_DIGITS = 8, MAX_DEPENDENCY_BYTES = 16 << 20 };

static const struct {
    const char *nvrtc, *host;
    bool is_path;
} preprocessor_options[] = {{"--define-macro=", "-D", false},
                            {"--undefine-macro=", "-U", false},
                            {"--include-path=", "-I", true},
                            {"--pre-include=", "-include", false}};

/* nvcc needs no telling, and would refuse them. */
static const char *const nvrtc_only[] = {"--device-int128", "--device-as-default-execution-space"};

typedef struct {
    Arena *arena;
    const FrontRequest *request;
    const char *folder; /* the working one, which the request's paths are relative to; it ends in a slash */
    Strings argv;
    Text response;
} Call;

static void respond(Call *call, const char *option, const char *value)
{
    text_printf(&call->response, "%s \"", option);
    for (; *value; value++)
        text_printf(&call->response, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    text_add(&call->response, "\"\n");
}

static bool add_option(Call *call, const char *option, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(preprocessor_options); i++) {
        if (!text_starts_with(option, preprocessor_options[i].nvrtc))
            continue;
        const char *value = option + strlen(preprocessor_options[i].nvrtc);
        bool is_here = preprocessor_options[i].is_path ||
                       (text_equal(preprocessor_options[i].host, "-include") && file_exists(value));
        if (*value == '@' && !is_here)
            return error_input(err, "the flag '%s' cannot be given to nvcc", option);
        respond(call, preprocessor_options[i].host, is_here ? path_join(call->arena, call->folder, value) : value);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(nvrtc_only); i++)
        if (text_equal(option, nvrtc_only[i]))
            return true;
    VEC_PUSH(call->arena, call->argv, option);
    return !option[strspn(option, HARMLESS)] || error_input(err, "the flag '%s' cannot be given to nvcc", option);
}

/* With none of the variables through which nvcc and the host compiler take more flags. */
static void start_command(Call *call)
{
    const Toolchain *toolchain = call->request->toolchain;
    const char *libraries = getenv("LD_LIBRARY_PATH");
    const char *fixed[] = {"/usr/bin/env",
                           "-i",
                           "-C",
                           call->request->scratch,
                           "PATH=/usr/bin:/bin",
                           "TMPDIR=.",
                           arena_printf(call->arena, "LD_LIBRARY_PATH=%s", libraries ? libraries : ""),
                           toolchain->nvcc,
                           "-ccbin",
                           toolchain->host_compiler,
                           "-Xcompiler=@host.options",
                           arena_printf(call->arena, "-arch=compute_%s", call->request->arch + strlen("sm_")),
                           "--expt-relaxed-constexpr",
                           "--extended-lambda",
                           "-Wno-deprecated-gpu-targets",
                           "-ptx",
                           MAIN_FILE,
                           "-o",
                           "front.ptx"};

    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        VEC_PUSH(call->arena, call->argv, fixed[i]);
    if (!strings_have(call->request->options, "--device-debug"))
        VEC_PUSH(call->arena, call->argv, "--generate-line-info");
}

static bool write_file(const Call *call, const char *name, const char *text, Error *err)
{
    return file_write(path_join(call->arena, call->request->scratch, name), text, strlen(text), FILE_PLAIN, err);
}

static bool prepare(Call *call, Error *err)
{
    const FrontRequest *request = call->request;
    bool ok = true;

    start_command(call);
    /* nvcc would include this one itself, but only behind the source. */
    text_add(&call->response, "-MD -MF front.d -include cuda_runtime.h\n");
    if (!strchr(call->folder, '='))
        respond(call, "", arena_printf(call->arena, "-fmacro-prefix-map=%s=", call->folder));
    VEC_FOR_EACH (option, request->options)
        ok = ok && add_option(call, *option, err);
    respond(call, "-include", path_join(call->arena, call->folder, request->source));
    const char *response = text_finish(&call->response, call->arena);
    return ok && write_file(call, "host.options", response, err) &&
           write_file(call, MAIN_FILE,
                      arena_printf(call->arena, "void kfarm_module() {}\n%s%s", request->appendix,
                                   instances_declare(call->arena, request->instances)),
                      err);
}

/* Paths become relative again, as the other front ends give them. */
static void cut_all(char *text, const char *part)
{
    char *to = text;

    for (const char *at = text, *next;; at = next + strlen(part)) {
        next = strstr(at, part);
        size_t length = next ? (size_t)(next - at) : strlen(at) + 1;
        memmove(to, at, length);
        to += length;
        if (!next)
            return;
    }
}

static void fix_module_hash(char *ptx)
{
    for (char *at = ptx; (at = strstr(at, MODULE_NAME)); at++)
        if (at - ptx >= MODULE_HASH_DIGITS)
            memset(at - MODULE_HASH_DIGITS, '0', MODULE_HASH_DIGITS);
}

/* The rule is in make's syntax. The variant's own files are in the cache's key already. */
static bool list_headers(const Call *call, Strings *reads, Error *err)
{
    Text rule = {0}, path = {0};
    bool ok = file_read(path_join(call->arena, call->request->scratch, "front.d"), MAX_DEPENDENCY_BYTES, &rule, err);

    for (const char *at = text_string(&rule); *at; at++) {
        if (!strchr(" \n", *at) && !text_starts_with(at, "\\\n")) {
            at += (at[0] == '\\' && at[1] && strchr(" #", at[1])) || text_starts_with(at, "$$");
            text_add_bytes(&path, at, 1);
        } else if (path.length) {
            const char *header = text_finish(&path, call->arena);
            if (header[0] == '/' && !text_starts_with(header, call->folder))
                VEC_PUSH(call->arena, *reads, header);
        }
    }
    text_free(&path);
    text_free(&rule);
    return ok;
}

static void list_programs(const Call *call, Strings *reads)
{
    const Toolchain *toolchain = call->request->toolchain;
    Strings parts = path_glob(call->arena, path_folder(call->arena, toolchain->nvcc),
                              "{nvcc.profile,../{nvvm,lib/nvidia-cuda-toolkit}/{bin,libdevice}/*}");
    Text answer = {0};
    Error unused;
    int status;

    VEC_PUSH(call->arena, *reads, toolchain->nvcc);
    VEC_PUSH(call->arena, *reads, toolchain->host_compiler);
    VEC_FOR_EACH (part, parts)
        VEC_PUSH(call->arena, *reads, *part);
    process_run((const char *[]){toolchain->host_compiler, "-print-prog-name=cc1plus", NULL}, &answer, &status,
                &unused);
    char *lines = text_finish(&answer, call->arena);
    if (lines[0] == '/')
        VEC_PUSH(call->arena, *reads, strsep(&lines, "\n"));
}

bool nvcc_compile(Arena *arena, const FrontRequest *request, FrontOutput *output, Error *err)
{
    const char *here = path_real(arena, "."), *log = "";
    Call call = {.arena = arena, .request = request, .folder = path_join(arena, here ? here : "/", "")};
    Text ptx = {0};
    bool ok = prepare(&call, err) &&
              tool_run(arena, call.argv, path_join(arena, request->scratch, "front.ptx"), &ptx, &log, err) &&
              list_headers(&call, &output->reads, err);
    char *text = text_finish(&ptx, arena), *warnings = arena_strdup(arena, log);

    if (strlen(call.folder) > 1) {
        cut_all(text, call.folder);
        cut_all(warnings, call.folder);
    }
    if (!ok && err->kind == ERROR_INPUT && *warnings)
        return error_input(err, "%s", tool_first_error(warnings));
    if (!ok)
        return false;
    fix_module_hash(text);
    list_programs(&call, &output->reads);
    output->instance_symbols = instances_take(arena, text);
    output->warnings = warnings;
    output->ptx = text;
    return true;
}
