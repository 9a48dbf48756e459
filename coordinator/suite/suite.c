/* Reads a suite file and each case's keys. Axes and arguments have files of their own. */
#include "coordinator/suite/suite.h"

#include "common/path.h"
#include "coordinator/suite/args.h"
#include "coordinator/suite/axes.h"
#include "coordinator/suite/t1.h"

#include <string.h>

const char *const size_set_names[SIZES_COUNT + 1] = {"gpu", "sim", NULL};

static const char *const case_keys[] = {
    "name",         "source",   "entry",       "sizes",     "params", "vars", "flags",  "passes",
    "backend",      "baseline", "constraints", "grid",      "block",  "args", "limits", "shared_bytes",
    "include_dirs", "globals",  "tolerance",   "reference", "timing", NULL,
};
static const char *const planned_case_keys[] = {"front_end", "variants", "launches", "cooperative",
                                                "sources",   "archs",    "xfail",    NULL};

bool suite_check_keys(const Yaml *node, const char *what, const char *const *known, const char *const *planned,
                      Error *err)
{
    for (; *planned; planned++) {
        size_t at = yaml_find(node, *planned);
        if (at < node->keys.count)
            return yaml_error(err, node->keys.items[at], "this version of kfarm does not support '%s' in %s", *planned,
                              what);
    }
    return yaml_check_keys(node, what, known, err);
}

bool suite_by_target(const Yaml *node, const char *what, const Yaml *values[SIZES_COUNT], Error *err)
{
    bool is_map = node && node->kind == YAML_MAP;

    if (is_map && !yaml_check_keys(node, what, size_set_names, err))
        return false;
    for (SizeSet set = 0; set < SIZES_COUNT; set++) {
        values[set] = is_map ? yaml_get(node, size_set_names[set]) : node;
        if (values[set] && !yaml_check_scalar(values[set], what, err))
            return false;
    }
    return true;
}

/* The case's own value wins; maps merge `depth` levels down. */
static const Yaml *merge(Arena *arena, const Yaml *base, const Yaml *own, int depth)
{
    if (!base || base->kind != YAML_MAP || own->kind != YAML_MAP || depth < 0)
        return own;
    Yaml *merged = ARENA_NEW(arena, Yaml);
    *merged = (Yaml){.kind = YAML_MAP, .file = own->file, .line = own->line, .text = ""};
    for (size_t i = 0; i < base->keys.count; i++)
        yaml_put(arena, merged, base->keys.items[i], base->items.items[i]);
    for (size_t i = 0; i < own->keys.count; i++) {
        const Yaml *key = own->keys.items[i];
        yaml_put(arena, merged, key, merge(arena, yaml_get(base, key->text), own->items.items[i], depth - 1));
    }
    return merged;
}

/* A size may use the sizes before it. */
static bool read_sizes(Arena *arena, Case *c, Error *err)
{
    const Yaml *sizes = yaml_get(c->node, "sizes");

    if (sizes && (sizes->kind != YAML_MAP || sizes->keys.count > MAX_SIZES))
        return yaml_error(err, sizes, "sizes takes a map of up to %d names, as in {n: 1024}", MAX_SIZES);
    for (size_t i = 0; sizes && i < sizes->keys.count; i++) {
        const Yaml *key = sizes->keys.items[i], *values[SIZES_COUNT];
        Size size = {.name = key->text};
        const char *what = arena_printf(arena, "the size %s", size.name);
        if (!suite_by_target(sizes->items.items[i], what, values, err))
            return false;
        for (SizeSet set = 0; set < SIZES_COUNT; set++) {
            if (!values[set])
                return yaml_error(err, key, "%s has no value for %s; give one number, or {gpu: ..., sim: ...}", what,
                                  size_set_names[set]);
            if (!formula_parse(arena, values[set], what, c->names, &size.formula[set], err))
                return false;
        }
        if (!case_add_name(arena, c, key, err))
            return false;
        VEC_PUSH(arena, c->sizes, size);
    }
    return true;
}

