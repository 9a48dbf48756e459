#include "workflows/regress/commit_range.h"

#include "common/base/text.h"
#include "tests/unit.h"

enum { COMMITS = 120, HISTORIES = 300 };

/* Commit 0 is the good end, and each has parents of lower numbers. */
typedef struct {
    int parents[COMMITS][2]; /* the second is -1 unless it is a merge */
    bool is_bad[COMMITS], is_reached[COMMITS];
} History;

static History make_history(unsigned *seed)
{
    History history = {.is_reached[COMMITS - 1] = true};

    for (int i = 1; i < COMMITS; i++) {
        history.parents[i][0] = i - 1 - rand_r(seed) % MIN(i, 3);
        history.parents[i][1] = history.parents[i][0] < i - 1 && rand_r(seed) % 2 ? i - 1 : -1;
    }
    for (int i = COMMITS - 1; i > 0; i--)
        for (int side = 0; side < 2 && history.parents[i][side] >= 0; side++)
            history.is_reached[history.parents[i][side]] |= history.is_reached[i];
    return history;
}

static CommitRange range_of(Arena *arena, const History *history)
{
    Text listing = {0};

    for (int i = COMMITS - 1; i > 0; i--) {
        if (!history->is_reached[i])
            continue;
        text_printf(&listing, "%d %d", i, history->parents[i][0]);
        text_printf(&listing, history->parents[i][1] < 0 ? "\n" : " %d\n", history->parents[i][1]);
    }
    return commit_range_read(arena, text_finish(&listing, arena), "0");
}

static int plant(History *history, unsigned *seed)
{
    int planted = 1 + rand_r(seed) % (COMMITS - 1);

    while (!history->is_reached[planted])
        planted++;
    for (int i = planted; i < COMMITS; i++)
        history->is_bad[i] = i == planted || history->is_bad[history->parents[i][0]] ||
                             (history->parents[i][1] >= 0 && history->is_bad[history->parents[i][1]]);
    return planted;
}

static int number_of(const Commit *commit)
{
    return (int)strtol(commit->id, NULL, 10);
}

/* In every other history, a fifth of the commits tell nothing. */
TEST(the_planted_commit_is_found_among_merges_or_is_a_suspect)
{
    for (unsigned round = 0; round < HISTORIES; round++) {
        Arena *arena = arena_new();
        unsigned seed = round, tries = 0;
        History history = make_history(&seed);
        int planted = plant(&history, &seed);
        CommitRange range = range_of(arena, &history);
        bool is_suspect = false;
        for (Commit *commit; (commit = commit_range_next(&range)); tries++)
            commit_range_mark(&range, commit,
                              round % 2 && rand_r(&seed) % 5 == 0 ? SIDE_UNTOLD
                              : history.is_bad[number_of(commit)] ? SIDE_BAD
                                                                  : SIDE_GOOD);
        Commits suspects = commit_range_suspects(&range);
        VEC_FOR_EACH (commit, suspects) {
            is_suspect |= number_of(*commit) == planted;
            assert_true(*commit == range.bad || (*commit)->side == SIDE_UNTOLD);
        }
        assert_true(is_suspect && !history.is_bad[number_of(commit_range_last_good(&range))]);
        assert_true(round % 2 || (suspects.count == 1 && tries <= 10));
        arena_free(arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_planted_commit_is_found_among_merges_or_is_a_suspect)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
