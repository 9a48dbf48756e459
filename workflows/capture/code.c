#include "workflows/capture/code.h"

#include "common/data/occupancy.h"
#include "compiler/toolchain/cubin_outline.h"
#include "compiler/toolchain/fatbin.h"
#include "compiler/toolchain/slice.h"
#include "workflows/capture/variables.h"

#include <ctype.h>
#include <elf.h>
#include <string.h>

typedef struct {
    Arena *arena;
    unsigned sm, ptx_rank, cubin_rank;
    const char *options;
    ModuleCode *module;
} Choice;

static Text keep(Arena *arena, const char *bytes, size_t size)
{
    return (Text){arena_copy(arena, bytes, size), size, 0};
}

/* As the driver does: the newest that this GPU can run, and sm_90a before sm_90. */
static bool consider(void *context, const FatbinImage *image, Error *err)
{
    Choice *choice = context;
    unsigned sm = arch_number(image->arch), rank = 2 * sm + text_ends_with(image->arch, "a");

    (void)err;
    if (sm > choice->sm || (text_ends_with(image->arch, "a") && sm != choice->sm))
        return true;
    if (image->ptx.length && rank >= choice->ptx_rank) {
        choice->ptx_rank = rank;
        choice->module->ptx = arena_strdup(choice->arena, image->ptx.data);
        choice->options = arena_strdup(choice->arena, image->options ? image->options : "");
    }
    if (image->cubin.length && rank >= choice->cubin_rank && sm / 10 == choice->sm / 10) {
        choice->cubin_rank = rank;
        choice->module->cubin = keep(choice->arena, image->cubin.data, image->cubin.length);
    }
    return true;
}

/* The section's strings, with `between` for each NUL. */
static const char *section_text(Arena *arena, const Text *cubin, const char *name, char between)
{
    Text text = {0};

    if (!cubin_read_section(cubin, name, &text))
        return NULL;
    for (size_t i = 0; i < text.length; i++)
        if (!text.data[i])
            text.data[i] = between;
    return text_finish(&text, arena);
}

/* The value of an option in a command line, with one dash or two, and a space or = between; or NULL. */
static const char *value_of(Arena *arena, const char *options, const char *option)
{
    const char *at = strstr(options, option);

    at = at ? at + strlen(option) + strspn(at + strlen(option), " =") : NULL;
    return at && isalnum((unsigned char)*at) ? arena_copy(arena, at, strcspn(at, " ")) : NULL;
}

static Strings read_flags(Arena *arena, const char *options)
{
    const char *cap = value_of(arena, options, "-maxrregcount"), *level = value_of(arena, options, "-O");
    Strings flags = {0};

    if (text_equal(value_of(arena, options, "-fmad"), "false"))
        VEC_PUSH(arena, flags, "--fmad=false");
    if (cap && isdigit((unsigned char)*cap))
        VEC_PUSH(arena, flags, arena_printf(arena, "--maxrregcount=%s", cap));
    if (level && strlen(level) == 1 && strchr("012", *level))
        VEC_PUSH(arena, flags, arena_printf(arena, "-Xptxas -O%s", level));
    return flags;
}

bool code_read_image(Arena *arena, const Text *image, unsigned sm, ModuleCode *module, Error *err)
{
    Choice choice = {arena, sm, .module = module};
    const char *bytes = text_string(image);

    *module = (ModuleCode){0};
    if (text_starts_with(bytes, ELFMAG))
        module->cubin = keep(arena, bytes, image->length);
    else if (!fatbin_starts(bytes, image->length))
        module->ptx = arena_strdup(arena, bytes);
    else if (!fatbin_read_with_ptx(bytes, image->length, consider, &choice, err))
        return false;
    /* PTX for another architecture than the cubin's may come from other branches of the source. */
    if (module->cubin.length && (!module->ptx || choice.ptx_rank != choice.cubin_rank)) {
        module->ptx = section_text(arena, &module->cubin, ".nv_debug_ptx_txt", '\n');
        choice.options = section_text(arena, &module->cubin, ".note.nv.tkinfo", ' ');
    }
    module->flags = read_flags(arena, choice.options ? choice.options : "");
    return module->ptx || module->cubin.length || error_input(err, "its image has no code that kfarm can read");
}

static const PtxFunction *parse_kernel(Arena *arena, const char *ptx, const char *symbol, PtxModule **module,
                                       Error *err)
{
    *module = ptx_parse(arena, "its PTX", ptx, err);
    const PtxFunction *kernel = *module ? ptx_find_function(*module, symbol) : NULL;

    if (*module && !kernel)
        error_input(err, "its image does not list it");
    return kernel;
}

static bool code_of_cubin(Arena *arena, ModuleCode *module, const char *symbol, CapturedCode *code, Error *err)
{
    PtxModule *parsed;

    if (!module->outline && !(module->outline = cubin_outline(arena, &module->cubin, err)))
        return false;
    const PtxFunction *kernel = parse_kernel(arena, slice_kernel(arena, module->outline, symbol), symbol, &parsed, err);
    if (!kernel)
        return false;
    *code = (CapturedCode){.source = module->cubin, .param_count = (unsigned)kernel->params.count};
    VEC_FOR_EACH (variable, parsed->variables)
        VEC_PUSH(arena, code->variables, (*variable)->name);
    return true;
}

bool code_of_kernel(Arena *arena, ModuleCode *module, const char *symbol, CapturedCode *code, Error *err)
{
    const char *ptx = module->ptx ? slice_kernel(arena, module->ptx, symbol) : NULL;
    PtxModule *parsed;
    const PtxFunction *kernel = ptx ? parse_kernel(arena, ptx, symbol, &parsed, err) : NULL;

    if (!kernel)
        return module->cubin.length && code_of_cubin(arena, module, symbol, code, err);
    *code = (CapturedCode){.source = {(char *)ptx, strlen(ptx), 0},
                           .is_ptx = true,
                           .flags = module->flags,
                           .addressing = addressing_find(arena, parsed, kernel),
                           .atomics = atomics_find(parsed),
                           .param_count = (unsigned)kernel->params.count};
    return variables_reached(arena, parsed, kernel, &code->variables, err);
}
