/* Reads a suite file and each case's keys. Axes and arguments have files of their own. */
#include "plan/suite/suite.h"

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "common/base/printable.h"
#include "common/base/words.h"
#include "common/data/entry_name.h"
#include "plan/suite/args.h"
#include "plan/suite/axes.h"
#include "plan/suite/flags.h"
#include "plan/suite/marks.h"
#include "plan/suite/sources.h"
#include "plan/suite/space.h"
#include "plan/suite/steps.h"
#include "plan/suite/t1.h"

#include <ctype.h>
#include <string.h>

const char *const size_set_names[SIZES_COUNT + 1] = {"gpu", "sim", NULL};

static const char *const case_keys[] = {
    "name",     "source",       "entry",        "sizes",       "params",    "vars",      "flags",
    "passes",   "backend",      "baseline",     "constraints", "grid",      "block",     "args",
    "limits",   "shared_bytes", "include_dirs", "globals",     "tolerance", "reference", "timing",
    "variants", "launches",     "cooperative",  "archs",       "xfail",     "front_end", "sources",
    "defines",  "buffers",      "captured",     "cluster",     "bytes",     "flops",     NULL,
};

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

bool suite_names_file(Arena *arena, const Suite *suite, const char *text)
{
    const char *ending = strrchr(text, '.');

    return text_starts_with(text, RAW_FILE) ||
           (ending && isalpha((unsigned char)ending[1]) &&
            !(ending > text && isdigit((unsigned char)ending[-1]) && tolower((unsigned char)ending[1]) == 'e')) ||
           file_exists(path_join(arena, suite->folder, text));
}

bool suite_check_name(const Yaml *place, const char *name, Error *err)
{
    unsigned control = printable_find_control(name, "");

    return !control ||
           yaml_error(err, place, "a name must be one printable line, but this one has U+%04X; remove it", control);
}

