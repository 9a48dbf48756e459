#include "workflows/tune/tune.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/tables/output.h"
#include "cli/tables/replay.h"
#include "cli/tables/search.h"
#include "cli/tune_options.h"
#include "common/base/file.h"
#include "common/base/log.h"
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

static int tune_suite(const Options *options, int64_t resumed, Error *err)
{
    const char *folder = option_text(options, OPTION_EXPORT);
    TuneRequest request = {.resumed = resumed, .kept = settings_save(options)};
    bool ok = settings_read(options, &request.settings, err) && request_read(options, &request.run, err);
    Tuner *tuner = ok && (!folder || folder_make(folder, err)) ? tune_search(&request, err) : NULL;
    int status = tuner ? conclude(options, tuner, err) : EXIT_WITH_ERROR;

    tune_close(tuner);
    json_decref(request.kept);
    return status;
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

    if (option_text(given, OPTION_REPLAY))
        return tune_table(given, err);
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
