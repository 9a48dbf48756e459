#include "results/store/stored_compare.h"

#include "results/judge/compare.h"

static Results results_of(Db *db, Arena *arena, int64_t run)
{
    return db_results(db, arena, "SELECT * FROM result WHERE run = ? ORDER BY position", "i", run);
}

static bool is_whole(Db *db, int64_t run)
{
    return db_number(db, "SELECT state = 'finished' AND NOT not_run FROM run WHERE id = ?", "i", run);
}

static bool is_too_large(Db *db, int64_t base, int64_t latest)
{
    return db_number(db, "SELECT max(done) FROM run WHERE id IN (?, ?)", "ii", base, latest) >
           STORED_COMPARE_MOST_RESULTS;
}

json_t *stored_compare(Db *db, int64_t base, int64_t latest)
{
    if (is_too_large(db, base, latest))
        return NULL;
    Arena *arena = arena_new();
    db_begin_reading(db);
    Evidence evidence = {.rules = rules_default(),
                         .past = standings_of_run(arena, results_of(db, arena, base)),
                         .base = base,
                         .results = results_of(db, arena, latest),
                         .run = latest,
                         .problem = compare_problem(arena, latest, is_whole(db, latest))
                                        ?: compare_problem(arena, base, is_whole(db, base))};
    db_end_reading(db);
    Comparison comparison = compare_start(arena, &evidence);
    compare_judge(arena, &comparison, NULL);
    arena_free(arena);
    return comparison.report;
}

json_t *stored_verdict(Db *db, int64_t run)
{
    if (!run || is_too_large(db, run, run))
        return NULL;
    Arena *arena = arena_new();
    Verdict verdict = verdict_of_run(arena, results_of(db, arena, run), is_whole(db, run));
    json_t *answer = json_object();
    verdict_write(&verdict, answer);
    arena_free(arena);
    return answer;
}
