#include "cli/command.h"

#include "cli/tables/output.h"
#include "cli/tables/search.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "plan/search/objectives.h"
#include "plan/suite/auto_flags.h"
#include "workflows/runs/targets.h"
#include "workflows/tune/history.h"
#include "workflows/tune/replay.h"
#include "workflows/tune/waves.h"
#include "workflows/tune/winner.h"

#include <inttypes.h>

/* A larger domain is sampled, unless the budget could use it up. */
enum { MOST_LISTED = 24000, MOST_CASES_NAMED = 20 };

static Case *choose_case(const Tuner *tuner, Error *err)
{
    Suite *suite = tuner->plan.suites.items[0];
    Case *c = suite->cases.items;
    Strings names = {0};
    const char *flags = option_text(tuner->options, OPTION_FLAGS);

    for (size_t i = 0; i < MIN(suite->cases.count, MOST_CASES_NAMED); i++)
        VEC_PUSH(tuner->arena, names, c[i].name);
    if (suite->cases.count > 1)
        error_input(err, "a search takes one case, and %s has %zu; choose with --case: %s", suite->path,
                    suite->cases.count, strings_join(tuner->arena, names, ", "));
    else if (!c->kernel.grid.count)
        yaml_error(err, c->node,
                   "'%s' has no grid, so none of its variants can be checked, or win; add grid, block and args",
                   c->name);
    else if (flags && !text_equal(flags, "auto"))
        error_input(err, "here --flags takes only 'auto'; list other flags in the suite");
    else
        return c;
    return NULL;
}

static bool choose_target(Tuner *tuner, const char **summary, Error *err)
{
    DeviceChoice on = ON_AUTO;

    if (!option_choice(tuner->options, OPTION_ON, device_choice_names, &on, err))
        return false;
    if (on == ON_NONE)
        return error_input(err, "only a variant that was run and checked can win; use --on sim or --on gpu");
    tuner->client = client_start(tuner->options, NULL, device_choice_names[on], err);
    if (!tuner->client || !targets_choose(tuner->client, tuner->options, on, &tuner->plan, summary, err))
        return false;
    if (tuner->plan.targets.count > 1)
        return error_input(err, "a search takes one --arch and one --toolchain; search each in turn");
    return tuner->plan.targets.items->on != TARGET_NONE ||
           error_input(err, "no GPU runs %s; --on sim searches on the simulator's estimate",
                       tuner->plan.targets.items->arch);
}

static bool open_space(Tuner *tuner, Case *c, Error *err)
{
    const Settings *settings = &tuner->settings;
    Domain *domain = &tuner->variants.domain;
    Rivals rivals = case_rivals(c);
    bool has_limits = false, exhaustive = settings->strategy == STRATEGY_EXHAUSTIVE;
    size_t most = option_text(tuner->options, OPTION_BUDGET) ? 2 * (size_t)settings->budget : 0;

    VEC_FOR_EACH (rival, rivals) {
        has_limits |= rival->limits.count != 0;
        if (rival->auto_flags || option_text(tuner->options, OPTION_FLAGS))
            auto_flags_add(tuner->arena, rival);
    }
    plan_aim(&tuner->plan, tuner->plan.targets.items);
    if (!variants_open(tuner->arena, c, tuner->plan.sizes, tuner->plan.targets.items->on == TARGET_SIM,
                       &tuner->variants, err))
        return false;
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
    tuner->plan.options.times_code_once = true;
    /* Under limits or other objectives, a variant that is slower than the fastest may still win. */
    tuner->plan.options.stops_early =
        settings->objectives.count == 1 && text_equal(settings->objectives.items[0], OBJECTIVE_TIME) && !has_limits;
    return inputs_suite(tuner->plan.inputs, c->suite, err) &&
           (tuner->baseline = tuner_identify(tuner, &tuner->variants.baseline, err)) != NULL;
}

