/* Scores a strategy on a recorded space, for bench/tune_replay.py:
 *     tune_search FILE SEEDS BUDGET BATCH NOISE
 * Prints the processor time of a trial in ms, then the mean of optimum / best found after each trial.
 * With noise the search sees each time multiplied by 1 + NOISE x a normal deviate, and is scored on the true time of
 * the point that it believes best. */
#include "plan/search/replay.h"

#include "common/data/fill.h"

#include <math.h>
#include <time.h>

static Recording add_noise(Arena *arena, const Recording *exact, double noise, uint64_t seed)
{
    Recording noisy = *exact;
    Fill factors = {.kind = FILL_NORMAL, .seed = hash_mix(seed + 1), .a = 1, .b = noise};

    noisy.times_ms.items = ARENA_ARRAY(arena, double, exact->times_ms.count);
    fill_range(&factors, DTYPE_F64, 0, exact->times_ms.count, noisy.times_ms.items);
    for (size_t i = 0; i < exact->times_ms.count; i++)
        noisy.times_ms.items[i] *= exact->times_ms.items[i];
    return noisy;
}

static void add_scores(const Recording *exact, const Trials *trials, size_t budget, double *sums)
{
    double optimum = INFINITY, believed = INFINITY, found = INFINITY;

    VEC_FOR_EACH (time, exact->times_ms)
        optimum = fmin(optimum, *time);
    for (size_t i = 0; i < budget; i++) {
        if (i < trials->costs.count && trials->costs.items[i].of[0] < believed) {
            believed = trials->costs.items[i].of[0];
            found = exact->times_ms.items[points_find(&exact->domain.rows, points_at(&trials->points, i))];
        }
        sums[i] += optimum / found;
    }
}

int main(int argc, char **argv)
{
    Arena *arena = arena_new();
    Recording exact;
    Error err = {.text = "usage: tune_search FILE SEEDS BUDGET BATCH NOISE"};

    if (argc != 6 || !recording_load(arena, argv[1], &exact, &err)) {
        fprintf(stderr, "%s\n", err.text);
        return ERROR_INPUT;
    }
    size_t seeds = strtoul(argv[2], NULL, 10), budget = strtoul(argv[3], NULL, 10), batch = strtoul(argv[4], NULL, 10);
    double *sums = ARENA_ARRAY(arena, double, budget);
    clock_t start = clock();
    for (size_t seed = 0; seed < seeds; seed++) {
        Recording noisy = add_noise(arena, &exact, strtod(argv[5], NULL), seed);
        Search *search = search_new(&noisy.domain, STRATEGY_MODEL, 1, seed);
        while (replay_batch(&noisy, search, budget, batch))
            ;
        add_scores(&exact, search_trials(search), budget, sums);
        search_free(search);
    }
    printf("%.3f", 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC / (double)(seeds * budget));
    for (size_t i = 0; i < budget; i++)
        printf(" %.5f", sums[i] / (double)seeds);
    putchar('\n');
    points_clear(&exact.domain.rows);
    arena_free(arena);
    return 0;
}
