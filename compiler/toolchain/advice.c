#include "compiler/toolchain/advice.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/data/variant.h"
#include "compiler/toolchain/source_text.h"

#include <fnmatch.h>
#include <string.h>

enum { MOST_SIGNS = 8 };

/* What a web page or a word processor puts in place of plain characters. */
static const struct {
    const char *bytes, *name, *plain;
} lookalikes[] = {
    {"\xc2\xa0", "non-breaking space", "a plain space"},
    {"\xe2\x80\xaf", "non-breaking space", "a plain space"},
    {"\xe2\x80\x83", "wide space", "a plain space"},
    {"\xe3\x80\x80", "wide space", "a plain space"},
    {"\xe2\x80\x8b", "zero-width space", "nothing"},
    {"\xe2\x80\x9c", "curly quote", "\""},
    {"\xe2\x80\x98", "curly quote", "'"},
    {"\xe2\x80\x93", "dash", "-"},
    {"\xe2\x88\x92", "typeset minus", "-"},
    {"\xa0", "non-breaking space", "a plain space"}, /* in Latin-1 */
};

/* The first pattern that the header's name matches. */
static const struct {
    const char *pattern, *advice;
} headers[] = {
    {"*\\*", "Write its path with /, not \\."},
    {"helper_*.h",
     "It belongs to NVIDIA's cuda-samples, not to the toolkit: name their Common folder under include_dirs."},
    {"cutil*.h", "CUDA 5 removed it. Delete the line, and define the macros that the file takes from it."},
    {"nvToolsExt*.h", "CUDA 12.9 removed it: include <nvtx3/nvToolsExt.h> instead."},
    {"*texture_fetch_functions.h", "CUDA 12 removed it, with texture references: delete the line."},
    {"sm_1?_*.h", "CUDA removed it, and its functions need no header now: delete the line."},
    {"torch/*", "It is PyTorch's: name the folders of torch.utils.cpp_extension.include_paths() under include_dirs, or "
                "move the kernels to a file without it."},
    {"cupy/*", "It is CuPy's: name the folder cupy/_core/include of that package under include_dirs, or with -I."},
    {"pycuda-*", "It is PyCUDA's: name the folder pycuda/cuda of that package under include_dirs, or with -I."},
    {"[Ww]indows.h", "It is for Windows only: put the line within #ifdef _WIN32."},
    {"conio.h", "It is for Windows only: put the line within #ifdef _WIN32."},
    {"*", "Name its folder under include_dirs, or with -I among the flags; letter case counts."},
};

/* A row applies if the compiler's words hold any of its signs. */
static const struct {
    const char *signs[MOST_SIGNS], *advice;
} removals[] = {
    {{"texture is not a template", "template named 'texture'", "cudaBindTexture", "cudaUnbindTexture",
      "textureReference"},
     "CUDA 12 removed texture references (texture<...> and cudaBindTexture). Give the kernel a cudaTextureObject_t "
     "parameter, read it with tex2D<float>(object, x, y) or the like, and describe it with the argument key "
     "'texture'."},
    {{"surface is not a template", "template named 'surface'", "cudaBindSurface"},
     "CUDA 12 removed surface references (surface<...>). Give the kernel a cudaSurfaceObject_t parameter."},
    {{"__shfl\"", "__shfl_up\"", "__shfl_down\"", "__shfl_xor\"", "'__shfl'", "'__shfl_down'", "'__shfl_xor'",
      "'shfl' without"},
     "CUDA removed __shfl, __shfl_up, __shfl_down and __shfl_xor from sm_70 on. Add _sync to the name, and a mask of "
     "the lanes that take part: __shfl_down_sync(0xffffffff, value, delta)."},
    {{"'vote' without", "__ballot\"", "__any\"", "__all\"", "'__ballot'", "'__any'", "'__all'"},
     "CUDA removed __any, __all and __ballot from sm_70 on. Add _sync to the name, and a mask of the lanes that take "
     "part: __ballot_sync(0xffffffff, condition)."},
    {{"\"cudaThreadSynchronize\"", "\"cudaThreadExit\""},
     "CUDA 13 removed the cudaThread functions. The flags -DcudaThreadSynchronize=cudaDeviceSynchronize and "
     "-DcudaThreadExit=cudaDeviceReset mend that with no edit."},
    {{"\"cudaDeviceProp\" has no member"},
     "CUDA 13 removed clockRate, memoryClockRate, deviceOverlap, computeMode and other members of cudaDeviceProp. Ask "
     "cudaDeviceGetAttribute for them."},
    {{"to \"cudaMemLocation\""},
     "From CUDA 13 on, cudaMemPrefetchAsync and cudaMemAdvise take a cudaMemLocation in place of a device's number."},
    {{"\"cudaConfigureCall\"", "\"cudaSetupArgument\"", "\"cudaLaunch\""},
     "CUDA removed cudaConfigureCall, cudaSetupArgument and cudaLaunch. Use cudaLaunchKernel."},
    {{"multi_grid", "CooperativeKernelMultiDevice"},
     "CUDA 13 removed cooperative launches over several devices. Launch on each by itself."},
    {{"\"cudaDeviceSynchronize\" is undefined in device code"},
     "CUDA 12 removed cudaDeviceSynchronize from device code. Move what follows it to a kernel of its own."},
    {{"function \"atomicAdd(double *, double)\" has already been defined", "redefinition of 'atomicAdd'"},
     "CUDA has its own atomicAdd for doubles from sm_60 on. Put the file's within #if defined(__CUDA_ARCH__) && "
     "__CUDA_ARCH__ < 600."},
    {{"\"cub\" has no member"},
     "CUDA 13's CUB removed cub::Sum, Max, Min and more. Use cuda::std::plus<>, cuda::maximum<> and their kin, or an "
     "older toolkit with --toolchain."},
    {{"requires separate compilation", "Unresolved extern function"},
     "kfarm compiles one file as a whole program. Include the file that defines what it calls; a kernel cannot launch "
     "another. `kfarm import` takes the figures of a build with separable compilation."},
};

