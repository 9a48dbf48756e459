#include "results/store/stored_compare.h"

#include "results/judge/compare.h"
#include "results/judge/provenance.h"
#include "results/store/store.h"

#include <math.h>

/* Its results have what pairs them, their two times, and as `rest` everything else that a rule looks at first. */
static json_t *read_outline(Db *db, int64_t id)
{
    json_t *run = store_run(db, id);

    if (!run)
        return NULL;
    json_set_bool(run, "complete",
                  text_equal(json_get_text(run, "state"), "finished") && !json_get_int(run, "not_run"));
    json_object_set_new(
        run, "results",
        db_rows(
            db,
            "SELECT id, suite, \"case\", variant, arch, entry, toolchain, status, compile_ms, time_us, time_from, "
            "json_array(expected, registers, spill_stores, spill_loads, stack_bytes, shared_bytes, "
            "CAST(occupancy * 1e9 AS INTEGER), resources_from, device, sizes, timing, iif(disturbed, id, 0)) AS rest "
            "FROM result WHERE run = ? ORDER BY position",
            "i", id));
    return run;
}

static size_t count_timed(Db *db, int64_t run)
{
    return (size_t)db_number(db, "SELECT count(*) FROM result WHERE run = ? AND samples_us <> '[]'", "i", run);
}

static bool is_measured(const json_t *result)
{
    return text_equal(json_get_text(result, "time_from"), "gpu");
}

static bool has_time_moved(const Rules *rules, const Pair *pair)
{
    double effect = json_get_figure(pair->new, "time_us") / json_get_figure(pair->old, "time_us") - 1;

    return is_measured(pair->new) && !(fabs(effect) < rules->step[METRIC_TIME_US]);
}

/* Whether the outlines alone get the verdict that the whole results would. */
static bool is_quiet(const Rules *rules, const Pair *pair)
{
    Finding compile = rules_judge(rules, METRIC_COMPILE_MS, pair->old, pair->new);

    return results_agree(pair->old, pair->new, "rest") && results_agree(pair->old, pair->new, "status") &&
           results_agree(pair->old, pair->new, "time_from") && !has_time_moved(rules, pair) && !compile.left_out &&
           compile.move != MOVE_WORSE && compile.move != MOVE_BETTER;
}

/* The outline, and all else that compare.c, rules.c and provenance.c read of a result. */
static json_t *read_whole(Db *db, json_t *outline, bool with_samples)
{
    int64_t id = json_get_int(outline, "id");
    json_t *whole =
        db_row(db,
               "SELECT run, position, rival, params, flags, passes, backend, sizes, device, expected, registers, "
               "spill_stores, spill_loads, stack_bytes, shared_bytes, occupancy, resources_from, timing, "
               "disturbed, grid, block, code_hash, ptx_hash, source_hash, headers_hash, toolchain_hash, "
               "driver, device_uuid, host, kfarm_version FROM result WHERE id = ?",
               "i", id);
    json_t *samples = with_samples ? db_row(db, "SELECT samples_us FROM result WHERE id = ?", "i", id) : NULL;

    json_object_update(whole, outline);
    json_object_update_new(whole, samples);
    return whole;
}

/* One at a time, so that the whole results use the same memory again. */
static void judge(Arena *arena, Db *db, Comparison *comparison, const Pair *outlines)
{
    bool quiet = outlines->old && outlines->new &&is_quiet(&comparison->rules, outlines);
    bool moved = !quiet && has_time_moved(&comparison->rules, outlines);
    Pair pair = quiet ? (Pair){json_incref(outlines->old), json_incref(outlines->new)}
                      : (Pair){read_whole(db, outlines->old, moved), read_whole(db, outlines->new, moved)};

    if (quiet && is_measured(pair.new))
        json_object_del(pair.new, "time_us");
    comparison->pairs = (Pairs){&pair, 1, 1};
    compare_judge(arena, comparison);
    comparison->pairs = (Pairs){0};
    json_decref(pair.old);
    json_decref(pair.new);
}

json_t *stored_compare(Db *db, int64_t base, int64_t latest)
{
    if (db_number(db, "SELECT max(done) FROM run WHERE id IN (?, ?)", "ii", base, latest) > STORED_COMPARE_MOST_RESULTS)
        return NULL;
    db_begin_reading(db);
    Arena *arena = arena_new();
    json_t *old = read_outline(db, base), *new = read_outline(db, latest);
    Rules rules = rules_default();
    Comparison comparison = compare_start(arena, &rules, old, new);
    Pairs pairs = comparison.pairs;

    comparison.rules.timed_pairs = count_timed(db, latest);
    VEC_FOR_EACH (pair, pairs)
        judge(arena, db, &comparison, pair);
    db_end_reading(db);
    json_decref(old);
    json_decref(new);
    arena_free(arena);
    return comparison.report;
}
