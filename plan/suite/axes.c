#include "plan/suite/axes.h"

#include "common/base/printable.h"
#include "common/base/suggest.h"
#include "plan/suite/triton.h"

#include <ctype.h>
#include <string.h>

static bool is_identifier(const char *name)
{
    const char *end = name;

    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > name && !*end && !isdigit((unsigned char)*name);
}

bool case_check_name(const Yaml *key, Error *err)
{
    if (!suite_check_name(key, key->text, err))
        return false;
    return is_identifier(key->text) ||
           yaml_error(err, key, "'%s' cannot be a name: use letters, digits and _, and write NAME: VALUE", key->text);
}

bool case_add_name(Arena *arena, Case *c, const Yaml *key, Error *err)
{
    if (!case_check_name(key, err))
        return false;
    if (strings_have(c->names, key->text))
        return yaml_error(err, key, "'%s' is in more than one of sizes, params and vars; keep one", key->text);
    VEC_PUSH(arena, c->names, key->text);
    return true;
}

static const char *without_underscores(Arena *arena, const char *text)
{
    char *copy = arena_strdup(arena, text), *to = copy;

    for (; *text; text++)
        if (*text != '_')
            *to++ = *text;
    *to = '\0';
    return copy;
}

/* A number or a truth value where it reads as one, and else text for the compiler: double, 0.5f, 16u. */
static bool parse_value(Arena *arena, const char *text, bool quoted, Choice *choice, Error *err)
{
    const char *digits = text + (*text == '-' || *text == '+'), *end = "";
    bool truth;
    Value number;

    *choice = (Choice){.text = text, .value = {.kind = VALUE_TEXT, .text = text}};
    if (printable_find_control(text, "\t"))
        return error_input(err, "a value must be one line of printable text");
    if (!quoted && yaml_parse_bool(text, &truth)) {
        *choice = (Choice){.text = truth ? "true" : "false", .value = value_of_integer(truth)};
        return true;
    }
    if (!isdigit((unsigned char)digits[*digits == '.']))
        return true;
    /* C would take the comma for its operator. */
    if (!quoted && strchr(text, ',') && !text[strspn(text, "0123456789.,+-_ ")])
        return error_input(
            err,
            "'%s' has a comma. Write a list in [ ], and a number as 1024 or 0.5; in quotes, the compiler "
            "gets it as it is",
            text);
    if (!value_scan(digits, &number, &end, err))
        return quoted || digits[strspn(digits, "0123456789")] != '\0';
    if (*end)
        return true;
    if (!value_apply(VALUE_MULTIPLY, number, value_of_integer(*text == '-' ? -1 : 1), &choice->value, err))
        return false;
    /* C spells octal otherwise. */
    choice->text =
        strpbrk(text, "oO") ? arena_strdup(arena, value_format(choice->value).text) : without_underscores(arena, text);
    return true;
}

static bool parse_choice(Arena *arena, const Axis *axis, const char *text, bool quoted, Choice *choice, Error *err)
{
    AxisKind kind = axis->kind;
    PassId pass;
    PassMode mode;

    if (kind == AXIS_PASS && pass_parse(axis->name, &pass)) {
        if (!pass_mode_parse(pass, text, &mode))
            return error_input(err, "a pass takes %s, not '%s'", pass_list_modes(arena, pass), text);
        *choice = (Choice){.text = pass_mode_name(arena, pass, mode), .value = value_of_integer(mode)};
    } else if (kind == AXIS_BACKEND) {
        Backend backend = strcasecmp(text, backend_names[BACKEND_EMBEDDED]) == 0;
        if (strcasecmp(text, backend_names[backend]) != 0)
            return error_input(err, "unknown backend '%s'%s", text, suggest_from(text, backend_names).text);
        *choice = (Choice){.text = backend_names[backend], .value = value_of_integer(backend)};
    } else if (kind == AXIS_FLAGS) {
        *choice = (Choice){.text = text};
    } else {
        return parse_value(arena, text, quoted, choice, err);
    }
    return true;
}

static bool read_choice(Arena *arena, const Axis *axis, const Yaml *node, Choice *choice, Error *err)
{
    if (axis->kind == AXIS_FLAGS && node->kind == YAML_NULL) {
        *choice = (Choice){.text = ""};
        return true;
    }
    return yaml_check_scalar(node, arena_printf(arena, "each choice of %s", axis->name), err) &&
           (parse_choice(arena, axis, node->text, node->quoted, choice, err) ||
            yaml_error(err, node, "in %s: %s", axis->name, err->text));
}

