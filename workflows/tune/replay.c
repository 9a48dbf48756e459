#include "workflows/tune/replay.h"

#include "cli/command.h"
#include "cli/tables/output.h"
#include "cli/tables/search.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "plan/search/objectives.h"
#include "plan/search/replay.h"

#include <math.h>

static json_t *describe_trial(const Recording *recording, const Trials *trials, size_t trial)
{
    return json_pack("{soso}", "params", recording_params(recording, points_at(&trials->points, trial)), "time_us",
                     json_figure(1000 * trials->costs.items[trial].of[0]));
}

static void print_json(const Recording *recording, const Trials *trials, json_t *best, Effects effects)
{
    json_t *tried = json_array();

    for (size_t i = 0; i < trials->costs.count; i++)
        json_array_append_new(tried, describe_trial(recording, trials, i));
    json_t *answer = json_pack("{snsIsO?snsoso}", "run", "evaluations", (json_int_t)trials->costs.count, "best", best,
                               "baseline", "effects", effects_json(effects), "trials", tried);
    output_json(answer);
    json_decref(answer);
}

static void print_text(Arena *arena, const Recording *recording, const Trials *trials, size_t best, Effects effects)
{
    Text text = {0};

    printf("Tried %zu of %zu rows.\n", trials->costs.count, recording->times_ms.count);
    summary_print_effects(arena, effects);
    text_printf(&text, "\nBest: %.6g us, at trial %zu:", 1000 * trials->costs.items[best].of[0], best + 1);
    for (size_t i = 0; i < recording->domain.axes.count; i++) {
        const DomainAxis *axis = &recording->domain.axes.items[i];
        text_printf(&text, " %s=%s", axis->name, axis->labels.items[points_at(&trials->points, best)[i]]);
    }
    text_add(&text, "\n");
    output_safely(stdout, text.data);
    text_free(&text);
}

static int report(const Options *options, const Recording *recording, const Trials *trials)
{
    Effects effects = effects_estimate(options->arena, &recording->domain, trials);
    size_t best = 0;

    for (size_t i = 0; i < trials->costs.count; i++)
        best = trials->costs.items[i].of[0] < trials->costs.items[best].of[0] ? i : best;
    json_t *winner = isfinite(trials->costs.items[best].of[0]) ? describe_trial(recording, trials, best) : NULL;
    int status = winner ? EXIT_FINE : EXIT_VARIANT_FAILED;
    if (!winner)
        log_warning("all %zu trials failed", trials->costs.count);
    if (option_text(options, OPTION_JSON))
        print_json(recording, trials, winner, effects);
    else if (winner)
        print_text(options->arena, recording, trials, best, effects);
    json_decref(winner);
    return status;
}

static bool check_options(const Options *options, const Settings *settings, Error *err)
{
    if (options->operands.count || option_text(options, OPTION_RESUME) || option_text(options, OPTION_EXPORT))
        return error_input(err, "--replay searches a table, so it takes no suite, --resume or --export");
    return (settings->objectives.count == 1 && text_equal(settings->objectives.items[0], OBJECTIVE_TIME)) ||
           error_input(err, "a table holds only times, so --replay takes no other --objective");
}

int replay_command(const Options *options, Error *err)
{
    Settings settings;
    Recording recording = {0};
    int status = EXIT_WITH_ERROR;

    if (settings_read(options, &settings, err) && check_options(options, &settings, err) &&
        recording_load(options->arena, option_text(options, OPTION_REPLAY), &recording, err)) {
        Search *search = search_new(&recording.domain, settings.strategy, 1, settings.seed);
        double deadline = clock_seconds() + settings.seconds;
        while (replay_batch(&recording, search, settings.budget, MAX(settings.batch, 1)) && clock_seconds() < deadline)
            ;
        status = report(options, &recording, search_trials(search));
        search_free(search);
    }
    points_clear(&recording.domain.rows);
    return status;
}