static bool open_run(Tuner *tuner, int64_t resumed, Error *err)
{
    if (resumed)
        return history_resume(tuner, resumed, err);
    return submit_open(&tuner->submission, tuner->client, tuner->options, &tuner->plan,
                       json_pack("{ssso}", "kind", "tune", "search", settings_save(tuner->options)), err);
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

static bool search_case(Tuner *tuner, int64_t resumed, Error *err)
{
    Case *c = choose_case(tuner, err);
    const char *summary = NULL;

    if (!c || !choose_target(tuner, &summary, err) || !open_space(tuner, c, err))
        return false;
    tuner->deadline = clock_seconds() + tuner->settings.seconds;
    bool ok = open_run(tuner, resumed, err);
    tuner->progress = (Progress){.summary = summary, .shown = (int64_t)json_object_size(tuner->results)};
    ok = ok && waves_run(tuner, err) && close_run(tuner, err);
    progress_end(&tuner->progress);
    if (!ok)
        submit_cancel(&tuner->submission, err->text);
    return ok;
}

static void warn(const Tuner *tuner, const Verdict *verdict)
{
    const json_t *baseline = tuner_baseline_result(tuner);
    const char *warning = json_get_text(verdict->ranking.count ? verdict->ranking.items->result : baseline, "warning");

    if (warning)
        log_warning("%s", warning);
    if (tuner->cut_by)
        log_warning("the search is incomplete: %s; `kfarm tune --resume %" PRId64 "` goes on with it", tuner->cut_by,
                    tuner->submission.run);
    else if (!verdict->ranking.count)
        log_warning("no variant both passed its check and has %s",
                    strings_join(tuner->arena, tuner->settings.objectives, " and "));
}

static int conclude(Tuner *tuner, Error *err)
{
    const char *folder = option_text(tuner->options, OPTION_EXPORT);
    Verdict verdict;

    if (!verdict_reach(tuner, &verdict, err))
        return EXIT_WITH_ERROR;
    warn(tuner, &verdict);
    if (option_text(tuner->options, OPTION_JSON)) {
        json_t *answer = summary_json(tuner, &verdict);
        output_json(answer);
        json_decref(answer);
    } else {
        summary_print(tuner, &verdict);
    }
    if (tuner->cut_by || !verdict.ranking.count)
        return tuner->cut_by ? EXIT_INCOMPLETE : EXIT_VARIANT_FAILED;
    return !folder || winner_export(tuner, &verdict, folder, err) ? EXIT_FINE : EXIT_WITH_ERROR;
}

static int tune_suite(const Options *options, int64_t resumed, Error *err)
{
    Tuner *tuner = ARENA_NEW(options->arena, Tuner);
    const char *folder = option_text(options, OPTION_EXPORT);
    int status = EXIT_WITH_ERROR;

    *tuner = (Tuner){.options = options, .arena = options->arena, .asked = json_object(), .results = json_object()};
    signals_catch();
    if (settings_read(options, &tuner->settings, err) && submit_prepare(options, &tuner->plan, err) &&
        (!folder || folder_make(folder, err)) && search_case(tuner, resumed, err))
        status = conclude(tuner, err);
    client_close(tuner->client);
    screen_free(tuner->screen);
    points_clear(&tuner->nominees);
    search_free(tuner->search);
    points_clear(&tuner->variants.domain.rows);
    inputs_free(tuner->plan.inputs);
    json_decref(tuner->baseline);
    json_decref(tuner->asked);
    json_decref(tuner->results);
    return status;
}

static int tune(const Options *given, Error *err)
{
    Options options = *given;
    int64_t resumed = 0;

    if (option_text(given, OPTION_REPLAY))
        return replay_command(given, err);
    if (option_text(given, OPTION_RESUME) && !(resumed = settings_restore(&options, err)))
        return EXIT_WITH_ERROR;
    if (options.operands.count)
        return tune_suite(&options, resumed, err);
    error_input(err, "`kfarm tune` needs a suite, --resume RUN or --replay FILE; for example: %s",
                command_tune.example);
    return EXIT_WITH_ERROR;
}

const Command command_tune = {
    .name = "tune",
    .operands = "[SUITE]",
    .summary = "Search a case's params, flags, backends and passes for its best correct variant.",
    .example = "kfarm tune suite.yaml --budget 60 --flags auto --export tuned",
    .options = "budget time objective strategy seed batch no-warm-start no-previews resume export replay flags on "
               "sizes arch toolchain "
               "backend checks device case set jobs timeout label commit branch db farm tag priority wait config json",
    .most_operands = 1,
    .run = tune,
};
