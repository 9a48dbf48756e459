#include "workflows/tune/waves.h"

#include "common/base/clock.h"
#include "common/data/status.h"
#include "workflows/tune/descent.h"
#include "workflows/tune/history.h"
#include "workflows/tune/lessons.h"
#include "workflows/tune/previews.h"

#include <math.h>

/* A wave's size follows from the budget alone, never from the machine, so that a seed means the same anywhere. */
enum { WAVES_PER_BUDGET = 16, TRIALS_PER_GROWTH = 8, SMALLEST_WAVE = 2, LARGEST_WAVE = 64, BLIND_WAVE = 256 };
enum { JOBS_PER_WAVE = 8, MOST_FROM_LESSONS = 32 };

/* Then the order matters only to how long it takes. */
static bool covers_all(const Tuner *tuner)
{
    const Domain *domain = &tuner->variants.domain;

    return domain->is_listed && tuner->settings.budget >= domain->rows.count && isinf(tuner->settings.seconds);
}

static bool learns(const Tuner *tuner)
{
    return tuner->settings.strategy == STRATEGY_MODEL && !covers_all(tuner);
}

static size_t wave_size(const Tuner *tuner)
{
    const Settings *settings = &tuner->settings;
    size_t planned = isfinite(settings->seconds) ? 0 : settings->budget / WAVES_PER_BUDGET;
    size_t size = MAX(planned, tuner->ids.count / TRIALS_PER_GROWTH);

    return settings->batch ? settings->batch : learns(tuner) ? MIN(MAX(size, SMALLEST_WAVE), LARGEST_WAVE) : BLIND_WAVE;
}

static bool has_budget(const Tuner *tuner)
{
    return json_object_size(tuner->asked) < tuner->settings.budget;
}

static bool must_stop(const Tuner *tuner)
{
    return tuner->cut_by || (clock_seconds() >= tuner->deadline && tuner_baseline_result(tuner));
}

/* Two axes of flags can spell one variant in two ways; it is run and counted once. */
static void ask_for(Tuner *tuner, Wave *wave, const Point *point, const char *id)
{
    if (json_object_get(tuner->asked, id))
        return;
    json_set_bool(tuner->asked, id, true);
    VEC_PUSH(NULL, wave->points, *point);
}

/* For the trial that the search has just started. */
static bool add_trial(Tuner *tuner, Wave *wave, Error *err)
{
    Point point = tuner_point(tuner, tuner->ids.count);
    json_t *identity = tuner_identify(tuner, &point, err);
    const char *id = arena_strdup(tuner->arena, json_get_string(identity, "variant"));

    if (!identity)
        return false;
    VEC_PUSH(tuner->arena, tuner->ids, id);
    ask_for(tuner, wave, &point, id);
    json_decref(identity);
    return true;
}

static bool insist(Tuner *tuner, Wave *wave, const Level *levels, Error *err)
{
    return !has_budget(tuner) || !search_insist(tuner->search, levels) || add_trial(tuner, wave, err);
}

static bool send(Tuner *tuner, Wave *wave, Error *err)
{
    wave->position = tuner->position;
    wave->probes = tuner->submission.sent == 0;
    wave->most_tasks = 1 + wave->points.count / JOBS_PER_WAVE;
    bool ok = plan_emit_wave(&tuner->plan, wave, submit_job, &tuner->submission, err) &&
              submit_start(&tuner->submission, &tuner->plan, err);
    tuner->position = wave->position;
    wave->points.count = 0;
    return ok;
}

bool waves_send_baseline(Tuner *tuner, Error *err)
{
    Wave wave = {0};

    ask_for(tuner, &wave, &tuner->variants.baseline, json_get_string(tuner->baseline, "variant"));

    bool ok = send(tuner, &wave, err);
    VEC_FREE(wave.points);
    return ok;
}

/* The baseline, and then the same on the other backend: that one change is the likeliest to pay. */
static bool add_baseline(Tuner *tuner, Wave *wave, Error *err)
{
    const Variants *variants = &tuner->variants;
    const Axis *backend = &variants->baseline.c->axes.items[variants->backend_axis];
    Point point = variants->baseline;
    Level levels[MAX_SEARCH_AXES];
    bool ok = !variants_locate(variants, &point, levels) || !search_insist(tuner->search, levels) ||
              add_trial(tuner, wave, err);

    ask_for(tuner, wave, &point, json_get_string(tuner->baseline, "variant"));
    VEC_FOR_EACH (choice, backend->choices) {
        point.choices[variants->backend_axis] = choice;
        ok = ok && (!learns(tuner) || !variants_locate(variants, &point, levels) || insist(tuner, wave, levels, err));
    }
    return ok;
}

/* Which earlier results are from elsewhere is known only once the baseline has named the device. */
static bool add_leaders(Tuner *tuner, Wave *wave, Error *err)
{
    PointSet leaders = {.width = tuner->variants.domain.axes.count};
    json_t *history = history_fetch(tuner, err);
    bool ok = history && send(tuner, wave, err);

    while (ok && json_array_size(history) && !tuner_baseline_result(tuner) && !tuner->cut_by)
        ok = tuner_wait(tuner, err);
    history_choose_leaders(tuner, history, &leaders);
    for (size_t i = 0; i < leaders.count; i++)
        ok = ok && insist(tuner, wave, points_at(&leaders, i), err);
    points_clear(&leaders);
    json_decref(history);
    return ok;
}

