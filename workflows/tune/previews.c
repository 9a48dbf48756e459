#include "workflows/tune/previews.h"

#include "common/base/signals.h"
#include "workflows/runs/follow.h"

#define POLL_SECONDS 0.01

/* Compiles for one batch beyond its own trials: about what a GPU host has idle cores for. */
enum { MOST_SPARE_NOMINEES = 16, JOBS_PER_BATCH = 8 };

static bool submit_as_probe(void *context, json_t *job, Error *err)
{
    Tuner *tuner = context;
    Needs needs = *tuner->plan.targets.items;
    JobOptions options = tuner->plan.options;

    needs.on = TARGET_NONE;
    options.probe = true;
    json_object_set_new(job, "needs", record_encode(&needs_record, &needs));
    json_object_set_new(job, "options", record_encode(&job_options_record, &options));
    json_object_del(job, "baseline");
    json_object_del(job, "reference");
    return submit_job(&tuner->submission, job, err);
}

bool previews_ask(Tuner *tuner, size_t trials, Error *err)
{
    size_t count = tuner->screen ? MIN(NOMINEES_PER_TRIAL * trials, trials + MOST_SPARE_NOMINEES) : 0;
    Wave wave = {.most_tasks = 1 + count / JOBS_PER_BATCH};
    Level levels[MAX_SEARCH_AXES];

    while (wave.points.count < count && screen_nominate(tuner->screen, levels)) {
        points_add(&tuner->nominees, levels);
        VEC_PUSH(NULL, wave.points, variants_point(&tuner->variants, levels));
    }
    bool ok = !wave.points.count || (plan_emit_wave(&tuner->plan, &wave, submit_as_probe, tuner, err) &&
                                     submit_start(&tuner->submission, &tuner->plan, err));
    VEC_FREE(wave.points);
    return ok;
}

/* `results` is by variant. */
static void describe(Tuner *tuner, const Level *levels, const json_t *results)
{
    Arena *arena = arena_new();
    Point point = variants_point(&tuner->variants, levels);
    Resolver resolver = plan_resolver(&tuner->plan, tuner->plan.targets.items);
    Variant variant;
    Error unused;

    if (resolve_variant(arena, &resolver, &point, &variant, &unused)) {
        json_t *encoded = record_encode(&variant_record, &variant);
        screen_describe(tuner->screen, levels, json_object_get(results, variant.id),
                        json_hash(json_object_get(encoded, "launch")).hex);
        json_decref(encoded);
    }
    arena_free(arena);
}

static json_t *fetch(const Tuner *tuner, Error *err)
{
    return client_get(tuner->client, client_run_path(tuner->submission.run, "previews").text, NULL, err);
}

/* It leaves the run's results unread, for the watcher. */
static json_t *await(const Tuner *tuner, Error *err)
{
    json_t *answer, *page = NULL;

    while ((answer = fetch(tuner, err)) && !json_get_bool(answer, "done") && !signals_stop_request()) {
        json_decref(answer);
        if (!client_wait(tuner->client, POLL_SECONDS, err))
            return NULL;
    }
    if (!answer || !(page = follow_page(tuner->client, tuner->submission.run, 0, err)) ||
        !follow_check_accepted(page, err)) {
        json_decref(answer);
        answer = NULL;
    }
    json_decref(page);
    return answer;
}

json_t *previews_run(Tuner *tuner, json_t *jobs, Error *err)
{
    Strings names = {0};
    bool ok = true;

    JSON_FOR_EACH (job, jobs) {
        JSON_FOR_EACH (task, json_object_get(job, "tasks")) {
            VEC_PUSH(tuner->arena, names, arena_printf(tuner->arena, "preview-%zu", names.count));
            json_set_text(json_object_get(task, "identity"), "variant", names.items[names.count - 1]);
        }
        ok = ok && submit_as_probe(tuner, json_incref(job), err);
    }

    json_t *answer = ok && submit_start(&tuner->submission, &tuner->plan, err) ? await(tuner, err) : NULL;
    json_t *results = answer ? json_array() : NULL;
    for (size_t i = 0; results && i < names.count; i++)
        json_array_append(results, json_object_get(json_object_get(answer, "previews"), names.items[i]) ?: json_null());
    json_decref(answer);
    return results;
}

bool previews_poll(Tuner *tuner, bool *done, Error *err)
{
    *done = !tuner->nominees.count;
    if (*done)
        return true;
    json_t *answer = fetch(tuner, err);
    if (!answer)
        return false;
    *done = json_get_bool(answer, "done");
    for (size_t i = 0; *done && i < tuner->nominees.count; i++)
        describe(tuner, points_at(&tuner->nominees, i), json_object_get(answer, "previews"));
    if (*done)
        points_clear(&tuner->nominees);
    json_decref(answer);
    return true;
}

void previews_note_trial(Tuner *tuner, size_t trial)
{
    if (tuner->screen)
        describe(tuner, points_at(&search_trials(tuner->search)->points, trial), tuner->results);
}
