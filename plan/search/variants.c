#include "plan/search/variants.h"

#include "plan/suite/launch.h"
#include "plan/suite/values.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <string.h>

_Static_assert((int)MAX_AXES <= (int)MAX_SEARCH_AXES, "a domain must hold a case's axes");

struct RuleSource {
    enum { RULE_CONSTRAINT, RULE_CHOICE } kind;
    size_t member; /* whose constraint it is */
    size_t index;  /* of the constraint, with one more for all of them together; or of the axis in the union */
};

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

static void choose(Point *point, size_t axis, const Choice *choice)
{
    const Case *c = point->c;

    point->choices[axis] = choice ? choice : c->axes.items[axis].choices.items;
    if (axis < c->named_axes)
        point->values[c->sizes.count + axis] = point->choices[axis]->value;
}

static Member *member_at(const Variants *variants, const Level *levels)
{
    return &variants->joined.members.items[variants->joined.has_rivals ? levels[0] : 0];
}

static size_t backend_axis_of(const Case *c)
{
    size_t axis = 0;

    while (c->axes.items[axis].kind != AXIS_BACKEND)
        axis++;
    return axis;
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

/* An axis that means nothing to a variant stays at its first level: a pass on the vendor backend, or another rival's.
 */
static bool choice_holds(const Variants *variants, size_t place, const Level *levels)
{
    const Union *joined = &variants->joined;
    const Member *member = member_at(variants, levels);
    size_t axis = union_own_axis(member, place), backend = member->joined[backend_axis_of(member->c)];

    if (axis == member->c->axes.count ||
        (joined->axes.items[place].kind == AXIS_PASS &&
         joined->axes.items[backend].choices.items[levels[backend]].value.integer == BACKEND_VENDOR))
        return levels[place] == 0;
    return union_choice(joined, member, axis, levels) != NULL;
}

static bool rule_holds(void *context, size_t rule, const Level *levels)
{
    Variants *variants = context;
    const RuleSource *source = &variants->sources.items[rule];
    Member *member = member_at(variants, levels);

    if (source->kind == RULE_CHOICE)
        return choice_holds(variants, source->index, levels);
    if (member != &variants->joined.members.items[source->member])
        return true;
    for (Point *point = member->at; point < member->at + variants->size_sets; point++) {
        for (size_t axis = 0; axis < member->c->named_axes; axis++) {
            if (!variants->domain.rules.items[rule].reads[member->joined[axis]])
                continue;
            const Choice *choice = union_choice(&variants->joined, member, axis, levels);
            if (!choice)
                return false;
            choose(point, axis, choice);
        }
        if (!constraint_holds(variants, point, source->index))
            return false;
    }
    return true;
}

static void add_rule(Arena *arena, Variants *variants, Rule rule, RuleSource source)
{
    rule.reads[0] |= variants->joined.has_rivals;
    VEC_PUSH(arena, variants->domain.rules, rule);
    VEC_PUSH(arena, variants->sources, source);
}

static void add_rules(Arena *arena, Variants *variants)
{
    const Union *joined = &variants->joined;
    const Member *first = joined->members.items;

    VEC_FOR_EACH (member, joined->members) {
        const Case *c = member->c;
        for (size_t i = 0; i <= c->constraints.count; i++) {
            Rule rule = {0};
            for (size_t axis = 0; axis < c->named_axes; axis++)
                rule.reads[member->joined[axis]] =
                    i == c->constraints.count || expr_reads(c->constraints.items[i].expr, c->sizes.count + axis);
            add_rule(arena, variants, rule, (RuleSource){RULE_CONSTRAINT, (size_t)(member - first), i});
        }
    }
    for (size_t place = joined->has_rivals; first && place < joined->axes.count; place++) {
        Rule rule = {0};
        bool is_pass = joined->axes.items[place].kind == AXIS_PASS;
        rule.reads[first->joined[backend_axis_of(first->c)]] = is_pass;
        rule.reads[place] = true;
        if (is_pass || joined->has_rivals)
            add_rule(arena, variants, rule, (RuleSource){RULE_CHOICE, 0, place});
    }
}

/* With every axis but the choice of rival at `level`. */
static void start_levels(const Variants *variants, const Member *member, Level level, Level *levels)
{
    for (size_t place = 0; place < variants->joined.axes.count; place++)
        levels[place] = level;
    if (variants->joined.has_rivals)
        levels[0] = (Level)(member - variants->joined.members.items);
}

/* False if the member lacks that choice. */
static bool set_level(const Variants *variants, const Member *member, size_t axis, const char *text, Level *levels)
{
    levels[member->joined[axis]] = axis_level(&variants->joined.axes.items[member->joined[axis]], text);
    return axis_level(&member->c->axes.items[axis], text) != ANY_LEVEL;
}

/* Naming each of its choices spares the planner a walk through a space that may be huge. */
static bool fix_baseline(Variants *variants, const Member *member, Error *err)
{
    Case *c = member->c;
    Level levels[MAX_SEARCH_AXES];
    bool is_inside = true;

    start_levels(variants, member, ANY_LEVEL, levels);
    for (size_t i = 0; i < c->axes.count; i++)
        if (c->axes.items[i].baseline)
            is_inside &= set_level(variants, member, i, c->axes.items[i].baseline->text, levels);
    if (is_inside && domain_first(&variants->domain, levels))
        for (size_t i = 0; i < c->named_axes; i++)
            c->axes.items[i].baseline = union_choice(&variants->joined, member, i, levels);
    else if (is_inside && !c->rival && c->constraints.count && !variants->failed &&
             !domain_allows(&variants->domain, levels))
        return yaml_error(err, c->constraints.items[0].node,
                          "found no baseline of '%s' that the constraints allow at the %s sizes; loosen them, or name "
                          "one under 'baseline'",
                          c->name, size_set_names[member->at[0].sizes]);
    if (variants->failed)
        *err = variants->failure;
    return !variants->failed;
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

static bool place_member(Member *member, SizeSet sizes, Error *err)
{
    Point first = {.c = member->c};

    for (size_t i = 0; i < first.c->axes.count; i++) {
        if (!check_axis(&first.c->axes.items[i], err))
            return false;
        choose(&first, i, NULL);
    }
    return point_resize(&first, sizes, &member->at[0], err);
}

static bool check_comparable(const Variants *variants, const Member *member, Error *err)
{
    return (member->c->kernel.grid.count && values_types_agree(&member->at[0], &variants->baseline)) ||
           yaml_error(err, member->c->node,
                      "the variant %s has no grid, or other argument types than the baseline, so the two cannot be "
                      "compared; tune each with --set variant=NAME",
                      member->c->rival);
}

bool variants_open(Arena *arena, Case *c, SizeSet sizes, bool estimated, Variants *variants, Error *err)
{
    Union *joined = &variants->joined;

    *variants = (Variants){.domain = {.holds = rule_holds, .context = variants}, .size_sets = 1};
    if (!union_make(arena, c, joined, err))
        return false;
    VEC_FOR_EACH (member, joined->members)
        if (!place_member(member, sizes, err))
            return false;
    VEC_FOR_EACH (axis, joined->axes)
        VEC_PUSH(arena, variants->domain.axes, describe_axis(arena, axis));
    add_rules(arena, variants);
    VEC_FOR_EACH (member, joined->members)
        if (!fix_baseline(variants, member, err))
            return false;
    if (!space_baseline(&joined->members.items->at[0], &variants->baseline, err))
        return false;
    variants->backend_axis = backend_axis_of(variants->baseline.c);
    variants->size_sets += estimated && sizes != SIZES_GPU;
    VEC_FOR_EACH (member, joined->members)
        if (!check_comparable(variants, member, err) ||
            (variants->size_sets > 1 && !point_resize(&member->at[0], SIZES_GPU, &member->at[1], err)))
            return false;
    return true;
}

Point variants_point(const Variants *variants, const Level *levels)
{
    const Member *member = member_at(variants, levels);
    Point point = member->at[0];

    for (size_t axis = 0; axis < point.c->axes.count; axis++)
        choose(&point, axis, union_choice(&variants->joined, member, axis, levels));
    return point;
}

static const Member *member_named(const Variants *variants, const char *rival)
{
    VEC_FOR_EACH (member, variants->joined.members)
        if (text_equal(member->c->rival, rival))
            return member;
    return NULL;
}

bool variants_locate(const Variants *variants, const Point *point, Level *levels)
{
    const Member *member = member_named(variants, point->c->rival);

    if (!member)
        return false;
    start_levels(variants, member, 0, levels);
    for (size_t axis = 0; axis < point->c->axes.count; axis++)
        if ((point->c->axes.items[axis].kind != AXIS_PASS || point_backend(point) == BACKEND_EMBEDDED) &&
            !set_level(variants, member, axis, point->choices[axis]->text, levels))
            return false;
    return domain_allows(&variants->domain, levels);
}

static Level level_of_param(const Axis *axis, const json_t *value)
{
    Text plain = {0};

    json_write_plain(&plain, value);
    Level level = axis_level(axis, plain.data);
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
    const Member *member = member_named(variants, json_get_text(result, "rival"));
    Level own[MAX_AXES];

    if (!member)
        return false;
    const Case *c = member->c;
    Point point = member->at[0];
    for (size_t i = 0; i < c->axes.count; i++) {
        const Axis *axis = &c->axes.items[i];
        own[i] = i < c->named_axes
                     ? level_of_param(axis, json_object_get(json_object_get(result, "params"), axis->name))
                 : axis->kind == AXIS_BACKEND
                     ? axis_level(axis, json_get_text(result, "backend"))
                     : axis_level(axis, json_get_text(json_object_get(result, "passes"), axis->name));
        if (own[i] == ANY_LEVEL && i < c->named_axes && axis->choices.count > 1)
            return false;
        own[i] = own[i] == ANY_LEVEL ? 0 : own[i];
        choose(&point, i, &axis->choices.items[own[i]]);
    }
    Arena *arena = arena_new();
    match_flags(arena, &point, c->named_axes, json_get_string(result, "flags"), own);
    arena_free(arena);
    for (size_t i = c->named_axes; i < c->axes.count; i++)
        choose(&point, i, &c->axes.items[i].choices.items[own[i]]);
    return variants_locate(variants, &point, levels);
}
