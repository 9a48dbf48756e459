#include "workflows/capture/built.h"

#include "common/base/file.h"
#include "compiler/toolchain/cubin_kernels.h"
#include "compiler/toolchain/cubin_outline.h"
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/fatbin.h"
#include "compiler/toolchain/slice.h"

#include <limits.h>

typedef struct {
    const char *symbol; /* NULL until it is found */
    size_t container;
} Spot;

typedef struct {
    Arena *arena;
    Strings signatures;
    Spot *spots; /* for each of those */
} Search;

static Strings symbols_of(Arena *arena, const FatbinImage *image)
{
    Strings symbols = {0};
    CubinKernels list;

    if (image->ptx.length)
        return slice_symbols(arena, image->ptx.data);
    if (image->cubin.length && cubin_list_kernels(arena, &image->cubin, &list, &(Error){0}))
        VEC_FOR_EACH (kernel, list.kernels)
            VEC_PUSH(arena, symbols, kernel->symbol);
    return symbols;
}

static bool note_kernels(void *context, const FatbinImage *image, Error *err)
{
    const Search *search = context;
    Arena *scratch = arena_new();
    Strings symbols = symbols_of(scratch, image);
    bool is_clear = true;

    VEC_FOR_EACH (symbol, symbols) {
        const char *signature = entry_signature(scratch, *symbol);
        for (size_t i = 0; i < search->signatures.count; i++) {
            if (!text_equal(search->signatures.items[i], signature))
                continue;
            is_clear &= !search->spots[i].symbol || search->spots[i].container == image->container;
            search->spots[i] = (Spot){arena_strdup(search->arena, *symbol), image->container};
        }
    }
    arena_free(scratch);
    return is_clear || error_input(err, "two of its sources have one kernel");
}

static bool add_kernel(Answers *answers, const Text *section, Spot spot, unsigned sm, SeenKernels *kernels)
{
    Arena *arena = answers->arena;
    Text image = {section->data + spot.container, container_size(section->data + spot.container), 0};
    SeenKernel kernel = {
        .record = {digest_of(image.data, image.length), sm}, .symbol = spot.symbol, .name = spot.symbol};
    Examined *examined = ARENA_NEW(arena, Examined);
    ModuleCode module;
    Error unused;

    examined->id = kernel.id = digest_add(kernel.record.image, spot.symbol, strlen(spot.symbol));
    VEC_PUSH(arena, answers->kernels, examined);
    VEC_PUSH(arena, *kernels, kernel);
    return code_read_image(arena, &image, sm, &module, &unused) &&
           code_of_kernel(arena, &module, spot.symbol, &examined->code, &unused);
}

bool built_find_kernels(Answers *answers, const char *program, Strings signatures, unsigned sm, SeenKernels *kernels)
{
    Search search = {answers->arena, signatures, ARENA_ARRAY(answers->arena, Spot, signatures.count)};
    Text file = {0}, section = {0};
    Error unused;
    bool ok = file_read(program, INT_MAX, &file, &unused) && cubin_read_section(&file, ".nv_fatbin", &section) &&
              fatbin_read_with_ptx(text_string(&section), section.length, note_kernels, &search, &unused);

    for (size_t i = 0; ok && i < signatures.count; i++)
        ok = search.spots[i].symbol && add_kernel(answers, &section, search.spots[i], sm, kernels);
    text_free(&file);
    text_free(&section);
    return ok;
}
