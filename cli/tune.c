#include "workflows/tune/tune.h"
#include "cli/capture.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/capture.h"
#include "cli/tables/output.h"
#include "cli/tables/replay.h"
#include "cli/tables/search.h"
#include "cli/tune_options.h"
#include "cli/tune_shapes.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/path.h"
#include "plan/search/objectives.h"
#include "workflows/tune/winner.h"

#include <inttypes.h>

static void warn(const Tuner *tuner, const Ranking *ranking)
{
    const json_t *baseline = tuner_baseline_result(tuner);
    const char *warning =
        json_get_text(ranking->contenders.count ? ranking->contenders.items->result : baseline, "warning");

    if (warning)
        log_warning("%s", warning);
    if (tuner->cut_by)
        log_warning("the search is incomplete: %s; `kfarm tune --resume %" PRId64 "` goes on with it", tuner->cut_by,
                    tuner->submission.run);
    else if (!ranking->contenders.count)
        log_warning("no variant both passed its check and has %s",
                    strings_join(tuner->arena, tuner->settings.objectives, " and "));
    if (!ranking->contenders.count && result_no_estimate_remark(baseline))
        log_warning("the baseline has %s", result_no_estimate_remark(baseline));
}

static int conclude(const Options *options, Tuner *tuner, Error *err)
{
    const char *folder = option_text(options, OPTION_EXPORT);
    Ranking ranking;

    if (!ranking_make(tuner, &ranking, err))
        return EXIT_WITH_ERROR;
    warn(tuner, &ranking);
    if (option_text(options, OPTION_JSON)) {
        json_t *answer = summary_json(tuner, &ranking);
        output_json(answer);
        json_decref(answer);
    } else {
        summary_print(tuner, &ranking);
    }
    VerdictKind verdict = ranking_verdict(tuner, &ranking);
    if (verdict != VERDICT_CLEAN)
        return exit_status_of(verdict);
    return !folder || winner_export(tuner, &ranking, folder, err) ? EXIT_FINE : EXIT_WITH_ERROR;
}

/* `capture` is that of the program that was just run, or NULL. */
static int make_plan(const Options *options, const TuneRequest *request, TunedCases cases, const Capture *capture,
                     Strings program, Error *err)
{
    const char *plan = option_text(options, OPTION_EXPORT);

    if (request->settings.objectives.count > 1 || !text_equal(request->settings.objectives.items[0], OBJECTIVE_TIME)) {
        error_input(err, "a plan holds the fastest variants, so it takes no --objective");
        return EXIT_WITH_ERROR;
    }
    if (!planner_tune(request, cases, plan, err))
        return EXIT_WITH_ERROR;
    plan_print(options->arena, cases, capture ? capture->gpu_us : 0, plan, program);
    if (option_text(options, OPTION_JSON)) {
        json_t *answer = plan_json(cases, plan);
        output_json(answer);
        json_decref(answer);
    }
    return EXIT_FINE;
}

static int search(const Options *options, const TuneRequest *request, Error *err)
{
    const char *folder = option_text(options, OPTION_EXPORT);
    Tuner *tuner = !folder || folder_make(folder, err) ? tune_search(request, err) : NULL;
    int status = tuner ? conclude(options, tuner, err) : EXIT_WITH_ERROR;

    tune_close(tuner);
    return status;
}

static int tune_suite(const Options *options, int64_t resumed, const Capture *capture, Strings program, Error *err)
{
    TuneRequest request = {.resumed = resumed, .kept = settings_save(options)};
    TunedCases captured = {0};
    bool ok = settings_read(options, &request.settings, err) && request_read(options, &request.run, err) &&
              (resumed || !option_text(options, OPTION_EXPORT) || planner_list_cases(&request.run, &captured, err));
    int status = !ok              ? EXIT_WITH_ERROR
                 : captured.count ? make_plan(options, &request, captured, capture, program, err)
                                  : search(options, &request, err);

    json_decref(request.kept);
    return status;
}

