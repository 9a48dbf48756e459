#include "plan/suite/plan.h"

#include "common/data/device.h"
#include "common/data/scout.h"

#include <string.h>

/* A GPU job times its baseline again, so it is large; the others are small, to spread over cores and hosts. */
static const size_t job_tasks[TARGET_COUNT] = {[TARGET_NONE] = 16, [TARGET_SIM] = 8, [TARGET_GPU] = 32};

/* Keeps a job with many headers or launches well within one message. */
enum { MAX_JOB_FILES = 10000, CALL_NUMBERS_PER_FILE = 30 };

/* The variants of one case or rival that share their argument types, and so a baseline. */
typedef struct {
    Point first;
    json_t *shell; /* a job without its tasks */
    json_t *tasks;
    size_t files;
    Target on;
} Group;

/* One case on one target. With no sink, variants are resolved and dropped. */
typedef struct {
    const Plan *plan;
    const Needs *needs;
    Resolver resolver;
    JobSink *sink;
    void *context;
    int64_t position, probe_position; /* probes count down from -1 */
    VEC(Group) groups;
    json_t *ids;
    size_t most_tasks; /* in one job */
    bool probes;
    bool has_vendor; /* among the case's variants so far */
} Planner;

static json_t *new_shell(const Planner *planner, Target on, bool probe)
{
    Needs needs = *planner->needs;
    JobOptions options = planner->plan->options;

    needs.on = on;
    needs.sm_count = on == TARGET_GPU ? needs.sm_count : 0;
    options.probe = probe;
    return json_pack("{soso}", "needs", record_encode(&needs_record, &needs), "options",
                     record_encode(&job_options_record, &options));
}

static bool emit_probe(Planner *planner, const Case *c, json_t *variant, Error *err)
{
    if (!planner->sink || !variant)
        return true;
    json_t *job = new_shell(planner, TARGET_NONE, true);
    json_object_set_new(job, "tasks",
                        json_pack("[{sIsOs{so}}]", "position", (json_int_t)--planner->probe_position, "variant",
                                  variant, "identity", "case", json_text(c->name)));
    return planner->sink(planner->context, job, err);
}

/* A rival's own reference gets the params of that rival's baseline, and the case's those of the case's. */
static bool find_reference(const Planner *planner, Arena *arena, const Point *first, const Point *baseline,
                           json_t *shell, Error *err)
{
    Point point = *baseline;
    Variant reference;

    if (!first->c->reference)
        return true;
    if (yaml_get(first->c->node, "reference") != yaml_get(baseline->c->node, "reference") &&
        !space_own_baseline(first, &point, err))
        return false;
    if (!resolve_reference(arena, &planner->resolver, &point, &reference, err))
        return false;
    if (first->c->kernel.grid.count)
        json_object_set_new(shell, "reference", record_encode(&variant_record, &reference));
    return true;
}

static bool start_group(Planner *planner, Arena *arena, Group *group, const Variant *first, Error *err)
{
    const Case *c = group->first.c;
    Point point;
    Variant baseline;

    if (!space_baseline(&group->first, &point, err) ||
        !resolve_variant(arena, &planner->resolver, &point, &baseline, err))
        return false;
    group->on = variant_launches(&baseline) ? planner->needs->on : TARGET_NONE;
    group->tasks = json_array();
    group->shell = new_shell(planner, group->on, false);
    json_object_set_new(group->shell, "baseline", record_encode(&variant_record, &baseline));
    if (!find_reference(planner, arena, &group->first, &point, group->shell, err))
        return false;
    /* One target's probes serve all; a case that is only compiled needs none, having no arguments to check. */
    if (!planner->probes || !(variant_launches(&baseline) || planner->plan->probes_only))
        return true;
    json_t *rival = point.c == c ? NULL : record_encode(&variant_record, first);
    bool ok = emit_probe(planner, c, json_object_get(group->shell, "baseline"), err) &&
              emit_probe(planner, c, json_object_get(group->shell, "reference"), err) &&
              emit_probe(planner, c, rival, err);
    json_decref(rival);
    return ok;
}

static bool same_types(const Point *a, const Point *b)
{
    for (size_t i = 0; a->c == b->c && i < a->c->named_axes; i++)
        if (a->c->axes.items[i].sets_type && a->choices[i] != b->choices[i])
            return false;
    return a->c == b->c;
}

static Group *group_of(Planner *planner, Arena *arena, const Point *point, const Variant *variant, Error *err)
{
    VEC_FOR_EACH (group, planner->groups)
        if (same_types(&group->first, point))
            return group;
    VEC_PUSH(NULL, planner->groups, (Group){.first = *point});
    Group *added = &planner->groups.items[planner->groups.count - 1];
    return start_group(planner, arena, added, variant, err) ? added : NULL;
}

static bool flush(Planner *planner, Group *group, Error *err)
{
    if (!json_array_size(group->tasks))
        return true;
    json_t *job = json_copy(group->shell);
    if (group->on == TARGET_NONE) {
        json_object_del(job, "baseline");
        json_object_del(job, "reference");
    }
    json_object_set_new(job, "tasks", group->tasks);
    group->tasks = json_array();
    group->files = 0;
    return planner->sink(planner->context, job, err);
}

