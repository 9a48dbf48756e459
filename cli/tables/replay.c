#include "cli/tables/replay.h"

#include "cli/tables/output.h"
#include "cli/tables/search.h"
#include "common/base/log.h"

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

void replay_print(Arena *arena, const Replay *replay, bool as_json)
{
    const Trials *trials = search_trials(replay->search);
    json_t *winner = replay->has_winner ? describe_trial(&replay->recording, trials, replay->best) : NULL;

    if (!winner)
        log_warning("all %zu trials failed", trials->costs.count);
    if (as_json)
        print_json(&replay->recording, trials, winner, replay->effects);
    else if (winner)
        print_text(arena, &replay->recording, trials, replay->best, replay->effects);
    json_decref(winner);
}
