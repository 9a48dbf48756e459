#include "plan/suite/recall.h"

#include "plan/suite/axes.h"
#include "plan/suite/launch.h"

typedef struct {
    Arena *arena;
    const Case *original;
    Resolver resolver;
    const json_t *result;
    Recalled *recalled;
} Recall;

static const Case *find_rival(const Case *c, const char *name)
{
    Rivals rivals = case_rivals(c);

    VEC_FOR_EACH (rival, rivals)
        if (text_equal(rival->rival, name))
            return rival;
    return NULL;
}

static const Case *find_case(const Plan *plan, const json_t *result)
{
    VEC_FOR_EACH (suite, plan->suites)
        VEC_FOR_EACH (c, (*suite)->cases)
            if (text_equal(c->name, json_get_text(result, "case")) &&
                text_equal((*suite)->name, json_get_text(result, "suite")))
                return find_rival(c, json_get_text(result, "rival"));
    return NULL;
}

static bool keep_param(Axis *axis, const json_t *value)
{
    for (size_t i = 0; i < axis->choices.count; i++) {
        json_t *own = resolve_choice(&axis->choices.items[i]);
        bool same = json_equal(own, value) || (json_is_number(own) && json_is_number(value) &&
                                               json_number_value(own) == json_number_value(value));
        json_decref(own);
        if (same) {
            axis->choices.items += i;
            axis->choices.count = 1;
            return true;
        }
    }
    return axis->choices.count == 1;
}

static void add_axis(Arena *arena, Case *c, AxisKind kind, const char *name, const char *text, int value)
{
    Axis axis = {.kind = kind, .name = name, .node = c->node};

    VEC_PUSH(arena, axis.choices, (Choice){arena_strdup(arena, text), value_of_integer(value)});
    VEC_PUSH(arena, c->axes, axis);
}

/* The case, with one choice left on each axis. */
static bool narrow(Arena *arena, const Case *original, const json_t *result, Case *c, Error *err)
{
    Backend backend = text_equal(json_get_text(result, "backend"), backend_names[BACKEND_EMBEDDED]);
    PassMode mode;

    *c = *original;
    c->rivals = (Rivals){0};
    c->is_left_out = false;
    c->axes.count = c->axes.capacity = 0;
    for (size_t i = 0; i < original->named_axes; i++) {
        Axis axis = original->axes.items[i];
        if (!keep_param(&axis, json_object_get(json_object_get(result, "params"), axis.name)))
            return error_input(err, "the case '%s' no longer has that value of %s", c->name, axis.name);
        VEC_PUSH(arena, c->axes, axis);
    }
    add_axis(arena, c, AXIS_FLAGS, "flags", json_get_string(result, "flags"), 0);
    add_axis(arena, c, AXIS_BACKEND, "backend", backend_names[backend], backend);
    for (PassId pass = 0; pass < PASS_COUNT; pass++) {
        const char *text = json_get_string(json_object_get(result, "passes"), pass_names[pass]);
        if (pass_mode_parse(pass, text, &mode))
            add_axis(arena, c, AXIS_PASS, pass_names[pass], text, mode);
    }
    return true;
}

static bool resolve_judges(Recall *recall, const Point *point, Error *err)
{
    Recalled *recalled = recall->recalled;
    Point like = *point, baseline;

    like.c = recall->original;
    if (!space_baseline(&like, &baseline, err) ||
        !resolve_variant(recall->arena, &recall->resolver, &baseline, &recalled->baseline, err))
        return false;
    Variant *reference = baseline.c->reference ? ARENA_NEW(recall->arena, Variant) : NULL;
    recalled->reference = reference;
    return !reference || resolve_reference(recall->arena, &recall->resolver, &baseline, reference, err);
}

static bool visit(void *context, const Point *point, Error *err)
{
    Recall *recall = context;

    return resolve_variant(recall->arena, &recall->resolver, point, &recall->recalled->variant, err) &&
           resolve_judges(recall, point, err);
}

bool recall_variant(Arena *arena, const Plan *plan, const Needs *needs, const json_t *result, Recalled *recalled,
                    Error *err)
{
    Recall recall = {arena, find_case(plan, result), plan_resolver(plan, needs), result, recalled};
    Case *narrowed = ARENA_NEW(arena, Case);

    *recalled = (Recalled){.needs = *needs};
    if (!recall.original)
        return error_input(err, "the suite no longer has the case '%s'", json_get_string(result, "case"));
    plan_aim(plan, needs);
    return narrow(arena, recall.original, result, narrowed, err) &&
           space_walk(narrowed, plan->sizes, visit, &recall, err);
}

static void drop_data(ArgSpecs specs, bool drops_files)
{
    VEC_FOR_EACH (spec, specs) {
        for (SizeSet set = 0; set < SIZES_COUNT; set++) {
            spec->expect[set] = NULL;
            spec->expect_formula[set].node = spec->expected[set].node = NULL;
            spec->file[set] = drops_files && spec->count.node ? NULL : spec->file[set];
        }
        drop_data(spec->fields, drops_files);
    }
}

static bool keep_point(void *context, const Point *point, Error *err)
{
    (void)err;
    *(Point *)context = *point;
    return true;
}

/* In order, so that a size that follows from a pinned one needs no pin of its own. */
static bool pin_sizes(Arena *arena, Case *c, const json_t *sizes, Point *point, Error *err)
{
    for (size_t i = 0; i < c->sizes.count; i++) {
        const json_t *stored = json_object_get(sizes, c->sizes.items[i].name);
        Text text = {0};
        bool found;
        if (!json_is_number(stored) || json_number_value(stored) == value_real(point->values[i]))
            continue;
        json_write(&text, stored);
        if (!axes_pin(arena, c, c->sizes.items[i].name, text_finish(&text, arena), &found, err) ||
            !point_resize(point, point->sizes, point, err))
            return false;
    }
    return true;
}

bool recall_launch(Arena *arena, const Plan *plan, const json_t *result, LaunchWish wish, Launch *launch, Error *err)
{
    const Case *original = find_case(plan, result);
    Point point;
    Case c;

    if (!original)
        return error_input(err, "the suite has no case '%s'", json_get_string(result, "case"));
    if (!narrow(arena, original, result, &c, err))
        return false;
    c.constraints.count = 0;
    drop_data(c.args, wish.skips_files);
    drop_data(c.globals, wish.skips_files);
    drop_data(c.pointees, wish.skips_files);
    plan_aim(plan, &(Needs){.arch = json_get_text(result, "arch")});
    return space_walk(&c, wish.own, keep_point, &point, err) &&
           pin_sizes(arena, &c, json_object_get(result, "sizes"), &point, err) &&
           point_resize(&point, wish.wanted, &point, err) &&
           launch_resolve(arena, plan->inputs, &point, &c.kernel, true, launch, err);
}
