#include "plan/suite/steps.h"

#include "common/base/suggest.h"
#include "plan/suite/args.h"
#include "plan/suite/axes.h"

#include <string.h>

enum { MAX_STEPS = 1024 };

/* A map whose keys a launch inherits: a group of launches, or in the end the case. */
typedef struct Scope {
    const Yaml *map;
    const struct Scope *outer;
    uint32_t loops; /* those that are running */
    bool setup;
} Scope;

typedef struct {
    Arena *arena;
    Case *c;
    KernelSpec *kernel;
    Error *err;
} Reader;

static bool add_loop_name(Arena *arena, Case *c, const Yaml *key, Error *err)
{
    if (strings_have(c->names, key->text))
        return yaml_error(err, key, "the loop's name '%s' is that of a size, param or var; choose another", key->text);
    if (strings_have(c->names_and_loops, key->text))
        return true;
    if (c->names_and_loops.count - c->names.count == MAX_LOOPS)
        return yaml_error(err, key, "a case has a limit of %d names for loops; use one again", MAX_LOOPS);
    VEC_PUSH(arena, c->names_and_loops, key->text);
    return case_check_name(key, err);
}

static bool find_loops(Arena *arena, Case *c, const Yaml *map, Error *err)
{
    YamlList items = yaml_as_list(arena, yaml_get(map, "launches"));

    VEC_FOR_EACH (item, items) {
        const Yaml *loops = yaml_get(*item, "for");
        if (loops && (loops->kind != YAML_MAP || !loops->keys.count))
            return yaml_error(err, loops, "for takes a name and its range, as in {i: [0, n]}");
        for (size_t i = 0; loops && i < loops->keys.count; i++)
            if (!add_loop_name(arena, c, loops->keys.items[i], err))
                return false;
        if (!find_loops(arena, c, *item, err))
            return false;
    }
    return true;
}

bool steps_find_loops(Arena *arena, Case *c, Error *err)
{
    VEC_FOR_EACH (name, c->names)
        VEC_PUSH(arena, c->names_and_loops, *name);
    return find_loops(arena, c, c->node, err) && find_loops(arena, c, yaml_get(c->node, "reference"), err);
}

/* The innermost map that has the key, or NULL. */
static const Yaml *holder(const Scope *scope, const char *key)
{
    while (scope && !yaml_get(scope->map, key))
        scope = scope->outer;
    return scope ? scope->map : NULL;
}

static bool check_running(const Reader *reader, const Scope *scope, uint32_t loops, const Yaml *where, const char *what)
{
    uint32_t idle = loops & ~scope->loops;

    return !idle ||
           yaml_error(reader->err, where, "%s uses '%s', but this launch is in no loop of that name; add 'for'", what,
                      reader->c->names_and_loops.items[reader->c->names.count + (size_t)__builtin_ctz(idle)]);
}

static bool read_formulas(const Reader *reader, const Scope *scope, const char *key, Formulas *formulas)
{
    if (!formulas_parse(reader->arena, holder(scope, key), key, reader->c->names_and_loops, formulas, reader->err))
        return false;
    VEC_FOR_EACH (formula, *formulas)
        if (!check_running(reader, scope, case_loops_read_by(reader->c, formula), formula->node, key))
            return false;
    return true;
}

static bool read_shape(const Reader *reader, const Scope *scope, StepSpec *step)
{
    const Yaml *entry = yaml_get(holder(scope, "entry"), "entry"),
               *bytes = yaml_get(holder(scope, "shared_bytes"), "shared_bytes");
    Formulas shared_bytes = {0};
    Error *err = reader->err;

    step->entry = entry ? entry : yaml_get(reader->c->node, "name");
    if (!yaml_check_scalar(step->entry, "entry", err) || !read_formulas(reader, scope, "grid", &step->grid) ||
        !read_formulas(reader, scope, "block", &step->block) ||
        !read_formulas(reader, scope, "cluster", &step->cluster) ||
        (bytes && !yaml_check_scalar(bytes, "shared_bytes", err)) ||
        !read_formulas(reader, scope, "shared_bytes", &shared_bytes) ||
        !yaml_get_bool(holder(scope, "cooperative"), "cooperative", &step->cooperative, err) ||
        !yaml_get_bool(holder(scope, "early"), "early", &step->early, err))
        return false;
    if (shared_bytes.items)
        step->shared_bytes = *shared_bytes.items;
    if (step->grid.count > 3 || step->block.count > 3)
        return yaml_error(err, (step->grid.count > 3 ? step->grid : step->block).items[0].node,
                          "a grid or a block has at most three dimensions");
    if (step->cluster.count > 3)
        return yaml_error(err, step->cluster.items[0].node, "a cluster has at most three dimensions");
    if (scope->outer && !step->grid.count)
        return yaml_error(err, scope->map, "this launch has no grid, and neither has its case; add 'grid' and 'block'");
    return !step->grid.count || step->block.count ||
           yaml_error(err, step->grid.items[0].node, "a grid needs a block too; add 'block: 256', say");
}