void advice_append(Error *err, const char *advice)
{
    size_t room = sizeof err->text - MIN(strlen(advice) + 2, sizeof err->text), length = MIN(strlen(err->text), room);

    while (length && err->text[length - 1] == '\n')
        length--;
    error_format(err, err->kind, NULL, 0, "%.*s\n%s", (int)length, err->text, advice);
}

static bool find_lookalike(Arena *arena, const char *path, Text *advice)
{
    Error unused;
    const char *text = source_read(arena, path, MAX_SOURCE_BYTES, &unused),
               *code = source_code_only(arena, text ? text : "");
    unsigned line = 1;

    for (const char *at = code; *at; line += *at++ == '\n') {
        /* A character starts here only if the last one has ended. */
        for (size_t i = 0; *at & 0x80 && i < COUNT_OF(lookalikes); i++) {
            if (!text_starts_with(at, lookalikes[i].bytes) || (!lookalikes[i].bytes[1] && at > code && at[-1] & 0x80))
                continue;
            text_printf(
                advice,
                "\n%s:%u has a %s, as text that was pasted from a web page does. Replace each in the file with %s.",
                path, line, lookalikes[i].name, lookalikes[i].plain);
            return true;
        }
    }
    return false;
}

/* As NVRTC, gcc and clang word it. */
static const char *missing_header(Arena *arena, const char *log)
{
    static const struct {
        const char *before, *after;
    } forms[] = {
        {"open source file \"", "\""}, {"fatal error: ", ": No such file"}, {"fatal error: '", "' file not found"}};

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *start = strstr(log, forms[i].before);
        const char *end = start ? strstr(start += strlen(forms[i].before), forms[i].after) : NULL;
        if (end && !memchr(start, '\n', (size_t)(end - start)))
            return arena_copy(arena, start, (size_t)(end - start));
    }
    return NULL;
}

static void advise_on_header(const char *header, Text *advice)
{
    size_t row = 0;

    while (row + 1 < COUNT_OF(headers) && fnmatch(headers[row].pattern, header, FNM_NOESCAPE) != 0 &&
           fnmatch(headers[row].pattern, path_name(header), FNM_NOESCAPE) != 0)
        row++;
    text_printf(advice, "\nThe header %.200s is missing. %s", header, headers[row].advice);
}

static bool lacks_macro(const char *log)
{
    return strstr(log, "\" is undefined") || strstr(log, "undeclared identifier") || strstr(log, "#error");
}

void advice_add(Arena *arena, const char *source, Error *err)
{
    const char *header = missing_header(arena, err->text);
    Text advice = {0};

    /* The first error may be in a header. */
    if (source && !find_lookalike(arena, source, &advice))
        find_lookalike(arena, arena_copy(arena, err->text, strcspn(err->text, "(:")), &advice);
    if (strstr(err->text, "Permission denied"))
        text_add(&advice, "\nAn agent's sandbox keeps compiles from that file. If it belongs to the toolchain, name "
                          "its folder under sandbox_read in the agent's config.");
    else if (header)
        advise_on_header(header, &advice);
    for (size_t i = 0; i < COUNT_OF(removals); i++) {
        bool applies = false;
        for (size_t sign = 0; sign < MOST_SIGNS && removals[i].signs[sign]; sign++)
            applies |= strstr(err->text, removals[i].signs[sign]) != NULL;
        if (applies)
            text_printf(&advice, "\n%s", removals[i].advice);
    }
    if (strstr(err->text, "'wgmma.") && strstr(err->text, "not supported on .target 'sm_90'"))
        text_add(&advice, "\nwgmma needs sm_90a. Give the case 'archs: [sm_90a]', or pass --arch sm_90a.");
    if (!advice.length && lacks_macro(err->text))
        text_add(&advice, "\nIf a build or a tuner defines a macro for this file, give it under params, or with no "
                          "suite as --flags -DNAME=value.");
    if (advice.length)
        advice_append(err, advice.data + 1);
    text_free(&advice);
}
