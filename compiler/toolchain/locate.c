#include "compiler/toolchain/locate.h"

#include "common/base/file.h"
#include "common/base/path.h"

#include <string.h>

/* Where the parts stand under a toolkit or conda prefix, and under pip's site-packages or its environment. */
#define WHEELS "{.,nvidia/*,lib/python3*/site-packages/nvidia/*,cu*}"
#define PTXAS_PLACES WHEELS "/bin/ptxas"
#define NVRTC_PLACES "{targets/*/lib,lib64,lib/*-linux-gnu," WHEELS "/lib}/libnvrtc.so.[0-9]*"
#define INCLUDE_PLACES "{targets/*," WHEELS "}/include"

enum { OLDEST_CLANG = 13, NEWEST_CLANG = 40 };

static const char *newest(Arena *arena, const char *folder, const char *pattern)
{
    Strings found = path_glob(arena, folder, pattern);

    for (size_t i = found.count; i-- > 0;)
        if (file_exists(found.items[i]))
            return path_normalize(arena, found.items[i]);
    return NULL;
}

static void add_folder(Arena *arena, Strings *folders, const char *path)
{
    const char *real = path_real(arena, path);

    if (real && folder_exists(real) && !strings_have(*folders, real))
        VEC_PUSH(arena, *folders, real);
}

static void find_headers(Arena *arena, const char *prefix, Toolchain *toolchain)
{
    static const char *const marks[] = {"cuda_fp16.h", "crt", "cccl", "cub"};
    Strings folders = path_glob(arena, prefix, INCLUDE_PLACES);

    VEC_FOR_EACH (folder, folders) {
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            if (path_real(arena, path_join(arena, *folder, marks[i]))) {
                add_folder(arena, &toolchain->include_dirs, *folder);
                add_folder(arena, &toolchain->include_dirs, path_join(arena, *folder, "cccl"));
            }
        }
    }
}

/* These need a cache folder or the network, which the sandbox denies; and kfarm caches builds itself. */
static bool is_cache(Arena *arena, const char *program)
{
    static const char *const caches[] = {"ccache", "sccache", "distcc", "icecc"};
    const char *real = path_real(arena, program);

    return real && strings_have((Strings){(const char **)caches, COUNT_OF(caches), 0}, path_name(real));
}

static const char *find_compiler(Arena *arena, const char *name)
{
    const char *found = path_find_program(arena, name), *path = getenv("PATH");
    char *folders = arena_strdup(arena, path ? path : "");

    if (!found || !is_cache(arena, found))
        return found;
    for (const char *folder; (folder = strsep(&folders, ":"));)
        if ((found = path_find_program(arena, path_join(arena, *folder ? folder : ".", path_name(name)))) &&
            !is_cache(arena, found))
            return found;
    return NULL;
}

/* The newest, since an older one lacks the newer architectures. */
static const char *find_clang(Arena *arena)
{
    const char *clang = NULL;

    for (int version = NEWEST_CLANG; !clang && version >= OLDEST_CLANG; version--)
        clang = find_compiler(arena, arena_printf(arena, "clang-%d", version));
    return clang ? clang : find_compiler(arena, "clang");
}

/* By an absolute path, but not its real one: a compiler may be a link to a program that looks at its name. */
static const char *find_host_compiler(Arena *arena)
{
    const char *names[] = {getenv("NVCC_CCBIN"), getenv("CUDAHOSTCXX"), "g++", "clang++"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = names[i] && folder_exists(names[i]) ? path_join(arena, names[i], "g++") : names[i];
        const char *found = name ? find_compiler(arena, name) : NULL;
        if (found)
            return path_join(arena, path_real(arena, path_folder(arena, found)), path_name(found));
    }
    return NULL;
}

/* Some packages have nvcc without cicc, its device compiler. */
static void find_nvcc(Arena *arena, const char *prefix, Toolchain *toolchain)
{
    const char *nvcc = newest(arena, prefix, WHEELS "/bin/nvcc");

    if (nvcc && newest(arena, path_folder(arena, nvcc), "../{nvvm,lib/nvidia-cuda-toolkit}/bin/cicc")) {
        toolchain->nvcc = nvcc;
        toolchain->host_compiler = find_host_compiler(arena);
    }
}