static bool add_task(Planner *planner, Group *group, const Point *point, const Variant *variant, Error *err)
{
    json_t *identity = resolve_identity(point, variant), *encoded = record_encode(&variant_record, variant);

    json_set_text(identity, "arch", planner->needs->arch);
    json_set_text(identity, "baseline", json_get_text(json_object_get(group->shell, "baseline"), "id"));
    if (case_has_every_kernel(point->c))
        scout_prepare(encoded, variant->backend == BACKEND_EMBEDDED && planner->has_vendor, point->c->kernel_globs);
    planner->has_vendor |= variant->backend == BACKEND_VENDOR;
    json_array_append_new(group->tasks, json_pack("{sIsoso}", "position", (json_int_t)planner->position++, "variant",
                                                  encoded, "identity", identity));
    group->files +=
        variant->files.count + (variant->launch.calls.count + variant->full.calls.count) / CALL_NUMBERS_PER_FILE;
    return (json_array_size(group->tasks) < MIN(job_tasks[group->on], planner->most_tasks) &&
            group->files < MAX_JOB_FILES) ||
           flush(planner, group, err);
}

static bool visit(void *context, const Point *point, Error *err)
{
    Planner *planner = context;
    Arena *arena = arena_new();
    Variant variant;
    Group *group = resolve_variant(arena, &planner->resolver, point, &variant, err)
                       ? group_of(planner, arena, point, &variant, err)
                       : NULL;
    bool ok = group != NULL;

    /* Two axes of flags can spell one variant in two ways. */
    if (ok && planner->sink && !planner->plan->probes_only && !json_object_get(planner->ids, variant.id)) {
        json_set_bool(planner->ids, variant.id, true);
        ok = add_task(planner, group, point, &variant, err);
    }
    arena_free(arena);
    return ok;
}

static bool finish_case(Planner *planner, bool ok, Error *err)
{
    VEC_FOR_EACH (group, planner->groups) {
        ok = ok && flush(planner, group, err);
        json_decref(group->shell);
        json_decref(group->tasks);
    }
    VEC_FREE(planner->groups);
    json_decref(planner->ids);
    return ok;
}

static bool plan_case(Planner *planner, const Case *c, Error *err)
{
    planner->ids = json_object();
    planner->has_vendor = false;
    bool ok = finish_case(planner, space_walk(c, planner->plan->sizes, visit, planner, err), err);
    planner->position += case_has_every_kernel(c) ? SCOUT_POSITIONS : 0;
    return ok;
}

static bool plan_target(Planner *planner, Error *err)
{
    VEC_FOR_EACH (suite, planner->plan->suites)
        VEC_FOR_EACH (c, (*suite)->cases)
            if (!plan_case(planner, c, err))
                return false;
    return true;
}

static bool launches_anywhere(const Plan *plan)
{
    VEC_FOR_EACH (needs, plan->targets)
        if (needs->on != TARGET_NONE)
            return true;
    return false;
}

bool plan_validate(const Plan *plan, uint64_t *variants, Error *err)
{
    Planner planner = {.plan = plan,
                       .needs = &(Needs){.arch = ""},
                       .resolver = {.inputs = plan->inputs, .launches = launches_anywhere(plan)}};

    *variants = 0;
    if (plan->targets.count)
        plan_aim(plan, plan->targets.items);
    VEC_FOR_EACH (suite, plan->suites) {
        VEC_FOR_EACH (c, (*suite)->cases) {
            uint64_t count;
            if (!space_count(c, plan->sizes, &count, err))
                return false;
            *variants += count;
            if (*variants * plan->targets.count > MAX_RUN_VARIANTS)
                return yaml_error(err, c->node, "with this case the run is over the limit of %d variants; split it",
                                  MAX_RUN_VARIANTS);
        }
        if (!inputs_suite(plan->inputs, *suite, err))
            return false;
    }
    return plan_target(&planner, err);
}

void plan_aim(const Plan *plan, const Needs *needs)
{
    Arena *arena = arena_new();
    const char *text = plan->options.device_file;
    DeviceFile device;
    Error unused;

    if (needs->on == TARGET_GPU)
        device.sm_count = needs->sm_count;
    else if (text ? !device_parse(arena, "", text, &device, &unused)
                  : !needs->arch || !device_built_in(arena, needs->arch, &device, &unused))
        device.sm_count = DEFAULT_SM_COUNT;
    VEC_FOR_EACH (suite, plan->suites)
        (*suite)->sm_count = device.sm_count;
    arena_free(arena);
}

Resolver plan_resolver(const Plan *plan, const Needs *needs)
{
    return (Resolver){
        .inputs = plan->inputs, .launches = needs->on != TARGET_NONE, .for_time_model = needs->on == TARGET_SIM};
}

bool plan_emit(const Plan *plan, JobSink *sink, void *context, Error *err)
{
    Planner planner = {.plan = plan, .sink = sink, .context = context, .most_tasks = MAX_JOB_TASKS};

    VEC_FOR_EACH (needs, plan->targets) {
        plan_aim(plan, needs);
        planner.needs = needs;
        planner.probes = needs == plan->targets.items;
        planner.resolver = plan_resolver(plan, needs);
        if (!plan_target(&planner, err))
            return false;
    }
    return true;
}

bool plan_emit_wave(const Plan *plan, Wave *wave, JobSink *sink, void *context, Error *err)
{
    Planner planner = {.plan = plan,
                       .needs = plan->targets.items,
                       .resolver = plan_resolver(plan, plan->targets.items),
                       .sink = sink,
                       .context = context,
                       .position = wave->position,
                       .ids = json_object(),
                       .most_tasks = wave->most_tasks,
                       .probes = wave->probes};
    bool ok = true;

    VEC_FOR_EACH (point, wave->points)
        ok = ok && visit(&planner, point, err);
    wave->position = planner.position;
    return finish_case(&planner, ok, err);
}