/* The name of one of the case's arguments, or else a scalar of the launch's own. */
static bool read_passed(const Reader *reader, const Yaml *item, size_t *position, uint32_t *loops)
{
    Case *c = reader->c;
    Strings names = {0};
    ArgSpec own;

    for (*position = 0; *position < c->args.count; ++*position) {
        *loops = c->args.items[*position].loops;
        if (item->kind == YAML_SCALAR && text_equal(c->args.items[*position].name, item->text))
            return true;
        VEC_PUSH(reader->arena, names, c->args.items[*position].name);
    }
    if (item->kind == YAML_SCALAR && case_check_name(item, reader->err) &&
        !strings_have(c->names_and_loops, item->text))
        return yaml_error(reader->err, item, "'%s' is not among the case's args%s", item->text,
                          suggest(item->text, names).text);
    if (!args_read_inline(reader->arena, c, item, &own, reader->err))
        return false;
    *position += reader->kernel->own_args.count;
    *loops = own.loops;
    VEC_PUSH(reader->arena, reader->kernel->own_args, own);
    return true;
}

static bool read_step(const Reader *reader, const Scope *scope, const Yaml *selection)
{
    const Case *c = reader->c;
    StepSpec step = {.node = selection ? selection : scope->map, .setup = scope->setup};

    if (reader->kernel->steps.count == MAX_STEPS)
        return yaml_error(reader->err, scope->map, "launches has a limit of %d items; repeat one with 'for'",
                          MAX_STEPS);
    if (selection && (selection->kind != YAML_LIST || selection->items.count > MAX_ARGS))
        return yaml_error(reader->err, selection,
                          "here args takes a list of up to %d of the case's arguments, as in [out, x, n]", MAX_ARGS);
    for (size_t i = 0; i < (selection ? selection->items.count : c->args.count); i++) {
        size_t position = i;
        uint32_t loops = selection ? 0 : c->args.items[i].loops;
        if ((selection && !read_passed(reader, selection->items.items[i], &position, &loops)) ||
            !check_running(reader, scope, loops, step.node, arena_printf(reader->arena, "argument %zu", i + 1)))
            return false;
        VEC_PUSH(reader->arena, step.args, position);
    }
    if (!read_shape(reader, scope, &step))
        return false;
    VEC_PUSH(reader->arena, reader->kernel->steps, step);
    return true;
}

/* Each range may use the loops outside it and before it. */
static bool read_loops(const Reader *reader, Scope *scope, LaunchItem *item)
{
    const Case *c = reader->c;
    const Yaml *loops = yaml_get(scope->map, "for");

    for (size_t i = 0; loops && i < loops->keys.count; i++) {
        const char *name = loops->keys.items[i]->text;
        LoopSpec loop = {.slot = c->names.count};
        while (strcmp(c->names_and_loops.items[loop.slot], name) != 0)
            loop.slot++;
        uint32_t bit = UINT32_C(1) << (loop.slot - c->names.count);
        if (!read_formulas(reader, &(Scope){loops, .loops = scope->loops}, name, &loop.range))
            return false;
        if (loop.range.count < 2 || loop.range.count > 3)
            return yaml_error(reader->err, loops,
                              "the loop over %s takes [first, end] or [first, end, step]; the end is left out", name);
        if (scope->loops & bit)
            return yaml_error(reader->err, loops, "this loop is within another over %s; choose another name", name);
        scope->loops |= bit;
        VEC_PUSH(reader->arena, item->loops, loop);
    }
    return true;
}

static bool read_items(const Reader *reader, const Scope *outer, LaunchItem *group)
{
    static const char *const keys[] = {"entry", "grid",        "block",    "shared_bytes", "args",  "setup",
                                       "for",   "cooperative", "launches", "cluster",      "early", NULL};
    const Yaml *list = yaml_get(outer->map, "launches");

    if (list->kind != YAML_LIST || !list->items.count)
        return yaml_error(reader->err, list,
                          "launches takes a list of items such as '- {entry: k, grid: 8, block: 256, args: [x, n]}'");
    VEC_FOR_EACH (node, list->items) {
        Scope scope = {*node, outer, outer->loops, outer->setup};
        LaunchItem item = {.node = *node, .step = reader->kernel->steps.count};
        if (!yaml_check_keys(*node, "a launch", keys, reader->err) ||
            !yaml_get_bool(*node, "setup", &scope.setup, reader->err) || !read_loops(reader, &scope, &item))
            return false;
        if (yaml_get(*node, "launches") && yaml_get(*node, "args"))
            return yaml_error(reader->err, *node,
                              "a group of launches takes no args; give them to each of its launches");
        if (yaml_get(*node, "launches") ? !read_items(reader, &scope, &item)
                                        : !read_step(reader, &scope, yaml_get(*node, "args")))
            return false;
        VEC_PUSH(reader->arena, group->items, item);
    }
    return true;
}

bool steps_read(Arena *arena, Case *c, const Yaml *map, const Yaml *selection, KernelSpec *kernel, Error *err)
{
    Reader reader = {arena, c, kernel, err};
    const Yaml *launches = yaml_get(map, "launches");

    kernel->is_plain = !launches && !selection;
    kernel->launches.node = launches ? launches : map;
    if (launches ? !read_items(&reader, &(Scope){.map = map}, &kernel->launches)
                 : !read_step(&reader, &(Scope){.map = map}, selection))
        return false;
    VEC_FOR_EACH (step, kernel->steps) {
        if (step->setup)
            continue;
        kernel->entry = step->entry;
        kernel->grid = step->grid;
        return true;
    }
    return yaml_error(err, kernel->launches.node, "every launch is 'setup: true', which leaves nothing to time");
}