static bool locate_toolkit(Arena *arena, const char *prefix, Toolchain *toolchain)
{
    const char *nvrtc = newest(arena, prefix, NVRTC_PLACES);

    toolchain->ptxas = newest(arena, prefix, PTXAS_PLACES);
    find_nvcc(arena, prefix, toolchain);
    if (nvrtc) {
        const char *clang = find_clang(arena);
        toolchain->spare_clang = clang ? path_real(arena, clang) : NULL;
        toolchain->nvrtc = path_real(arena, nvrtc);
        toolchain->builtins = newest(arena, path_folder(arena, toolchain->nvrtc), "libnvrtc-builtins.so.[0-9]*");
        find_headers(arena, prefix, toolchain);
    } else if (toolchain->ptxas) {
        toolchain->clang = find_clang(arena);
    }
    return toolchain->ptxas || toolchain->nvrtc;
}

/* One that lacks ptxas or NVRTC, as an environment with only some of pip's wheels does, comes after the whole ones. */
typedef struct {
    Strings whole, partial;
} Toolkits;

static void add_toolkit(Arena *arena, Toolkits *found, const char *prefix)
{
    Toolchain toolkit = {0};

    if (prefix && *prefix && locate_toolkit(arena, prefix, &toolkit))
        add_folder(arena, toolkit.ptxas && (toolkit.nvrtc || toolkit.nvcc) ? &found->whole : &found->partial, prefix);
}

Strings toolchain_discover(Arena *arena)
{
    const char *chosen = getenv("KFARM_TOOLCHAIN"), *ptxas = path_find_program(arena, "ptxas");
    Strings installed = path_glob(arena, "/usr/local", "cuda-*");
    Toolkits found = {0};

    if (chosen && *chosen)
        VEC_PUSH(arena, found.whole, chosen);
    add_toolkit(arena, &found, getenv("CUDA_HOME"));
    add_toolkit(arena, &found, getenv("CUDA_PATH"));
    if (ptxas)
        add_toolkit(arena, &found, path_folder(arena, path_folder(arena, path_real(arena, ptxas))));
    add_toolkit(arena, &found, getenv("CONDA_PREFIX"));
    add_toolkit(arena, &found, getenv("VIRTUAL_ENV"));
    add_toolkit(arena, &found, "/usr/local/cuda");
    add_toolkit(arena, &found, "/opt/cuda");
    for (size_t i = installed.count; i-- > 0;)
        add_toolkit(arena, &found, installed.items[i]);
    Strings specs = found.whole;
    VEC_FOR_EACH (prefix, found.partial)
        add_folder(arena, &specs, *prefix);
    if (find_clang(arena) && !strings_have(specs, "clang"))
        VEC_PUSH(arena, specs, "clang");
    return specs;
}

/* An older tool may not read a newer toolchain's files, so the default toolchain's own comes first. */
const char *toolchain_locate_tool(Arena *arena, const char *name)
{
    const char *python = path_find_program(arena, "python3"), *home = getenv("HOME");
    const char *environments[] = {getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"),
                                  python ? path_folder(arena, path_folder(arena, python)) : NULL,
                                  home ? path_join(arena, home, ".local") : NULL, "/usr/local"};
    const char *pattern = arena_printf(arena, "{" WHEELS ",lib/python3*/dist-packages/nvidia/*}/bin/%s", name);
    const char *found = NULL;
    Strings prefixes = toolchain_discover(arena);

    for (size_t i = 0; i < COUNT_OF(environments); i++)
        if (environments[i] && *environments[i])
            VEC_PUSH(arena, prefixes, environments[i]);
    VEC_FOR_EACH (prefix, prefixes)
        found = found ?: newest(arena, *prefix, pattern);
    return found ?: path_find_program(arena, name);
}