static bool check_program_options(const Options *options, Error *err)
{
    Settings settings;

    if (!options->operands.count || option_text(options, OPTION_RESUME) || option_text(options, OPTION_REPLAY) ||
        option_text(options, OPTION_EXPORT) || option_text(options, OPTION_JSON))
        return error_input(err, "-o is for a program, and goes with no --export, --resume, --replay or --json; for "
                                "example: kfarm tune -o tuned -- ./solver input.dat");
    return settings_read(options, &settings, err);
}

/* Unless a database or a farm is named, its runs are kept with the capture. */
static int tune_program(const Options *given, Error *err)
{
    Options options = *given;
    Arena *arena = given->arena;
    const char *folder = option_text(given, OPTION_OUTPUT);
    Capture capture;

    if (!check_program_options(given, err) || !capture_from_options(given, &capture, err))
        return EXIT_WITH_ERROR;
    if (capture.status)
        return status_of_program(capture.status);
    if (!capture.suite)
        return EXIT_VARIANT_FAILED;
    options.operands = (Strings){&capture.suite, 1, 1};
    VEC_PUSH(arena, options.values[OPTION_EXPORT], path_join(arena, folder, "plan"));
    if (!option_text(given, OPTION_DB) && !option_text(given, OPTION_FARM))
        VEC_PUSH(arena, options.values[OPTION_DB], path_join(arena, folder, "kfarm.db"));
    return tune_suite(&options, 0, &capture, given->operands, err);
}

static int tune_table(const Options *options, Error *err)
{
    Settings settings;
    Replay replay = {0};

    if (options->operands.count || option_text(options, OPTION_RESUME) || option_text(options, OPTION_EXPORT)) {
        error_input(err, "--replay searches a table, so it takes no suite, --resume or --export");
        return EXIT_WITH_ERROR;
    }
    bool ok = settings_read(options, &settings, err) &&
              replay_table(options->arena, option_text(options, OPTION_REPLAY), &settings, &replay, err);
    if (ok)
        replay_print(options->arena, &replay, option_text(options, OPTION_JSON) != NULL);
    replay_close(&replay);
    return !ok ? EXIT_WITH_ERROR : replay.has_winner ? EXIT_FINE : EXIT_VARIANT_FAILED;
}

static int tune(const Options *given, Error *err)
{
    Options options = *given;
    int64_t resumed = 0;

    if (option_text(given, OPTION_OUTPUT))
        return tune_program(given, err);
    if (given->operands.count > 1 || option_text(given, OPTION_TOP) || option_text(given, OPTION_KERNEL) ||
        option_text(given, OPTION_SKIP)) {
        error_input(err,
                    "`kfarm tune` takes one suite, or -o and a program: kfarm tune -o tuned -- ./solver input.dat");
        return EXIT_WITH_ERROR;
    }
    if (option_text(given, OPTION_REPLAY))
        return tune_table(given, err);
    if (option_text(given, OPTION_RESUME) && !(resumed = settings_restore(&options, err)))
        return EXIT_WITH_ERROR;
    Strings shapes = options.operands.count && !resumed ? tune_shapes_selected(&options) : (Strings){0};
    if (shapes.count)
        return tune_shapes(&options, shapes, err);
    if (options.operands.count)
        return tune_suite(&options, resumed, NULL, (Strings){0}, err);
    error_input(err, "`kfarm tune` needs a suite, --resume RUN or --replay FILE; for example: %s",
                command_tune.example);
    return EXIT_WITH_ERROR;
}

const Command command_tune = {
    .name = "tune",
    .operands = "[SUITE | -o DIR -- PROGRAM [ARG...]]",
    .summary = "Search for the fastest correct variant of a kernel, or of each kernel of a whole program.",
    .example = "kfarm tune suite.yaml --budget 60 --flags auto --export tuned",
    .options = "budget time objective strategy seed batch no-warm-start no-previews resume export replay flags on "
               "sizes arch toolchain "
               "backend checks device counters case set jobs timeout label commit branch db farm tag priority wait "
               "config json "
               "output top kernel skip",
    .most_operands = SIZE_MAX,
    .run = tune,
};
