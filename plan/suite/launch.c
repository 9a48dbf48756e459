#include "plan/suite/launch.h"

#include "common/base/suggest.h"
#include "plan/suite/values.h"

#include <math.h>
#include <string.h>

/* A variant's launches travel as a list, within one message. */
enum { MAX_CALLS = 20000, MAX_CALL_NUMBERS = 360000, MAX_LOOP_TRIPS = 10 * MAX_CALLS };

typedef struct {
    Evaluation at;
    Point point; /* with the loops' values */
    Launch *launch;
    size_t calls, trips;
    bool has_timed_call;
} Unroller;

static const char *value_named(Arena *arena, const Point *point, const char *name, bool c_types)
{
    const Case *c = point->c;
    DType type;

    for (size_t slot = 0; slot < c->names.count; slot++) {
        if (strcmp(c->names.items[slot], name) != 0)
            continue;
        if (slot < c->sizes.count)
            return arena_strdup(arena, value_format(point->values[slot]).text);
        const char *text = point->choices[slot - c->sizes.count]->text;
        return c_types && dtype_parse(text, &type) && strcmp(text, dtype_names[type]) == 0 ? dtype_c_name(type) : text;
    }
    return NULL;
}

const char *point_substitute(Arena *arena, const Point *point, const Yaml *where, const char *text, bool c_types,
                             Error *err)
{
    Text out = {0};

    for (const char *open; (open = strstr(text, "${"));) {
        size_t length = strcspn(open + 2, "}");
        const char *name = arena_copy(arena, open + 2, length);
        const char *value = open[2 + length] ? value_named(arena, point, name, c_types) : NULL;
        if (!value) {
            yaml_error(err, where, "${%s} is not a name of this case%s", name, suggest(name, point->c->names).text);
            text_free(&out);
            return NULL;
        }
        text_printf(&out, "%.*s%s", (int)(open - text), text, value);
        text = open + 3 + length;
    }
    text_add(&out, text);
    return text_finish(&out, arena);
}

static bool resolve_extent(const Evaluation *at, const Formulas *formulas, Dim3 *extent)
{
    uint64_t sizes[3] = {1, 1, 1};

    for (size_t i = 0; i < formulas->count && i < COUNT_OF(sizes); i++)
        if (!formula_whole(&formulas->items[i], at->point->values, 1, INT32_MAX, &sizes[i], at->err))
            return false;
    if (formulas->count)
        *extent = (Dim3){(uint32_t)sizes[0], (uint32_t)sizes[1], (uint32_t)sizes[2]};
    return true;
}

static bool too_many(const Unroller *unroller, const Yaml *where)
{
    return yaml_error(unroller->at.err, where,
                      "this goes over the limit of %d launches in a variant, which is lower where many arguments "
                      "change; use smaller sizes",
                      MAX_CALLS);
}

static bool add_call(Unroller *unroller, const LaunchItem *item)
{
    const Evaluation *at = &unroller->at;
    const StepSpec *step = &at->kernel->steps.items[item->step];
    Launch *launch = unroller->launch;
    KernelCall call = {.step = (unsigned)item->step};
    uint64_t shared_bytes = 0;

    if (!resolve_extent(at, &step->grid, &call.grid) || !resolve_extent(at, &step->block, &call.block) ||
        !resolve_extent(at, &step->cluster, &call.cluster) ||
        !formula_whole(&step->shared_bytes, at->point->values, 0, INT32_MAX, &shared_bytes, at->err))
        return false;
    call.shared_bytes = (unsigned)shared_bytes;
    if (!step->setup && !unroller->has_timed_call) {
        unroller->has_timed_call = true;
        launch->grid = call.grid;
        launch->block = call.block;
        launch->cluster = call.cluster;
        launch->shared_bytes = call.shared_bytes;
        launch->cooperative = step->cooperative;
    }
    if (at->kernel->is_plain)
        return true;
    VEC_FOR_EACH (position, step->args)
        if (!values_add_varying(at, *position, &call.values))
            return false;
    launch_add_call(at->arena, launch, &call);
    return (++unroller->calls <= MAX_CALLS && launch->calls.count <= MAX_CALL_NUMBERS) ||
           too_many(unroller, item->node);
}

