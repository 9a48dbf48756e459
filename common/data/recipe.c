#include "common/data/recipe.h"

#include "common/base/path.h"
#include "common/base/words.h"

#include <string.h>

enum { MAX_RECIPES = 256 };

static const Field fields[] = {FIELD(Recipe, name, OPTIONAL),   FIELD(Recipe, toolkit, OPTIONAL),
                               FIELD(Recipe, clang, OPTIONAL),  FIELD(Recipe, ptxas, OPTIONAL),
                               FIELD(Recipe, triton, OPTIONAL), FIELD(Recipe, flags, STRINGS)};
const Record recipe_record = RECORD_OF(Recipe, fields);

static bool read_recipe(Arena *arena, const Yaml *node, Recipe *recipe, Error *err)
{
    static const char *const keys[] = {"toolkit", "clang", "ptxas", "triton", "flags", NULL};
    Strings flags = {0};

    recipe->node = node;
    if (node->kind != YAML_MAP || !recipe->name) {
        recipe->toolkit = node->text;
        return (node->kind != YAML_MAP ||
                yaml_error(err, node, "a toolchain made of parts needs a name: write 'toolchains' as a map")) &&
               yaml_check_scalar(node, "a toolchain", err);
    }
    if (!yaml_check_keys(node, "a toolchain", keys, err) || !yaml_get_text(node, "toolkit", &recipe->toolkit, err) ||
        !yaml_get_text(node, "clang", &recipe->clang, err) || !yaml_get_text(node, "ptxas", &recipe->ptxas, err) ||
        !yaml_get_text(node, "triton", &recipe->triton, err) || !yaml_get_strings(arena, node, "flags", &flags, err))
        return false;
    VEC_FOR_EACH (text, flags)
        if (!words_split(arena, *text, &recipe->flags, err))
            return yaml_error(err, yaml_get(node, "flags"), "%s", err->text);
    return recipe->toolkit || recipe->clang || recipe->ptxas || recipe->triton ||
           yaml_error(err, node, "the toolchain '%s' needs a toolkit, a clang, a ptxas or a triton", recipe->name);
}

static const Recipe *find(Recipes recipes, const char *name)
{
    VEC_FOR_EACH (recipe, recipes)
        if (name && text_equal(recipe->name, name))
            return recipe;
    return NULL;
}

/* Only an earlier entry can be borrowed from, so there is no cycle. Its flags stay its own. */
static void borrow_parts(Recipes earlier, Recipe *recipe)
{
    const Recipe *toolkit = find(earlier, recipe->toolkit), *clang = find(earlier, recipe->clang),
                 *ptxas = find(earlier, recipe->ptxas), *triton = find(earlier, recipe->triton);

    if (triton)
        recipe->triton = triton->triton ? triton->triton : triton->toolkit;
    if (clang)
        recipe->clang = clang->clang ? clang->clang : clang->toolkit;
    if (ptxas)
        recipe->ptxas = ptxas->ptxas ? ptxas->ptxas : ptxas->toolkit;
    if (toolkit) {
        recipe->toolkit = toolkit->toolkit;
        recipe->clang = recipe->clang ? recipe->clang : toolkit->clang;
        recipe->ptxas = recipe->ptxas ? recipe->ptxas : toolkit->ptxas;
        recipe->triton = recipe->triton ? recipe->triton : toolkit->triton;
    }
}

/* Links stay as they are: `latest` is to be followed when a run starts. */
static void anchor(Arena *arena, const char *folder, const char **part)
{
    if (*part && !text_equal(*part, "clang") && path_real(arena, path_join_typed(arena, folder, *part)))
        *part = path_join_typed(arena, folder, *part);
}

static bool check_order(const Yaml *list, size_t index, const Recipe *recipe, Error *err)
{
    const char *parts[] = {recipe->toolkit, recipe->clang, recipe->ptxas, recipe->triton};

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] && yaml_find(list, parts[i]) > index && yaml_find(list, parts[i]) < list->keys.count &&
            !text_equal(parts[i], "clang"))
            return yaml_error(err, recipe->node, "'%s' uses '%s', which must stand above it", recipe->name, parts[i]);
    return true;
}

bool recipes_read(Arena *arena, const Yaml *config, Recipes *recipes, Error *err)
{
    const Yaml *list = yaml_get(config, "toolchains");
    bool named = list && list->kind == YAML_MAP;
    YamlList items = named ? list->items : yaml_as_list(arena, list);
    const char *folder = list ? path_real(arena, path_folder(arena, list->file)) : NULL;

    if (list && items.count > MAX_RECIPES)
        return yaml_error(err, list, "there are %zu toolchains, over the limit of %d", items.count, MAX_RECIPES);
    for (size_t i = 0; i < items.count; i++) {
        Recipe recipe = {.name = named ? list->keys.items[i]->text : NULL};
        if (!read_recipe(arena, items.items[i], &recipe, err))
            return false;
        borrow_parts(*recipes, &recipe);
        anchor(arena, folder, &recipe.toolkit);
        anchor(arena, folder, &recipe.clang);
        anchor(arena, folder, &recipe.ptxas);
        anchor(arena, folder, &recipe.triton);
        if (named && !check_order(list, i, &recipe, err))
            return false;
        VEC_PUSH(arena, *recipes, recipe);
    }
    return true;
}

Recipe recipes_choose(Recipes recipes, const char *spec)
{
    return find(recipes, spec) ? *find(recipes, spec) : (Recipe){.toolkit = spec};
}

const char *recipe_title(const Recipe *recipe)
{
    return recipe->name ? recipe->name : recipe->toolkit ? recipe->toolkit : "by default";
}
