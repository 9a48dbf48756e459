#include "workflows/regress/config.h"

#include "common/base/path.h"
#include "common/data/recipe.h"
#include "results/formats/formats.h"

#include <string.h>

enum { DEFAULT_BISECT_SECONDS = 600, DEFAULT_REPAIRS = 5, DEFAULT_EXPLAIN_SECONDS = 60, DEFAULT_RETRY_SECONDS = 60 };

bool nightly_config_check_keys(Arena *arena, const Yaml *root, Strings callers_keys, Error *err)
{
    static const char *const own[] = {"suites",          "name",          "toolchains",    "thresholds", "repairs",
                                      "explain_seconds", "check_winners", "reports",       "webhooks",   "link",
                                      "retry_seconds",   "agent",         "bisect_seconds"};
    Strings keys = {0};

    for (size_t i = 0; i < COUNT_OF(own); i++)
        VEC_PUSH(arena, keys, own[i]);
    VEC_FOR_EACH (key, callers_keys)
        VEC_PUSH(arena, keys, *key);
    VEC_PUSH(arena, keys, NULL);
    return yaml_check_keys(root, "a nightly's config", keys.items, err) &&
           (yaml_get(root, "suites") || yaml_error(err, root, "a nightly's config needs 'suites: [FILE...]'"));
}

static bool read_suites(const Yaml *root, RunRequest *request, Error *err)
{
    Arena *arena = request->arena;
    const char *folder = path_folder(arena, root->file);
    const Yaml *listed = yaml_get(root, "suites");
    YamlList patterns = yaml_as_list(arena, listed);

    request->suites = (Strings){0};
    VEC_FOR_EACH (pattern, patterns) {
        if (!yaml_check_scalar(*pattern, "an item of suites", err))
            return false;
        const char *text = (*pattern)->text, *plain = path_join(arena, folder, text);
        Strings found =
            path_real(arena, plain) ? (Strings){&plain, 1, 1} : path_glob(arena, *text == '/' ? "/" : folder, text);
        if (!found.count)
            return yaml_error(err, *pattern, "no suite matches '%s'; paths are relative to this file", text);
        VEC_FOR_EACH (path, found)
            if (!text_equal(path_real(arena, *path), path_real(arena, root->file)))
                VEC_PUSH(arena, request->suites, path_normalize(arena, *path));
    }
    return request->suites.count || yaml_error(err, listed ?: root, "'suites' lists none");
}

static bool read_toolchains(const Yaml *root, RunRequest *request, Error *err)
{
    Recipes recipes = {0};
    bool chosen = request->toolchains.count > 0;

    if (!recipes_read(request->arena, root, &recipes, err))
        return false;
    for (size_t i = 0; !chosen && i < recipes.count; i++)
        VEC_PUSH(request->arena, request->toolchains, recipe_title(&recipes.items[i]));
    return true;
}

static bool read_reports(Arena *arena, const Yaml *root, NightlyConfig *config, Error *err)
{
    const Yaml *map = yaml_get(root, "reports");

    if (map && !yaml_check_keys(map, "reports", format_names, err))
        return false;
    for (size_t i = 0; map && i < map->keys.count; i++) {
        const char *format = map->keys.items[i]->text, *path = NULL;
        if (!yaml_get_text(map, format, &path, err))
            return false;
        if (path)
            VEC_PUSH(arena, config->reports,
                     (ReportFile){format, path_join_typed(arena, path_folder(arena, root->file), path)});
    }
    return true;
}