static bool propose(Tuner *tuner)
{
    return tuner->screen ? screen_propose(tuner->screen) : search_propose(tuner->search);
}

static bool fill(Tuner *tuner, Wave *wave, Error *err)
{
    for (size_t size = wave_size(tuner); wave->points.count < size && has_budget(tuner) && propose(tuner);)
        if (!add_trial(tuner, wave, err))
            return false;
    if (tuner->variants.failed)
        *err = tuner->variants.failure;
    return !tuner->variants.failed;
}

/* Waits for the trials from `first` to before `end`. If the farm could run none of them, it will not run the next. */
static bool collect(Tuner *tuner, size_t first, size_t end, Error *err)
{
    size_t not_run = 0;

    for (size_t trial = first; trial < end; trial++) {
        while (!(tuner_result(tuner, trial) && tuner_baseline_result(tuner)) && !must_stop(tuner))
            if (!tuner_wait(tuner, err))
                return false;
        tuner_tell(tuner, trial);
        previews_note_trial(tuner, trial);
        not_run += text_equal(json_get_text(tuner_result(tuner, trial), "status"), status_name(STATUS_NOT_RUN));
    }
    if (not_run && not_run == end - first)
        tuner->cut_by = json_get_string(tuner_result(tuner, first), "message");
    return true;
}

/* `told` is how many trials the search knows the end of. */
static bool descend(Tuner *tuner, Wave *wave, size_t *told, Error *err)
{
    PointSet points = {.width = tuner->variants.domain.axes.count};
    bool ok = true;

    for (DescentStage stage = 0; ok && stage <= DESCENT_STAGES && !must_stop(tuner); stage++) {
        ok = send(tuner, wave, err) && collect(tuner, *told, tuner->ids.count, err);
        *told = tuner->ids.count;
        if (stage < DESCENT_STAGES && !must_stop(tuner))
            descent_choose(tuner, stage, &points);
        for (size_t i = 0; i < points.count; i++)
            ok = ok && insist(tuner, wave, points_at(&points, i), err);
        points_clear(&points);
    }
    return ok;
}

/* Each wave waits for the last, since few trials must do, and their builds are mostly there already. */
static bool follow_lessons(Tuner *tuner, Shapes others, Wave *wave, size_t *told, Error *err)
{
    PointSet points = {.width = tuner->variants.domain.axes.count};
    bool ok = true;

    do {
        points_clear(&points);
        ok = send(tuner, wave, err) && collect(tuner, *told, tuner->ids.count, err);
        *told = tuner->ids.count;
        if (ok && has_budget(tuner) && !must_stop(tuner) && *told < MOST_FROM_LESSONS)
            lessons_choose(tuner, others, MIN(wave_size(tuner), MOST_FROM_LESSONS), &points);
        for (size_t i = 0; i < points.count; i++)
            ok = ok && insist(tuner, wave, points_at(&points, i), err);
    } while (ok && points.count);
    points_clear(&points);
    return ok;
}

/* On the simulator a trial costs little more than its compile does. */
static void open_screen(Tuner *tuner)
{
    const Domain *domain = &tuner->variants.domain;

    if (!learns(tuner) || tuner->plan.targets.items->on != TARGET_GPU || !tuner->settings.previews)
        return;
    tuner->screen = screen_new(domain, tuner->search, tuner->settings.seed);
    tuner->nominees.width = domain->axes.count;
    for (size_t trial = 0; trial < tuner->ids.count; trial++)
        previews_note_trial(tuner, trial);
}

static bool await_previews(Tuner *tuner, Error *err)
{
    for (bool done = false; !done && !must_stop(tuner);)
        if (!previews_poll(tuner, &done, err) || (!done && !tuner_wait(tuner, err)))
            return false;
    return true;
}

bool waves_run(Tuner *tuner, Error *err)
{
    size_t told = tuner->ids.count;
    bool warm = learns(tuner) && !told && tuner->settings.warm_start;
    Shapes others = warm ? lessons_read(tuner) : (Shapes){0};
    Wave wave = {0};

    open_screen(tuner);
    if (tuner->settings.strategy != STRATEGY_RANDOM && covers_all(tuner))
        search_from_edges(tuner->search);
    bool ok =
        add_baseline(tuner, &wave, err) &&
        (others.count ? follow_lessons(tuner, others, &wave, &told, err) : !warm || add_leaders(tuner, &wave, err)) &&
        (!learns(tuner) || !tuner->has_only_built_in_axes || descend(tuner, &wave, &told, err));

    for (size_t count = 0, earlier = told; ok && !must_stop(tuner); count++, earlier = tuner->ids.count) {
        bool opens_round = count % BATCHES_PER_ROUND == 0, ends_round = (count + 1) % BATCHES_PER_ROUND == 0;
        ok = fill(tuner, &wave, err) && send(tuner, &wave, err) &&
             (!opens_round || !has_budget(tuner) || previews_ask(tuner, BATCHES_PER_ROUND * wave_size(tuner), err)) &&
             collect(tuner, told, earlier, err) && (!ends_round || !has_budget(tuner) || await_previews(tuner, err));
        told = earlier;
        if (told == tuner->ids.count)
            break;
    }
    while (ok && (!tuner_baseline_result(tuner) || tuner->is_probing) && !tuner->cut_by)
        ok = tuner_wait(tuner, err);
    for (; ok && told < tuner->ids.count; told++)
        tuner_tell(tuner, told);
    VEC_FREE(wave.points);
    return ok;
}