uint32_t case_loops_read_by(const Case *c, const Formula *formula)
{
    uint32_t loops = 0;

    for (size_t slot = c->names.count; formula->node && slot < c->names_and_loops.count; slot++)
        loops |= (uint32_t)expr_reads(formula->expr, slot) << (slot - c->names.count);
    return loops;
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

/* Gives a key that the map has another value, or with NULL none. */
static void replace(Arena *arena, Yaml *map, const char *key, const Yaml *value)
{
    size_t at = yaml_find(map, key);

    if (at == map->keys.count)
        return;
    map->items.items = arena_copy(arena, map->items.items, map->items.count * sizeof(Yaml *));
    map->items.capacity = map->items.count;
    map->items.items[at] =
        value ? value : arena_copy(arena, &(Yaml){.file = map->file, .line = map->line, .text = ""}, sizeof(Yaml));
}

/* The map's keys over those of `base`. One that names an entry of its own does not take over a list of launches. */
static Yaml *inherit(Arena *arena, const Yaml *base, const Yaml *own)
{
    Yaml *merged = arena_copy(arena, merge(arena, base, own, 1), sizeof *merged);

    if (yaml_get(own, "entry") && !yaml_get(own, "launches"))
        replace(arena, merged, "launches", NULL);
    return merged;
}

static bool mentions(const Yaml *node, const char *word)
{
    VEC_FOR_EACH (item, node->items)
        if (mentions(*item, word))
            return true;
    return strstr(node->text, word) != NULL;
}

/* A case that has a use for it, and no name like it of its own, has sm_count as its first size. */
static void add_sm_count(Arena *arena, Case *c)
{
    Formula formula = {.node = c->node, .key = "sm_count"};

    for (const char *const *key = (const char *const[]){"sizes", "params", "vars", NULL}; *key; key++)
        if (yaml_get(yaml_get(c->node, *key), formula.key))
            return;
    if (!mentions(c->node, formula.key))
        return;
    VEC_PUSH(arena, c->names, formula.key);
    VEC_PUSH(arena, c->sizes, (Size){formula.key, {formula, formula}, .is_of_device = true});
}

/* A size may use the sizes before it. */
static bool read_sizes(Arena *arena, Case *c, Error *err)
{
    const Yaml *sizes = yaml_get(c->node, "sizes");

    if (sizes && (sizes->kind != YAML_MAP || sizes->keys.count > MAX_SIZES))
        return yaml_error(err, sizes, "sizes takes a map of up to %d names, as in {n: 1024}", MAX_SIZES);
    add_sm_count(arena, c);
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

static bool read_kernel(Arena *arena, Case *c, const Yaml *map, const Yaml *selection, KernelSpec *kernel, Error *err)
{
    kernel->source = yaml_get(map, "source");
    if (!kernel->source)
        return yaml_error(err, map, "the case '%s' has no source; add 'source: FILE.cu'", c->name);
    return check_source(kernel->source, err) && steps_read(arena, c, map, selection, kernel, err);
}

/* It is launched as the case is, but for what it says itself. */
static bool read_reference(Arena *arena, Case *c, const Yaml *selection, Error *err)
{
    static const char *const keys[] = {"entry",    "source",      "grid",    "block", "shared_bytes", "flags", "args",
                                       "launches", "cooperative", "cluster", NULL};
    const Yaml *node = yaml_get(c->node, "reference");

    if (!node)
        return true;
    if (!yaml_check_keys(node, "a reference", keys, err))
        return false;
    KernelSpec *reference = ARENA_NEW(arena, KernelSpec);
    Yaml *map = inherit(arena, c->node, node);
    replace(arena, map, "source", yaml_get(yaml_get(node, "source") ? node : c->node, "source"));
    if (yaml_get(node, "grid") || yaml_get(node, "launches")) {
        replace(arena, map, "cooperative", yaml_get(node, "cooperative"));
        replace(arena, map, "cluster", yaml_get(node, "cluster"));
    }
    c->reference = reference;
    if (!read_kernel(arena, c, map,
                     yaml_get(node, "args") || yaml_get(node, "entry") ? yaml_get(node, "args") : selection, reference,
                     err))
        return false;
    if (c->kernel.grid.count && !reference->grid.count)
        return yaml_error(err, node, "the reference has no grid; add its 'grid' and 'block'");
    return yaml_get_strings(arena, node, "flags", &c->reference_flags, err);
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

static bool read_defines(Arena *arena, Case *c, Error *err)
{
    const Yaml *map = yaml_get(c->node, "defines");

    if (map && map->kind != YAML_MAP)
        return yaml_error(err, map, "defines takes a map of macros to expressions, as in {ROWS: n // TILE}");
    for (size_t i = 0; map && i < map->keys.count; i++) {
        const Yaml *key = map->keys.items[i];
        const Axis *axis = axes_find(c, key->text);
        Formula formula;
        if (axis && axis->kind == AXIS_PARAM)
            return yaml_error(err, key, "'%s' is in both params and defines; keep one", key->text);
        if (!case_check_name(key, err) ||
            !formula_parse(arena, map->items.items[i], key->text, c->names, &formula, err))
            return false;
        VEC_PUSH(arena, c->defines, formula);
    }
    return true;
}

static bool read_timing(Case *c, Error *err)
{
    static const char *const keys[] = {"l2", "samples", NULL}, *const modes[] = {"warm", "cold", NULL};
    const Yaml *node = yaml_get(c->node, "timing");
    unsigned mode = 0;
    bool ok = !node || (yaml_check_keys(node, "timing", keys, err) && yaml_get_choice(node, "l2", modes, &mode, err) &&
                        yaml_get_count(node, "samples", 1, MAX_SAMPLES, &c->samples, err));

    c->cold_l2 = mode == 1;
    return ok;
}

static bool read_keys(Arena *arena, Case *c, const Yaml *selection, Error *err)
{
    return read_sizes(arena, c, err) && axes_read(arena, c, err) && steps_find_loops(arena, c, err) &&
           args_read(arena, c, err) && read_kernel(arena, c, c->node, selection, &c->kernel, err) &&
           read_reference(arena, c, selection, err) &&
           formulas_parse(arena, c->node, "constraints", c->names, &c->constraints, err) &&
           read_defines(arena, c, err) && read_limits(arena, c, err) && read_timing(c, err) &&
           formula_parse(arena, yaml_get(c->node, "bytes"), "bytes", c->names, &c->bytes, err) &&
           formula_parse(arena, yaml_get(c->node, "flops"), "flops", c->names, &c->flops, err) &&
           marks_read(arena, c, err) && yaml_get_choice(c->node, "front_end", front_end_names, &c->front_end, err) &&
           yaml_get_strings(arena, c->node, "include_dirs", &c->include_dirs, err);
}

/* A rival's `args` may pick from the case's by name. */
static const Yaml *selection_of(const Yaml *own)
{
    const Yaml *args = yaml_get(own, "args");

    for (size_t i = 0; args && i < args->items.count; i++)
        if (args->items.items[i]->kind == YAML_SCALAR)
            return args;
    return NULL;
}

static bool read_rival(Arena *arena, const Case *c, const Yaml *own, Case *rival, Error *err)
{
    *rival = *c;
    if (!yaml_check_keys(own, "an item of 'variants'", case_keys, err) ||
        !yaml_get_text(own, "name", &rival->rival, err))
        return false;
    if (!rival->rival || !*rival->rival)
        return yaml_error(err, own, "this item of 'variants' has no name; add 'name: ...'");
    if (!suite_check_name(own, rival->rival, err))
        return false;
    if (yaml_get(own, "variants") || yaml_get(own, "baseline"))
        return yaml_error(err, own, "'variants' and 'baseline' belong to the case, not to one of its rivals");
    for (const Case *earlier = c->rivals.items; earlier < rival; earlier++)
        if (text_equal(earlier->rival, rival->rival))
            return yaml_error(err, own, "duplicate name '%s' in variants, first given on line %u; rename one",
                              rival->rival, earlier->node->line);
    Yaml *map = inherit(arena, c->node, own);
    replace(arena, map, "name", yaml_get(c->node, "name"));
    if (selection_of(own))
        replace(arena, map, "args", yaml_get(c->node, "args"));
    rival->node = map;
    return read_keys(arena, rival, selection_of(own), err);
}

static bool read_rivals(Arena *arena, const Yaml *list, Case *c, Error *err)
{
    Strings names = {0};
    bool has_baseline = false;

    if (list->kind != YAML_LIST || !list->items.count || list->items.count > MAX_RIVALS)
        return yaml_error(err, list, "variants takes a list of up to %d items such as '- {name: tiled, entry: k2}'",
                          MAX_RIVALS);
    c->rivals = (Rivals){ARENA_ARRAY(arena, Case, list->items.count), list->items.count};
    for (size_t i = 0; i < c->rivals.count; i++) {
        if (!read_rival(arena, c, list->items.items[i], &c->rivals.items[i], err))
            return false;
        has_baseline |= !c->rivals.items[i].is_no_baseline;
        VEC_PUSH(arena, names, c->rivals.items[i].rival);
    }
    if (!has_baseline)
        return yaml_error(
            err, yaml_get(c->node, "baseline"),
            "this baseline fits none of the rivals (%s); write {rival: NAME} and params which that one has",
            strings_join(arena, names, ", "));
    unsigned line = c->node->line;
    *c = c->rivals.items[0];
    Yaml *node = arena_copy(arena, c->node, sizeof *node);
    node->line = line;
    c->node = node;
    return true;
}

static bool read_case(Arena *arena, const Yaml *defaults, const Yaml *own, Case *c, Error *err)
{
    if (!yaml_check_keys(own, "a case", case_keys, err))
        return false;
    c->node = inherit(arena, defaults, own);
    if (!yaml_get_text(c->node, "name", &c->name, err))
        return false;
    if (!c->name || !*c->name)
        return yaml_error(err, own, "this case has no name; add 'name: ...'");
    if (!suite_check_name(own, c->name, err))
        return false;
    c->written_name = c->name;
    c->name = entry_shorten(arena, c->name);
    const Yaml *rivals = yaml_get(c->node, "variants");
    return rivals ? read_rivals(arena, rivals, c, err) : read_keys(arena, c, NULL, err);
}

static bool read_cases(Arena *arena, const Yaml *root, Suite *suite, json_t *lines, Error *err)
{
    const Yaml *defaults = yaml_get(root, "defaults"), *cases = yaml_get(root, "cases");

    if (defaults && !yaml_check_keys(defaults, "defaults", case_keys, err))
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

/* Any of a suite's text may reach a terminal, in a table or in a message. */
static bool check_printable(const Yaml *node, Error *err)
{
    unsigned control = printable_find_control(node->text, "\t\r\n");

    for (size_t i = 0; i < node->items.count; i++)
        if ((i < node->keys.count && !check_printable(node->keys.items[i], err)) ||
            !check_printable(node->items.items[i], err))
            return false;
    return !control || yaml_error(err, node, "this has U+%04X, which is not printable; remove it", control);
}

/* Kernel Tuner ignores a T1 file's Default values, so nothing makes them meet its conditions. */
static void drop_excluded_defaults(Case *c)
{
    if (!space_excludes_baseline(c))
        return;
    log_warning("the Conditions exclude the Default values, so the first allowed variant is the baseline");
    VEC_FOR_EACH (axis, c->axes)
        axis->baseline = NULL;
}

/* Whoever names a folder of headers on the command line allows it. */
static const Project *find_project(Arena *arena, const Suite *suite, const KernelSettings *settings, FilePolicy policy)
{
    Strings words = {0}, allowed = {0};
    Error unused;

    VEC_FOR_EACH (text, settings->flags)
        words_split(arena, *text, &words, &unused);
    HeaderSearch search = flags_find_headers(arena, &(Suite){.folder = "."}, &words);
    const Strings lists[] = {policy.allowed, search.folders, search.forced};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_FOR_EACH (path, lists[i])
            VEC_PUSH(arena, allowed, *path);
    policy.allowed = allowed;
    return project_find(arena, suite->path, &policy);
}

Suite *suite_load(Arena *arena, const char *path, const KernelSettings *settings, const FilePolicy *policy, Error *err)
{
    static const char *const keys[] = {"cases", "suite", "defaults", NULL};
    Suite *suite = ARENA_NEW(arena, Suite);
    const Yaml *root =
        sources_is_kernel(path) ? sources_suite_of(arena, path, settings, err) : yaml_load(arena, path, err);

    if (!root || !check_printable(root, err))
        return NULL;
    bool is_t1 = t1_recognise(root);
    root = is_t1 ? t1_to_suite(arena, root, err) : root;
    if (!root || (root->kind != YAML_NULL && !yaml_check_keys(root, "a suite", keys, err)))
        return NULL;
    if (!(root = sources_expand(arena, root, path_folder(arena, path), err)))
        return NULL;
    *suite = (Suite){.path = root->file,
                     .folder = path_folder(arena, path),
                     .name = stem(arena, path),
                     .sm_count = DEFAULT_SM_COUNT};
    suite->project = find_project(arena, suite, settings, *policy);
    json_t *lines = json_object();
    bool ok = yaml_get_text(root, "suite", &suite->name, err) && suite_check_name(root, suite->name, err) &&
              read_cases(arena, root, suite, lines, err);
    json_decref(lines);
    if (ok && is_t1)
        drop_excluded_defaults(suite->cases.items);
    return ok ? suite : NULL;
}