static bool read_hook(const Yaml *node, Hook *hook, Error *err)
{
    static const char *const keys[] = {"url", "url_from", "shape", NULL}, *const shapes[] = {"generic", "slack", NULL};
    const char *variable = NULL;

    if (node->kind == YAML_SCALAR)
        hook->url = node->text;
    else if (!yaml_check_keys(node, "a webhook", keys, err) || !yaml_get_text(node, "url", &hook->url, err) ||
             !yaml_get_text(node, "url_from", &variable, err) ||
             !yaml_get_choice(node, "shape", shapes, &hook->shape, err))
        return false;
    if (variable && (!(hook->url = getenv(variable)) || !*hook->url))
        return yaml_error(err, node, "the environment variable %s, which is to hold this webhook's URL, is not set",
                          variable);
    return (hook->url && (!strncasecmp(hook->url, "http://", 7) || !strncasecmp(hook->url, "https://", 8))) ||
           yaml_error(err, node, "a webhook needs a url that starts with http:// or https://");
}

const Yaml *nightly_config_open(Arena *arena, const char *path, Error *err)
{
    const Yaml *root = yaml_load(arena, path, err);

    if (!root || !yaml_get(root, "cases") || yaml_get(root, "suites"))
        return root;
    yaml_error(err, root, "this is a suite; a nightly's config lists such files, as in 'suites: [%s]'",
               path_name(root->file));
    return NULL;
}

/* Each part is read whatever became of the others. */
static bool read_audience(Arena *arena, const Yaml *root, NightlyConfig *config, Error *err)
{
    YamlList hooks = yaml_as_list(arena, yaml_get(root, "webhooks"));
    bool ok = yaml_get_text(root, "name", &config->name, err);

    VEC_FOR_EACH (node, hooks) {
        Hook hook = {0};
        if (read_hook(*node, &hook, err))
            VEC_PUSH(arena, config->hooks, hook);
        else
            ok = false;
    }
    ok &= read_reports(arena, root, config, err);
    ok &= yaml_get_text(root, "link", &config->link, err);
    return yaml_get_number(root, "retry_seconds", 0, 1e6, &config->retry_seconds, err) && ok;
}

bool nightly_config_read(const Yaml *root, const RunRequest *run, NightlyConfig *config, Error *err)
{
    Arena *arena = run->arena;
    const char *file = path_name(root->file);

    *config = (NightlyConfig){
        .name = arena_copy(arena, file, strrchr(file, '.') ? (size_t)(strrchr(file, '.') - file) : strlen(file)),
        .id = yaml_get(root, "name")
                  ? NULL
                  : arena_printf(arena, "%.12s", hash_string(path_real(arena, root->file) ?: file).hex),
        .run = *run,
        .narrowing = {.cases = run->selection.cases.count > 0,
                      .backends = run->selection.backend != NULL,
                      .toolchains = run->toolchains.count > 0,
                      .checkers = run->job.memory_checks_only},
        .rules = rules_default(),
        .repairs = DEFAULT_REPAIRS,
        .explain_seconds = DEFAULT_EXPLAIN_SECONDS,
        .bisect_seconds = DEFAULT_BISECT_SECONDS,
        .checks_winners = true,
        .retry_seconds = DEFAULT_RETRY_SECONDS};
    config->run.config = root->file;
    return read_audience(arena, root, config, err) && read_suites(root, &config->run, err) &&
           read_toolchains(root, &config->run, err) && rules_read(root, &config->rules, err) &&
           yaml_get_count(root, "repairs", 0, 1000, &config->repairs, err) &&
           yaml_get_number(root, "explain_seconds", 0, 1e6, &config->explain_seconds, err) &&
           yaml_get_number(root, "bisect_seconds", 0, 1e6, &config->bisect_seconds, err) &&
           yaml_get_bool(root, "check_winners", &config->checks_winners, err);
}

void nightly_config_add_audience(NightlyConfig *config, const NightlyConfig *other)
{
    VEC_FOR_EACH (file, other->reports)
        VEC_PUSH(config->run.arena, config->reports, *file);
    VEC_FOR_EACH (hook, other->hooks) {
        bool is_known = false;
        VEC_FOR_EACH (own, config->hooks)
            is_known |= text_equal(own->url, hook->url);
        if (!is_known)
            VEC_PUSH(config->run.arena, config->hooks, *hook);
    }
}
