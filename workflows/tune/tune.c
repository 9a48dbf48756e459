#include "workflows/tune/tune.h"

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "plan/search/objectives.h"
#include "workflows/runs/targets.h"
#include "workflows/tune/history.h"
#include "workflows/tune/survey.h"
#include "workflows/tune/waves.h"

/* A larger domain is sampled, unless the budget could use it up. */
enum { MOST_LISTED = 24000, MOST_CASES_NAMED = 20 };

static Case *choose_case(const Tuner *tuner, Error *err)
{
    Suite *suite = tuner->plan.suites.items[0];
    Case *c = suite->cases.items;
    Strings names = {0};

    for (size_t i = 0; i < MIN(suite->cases.count, MOST_CASES_NAMED); i++)
        VEC_PUSH(tuner->arena, names, c[i].name);
    if (suite->cases.count > 1)
        error_input(err, "a search takes one case, and %s has %zu; choose with --case: %s", suite->path,
                    suite->cases.count, strings_join(tuner->arena, names, ", "));
    else if (!c->kernel.grid.count)
        yaml_error(err, c->node,
                   "'%s' has no grid, so none of its variants can be checked, or win; give it grid, block and args in "
                   "a suite, which `kfarm init` can write",
                   c->name);
    else
        return c;
    return NULL;
}

static bool choose_target(Tuner *tuner, const char **summary, Error *err)
{
    if (tuner->request->on == ON_NONE)
        return error_input(err, "only a variant that was run and checked can win; use --on sim or --on gpu");
    tuner->client = client_start(tuner->request, err);
    if (!tuner->client || !targets_choose(tuner->client, tuner->request, &tuner->plan, summary, err))
        return false;
    if (tuner->plan.targets.count > 1)
        return error_input(err, "a search takes one --arch and one --toolchain; search each in turn");
    return tuner->plan.targets.items->on != TARGET_NONE ||
           error_input(err, "no GPU runs %s; --on sim searches on the simulator's estimate",
                       tuner->plan.targets.items->arch);
}

static bool open_variants(Tuner *tuner, Case *c, Error *err)
{
    return variants_open(tuner->arena, c, tuner->plan.sizes, tuner->plan.targets.items->on == TARGET_SIM,
                         &tuner->variants, err);
}

static bool open_case(Tuner *tuner, Case *c, Error *err)
{
    const Strings *objectives = &tuner->settings.objectives;
    Rivals rivals = case_rivals(c);
    bool has_limits = false;

    VEC_FOR_EACH (rival, rivals)
        has_limits |= rival->limits.count != 0;
    plan_aim(&tuner->plan, tuner->plan.targets.items);
    tuner->plan.options.times_code_once = tuner->plan.options.clears_answers = true;
    /* Under limits or other objectives, a variant that is slower than the fastest may still win. */
    tuner->plan.options.stops_early =
        objectives->count == 1 && text_equal(objectives->items[0], OBJECTIVE_TIME) && !has_limits;
    return open_variants(tuner, c, err) && inputs_suite(tuner->plan.inputs, c->suite, err) &&
           (tuner->baseline = tuner_identify(tuner, &tuner->variants.baseline, err)) != NULL;
}

static bool open_run(Tuner *tuner, const TuneRequest *request, Error *err)
{
    if (request->resumed)
        return history_resume(tuner, request->resumed, err);
    return tuner->submission.run || submit_open(&tuner->submission, tuner->client, tuner->request, &tuner->plan,
                                                json_pack("{sssO}", "kind", "tune", "search", request->kept), err);
}

/* A run that is resumed must stay as it is until its space is known to be the same. */
static bool add_built_in_axes(Tuner *tuner, const TuneRequest *request, Case *c, Error *err)
{
    return !survey_is_wanted(tuner) ||
           ((request->resumed || (open_run(tuner, request, err) && waves_send_baseline(tuner, err))) &&
            survey_add_axes(tuner, err) && open_variants(tuner, c, err));
}

static bool open_space(Tuner *tuner, const Case *c, Error *err)
{
    const Settings *settings = &tuner->settings;
    Domain *domain = &tuner->variants.domain;
    bool exhaustive = settings->strategy == STRATEGY_EXHAUSTIVE;
    size_t most = settings->budget_is_chosen ? 2 * (size_t)settings->budget : 0;

    domain_try_listing(domain, exhaustive ? MAX_RUN_VARIANTS : MAX(most, MOST_LISTED));
    if (tuner->variants.failed) {
        *err = tuner->variants.failure;
        return false;
    }
    if (exhaustive && !domain->is_listed)
        return yaml_error(err, c->node,
                          "'%s' has up to %.3g variants, too many to list; leave out --strategy exhaustive", c->name,
                          domain_product(domain));
    tuner->search = search_new(domain, settings->strategy, settings->objectives.count, settings->seed);
    return true;
}

/* What is still under way when the time is up is dropped. */
static bool close_run(Tuner *tuner, Error *err)
{
    if (tuner->cut_by) {
        submit_cancel(&tuner->submission, tuner->cut_by);
        return true;
    }
    json_t *answer = client_post(tuner->client, client_run_path(tuner->submission.run, "close").text, NULL, err);
    bool ok = answer && tuner_poll(tuner, err);
    json_decref(answer);
    return ok;
}

static bool search_case(Tuner *tuner, const TuneRequest *request, Error *err)
{
    Case *c = choose_case(tuner, err);
    const char *summary = NULL;

    if (!c || !choose_target(tuner, &summary, err) || !open_case(tuner, c, err))
        return false;
    tuner->deadline = clock_seconds() + tuner->settings.seconds;
    bool ok = add_built_in_axes(tuner, request, c, err) && open_space(tuner, c, err) && open_run(tuner, request, err);
    if ((tuner->watcher = request->run.watcher)) {
        tuner->watcher->summary = summary;
        tuner->watcher->shown = (int64_t)json_object_size(tuner->results);
    }
    ok = ok && waves_run(tuner, err) && close_run(tuner, err);
    if (tuner->watcher)
        tuner->watcher->end(tuner->watcher);
    if (!ok)
        submit_cancel(&tuner->submission, err->text);
    return ok;
}

Tuner *tune_search(const TuneRequest *request, Error *err)
{
    Tuner *tuner = ARENA_NEW(request->run.arena, Tuner);

    *tuner = (Tuner){.request = &request->run,
                     .arena = request->run.arena,
                     .settings = request->settings,
                     .asked = json_object(),
                     .results = json_object()};
    signals_catch();
    if (submit_prepare(tuner->request, &tuner->plan, err) && search_case(tuner, request, err))
        return tuner;
    tune_close(tuner);
    return NULL;
}

void tune_close(Tuner *tuner)
{
    if (!tuner)
        return;
    client_close(tuner->client);
    screen_free(tuner->screen);
    points_clear(&tuner->nominees);
    search_free(tuner->search);
    points_clear(&tuner->variants.domain.rows);
    inputs_free(tuner->plan.inputs);
    json_decref(tuner->baseline);
    json_decref(tuner->asked);
    json_decref(tuner->results);
}
