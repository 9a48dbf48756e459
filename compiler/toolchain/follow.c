#include "compiler/toolchain/follow.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "compiler/toolchain/locate.h"

#include <string.h>

typedef enum { PART_TOOLKIT, PART_CLANG, PART_PTXAS } Part;

static bool is_within(const char *path, const char *folder)
{
    return text_starts_with(path, folder) && (text_ends_with(folder, "/") || strchr("/", path[strlen(folder)]));
}

/* By its real path, so that no link leads out. */
static bool check_allowed(Arena *arena, const Shelf *shelf, const char *path, Error *err)
{
    const char *real = path ? path_real(arena, path) : NULL;

    VEC_FOR_EACH (folder, shelf->folders)
        if (real && path_real(arena, *folder) && is_within(real, path_real(arena, *folder)))
            return true;
    return !path || shelf->anywhere ||
           error_input(err, "%s is not under the agent's toolchain_folders; its operator can add a folder", path);
}

static const char *find_path(Arena *arena, const Shelf *shelf, const char *spec)
{
    if (shelf->anywhere || *spec == '/')
        return path_real(arena, spec) ? spec : NULL;
    VEC_FOR_EACH (folder, shelf->folders)
        if (path_real(arena, path_join(arena, *folder, spec)))
            return path_join(arena, *folder, spec);
    return NULL;
}

static bool find_by_name(Arena *arena, const Shelf *shelf, const char *name, Toolchain *found)
{
    Strings usual = shelf->anywhere && !strchr(name, '/') ? toolchain_discover(arena) : (Strings){0};
    Error unused;

    VEC_FOR_EACH (own, shelf->own) {
        *found = *own;
        if (toolchain_name_matches(own->offer.name, name))
            return true;
    }
    VEC_FOR_EACH (spec, usual)
        if (toolchain_open(arena, *spec, shelf->memo, found, &unused) &&
            toolchain_name_matches(found->offer.name, name))
            return true;
    return false;
}

static bool locate_at(Arena *arena, const char *path, Part part, Toolchain *found, Error *err)
{
    *found = (Toolchain){0};
    if (part == PART_TOOLKIT || (part == PART_PTXAS && folder_exists(path)))
        return toolchain_locate(arena, path, found, err);
    if (folder_exists(path))
        return toolchain_locate_clang(arena, path, found, err);
    *(part == PART_CLANG ? &found->clang : &found->ptxas) = path_real(arena, path);
    return true;
}

static bool find_part(Arena *arena, const Shelf *shelf, const char *spec, Part part, Toolchain *found, Error *err)
{
    bool on_path = shelf->anywhere && text_starts_with(spec, "clang") && !strchr(spec, '/');
    const char *path = on_path ? NULL : find_path(arena, shelf, spec);

    if (on_path && toolchain_locate(arena, spec, found, err))
        return true;
    if (!path && find_by_name(arena, shelf, spec, found))
        return true;
    if (!path)
        return shelf->anywhere || *spec != '/' ? !on_path && toolchain_refuse(spec, err)
                                               : check_allowed(arena, shelf, spec, err);
    if (!check_allowed(arena, shelf, path, err) || !locate_at(arena, path, part, found, err))
        return false;
    if (part == PART_PTXAS)
        *found = (Toolchain){.ptxas = found->ptxas};
    const char *binaries[] = {found->nvrtc, found->builtins, found->clang, found->ptxas, found->nvcc, found->triton};
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(binaries); i++)
        ok = ok && check_allowed(arena, shelf, binaries[i], err);
    VEC_FOR_EACH (folder, found->include_dirs)
        ok = ok && check_allowed(arena, shelf, *folder, err);
    return ok;
}

static bool put_together(Arena *arena, const Recipe *recipe, const Shelf *shelf, Toolchain *toolchain, Error *err)
{
    Toolchain clang = {0}, ptxas = {0}, triton = {0};

    *toolchain = (Toolchain){0};
    if (!recipe->toolkit && !recipe->clang && !shelf->own.count)
        toolchain_locate(arena, NULL, toolchain, err);
    else if (!recipe->toolkit && !recipe->clang)
        *toolchain = shelf->own.items[0];
    if ((recipe->toolkit && !find_part(arena, shelf, recipe->toolkit, PART_TOOLKIT, toolchain, err)) ||
        (recipe->clang && !find_part(arena, shelf, recipe->clang, PART_CLANG, &clang, err)) ||
        (recipe->ptxas && !find_part(arena, shelf, recipe->ptxas, PART_PTXAS, &ptxas, err)) ||
        (recipe->triton && !find_part(arena, shelf, recipe->triton, PART_TOOLKIT, &triton, err)))
        return false;
    if (recipe->triton && !triton.triton)
        return error_input(err, "'%s' has no Triton", recipe->triton);
    if ((recipe->clang && !clang.clang) || (recipe->ptxas && !ptxas.ptxas))
        return recipe->ptxas && !ptxas.ptxas ? error_input(err, "'%s' has no ptxas", recipe->ptxas)
                                             : error_input(err, "'%s' has no clang", recipe->clang);
    if (recipe->clang)
        *toolchain = (Toolchain){
            .clang = clang.clang, .ptxas = toolchain->ptxas, .triton = toolchain->triton, .flags = toolchain->flags};
    if (recipe->ptxas)
        toolchain->ptxas = ptxas.ptxas;
    if (recipe->triton)
        toolchain->triton = triton.triton;
    return true;
}

bool toolchain_follow(Arena *arena, const Recipe *recipe, const Shelf *shelf, Toolchain *toolchain, Error *err)
{
    Toolchain parts;

    if (!put_together(arena, recipe, shelf, &parts, err))
        return recipe->node && yaml_error(err, recipe->node, "%s", err->text);
    /* The parts may belong to a toolchain that the agent will read anew and free. */
    parts.offer = (ToolchainOffer){.name = ""};
    toolchain_copy(arena, &parts, toolchain);
    VEC_FOR_EACH (flag, recipe->flags)
        VEC_PUSH(arena, toolchain->flags, arena_strdup(arena, *flag));
    if (!toolchain_learn(arena, shelf->memo, toolchain, err))
        return false;
    if (recipe->name)
        toolchain->offer.name = arena_strdup(arena, recipe->name);
    toolchain->offer.is_named = recipe->name != NULL;
    return true;
}
