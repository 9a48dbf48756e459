#include "coordinator/search/variants.h"

#include "coordinator/suite/launch.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert((int)MAX_AXES <= (int)MAX_SEARCH_AXES, "a domain must hold a case's axes");

/* The number that ends a flag, if `stem` is what comes before it or is yet to be set; else NaN.
 * No flag at all means no cap and the highest level, so it stands last. */
static double flag_number(const char *flag, const char **stem, size_t *stem_length)
{
    size_t length = strlen(flag);

    if (!length)
        return DBL_MAX;
    while (length && isdigit((unsigned char)flag[length - 1]))
        length--;
    if (!*stem) {
        *stem = flag;
        *stem_length = length;
    }
    return flag[length] && length == *stem_length && strncmp(flag, *stem, length) == 0 ? strtod(flag + length, NULL)
                                                                                       : NAN;
}

static DomainAxis describe_axis(Arena *arena, const Axis *axis)
{
    DomainAxis described = {.name = axis->name};
    double *numbers = ARENA_ARRAY(arena, double, axis->choices.count);
    bool ordered = axis->kind <= AXIS_FLAGS;
    const char *stem = NULL;
    size_t stem_length = 0;

    for (size_t i = 0; i < axis->choices.count; i++) {
        const Choice *choice = &axis->choices.items[i];
        VEC_PUSH(arena, described.labels, choice->text);
        numbers[i] =
            axis->kind == AXIS_FLAGS ? flag_number(choice->text, &stem, &stem_length) : value_real(choice->value);
        ordered &= !isnan(numbers[i]);
    }
    described.numbers = ordered ? numbers : NULL;
    return described;
}

static void choose(Point *point, size_t axis, Level level)
{
    const Case *c = point->c;

    point->choices[axis] = &c->axes.items[axis].choices.items[level];
    if (axis < c->named_axes)
        point->values[c->sizes.count + axis] = point->choices[axis]->value;
}

/* An earlier constraint may guard this one against an error, so the last word on errors is with the whole list. */
static bool constraint_holds(Variants *variants, Point *point, size_t index)
{
    Value verdict;
    bool allowed = false;
    Error err;

    if (index < point->c->constraints.count)
        return !formula_evaluate(&point->c->constraints.items[index], point->values, &verdict, &err) ||
               value_truth(verdict);
    if (!point_is_allowed(point, &allowed, &err) && !variants->failed) {
        variants->failed = true;
        variants->failure = err;
    }
    return allowed;
}

/* The rules are each constraint, then all of them together, then one for each pass: the vendor backend has no passes,
 * so there only their first choice is allowed. */
static bool rule_holds(void *context, size_t rule, const Level *levels)
{
    Variants *variants = context;
    const Case *c = variants->at[0].c;
    const Axis *backend = &c->axes.items[variants->backend_axis];

    if (rule > c->constraints.count)
        return backend->choices.items[levels[variants->backend_axis]].value.integer == BACKEND_EMBEDDED ||
               levels[variants->backend_axis + rule - c->constraints.count] == 0;
    for (Point *point = variants->at; point < variants->at + variants->size_sets; point++) {
        for (size_t axis = 0; axis < c->named_axes; axis++)
            if (variants->domain.rules.items[rule].reads[axis])
                choose(point, axis, levels[axis]);
        if (!constraint_holds(variants, point, rule))
            return false;
    }
    return true;
}

static void add_rules(Arena *arena, const Case *c, Variants *variants)
{
    for (size_t i = 0; i <= c->constraints.count; i++) {
        Rule rule = {0};
        for (size_t axis = 0; axis < c->named_axes; axis++)
            rule.reads[axis] =
                i == c->constraints.count || expr_reads(c->constraints.items[i].expr, c->sizes.count + axis);
        VEC_PUSH(arena, variants->domain.rules, rule);
    }
    for (size_t axis = variants->backend_axis + 1; axis < c->axes.count; axis++) {
        Rule rule = {0};
        rule.reads[axis] = rule.reads[variants->backend_axis] = true;
        VEC_PUSH(arena, variants->domain.rules, rule);
    }
}

/* ANY_LEVEL if the axis lacks it. */
static Level level_of(const Axis *axis, const char *text)
{
    for (size_t i = 0; text && i < axis->choices.count; i++)
        if (text_equal(axis->choices.items[i].text, text))
            return (Level)i;
    return ANY_LEVEL;
}

