#include "plan/suite/sources.h"

#include "common/base/file.h"
#include "common/base/path.h"
#include "common/base/words.h"
#include "common/data/variant.h"
#include "plan/suite/shapes.h"

#include <fts.h>
#include <string.h>
#include <strings.h>

enum { MAX_SOURCES = 100000 };

/* Such a case is only compiled. It takes none of these from the defaults. */
static const char *const launch_keys[] = {"grid", "args", "launches", "reference", "variants", "cooperative"};

static Yaml *new_node(Arena *arena, const Yaml *place, int kind, const char *text)
{
    Yaml node = {.kind = kind, .file = place->file, .line = place->line, .text = text, .quoted = true};

    return arena_copy(arena, &node, sizeof node);
}

static void put_text(Arena *arena, Yaml *map, const Yaml *place, const char *key, const char *text)
{
    yaml_put(arena, map, new_node(arena, place, YAML_SCALAR, key),
             new_node(arena, place, text ? YAML_SCALAR : YAML_NULL, text ? text : ""));
}

static Yaml *copy_without_sources(Arena *arena, const Yaml *map)
{
    Yaml *copy = new_node(arena, map, YAML_MAP, "");

    for (size_t i = 0; i < map->keys.count; i++)
        if (!text_equal(map->keys.items[i]->text, "sources"))
            yaml_put(arena, copy, map->keys.items[i], map->items.items[i]);
    return copy;
}

/* It and those below it, without links and hidden ones. */
static Strings folders_below(Arena *arena, const char *top)
{
    FTS *walk = fts_open((char *[]){arena_strdup(arena, top), NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    Strings folders = {0};

    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D && entry->fts_level && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_D)
            VEC_PUSH(arena, folders, arena_strdup(arena, entry->fts_path));
    }
    if (walk)
        fts_close(walk);
    return folders;
}

/* A part that begins with two stars stands for any number of folders. */
static void find_files(Arena *arena, const char *folder, const char *pattern, Strings *files)
{
    const char *stars = text_starts_with(pattern, "**") ? pattern : strstr(pattern, "/**");
    Strings found = path_glob(arena, folder, stars ? arena_copy(arena, pattern, (size_t)(stars - pattern)) : pattern);

    if (stars && *stars == '/')
        stars++;
    VEC_FOR_EACH (path, found) {
        if (!stars && file_exists(*path))
            VEC_PUSH(arena, *files, *path);
        Strings below = stars ? folders_below(arena, *path) : (Strings){0};
        VEC_FOR_EACH (each, below)
            find_files(arena, *each, stars[2] == '/' ? stars + 3 : stars + 1, files);
    }
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Relative to the suite's folder, in order, and each once. */
static bool list_sources(Arena *arena, const Yaml *sources, const char *folder, Strings *paths, Error *err)
{
    YamlList patterns = yaml_as_list(arena, sources);
    Strings all = {0};

    VEC_FOR_EACH (node, patterns) {
        const char *pattern = (*node)->text, *top = pattern[0] == '/' ? "" : folder;
        size_t before = all.count;
        if (!yaml_check_scalar(*node, "sources", err))
            return false;
        if (folder_exists(path_join(arena, folder, pattern)))
            pattern = path_join(arena, pattern, "**/*.cu");
        find_files(arena, top, pattern, &all);
        if (all.count == before || all.count > MAX_SOURCES)
            return yaml_error(err, *node,
                              all.count == before
                                  ? "no file matches '%s'; it is relative to the suite file, has / between "
                                    "folders, and ** for any number of them"
                                  : "with '%s' there are over 100,000 sources, which is the limit",
                              pattern);
        for (size_t i = before; i < all.count; i++)
            all.items[i] = path_relative(arena, folder,
                                         *top ? all.items[i] + strlen(top) + strspn(all.items[i] + strlen(top), "/")
                                              : all.items[i]);
    }
    if (!all.count)
        return yaml_error(err, sources, "sources takes a pattern such as \"kernels/**/*.cu\", or a list of them");
    qsort(all.items, all.count, sizeof *all.items, by_name);
    VEC_FOR_EACH (path, all)
        if (path == all.items || !text_equal(path[-1], *path))
            VEC_PUSH(arena, *paths, *path);
    return true;
}

static bool keep_from_launching(Arena *arena, Yaml *c, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(launch_keys); i++) {
        if (yaml_get(c, launch_keys[i]))
            return yaml_error(
                err, yaml_get(c, launch_keys[i]),
                "a case with 'sources' or the entry \"*\" is only compiled, so it takes no '%s'; give the "
                "kernel that you want to launch a case of its own",
                launch_keys[i]);
        put_text(arena, c, c, launch_keys[i], NULL);
    }
    return true;
}

static const Yaml *setting(const Yaml *own, const Yaml *defaults, const char *key)
{
    return yaml_get(own, key) ? yaml_get(own, key) : yaml_get(defaults, key);
}