/* Leaves `formulas` alone if the key is missing. */
static bool read_formulas(Arena *arena, const Case *c, const Yaml *map, const char *key, Formulas *formulas, Error *err)
{
    YamlList items = yaml_as_list(arena, yaml_get(map, key));

    if (items.count)
        *formulas = (Formulas){0};
    VEC_FOR_EACH (item, items) {
        Formula formula;
        if (!formula_parse(arena, *item, key, c->names, &formula, err))
            return false;
        VEC_PUSH(arena, *formulas, formula);
    }
    return true;
}

static bool check_source(const Yaml *source, Error *err)
{
    static const char *const keys[] = {"url", "sha256", NULL};
    const Yaml *url = yaml_get(source, "url"), *sha256 = yaml_get(source, "sha256");

    if (source->kind != YAML_MAP)
        return yaml_check_scalar(source, "source", err);
    if (!yaml_check_keys(source, "a source", keys, err))
        return false;
    if (!url || !sha256)
        return yaml_error(err, source, "a source from the web needs both url and sha256");
    if (strncasecmp(url->text, "http://", 7) != 0 && strncasecmp(url->text, "https://", 8) != 0)
        return yaml_error(err, url, "a source's url must begin with http:// or https://");
    return (strlen(sha256->text) == HASH_DIGITS && strspn(sha256->text, "0123456789abcdefABCDEF") == HASH_DIGITS) ||
           yaml_error(err, sha256, "sha256 takes the %d hex digits that sha256sum prints", HASH_DIGITS);
}

/* `kernel` holds the defaults. */
static bool read_kernel(Arena *arena, const Case *c, const Yaml *map, KernelSpec *kernel, Error *err)
{
    const Yaml *shared_bytes = yaml_get(map, "shared_bytes");

    kernel->source = yaml_get(map, "source") ? yaml_get(map, "source") : kernel->source;
    kernel->entry = yaml_get(map, "entry") ? yaml_get(map, "entry") : kernel->entry;
    if (!kernel->source)
        return yaml_error(err, map, "the case '%s' has no source; add 'source: FILE.cu'", c->name);
    if (!check_source(kernel->source, err) || !yaml_check_scalar(kernel->entry, "entry", err) ||
        !read_formulas(arena, c, map, "grid", &kernel->grid, err) ||
        !read_formulas(arena, c, map, "block", &kernel->block, err) ||
        (shared_bytes && !formula_parse(arena, shared_bytes, "shared_bytes", c->names, &kernel->shared_bytes, err)))
        return false;
    if (kernel->grid.count > 3 || kernel->block.count > 3)
        return yaml_error(err, (kernel->grid.count > 3 ? kernel->grid : kernel->block).items[0].node,
                          "a grid or a block has at most three dimensions");
    return !kernel->grid.count || kernel->block.count ||
           yaml_error(err, kernel->grid.items[0].node, "a grid needs a block too; add 'block: 256', say");
}

static bool read_reference(Arena *arena, Case *c, Error *err)
{
    static const char *const keys[] = {"entry", "source", "grid", "block", "shared_bytes", "flags", NULL};
    const Yaml *node = yaml_get(c->node, "reference");

    if (!node)
        return true;
    KernelSpec *reference = arena_copy(arena, &c->kernel, sizeof c->kernel);
    c->reference = reference;
    return yaml_check_keys(node, "a reference", keys, err) && read_kernel(arena, c, node, reference, err) &&
           yaml_get_strings(arena, node, "flags", &c->reference_flags, err);
}

static bool read_limits(Arena *arena, Case *c, Error *err)
{
    static const char *const keys[] = {"registers", "spill_bytes", "stack_bytes", "shared_bytes", NULL};
    const Yaml *node = yaml_get(c->node, "limits");

    if (node && !yaml_check_keys(node, "limits", keys, err))
        return false;
    for (const char *const *key = keys; *key; key++) {
        LimitSpec limit = {.figure = *key};
        if (!formula_parse(arena, yaml_get(node, *key), *key, c->names, &limit.most, err))
            return false;
        if (limit.most.node)
            VEC_PUSH(arena, c->limits, limit);
    }
    return true;
}

