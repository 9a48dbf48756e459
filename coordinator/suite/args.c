#include "coordinator/suite/args.h"

#include "common/suggest.h"

#include <float.h>
#include <string.h>

#define BUFFER_KEYS "name", "type", "count", "value", "file", "fill", "output", "expect", "tolerance"
static const char *const arg_keys[] = {BUFFER_KEYS, NULL}, *const global_keys[] = {BUFFER_KEYS, "frozen", NULL};
static const char *const planned_keys[] = {"fields", "same_as", "texture", "check", "pointer", NULL};

/* Leaves `tolerance` alone if the map has none. */
static bool read_tolerance(const Yaml *map, Tolerance *tolerance, Error *err)
{
    static const char *const keys[] = {"rtol", "atol", NULL};
    const Yaml *node = yaml_get(map, "tolerance");

    if (!node)
        return true;
    *tolerance = (Tolerance){.given = node->keys.count > 0};
    return yaml_check_keys(node, "tolerance", keys, err) &&
           yaml_get_number(node, "rtol", 0, DBL_MAX, &tolerance->rtol, err) &&
           yaml_get_number(node, "atol", 0, DBL_MAX, &tolerance->atol, err);
}

static bool parse_fill(Arena *arena, const Case *c, ArgSpec *arg, Error *err)
{
    const char *name;

    if (!expr_parse_call(arena, arg->fill->text, c->names, &name, &arg->fill_args, err))
        return false;
    while (arg->fill_kind < FILL_KIND_COUNT && strcasecmp(name, fill_names[arg->fill_kind]) != 0)
        arg->fill_kind++;
    if (arg->fill_kind == FILL_KIND_COUNT)
        return error_input(err, "unknown fill '%s'%s", name, suggest_from(name, fill_names).text);
    return arg->fill_args.count == fill_argument_count(arg->fill_kind) ||
           error_input(err, "%s takes %zu arguments, not %zu", name, fill_argument_count(arg->fill_kind),
                       arg->fill_args.count);
}

static bool read_fill(Arena *arena, const Case *c, ArgSpec *arg, Error *err)
{
    arg->fill = yaml_get(arg->node, "fill");
    return !arg->fill ||
           (yaml_check_scalar(arg->fill, "fill", err) &&
            (parse_fill(arena, c, arg, err) || formula_blame(&(Formula){.node = arg->fill, .key = "fill"}, err)));
}

static bool read_type(Arena *arena, Case *c, ArgSpec *arg, Error *err)
{
    arg->type = yaml_get(arg->node, "type");
    if (!arg->type)
        return true;
    for (size_t i = 0; i < c->named_axes; i++)
        c->axes.items[i].sets_type |=
            strstr(arg->type->text, arena_printf(arena, "${%s}", c->axes.items[i].name)) != NULL;
    return yaml_check_scalar(arg->type, "type", err);
}

/* An argument is a scalar or a buffer. A variable may be one that the case merely names or checks. */
static bool check_shape(const ArgSpec *arg, bool is_global, Error *err)
{
    bool sized = arg->count.node || yaml_get(arg->node, "file");
    bool checked = arg->output || yaml_get(arg->node, "expect");

    if (arg->value.node || arg->is_null) {
        if (sized || arg->fill || (checked && !is_global))
            return yaml_error(err, arg->node,
                              "'%s' has a value, so it is a scalar, and takes no count, file, fill, "
                              "output or expect; for a buffer, drop the value",
                              arg->name);
    } else if (!sized && (!is_global || checked || arg->fill)) {
        return yaml_error(err, arg->node, "'%s' needs a value (a scalar), or a count or a file (a buffer)", arg->name);
    }
    return arg->type || !(sized || arg->value.node) ||
           yaml_error(err, arg->node, "'%s' has no type; add 'type: f32', say", arg->name);
}

static bool read_arg(Arena *arena, Case *c, bool is_global, ArgSpec *arg, Error *err)
{
    const Yaml *node = arg->node;

    if (!suite_check_keys(node, is_global ? "a global" : "an argument", is_global ? global_keys : arg_keys,
                          planned_keys, err) ||
        !yaml_get_text(node, "name", &arg->name, err))
        return false;
    if (!arg->name)
        return yaml_error(err, node, "this global has no name; add the variable's, as 'name: ...'");
    size_t at = yaml_find(node, "value");
    arg->is_null = at < node->keys.count && node->items.items[at]->kind == YAML_NULL && *node->items.items[at]->text;
    bool ok = read_type(arena, c, arg, err) && read_fill(arena, c, arg, err) &&
              formula_parse(arena, yaml_get(node, "count"), "count", c->names, &arg->count, err) &&
              formula_parse(arena, yaml_get(node, "value"), "value", c->names, &arg->value, err) &&
              suite_by_target(yaml_get(node, "file"), "file", arg->file, err) &&
              suite_by_target(yaml_get(node, "expect"), "expect", arg->expect, err) &&
              yaml_get_bool(node, "output", &arg->output, err) && yaml_get_bool(node, "frozen", &arg->frozen, err) &&
              read_tolerance(node, &arg->tolerance, err) && check_shape(arg, is_global, err);
    arg->output |= yaml_get(node, "expect") != NULL;
    return ok;
}

static bool read_list(Arena *arena, Case *c, const char *key, Tolerance tolerance, ArgSpecs *args, Error *err)
{
    const Yaml *list = yaml_get(c->node, key);
    bool is_global = args == &c->globals;

    if (!list)
        return true;
    if (list->kind != YAML_LIST || list->items.count > MAX_ARGS)
        return yaml_error(err, list, "%s takes a list of up to %d items such as '- {name: n, type: i32, value: 8}'",
                          key, MAX_ARGS);
    VEC_FOR_EACH (node, list->items) {
        ArgSpec arg = {.node = *node, .tolerance = tolerance};
        arg.name = is_global ? NULL : arena_printf(arena, "arg%zu", args->count + 1);
        if (!read_arg(arena, c, is_global, &arg, err))
            return false;
        VEC_FOR_EACH (earlier, *args)
            if (strcmp(earlier->name, arg.name) == 0)
                return yaml_error(err, *node, "duplicate name '%s' in %s, first given on line %u; rename one", arg.name,
                                  key, earlier->node->line);
        VEC_PUSH(arena, *args, arg);
    }
    return true;
}

bool args_read(Arena *arena, Case *c, Error *err)
{
    Tolerance tolerance = {0};

    return read_tolerance(c->node, &tolerance, err) && read_list(arena, c, "args", tolerance, &c->args, err) &&
           read_list(arena, c, "globals", tolerance, &c->globals, err);
}