static bool resolve_range(const Evaluation *at, const LoopSpec *loop, Integer range[3])
{
    for (size_t i = 0; i < loop->range.count && i < 3; i++) {
        const Formula *formula = &loop->range.items[i];
        Value value;
        if (!formula_evaluate(formula, at->point->values, &value, at->err))
            return false;
        if (!value_whole(value, &range[i]) || range[i] < INT64_MIN || range[i] > INT64_MAX || (i == 2 && !range[i]))
            return yaml_error(at->err, formula->node,
                              "the loop over %s takes whole numbers and a step other than 0, but '%s' comes to %s",
                              formula->key, formula->node->text, value_format(value).text);
    }
    return true;
}

/* Runs the item's loops from the one at `depth` inwards. */
static bool unroll(Unroller *unroller, const LaunchItem *item, size_t depth)
{
    Integer range[3] = {0, 0, 1};

    if (depth == item->loops.count) {
        VEC_FOR_EACH (inner, item->items)
            if (!unroll(unroller, inner, 0))
                return false;
        return item->items.count || add_call(unroller, item);
    }
    const LoopSpec *loop = &item->loops.items[depth];
    if (!resolve_range(&unroller->at, loop, range))
        return false;
    for (Integer i = range[0]; range[2] > 0 ? i < range[1] : i > range[1]; i += range[2]) {
        unroller->point.values[loop->slot] = value_of_integer(i);
        if (++unroller->trips > MAX_LOOP_TRIPS)
            return too_many(unroller, item->node);
        if (unroll(unroller, item, depth + 1))
            continue;
        Error *err = unroller->at.err;
        error_input(err, "%s (at %s=%s)", err->text, loop->range.items->key, value_format(value_of_integer(i)).text);
        err->located = true;
        return false;
    }
    return true;
}

static bool resolve_steps(const Evaluation *at, Launch *launch)
{
    for (size_t i = 0; !at->kernel->is_plain && i < at->kernel->steps.count; i++) {
        const StepSpec *spec = &at->kernel->steps.items[i];
        Step step = {point_substitute(at->arena, at->point, spec->entry, spec->entry->text, true, at->err),
                     spec->node->line,
                     spec->args,
                     spec->setup,
                     spec->cooperative,
                     spec->early};
        if (!step.entry)
            return false;
        VEC_PUSH(at->arena, launch->steps, step);
    }
    return true;
}

static bool resolve_work(const Formula *formula, const Point *point, StatedWork *work, Error *err)
{
    Value value;

    if (!formula->node)
        return true;
    if (!formula_evaluate(formula, point->values, &value, err))
        return false;
    *work = (StatedWork){true, value_real(value)};
    return (isfinite(work->amount) && work->amount >= 0) ||
           error_input(err, "it must be a number that is not negative") || formula_blame(formula, err);
}

bool launch_resolve(Arena *arena, Inputs *inputs, const Point *point, const KernelSpec *kernel, bool with_data,
                    Launch *launch, Error *err)
{
    Unroller unroller = {
        .at = {arena, inputs, &unroller.point, kernel, with_data, err}, .point = *point, .launch = launch};

    *launch = (Launch){0};
    bool ok =
        unroll(&unroller, &kernel->launches, 0) &&
        (unroller.has_timed_call || yaml_error(err, kernel->launches.node, "the loops leave no launch to time")) &&
        resolve_steps(&unroller.at, launch) && values_resolve(&unroller.at, launch) &&
        resolve_work(&point->c->bytes, point, &launch->bytes, err) &&
        resolve_work(&point->c->flops, point, &launch->flops, err);
    return ok || point_blame(point, err);
}