static bool read_choices(Arena *arena, Axis *axis, json_t *seen, Error *err)
{
    YamlList items = yaml_as_list(arena, axis->node);

    if (!items.count)
        return yaml_error(err, axis->node, "%s has an empty list, which leaves no variant; give it a value",
                          axis->name);
    VEC_FOR_EACH (item, items) {
        Choice choice;
        if (!read_choice(arena, axis, *item, &choice, err))
            return false;
        if (json_object_get(seen, choice.text))
            return yaml_error(err, *item, "%s lists '%s' twice; keep one", axis->name, choice.text);
        json_set_bool(seen, choice.text, true);
        VEC_PUSH(arena, axis->choices, choice);
    }
    return true;
}

static bool add_axis(Arena *arena, Case *c, AxisKind kind, const char *name, const Yaml *node, Error *err)
{
    Axis axis = {.kind = kind, .name = name, .node = node};

    if (kind < AXIS_BACKEND && c->axes.count == MAX_OWN_AXES)
        return yaml_error(err, node, "a case has a limit of %zu params, vars and flags", c->axes.count);
    json_t *seen = json_object();
    bool ok = read_choices(arena, &axis, seen, err);
    json_decref(seen);
    VEC_PUSH(arena, c->axes, axis);
    return ok;
}

static bool read_named(Arena *arena, Case *c, const char *key, AxisKind kind, Error *err)
{
    const Yaml *map = yaml_get(c->node, key);

    if (map && map->kind != YAML_MAP)
        return yaml_error(err, map, "%s takes a map, as in {NAME: [VALUE, VALUE]}", key);
    if (map && kind == AXIS_PASS && !yaml_check_keys(map, key, pass_names, err))
        return false;
    for (size_t i = 0; map && i < map->keys.count; i++) {
        const Yaml *name = map->keys.items[i];
        if ((kind != AXIS_PASS && !case_add_name(arena, c, name, err)) ||
            !add_axis(arena, c, kind, name->text, map->items.items[i], err))
            return false;
    }
    return true;
}

static bool read_flags(Arena *arena, Case *c, Error *err)
{
    YamlList items = yaml_as_list(arena, yaml_get(c->node, "flags"));

    VEC_FOR_EACH (item, items) {
        if (text_equal((*item)->text, "auto"))
            c->auto_flags = true;
        else if (!add_axis(arena, c, AXIS_FLAGS, "flags", *item, err))
            return false;
    }
    return true;
}

static bool read_backends(Arena *arena, Case *c, Error *err)
{
    Axis both = {.kind = AXIS_BACKEND, .name = "backend", .node = c->node};

    if (yaml_get(c->node, "backend"))
        return add_axis(arena, c, AXIS_BACKEND, "backend", yaml_get(c->node, "backend"), err);
    for (Backend backend = 0; backend < BACKEND_COUNT; backend++)
        VEC_PUSH(arena, both.choices, (Choice){backend_names[backend], value_of_integer(backend)});
    VEC_PUSH(arena, c->axes, both);
    return true;
}

Axis *axes_find(const Case *c, const char *name)
{
    VEC_FOR_EACH (axis, c->axes)
        if (axis->kind != AXIS_FLAGS && axis->kind != AXIS_BACKEND && strcmp(axis->name, name) == 0)
            return axis;
    return NULL;
}

/* The suite calls it a variant, and results a rival. */
static bool means_rival(const Case *c, const char *name)
{
    return c->rival && (text_equal(name, "variant") || text_equal(name, "rival")) && !strings_have(c->names, name);
}

static bool read_baseline_value(Arena *arena, Case *c, const Yaml *key, const Yaml *node, Error *err)
{
    Axis *axis = axes_find(c, key->text);
    Strings names = {.items = c->names.items + c->sizes.count, .count = c->named_axes};
    Choice wanted;
    Value same;

    if (!axis || axis->kind == AXIS_PASS)
        return yaml_error(err, key, "the baseline names '%s', which is no param of this case%s", key->text,
                          suggest(key->text, names).text);
    if (!read_choice(arena, axis, node, &wanted, err))
        return false;
    VEC_FOR_EACH (choice, axis->choices)
        if (!axis->baseline && value_apply(VALUE_EQUAL, choice->value, wanted.value, &same, err) && value_truth(same))
            axis->baseline = choice;
    return axis->baseline ||
           yaml_error(err, node, "the baseline's %s is %s, which is not among its values; add it or pick one of them",
                      axis->name, node->text);
}