const char *toolchain_locate_triton(Arena *arena, const char *folder)
{
    const char *library = newest(arena, folder, "{.,triton,lib/python3*/{site,dist}-packages/triton}/" TRITON_LIBRARY);

    return library ? path_real(arena, path_folder(arena, path_folder(arena, library))) : NULL;
}

const char *toolchain_triton_ptxas(Arena *arena, const char *package)
{
    return package ? newest(arena, package, TRITON_PTXAS) : NULL;
}

/* Triton alone makes a toolchain too, with its own ptxas. */
static bool locate_in_folder(Arena *arena, const char *folder, Toolchain *toolchain)
{
    toolchain->triton = toolchain_locate_triton(arena, folder);
    if (locate_toolkit(arena, folder, toolchain))
        return true;
    toolchain->ptxas = toolchain_triton_ptxas(arena, toolchain->triton);
    return toolchain->triton != NULL;
}

bool toolchain_refuse(const char *spec, Error *err)
{
    return error_input(err, "the toolchain '%s' %s; give a CUDA toolkit, conda or pip prefix, or 'clang'", spec,
                       folder_exists(spec) ? "holds no ptxas, NVRTC, clang or Triton"
                                           : "is no folder and no clang program");
}

bool toolchain_locate_clang(Arena *arena, const char *spec, Toolchain *toolchain, Error *err)
{
    const char *clang = strcmp(spec, "clang") == 0                   ? find_clang(arena)
                        : folder_exists(spec)                        ? newest(arena, spec, "{.,bin}/clang")
                        : text_starts_with(path_name(spec), "clang") ? path_find_program(arena, spec)
                                                                     : NULL;

    toolchain->clang = clang ? path_real(arena, clang) : NULL;
    if (clang)
        return true;
    if (strcmp(spec, "clang") == 0)
        return error_system(err, "there is no clang on PATH; install it (apt-get install clang)");
    return toolchain_refuse(spec, err);
}

bool toolchain_locate(Arena *arena, const char *spec, Toolchain *toolchain, Error *err)
{
    Strings found = spec ? (Strings){0} : toolchain_discover(arena);

    *toolchain = (Toolchain){0};
    spec = found.count ? found.items[0] : spec;
    /* With none at all, .ptx sources still run. */
    if (!spec || (folder_exists(spec) && locate_in_folder(arena, path_real(arena, spec), toolchain)))
        return true;
    return toolchain_locate_clang(arena, spec, toolchain, err);
}

/* A compiler's own parts and headers, but not all else that is installed beside it. */
static void add_compiler_folders(Arena *arena, Strings *folders, const char *program)
{
    const char *real = program ? path_real(arena, program) : NULL;
    Strings parts =
        real ? path_glob(arena, path_folder(arena, real), "{.,../{lib,lib64,libexec,include,nvvm,targets,*-linux-gnu}}")
             : (Strings){0};

    VEC_FOR_EACH (part, parts)
        add_folder(arena, folders, *part);
}

Strings toolchain_folders(Arena *arena, const Toolchain *toolchain)
{
    const char *programs[] = {toolchain->ptxas, toolchain->clang, toolchain->spare_clang};
    Strings folders = {0};

    VEC_FOR_EACH (folder, toolchain->include_dirs)
        add_folder(arena, &folders, *folder);
    if (toolchain->nvcc) {
        add_compiler_folders(arena, &folders, toolchain->nvcc);
        add_compiler_folders(arena, &folders, toolchain->host_compiler);
        add_folder(arena, &folders, "/usr/include");
        add_folder(arena, &folders, "/usr/local/include");
    }
    if (toolchain->nvrtc)
        add_folder(arena, &folders, path_folder(arena, toolchain->nvrtc));
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const char *real = programs[i] ? path_real(arena, programs[i]) : NULL;
        if (real) {
            add_folder(arena, &folders, path_folder(arena, real));
            add_folder(arena, &folders, path_join(arena, path_folder(arena, real), "../lib"));
        }
    }
    return folders;
}