static bool read_timing(Case *c, Error *err)
{
    static const char *const keys[] = {"l2", NULL}, *const modes[] = {"warm", "cold", NULL};
    const Yaml *node = yaml_get(c->node, "timing");
    unsigned mode = 0;
    bool ok = !node || (yaml_check_keys(node, "timing", keys, err) && yaml_get_choice(node, "l2", modes, &mode, err));

    c->cold_l2 = mode == 1;
    return ok;
}

static bool read_case(Arena *arena, const Yaml *defaults, const Yaml *own, Case *c, Error *err)
{
    if (!suite_check_keys(own, "a case", case_keys, planned_case_keys, err))
        return false;
    c->node = merge(arena, defaults, own, 1);
    if (!yaml_get_text(c->node, "name", &c->name, err))
        return false;
    if (!c->name || !*c->name)
        return yaml_error(err, own, "this case has no name; add 'name: ...'");
    c->kernel.entry = yaml_get(c->node, "name");
    return read_sizes(arena, c, err) && axes_read(arena, c, err) && read_kernel(arena, c, c->node, &c->kernel, err) &&
           read_reference(arena, c, err) && read_formulas(arena, c, c->node, "constraints", &c->constraints, err) &&
           args_read(arena, c, err) && read_limits(arena, c, err) && read_timing(c, err) &&
           yaml_get_strings(arena, c->node, "include_dirs", &c->include_dirs, err);
}

static bool read_cases(Arena *arena, const Yaml *root, Suite *suite, json_t *lines, Error *err)
{
    const Yaml *defaults = yaml_get(root, "defaults"), *cases = yaml_get(root, "cases");

    if (defaults && !suite_check_keys(defaults, "defaults", case_keys, planned_case_keys, err))
        return false;
    if (!cases || cases->kind != YAML_LIST || !cases->items.count)
        return yaml_error(err, cases ? cases : root,
                          "a suite needs 'cases:' with a list below it, each item "
                          "beginning '- name: ...'; `kfarm init` writes an example");
    VEC_FOR_EACH (node, cases->items) {
        Case c = {.suite = suite};
        if ((*node)->kind == YAML_NULL)
            continue;
        if (!read_case(arena, defaults, *node, &c, err))
            return false;
        if (json_object_get(lines, c.name))
            return yaml_error(err, *node, "duplicate case name '%s', first given on line %d; rename one", c.name,
                              (int)json_get_int(lines, c.name));
        json_set_int(lines, c.name, c.node->line);
        VEC_PUSH(arena, suite->cases, c);
    }
    return true;
}

static const char *stem(Arena *arena, const char *path)
{
    const char *name = path_name(path), *dot = strrchr(name, '.');

    return arena_copy(arena, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

Suite *suite_load(Arena *arena, const char *path, Error *err)
{
    static const char *const keys[] = {"cases", "suite", "defaults", NULL};
    Suite *suite = ARENA_NEW(arena, Suite);

    if (text_ends_with(path, ".cu") || text_ends_with(path, ".ptx")) {
        error_input(err, "%s is a kernel, not a suite; `kfarm init` writes a suite to start from", path);
        return NULL;
    }
    const Yaml *root = yaml_load(arena, path, err);
    if (root && t1_recognise(root))
        root = t1_to_suite(arena, root, err);
    if (!root || (root->kind != YAML_NULL && !yaml_check_keys(root, "a suite", keys, err)))
        return NULL;
    *suite = (Suite){.path = root->file, .folder = path_folder(arena, path), .name = stem(arena, path)};
    json_t *lines = json_object();
    bool ok = yaml_get_text(root, "suite", &suite->name, err) && read_cases(arena, root, suite, lines, err);
    json_decref(lines);
    return ok ? suite : NULL;
}
