#include "workflows/tune/tuner.h"

#include "common/base/signals.h"
#include "plan/search/objectives.h"
#include "workflows/runs/follow.h"

#include <math.h>

/* Reading is nearly free on this machine, and a request on a farm. */
#define LOCAL_POLL_SECONDS 0.005
#define FARM_POLL_SECONDS 0.05

json_t *tuner_identify(const Tuner *tuner, const Point *point, Error *err)
{
    Arena *arena = arena_new();
    Resolver resolver = {.inputs = tuner->plan.inputs, .launches = true};
    Variant variant;
    json_t *identity =
        resolve_variant(arena, &resolver, point, &variant, err) ? resolve_identity(point, &variant) : NULL;

    arena_free(arena);
    return identity;
}

static void take_page(Tuner *tuner, json_t *page)
{
    JSON_FOR_EACH (result, json_object_get(page, "results")) {
        tuner->position = MAX(tuner->position, json_get_int(result, "position") + 1);
        json_object_set(tuner->results, json_get_string(result, "variant"), result);
        for (const char *const *key = (const char *const[]){"id", "run", "position", NULL}; *key; key++)
            json_object_del(result, *key);
    }
    tuner->after = json_get_int(page, "after");
    tuner->is_idle = json_get_int(page, "done") == json_get_int(page, "total");
    tuner->is_probing = text_equal(json_get_text(page, "state"), "probing");
    if (json_get_text(page, "finished_at") && !tuner->cut_by && !text_equal(json_get_text(page, "state"), "finished"))
        tuner->cut_by = arena_strdup(tuner->arena, json_get_string(page, "message"));
    if (tuner->watcher) {
        const Domain *domain = &tuner->variants.domain;
        size_t most = MIN(tuner->settings.budget, domain->is_listed ? domain->rows.count : SIZE_MAX);
        if (isinf(tuner->settings.seconds))
            json_set_int(page, "total", MAX((int64_t)most, json_get_int(page, "total")));
        tuner->watcher->show(tuner->watcher, page);
    }
}

bool tuner_poll(Tuner *tuner, Error *err)
{
    bool ok = true;

    for (bool more = true; ok && more;) {
        json_t *page = follow_page(tuner->client, tuner->submission.run, tuner->after, err);
        ok = page && follow_check_accepted(page, err);
        more = json_get_bool(page, "more");
        if (ok)
            take_page(tuner, page);
        json_decref(page);
    }
    return ok;
}

bool tuner_wait(Tuner *tuner, Error *err)
{
    if (signals_stop_request())
        tuner->cut_by = "it was interrupted";
    else if (!client_wait(tuner->client, tuner->request->place.farm ? FARM_POLL_SECONDS : LOCAL_POLL_SECONDS, err))
        tuner->cut_by = arena_strdup(tuner->arena, err->text);
    return tuner_poll(tuner, err);
}

json_t *tuner_result(const Tuner *tuner, size_t trial)
{
    return json_object_get(tuner->results, tuner->ids.items[trial]);
}

json_t *tuner_baseline_result(const Tuner *tuner)
{
    return json_object_get(tuner->results, json_get_string(tuner->baseline, "variant"));
}

void tuner_keep_model(const Tuner *tuner, const json_t *result)
{
    Needs *needs = tuner->plan.targets.items;
    const char *device = json_get_text(result, "device");

    if (needs->on == TARGET_GPU && !needs->model && device)
        needs->model = arena_strdup(tuner->arena, device);
}

Point tuner_point(const Tuner *tuner, size_t trial)
{
    return variants_point(&tuner->variants, points_at(&search_trials(tuner->search)->points, trial));
}

bool tuner_costs(const Tuner *tuner, const json_t *result, Costs *costs)
{
    return objectives_costs(tuner->settings.objectives, result,
                            json_get_figure(tuner_baseline_result(tuner), "time_us"), costs);
}

void tuner_tell(Tuner *tuner, size_t trial)
{
    Costs costs;

    if (tuner_result(tuner, trial))
        search_tell(tuner->search, trial, tuner_costs(tuner, tuner_result(tuner, trial), &costs) ? &costs : NULL);
}
