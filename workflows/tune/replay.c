#include "workflows/tune/replay.h"

#include "common/base/clock.h"
#include "plan/search/objectives.h"
#include "plan/search/replay.h"

#include <math.h>

bool replay_table(Arena *arena, const char *path, const Settings *settings, Replay *replay, Error *err)
{
    *replay = (Replay){0};
    if (settings->objectives.count != 1 || !text_equal(settings->objectives.items[0], OBJECTIVE_TIME))
        return error_input(err, "a table holds only times, so --replay takes no other --objective");
    if (!recording_load(arena, path, &replay->recording, err))
        return false;
    replay->search = search_new(&replay->recording.domain, settings->strategy, 1, settings->seed);
    double deadline = clock_seconds() + settings->seconds;
    while (replay_batch(&replay->recording, replay->search, settings->budget, MAX(settings->batch, 1)) &&
           clock_seconds() < deadline)
        ;

    const Trials *trials = search_trials(replay->search);
    for (size_t i = 0; i < trials->costs.count; i++)
        replay->best = trials->costs.items[i].of[0] < trials->costs.items[replay->best].of[0] ? i : replay->best;
    replay->has_winner = isfinite(trials->costs.items[replay->best].of[0]);
    replay->effects = effects_estimate(arena, &replay->recording.domain, trials);
    return true;
}

void replay_close(Replay *replay)
{
    search_free(replay->search);
    points_clear(&replay->recording.domain.rows);
}