/* Naming each of its choices spares the planner a walk through a space that may be huge. */
static bool fix_baseline(Case *c, Variants *variants, Error *err)
{
    Level levels[MAX_SEARCH_AXES];
    bool is_inside = true;

    for (size_t i = 0; i < c->axes.count; i++) {
        const Choice *named = c->axes.items[i].baseline;
        levels[i] = level_of(&c->axes.items[i], named ? named->text : NULL);
        is_inside &= !named || levels[i] != ANY_LEVEL;
    }
    if (is_inside && domain_first(&variants->domain, levels))
        for (size_t i = 0; i < c->named_axes; i++)
            c->axes.items[i].baseline = &c->axes.items[i].choices.items[levels[i]];
    else if (is_inside && c->constraints.count && !variants->failed && !domain_allows(&variants->domain, levels))
        return yaml_error(err, c->constraints.items[0].node,
                          "found no baseline of '%s' that the constraints allow at the %s sizes; loosen them, or name "
                          "one under 'baseline'",
                          c->name, size_set_names[variants->at[0].sizes]);
    if (variants->failed)
        *err = variants->failure;
    return !variants->failed && space_baseline(&variants->at[0], &variants->baseline, err);
}

static bool check_axis(const Axis *axis, Error *err)
{
    if (axis->sets_type && axis->choices.count > 1)
        return yaml_error(
            err, axis->node,
            "%s changes an argument's type, so its variants cannot be compared; tune each with --set %s=%s and so on",
            axis->name, axis->name, axis->choices.items[0].text);
    return axis->choices.count < MAX_LEVELS ||
           yaml_error(err, axis->node, "a search takes fewer than %d values of %s", MAX_LEVELS, axis->name);
}

bool variants_open(Arena *arena, Case *c, SizeSet sizes, bool estimated, Variants *variants, Error *err)
{
    Point first = {.c = c};

    *variants = (Variants){.domain = {.holds = rule_holds, .context = variants}, .size_sets = 1};
    for (size_t i = 0; i < c->axes.count; i++) {
        if (!check_axis(&c->axes.items[i], err))
            return false;
        VEC_PUSH(arena, variants->domain.axes, describe_axis(arena, &c->axes.items[i]));
        choose(&first, i, 0);
        if (c->axes.items[i].kind == AXIS_BACKEND)
            variants->backend_axis = i;
    }
    add_rules(arena, c, variants);
    if (!point_resize(&first, sizes, &variants->at[0], err) || !fix_baseline(c, variants, err))
        return false;
    return !estimated || sizes == SIZES_GPU ||
           point_resize(&first, SIZES_GPU, &variants->at[variants->size_sets++], err);
}

Point variants_point(const Variants *variants, const Level *levels)
{
    Point point = variants->at[0];

    for (size_t axis = 0; axis < point.c->axes.count; axis++)
        choose(&point, axis, levels[axis]);
    return point;
}

bool variants_locate(const Variants *variants, const Point *point, Level *levels)
{
    for (size_t axis = 0; axis < point->c->axes.count; axis++)
        if ((levels[axis] = level_of(&point->c->axes.items[axis], point->choices[axis]->text)) == ANY_LEVEL)
            return false;
    return domain_allows(&variants->domain, levels);
}

static Level level_of_param(const Axis *axis, const json_t *value)
{
    Text plain = {0};

    json_write_plain(&plain, value);
    Level level = level_of(axis, plain.data);
    for (size_t i = 0; level == ANY_LEVEL && json_is_number(value) && i < axis->choices.count; i++)
        if (value_real(axis->choices.items[i].value) == json_number_value(value))
            level = (Level)i;
    text_free(&plain);
    return level;
}

/* Splits a result's flags into one choice for each axis of flags from `axis` on. */
static bool match_flags(Arena *arena, const Point *point, size_t axis, const char *flags, Level *levels)
{
    const Axis *own = &point->c->axes.items[axis];
    Error unused;

    if (own->kind != AXIS_FLAGS)
        return !*flags;
    for (size_t i = 0; i < own->choices.count; i++) {
        const char *text = point_substitute(arena, point, own->node, own->choices.items[i].text, false, &unused);
        const char *rest = text && text_starts_with(flags, text) ? flags + strlen(text) : NULL;
        if (rest && (!*text || strchr(" ", *rest)) &&
            match_flags(arena, point, axis + 1, rest + (*text && *rest), levels)) {
            levels[axis] = (Level)i;
            return true;
        }
    }
    return false;
}

bool variants_find(const Variants *variants, const json_t *result, Level *levels)
{
    const Case *c = variants->at[0].c;

    for (size_t i = 0; i < c->axes.count; i++) {
        const Axis *axis = &c->axes.items[i];
        levels[i] =
            i < c->named_axes ? level_of_param(axis, json_object_get(json_object_get(result, "params"), axis->name))
            : axis->kind == AXIS_BACKEND ? level_of(axis, json_get_text(result, "backend"))
                                         : level_of(axis, json_get_text(json_object_get(result, "passes"), axis->name));
        if (levels[i] == ANY_LEVEL && i < c->named_axes && axis->choices.count > 1)
            return false;
        levels[i] = levels[i] == ANY_LEVEL ? 0 : levels[i];
    }
    Point point = variants_point(variants, levels);
    Arena *arena = arena_new();
    match_flags(arena, &point, c->named_axes, json_get_string(result, "flags"), levels);
    arena_free(arena);
    return domain_allows(&variants->domain, levels);
}
