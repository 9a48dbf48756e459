#include "plan/suite/space.h"

#include "plan/suite/values.h"

#include <assert.h>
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
    assert(point->choices[axis]);
    return (Backend)point->choices[axis]->value.integer;
}

bool point_blame(const Point *point, Error *err)
{
    Text where = {0};

    if (point->c->rival)
        text_printf(&where, "in the rival %s, ", point->c->rival);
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
        if (point->c->sizes.items[i].is_of_device) {
            point->values[i] = value_of_integer(point->c->suite->sm_count);
            if (!point->c->suite->sm_count)
                return yaml_error(err, formula->node,
                                  "'%s' uses sm_count, but no agent has told of such a GPU yet; add --set sm_count=N",
                                  point->c->name);
            continue;
        }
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
    return bind_sizes(&walk->point, walk->err) && descend(walk, 0);
}

static bool excluded(const Case *c, const char *what, SizeSet sizes, Error *err)
{
    return yaml_error(err, c->constraints.count ? c->constraints.items[0].node : c->node,
                      "the constraints exclude %s of '%s' at the %s sizes", what, c->name, size_set_names[sizes]);
}

bool space_walk(const Case *c, SizeSet sizes, PointVisitor *visit, void *context, Error *err)
{
    Rivals rivals = case_rivals(c);
    uint64_t visits = 0;

    VEC_FOR_EACH (rival, rivals) {
        Walk walk = {.point = {.c = rival, .sizes = sizes},
                     .depth = rival->axes.count,
                     .visit = visit,
                     .context = context,
                     .err = err};
        if (!rival->is_left_out && !run_walk(&walk))
            return false;
        visits += walk.visits;
    }
    return visits || excluded(c, "every variant", sizes, err);
}

/* How many variants there are of each choice of params and vars. */
static double builds_of(const Case *c)
{
    double builds = 0;

    VEC_FOR_EACH (axis, c->axes)
        for (size_t i = 0; axis->kind == AXIS_BACKEND && i < axis->choices.count; i++)
            builds += axis->choices.items[i].value.integer == BACKEND_VENDOR ? 1 : product_of(c, AXIS_PASS, AXIS_PASS);
    return product_of(c, AXIS_FLAGS, AXIS_FLAGS) * builds;
}

bool space_count(const Case *c, SizeSet sizes, uint64_t *count, Error *err)
{
    Rivals rivals = case_rivals(c);
    double variants = 0;

    VEC_FOR_EACH (rival, rivals) {
        Walk walk = {.point = {.c = rival, .sizes = sizes}, .depth = rival->named_axes, .err = err};
        if (!rival->is_left_out && !run_walk(&walk))
            return false;
        variants += (double)walk.visits * builds_of(rival);
    }
    if (variants > MAX_RUN_VARIANTS)
        return yaml_error(err, c->node,
                          "'%s' has %.0f variants, over the limit of %d; add constraints, or pin axes "
                          "with --set",
                          c->name, variants, MAX_RUN_VARIANTS);
    *count = (uint64_t)variants;
    return *count || excluded(c, "every variant", sizes, err);
}

/* The choice of a rival's axis that `like` has on its axis of that name; NULL if there is none. */
static const Choice *choice_like(const Point *like, const Axis *axis)
{
    for (size_t i = 0; i < like->c->named_axes; i++)
        VEC_FOR_EACH (choice, axis->choices)
            if (text_equal(like->c->axes.items[i].name, axis->name) && text_equal(like->choices[i]->text, choice->text))
                return choice;
    return NULL;
}

/* The first variant of `c` that could be the baseline of `like`. `found` is false if the constraints allow none. */
static bool find_baseline(const Case *c, const Point *like, Point *baseline, bool *found, Error *err)
{
    Walk walk = {.point = {.c = c, .sizes = like->sizes}, .depth = c->axes.count, .stop_at_first = true, .err = err};

    for (size_t i = 0; i < c->axes.count; i++) {
        const Axis *axis = &c->axes.items[i];
        walk.pinned[i] = axis->sets_type              ? choice_like(like, axis)
                         : axis->kind == AXIS_BACKEND ? &vendor
                                                      : axis->baseline;
    }
    bool ok = run_walk(&walk);
    *baseline = walk.point;
    *found = walk.visits;
    return ok;
}

bool space_excludes_baseline(const Case *c)
{
    Point baseline;
    Error unused;
    bool found, is_named = false;

    VEC_FOR_EACH (axis, c->axes)
        is_named |= axis->baseline != NULL;
    return is_named && find_baseline(c, &(Point){.c = &(Case){0}}, &baseline, &found, &unused) && !found;
}

bool space_own_baseline(const Point *like, Point *baseline, Error *err)
{
    bool found;

    return find_baseline(like->c, like, baseline, &found, err) &&
           (found || excluded(like->c, "the baseline", like->sizes, err));
}

/* A baseline that the suite names holds even if the command line leaves it out. */
bool space_baseline(const Point *like, Point *baseline, Error *err)
{
    bool is_named = yaml_get(like->c->node, "baseline") != NULL, found = false;

    VEC_FOR_EACH (rival, like->c->rivals) {
        if ((is_named ? rival->is_no_baseline : rival->is_left_out) ||
            !rival->kernel.grid.count != !like->c->kernel.grid.count)
            continue;
        if (!find_baseline(rival, like, baseline, &found, err))
            return false;
        if (found && values_types_agree(baseline, like))
            return true;
    }
    return space_own_baseline(like, baseline, err);
}