static bool add_files(Arena *arena, const Yaml *own, const Yaml *sources, const Yaml *entry, const char *folder,
                      Yaml *cases, Error *err)
{
    const char *kernel = entry ? entry->text : EVERY_KERNEL,
               *prefix = yaml_get(own, "name") ? yaml_get(own, "name")->text : "";
    Strings paths = {0};

    if (yaml_get(own, "source"))
        return yaml_error(err, sources, "this case has both 'source' and 'sources'; keep one");
    if ((entry && !yaml_check_scalar(entry, "entry", err)) || !list_sources(arena, sources, folder, &paths, err))
        return false;
    VEC_FOR_EACH (path, paths) {
        Yaml *c = copy_without_sources(arena, own);
        const char *name = arena_printf(arena, "%s%s%s", prefix, *prefix ? "/" : "", *path);
        put_text(arena, c, sources, "name",
                 text_equal(kernel, EVERY_KERNEL) ? name : arena_printf(arena, "%s:%s", name, kernel));
        put_text(arena, c, sources, "source", *path);
        put_text(arena, c, entry ? entry : sources, "entry", kernel);
        if (!keep_from_launching(arena, c, err))
            return false;
        VEC_PUSH(arena, cases->items, c);
    }
    return true;
}

static bool add_case(Arena *arena, const Yaml *own, const Yaml *defaults, const char *folder, Yaml *cases, Error *err)
{
    const Yaml *sources = setting(own, yaml_get(own, "source") ? NULL : defaults, "sources");
    const Yaml *entry = setting(own, defaults, "entry"), *source = setting(own, defaults, "source");

    if (own->kind == YAML_MAP && sources)
        return add_files(arena, own, sources, entry, folder, cases, err);
    if (own->kind != YAML_MAP || !entry || !text_equal(entry->text, EVERY_KERNEL)) {
        VEC_PUSH(arena, cases->items, own);
        return true;
    }
    Yaml *c = copy_without_sources(arena, own);
    if (source && !yaml_get(c, "name"))
        put_text(arena, c, source, "name", source->text);
    VEC_PUSH(arena, cases->items, c);
    return keep_from_launching(arena, c, err);
}

const Yaml *sources_expand(Arena *arena, const Yaml *root, const char *folder, Error *err)
{
    const Yaml *listed = yaml_get(root, "cases"), *defaults = yaml_get(root, "defaults");

    if (!listed || listed->kind != YAML_LIST)
        return root;
    Yaml *expanded = copy_without_sources(arena, root), *cases = new_node(arena, listed, YAML_LIST, "");
    VEC_FOR_EACH (own, listed->items)
        if (!add_case(arena, *own, defaults, folder, cases, err))
            return NULL;
    Yaml *shaped = new_node(arena, listed, YAML_LIST, "");
    VEC_FOR_EACH (own, cases->items)
        if (!shapes_expand(arena, *own, defaults, shaped, err))
            return NULL;
    yaml_put(arena, expanded, new_node(arena, listed, YAML_SCALAR, "cases"), shaped);
    return expanded;
}

bool sources_is_kernel(const char *path)
{
    const char *ending = strrchr(path, '.');

    return ending && (!strcasecmp(ending, ".cu") || !strcasecmp(ending, ".cuh") || !strcasecmp(ending, ".ptx"));
}

Strings sources_flag_items(Arena *arena, Strings words, const char *folder)
{
    const char *here = path_real(arena, ".");
    Strings flags = {0};

    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        /* A value belongs with its flag. */
        bool has_value = i + 1 < words.count && (words.items[i + 1][0] != '-' || text_equal(word, "-Xptxas"));
        const char *value = has_value ? words.items[++i] : "";
        if (text_starts_with(word, "-I") && here) {
            value = path_relative(arena, folder, path_join(arena, here, has_value ? value : word + strlen("-I")));
            word = "-I";
        }
        const char *quote = strchr(value, ' ') ? "'" : "";
        VEC_PUSH(arena, flags,
                 *value                 ? arena_printf(arena, "%s %s%s%s", word, quote, value, quote)
                 : strpbrk(word, " \"") ? arena_printf(arena, "'%s'", word)
                                        : word);
    }
    return flags;
}

static void put_list(Arena *arena, Yaml *map, const char *key, Strings texts)
{
    Yaml *list = new_node(arena, map, YAML_LIST, "");

    VEC_FOR_EACH (text, texts)
        VEC_PUSH(arena, list->items, new_node(arena, map, YAML_SCALAR, *text));
    if (texts.count)
        yaml_put(arena, map, new_node(arena, map, YAML_SCALAR, key), list);
}

const Yaml *sources_suite_of(Arena *arena, const char *path, const KernelSettings *settings, Error *err)
{
    const Yaml place = {.file = arena_strdup(arena, path), .line = 1};
    Yaml *root = new_node(arena, &place, YAML_MAP, ""), *cases = new_node(arena, &place, YAML_LIST, "");
    Yaml *c = new_node(arena, &place, YAML_MAP, "");
    Strings words = {0}, block = {0};
    bool ok = file_exists(path) || error_input(err, "there is no file %s", path);

    VEC_FOR_EACH (text, settings->flags)
        ok = ok && words_split(arena, *text, &words, err);
    for (char *rest = settings->block ? arena_strdup(arena, settings->block) : NULL, *extent;
         (extent = strsep(&rest, ",x"));)
        VEC_PUSH(arena, block, extent);
    put_text(arena, c, &place, "source", path_name(place.file));
    put_text(arena, c, &place, "entry", EVERY_KERNEL);
    put_list(arena, c, "flags", sources_flag_items(arena, words, path_folder(arena, path)));
    put_list(arena, c, "block", block);
    VEC_PUSH(arena, cases->items, c);
    yaml_put(arena, root, new_node(arena, &place, YAML_SCALAR, "cases"), cases);
    return ok ? root : NULL;
}