bool axes_read(Arena *arena, Case *c, Error *err)
{
    const Yaml *baseline = yaml_get(c->node, "baseline");

    c->node = triton_complete_case(arena, c->node);
    if (!read_named(arena, c, "params", AXIS_PARAM, err) || !read_named(arena, c, "vars", AXIS_VAR, err))
        return false;
    c->named_axes = c->axes.count;
    if (!read_flags(arena, c, err) || !read_backends(arena, c, err) || !read_named(arena, c, "passes", AXIS_PASS, err))
        return false;
    if (baseline && baseline->kind != YAML_MAP)
        return yaml_error(err, baseline, "baseline takes a map of params, as in {TILE: 16}");
    for (size_t i = 0; baseline && i < baseline->keys.count; i++) {
        const Yaml *key = baseline->keys.items[i], *value = baseline->items.items[i];
        c->is_no_baseline |= means_rival(c, key->text) ? !text_equal(value->text, c->rival)
                                                       : !read_baseline_value(arena, c, key, value, err);
        /* Among rivals, another may fit. */
        if (c->is_no_baseline && !c->rival)
            return false;
    }
    return true;
}

static bool pin_size(Arena *arena, Size *size, const char *value, Error *err)
{
    Value number;

    if (!expr_constant(value, &number, err))
        return false;
    for (SizeSet set = 0; set < SIZES_COUNT; set++)
        size->formula[set].expr = expr_parse(arena, value, (Strings){0}, err);
    size->is_of_device = false;
    return true;
}

static bool pin(Arena *arena, Case *c, const char *name, const char *value, bool *found, Error *err)
{
    Choice choice;
    PassId pass;

    VEC_FOR_EACH (size, c->sizes) {
        if (strcmp(size->name, name) == 0) {
            *found = true;
            return pin_size(arena, size, value, err);
        }
    }
    if (!axes_find(c, name) && pass_parse(name, &pass)) {
        name = pass_names[pass];
        if (!axes_find(c, name))
            VEC_PUSH(arena, c->axes, (Axis){.kind = AXIS_PASS, .name = name, .node = c->node});
    }
    Axis *axis = axes_find(c, name);
    if (!axis)
        return true;
    *found = true;
    if (!parse_choice(arena, axis, value, false, &choice, err))
        return false;
    /* A new array, since the baseline may point into the old one. */
    axis->choices.items = arena_copy(arena, &choice, sizeof choice);
    axis->choices.count = axis->choices.capacity = 1;
    return true;
}

static bool pin_rival(Arena *arena, Rivals rivals, const char *name, bool *found, Error *err)
{
    Strings names = {0};
    bool is_left = false;

    VEC_FOR_EACH (rival, rivals) {
        rival->is_left_out |= !text_equal(rival->rival, name);
        is_left |= !rival->is_left_out;
        VEC_PUSH(arena, names, rival->rival);
    }
    *found = true;
    return is_left ||
           error_input(err, "the case '%s' has no such rival to run%s", rivals.items->name, suggest(name, names).text);
}

bool axes_pin(Arena *arena, Case *c, const char *name, const char *value, bool *found, Error *err)
{
    Rivals rivals = case_rivals(c);

    if (means_rival(c, name))
        return pin_rival(arena, rivals, value, found, err);
    VEC_FOR_EACH (rival, rivals)
        if (!pin(arena, rival, name, value, found, err))
            return false;
    return true;
}

static bool pin_backend(Case *c, Backend backend)
{
    VEC_FOR_EACH (axis, c->axes) {
        for (size_t i = 0; axis->kind == AXIS_BACKEND && i < axis->choices.count; i++) {
            if (axis->choices.items[i].value.integer == backend) {
                axis->choices.items += i;
                axis->choices.count = 1;
                return true;
            }
        }
    }
    return false;
}

bool axes_pin_backend(Case *c, Backend backend)
{
    Rivals rivals = case_rivals(c);
    bool is_left = false;

    VEC_FOR_EACH (rival, rivals) {
        rival->is_left_out |= !pin_backend(rival, backend);
        is_left |= !rival->is_left_out;
    }
    return is_left;
}
