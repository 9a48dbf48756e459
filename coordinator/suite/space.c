#include "coordinator/suite/space.h"

#include <string.h>

typedef struct {
    Point point;
    const Choice *pinned[MAX_AXES]; /* NULL where every choice is tried */
    size_t depth;                   /* how many axes it walks */
    PointVisitor *visit;
    void *context;
    uint64_t visits;
    bool stop_at_first;
    Error *err;
} Walk;

static const Choice vendor = {"vendor", {.kind = VALUE_INTEGER, .integer = BACKEND_VENDOR}};

Backend point_backend(const Point *point)
{
    size_t axis = point->c->named_axes;

    while (point->c->axes.items[axis].kind != AXIS_BACKEND)
        axis++;
    return (Backend)point->choices[axis]->value.integer;
}

bool point_blame(const Point *point, Error *err)
{
    Text where = {0};

    for (size_t i = 0; i < point->c->named_axes && point->choices[i]; i++)
        text_printf(&where, "%s%s=%s, ", i ? "" : "with ", point->c->axes.items[i].name, point->choices[i]->text);
    if (point->c->sizes.count)
        text_printf(&where, "at the %s sizes, ", size_set_names[point->sizes]);
    if (where.length) {
        bool located = err->located;
        error_format(err, err->kind, NULL, 0, "%s (%.*s)", err->text, (int)where.length - 2, where.data);
        err->located = located;
    }
    text_free(&where);
    return false;
}

static bool bind_sizes(Point *point, Error *err)
{
    for (size_t i = 0; i < point->c->sizes.count; i++) {
        const Formula *formula = &point->c->sizes.items[i].formula[point->sizes];
        Integer whole;
        if (!formula_evaluate(formula, point->values, &point->values[i], err))
            return false;
        if (point->values[i].kind == VALUE_TEXT)
            return yaml_error(err, formula->node, "%s must be a number", formula->key);
        /* 1e6 and 1000000 are the same size, and so the same series. */
        if (value_whole(point->values[i], &whole))
            point->values[i] = value_of_integer(whole);
    }
    return true;
}

bool point_resize(const Point *point, SizeSet sizes, Point *resized, Error *err)
{
    *resized = *point;
    resized->sizes = sizes;
    return bind_sizes(resized, err);
}

bool point_is_allowed(const Point *point, bool *allowed, Error *err)
{
    Value verdict = value_of_integer(1);

    for (size_t i = 0; i < point->c->constraints.count && value_truth(verdict); i++)
        if (!formula_evaluate(&point->c->constraints.items[i], point->values, &verdict, err))
            return point_blame(point, err);
    *allowed = value_truth(verdict);
    return true;
}

static bool descend(Walk *walk, size_t index)
{
    Point *point = &walk->point;
    const Case *c = point->c;
    bool allowed = true;

    if (index == c->named_axes && !point_is_allowed(point, &allowed, walk->err))
        return false;
    if (!allowed)
        return true;
    if (index == walk->depth) {
        walk->visits++;
        return !walk->visit || walk->visit(walk->context, point, walk->err);
    }
    const Axis *axis = &c->axes.items[index];
    bool once = walk->pinned[index] || (axis->kind == AXIS_PASS && point_backend(point) == BACKEND_VENDOR);
    for (size_t i = 0; i < (once ? 1 : axis->choices.count) && !(walk->stop_at_first && walk->visits); i++) {
        point->choices[index] = walk->pinned[index] ? walk->pinned[index] : &axis->choices.items[i];
        if (index < c->named_axes)
            point->values[c->sizes.count + index] = point->choices[index]->value;
        if (!descend(walk, index + 1))
            return false;
    }
    return true;
}

static double product_of(const Case *c, AxisKind first, AxisKind last)
{
    double product = 1;

    VEC_FOR_EACH (axis, c->axes)
        product *= axis->kind >= first && axis->kind <= last ? (double)axis->choices.count : 1;
    return product;
}

static bool run_walk(Walk *walk)
{
    const Case *c = walk->point.c;
    double points = 1;

    for (size_t i = 0; i < c->named_axes; i++)
        points *= walk->pinned[i] ? 1 : (double)c->axes.items[i].choices.count;
    if (points > MAX_LISTED_POINTS)
        return yaml_error(walk->err, c->node,
                          "the params of '%s' have %.3g combinations, over the limit of %d; pin "
                          "some with --set, or search them with `kfarm tune`",
                          c->name, points, MAX_LISTED_POINTS);
    if (!bind_sizes(&walk->point, walk->err) || !descend(walk, 0))
        return false;
    if (walk->visits)
        return true;
    return yaml_error(walk->err, c->constraints.items[0].node, "the constraints exclude %s of '%s' at the %s sizes",
                      walk->stop_at_first ? "the baseline" : "every variant", c->name,
                      size_set_names[walk->point.sizes]);
}

bool space_walk(const Case *c, SizeSet sizes, PointVisitor *visit, void *context, Error *err)
{
    return run_walk(&(Walk){
        .point = {.c = c, .sizes = sizes}, .depth = c->axes.count, .visit = visit, .context = context, .err = err});
}

bool space_count(const Case *c, SizeSet sizes, uint64_t *count, Error *err)
{
    Walk walk = {.point = {.c = c, .sizes = sizes}, .depth = c->named_axes, .err = err};
    double builds = 0;

    if (!run_walk(&walk))
        return false;
    VEC_FOR_EACH (axis, c->axes)
        for (size_t i = 0; axis->kind == AXIS_BACKEND && i < axis->choices.count; i++)
            builds += axis->choices.items[i].value.integer == BACKEND_VENDOR ? 1 : product_of(c, AXIS_PASS, AXIS_PASS);
    double variants = (double)walk.visits * product_of(c, AXIS_FLAGS, AXIS_FLAGS) * builds;
    if (variants > MAX_RUN_VARIANTS)
        return yaml_error(err, c->node,
                          "'%s' has %.0f variants, over the limit of %d; add constraints, or pin axes "
                          "with --set",
                          c->name, variants, MAX_RUN_VARIANTS);
    *count = (uint64_t)variants;
    return true;
}

bool space_baseline(const Point *like, Point *baseline, Error *err)
{
    const Case *c = like->c;
    Walk walk = {.point = {.c = c, .sizes = like->sizes}, .depth = c->axes.count, .stop_at_first = true, .err = err};

    for (size_t i = 0; i < c->axes.count; i++) {
        const Axis *axis = &c->axes.items[i];
        walk.pinned[i] = axis->sets_type ? like->choices[i] : axis->kind == AXIS_BACKEND ? &vendor : axis->baseline;
    }
    bool ok = run_walk(&walk);
    *baseline = walk.point;
    return ok;
}
