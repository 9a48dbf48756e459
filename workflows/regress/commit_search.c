#include "workflows/regress/commit_search.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "results/judge/change.h"
#include "results/judge/time_rule.h"
#include "workflows/regress/broken_commits.h"
#include "workflows/regress/commit_range.h"
#include "workflows/runs/git.h"

#include <math.h>
#include <string.h>

enum { MOST_COMMITS = 100000, MOST_STEPS_INWARDS = 8, MOST_SHUNNED_TRIES = 3 };

typedef struct {
    Arena *arena;
    CommitBuilder *builder;
    const CommitQuestion *question;
    const char *checkout;
    Metric metric;
    CommitRange range;
    json_t *old, *new; /* the followed variant's results at the two ends; NULL if no variant changed */
    Move move;         /* from end to end */
    double step;       /* the least move that makes a commit bad */
    bool follows_outputs;
    json_t *results; /* by commit */
    json_t *tried;
    unsigned shunned_failures;
    const char *lost_end; /* why an end gave way to a commit further in, or NULL */
} Search;

static bool is_estimate(const json_t *result)
{
    return text_equal(json_get_text(result, "time_from"), "model");
}

static json_t *figure_of(const Search *search, const json_t *result)
{
    return json_object_get(result, search->follows_outputs ? "digest" : metric_names[search->metric]) ?: json_null();
}

/* Whether it says anything about the metric. */
static bool tells(const Search *search, const json_t *result)
{
    Result typed = result_from_json(result);

    if (!json_is_object(result) || !result_tried(&typed))
        return false;
    return search->metric == METRIC_STATUS        ? true
           : search->metric == METRIC_CHECK       ? !result_failed(&typed)
           : search->metric == METRIC_PTXAS_NOTES ? typed.code_hash != NULL
                                                  : json_is_number(figure_of(search, result));
}

/* The variant may have had another name, and is known to be the same. The caller frees it. */
static json_t *renamed_as(const json_t *old, const json_t *new)
{
    static const char *const names[] = {"suite", "case", "rival", "params", "flags", "passes", "backend", "variant"};
    json_t *copy = json_deep_copy(old);

    for (size_t i = 0; i < COUNT_OF(names); i++)
        json_object_set(copy, names[i], json_object_get(new, names[i]));
    return copy;
}

/* `new` is of the commit that was built last, which a second look may need. The judge leaves estimated times alone,
 * but they are exact enough to follow. */
static bool judge(Search *search, const json_t *old, const json_t *new, double step, Move *move, Error *err)
{
    Lineup *lineup = &search->builder->lineup;
    Comparison comparison;

    if (search->metric == METRIC_TIME_US && is_estimate(old) && is_estimate(new)) {
        bool is_alike = json_equal(json_object_get(old, "sizes"), json_object_get(new, "sizes"));
        *move = is_alike ? rules_move(json_get_figure(new, "time_us") / json_get_figure(old, "time_us") - 1, step)
                         : MOVE_GAP;
        return true;
    }
    json_t *before = renamed_as(old, new), *olds = lineup_only(lineup, before);
    json_decref(before);
    lineup->rules.step[search->metric] = step;
    if (!lineup_compare(lineup, olds, lineup_only(lineup, new), &comparison, err))
        return false;
    const Change *change = lineup_worst(&comparison);
    *move = change                    ? change_is_open(change->json) ? MOVE_WORSE : MOVE_BETTER
            : lineup_gap(&comparison) ? MOVE_GAP
                                      : MOVE_NONE;
    return true;
}

static const char *complaint_of(Arena *arena, const json_t *result, const Error *why)
{
    return !json_is_object(result) ? why->text : json_get_text(result, "message") ?: arena_printf(arena, "its status is %s", json_get_string(result, "status"));
}

/* Only a commit that needed a build of its own is listed. */
static json_t *build(Search *search, const char *commit, const json_t *wanted, Error *why, Error *err)
{
    unsigned builds = search->builder->builds;

    error_input(why, "it does not have the variant");
    json_t *results = commit_builder_build(search->builder, commit, wanted, why, err);
    if (results && search->builder->builds > builds) {
        json_t *entry = json_pack("{ss}", "commit", commit);
        git_describe_commit(search->arena, search->checkout, commit, entry);
        json_array_append_new(search->tried, entry);
        if (search->question->tells_progress)
            log_info("built %.12s %s", commit, json_get_string(entry, "subject"));
    }
    return results;
}

static bool any_tells(const Search *search, const json_t *results, bool may_fail_to_compile)
{
    JSON_FOR_EACH (result, results)
        if (tells(search, result) && (may_fail_to_compile || result_from_json(result).status != STATUS_COMPILE_ERROR))
            return true;
    return false;
}

/* Takes the first of `commits` that builds. A bad end that does not may be the very thing that is looked for. */
static json_t *build_end(Search *search, Strings commits, const json_t *wanted, bool is_bad, const char **end,
                         Error *err)
{
    Error why;

    for (size_t i = 0; i < MIN(commits.count, MOST_STEPS_INWARDS); i++) {
        json_t *results = build(search, *end = commits.items[i], wanted, &why, err);
        if (!results || any_tells(search, results, is_bad))
            return results;
        const json_t *result = json_array_get(results, 0);
        json_object_set(search->results, *end, (json_t *)result ?: json_null());
        if (!i)
            search->lost_end =
                arena_printf(search->arena, "the %s commit %.12s gives no figure for %s: %s", is_bad ? "bad" : "good",
                             *end, metric_names[search->metric], complaint_of(search->arena, result, &why));
    }
    error_input(err, "%s", search->lost_end);
    return NULL;
}

static bool read_range(Search *search, const char *good, const char *bad, Error *err)
{
    const char *listing = git_ask(search->arena, search->checkout,
                                  GIT_ARGS("rev-list", "--topo-order", "--parents",
                                           arena_printf(search->arena, "--max-count=%d", MOST_COMMITS), bad,
                                           arena_printf(search->arena, "^%s", good), "--"),
                                  err);

    if (!listing)
        return false;
    if (!*listing)
        return error_input(err, "%.12s has no commit that %.12s lacks; give the older commit first, as GOOD..BAD", bad,
                           good);
    search->range = commit_range_read(search->arena, listing, good);
    return search->range.commits.count < MOST_COMMITS ||
           error_input(err, "the range is over the limit of %d commits; give a later good one", MOST_COMMITS);
}

/* From the bad end back to the good one, by first parents. */
static Strings main_line(const CommitRange *range)
{
    Strings line = {0};

    for (const Commit *commit = range->bad; commit && commit->is_in_range;
         commit = commit->parents.count ? commit->parents.items[0] : NULL)
        VEC_PUSH(range->arena, line, commit->id);
    return line;
}

static bool outputs_differ(const json_t *old, const json_t *new)
{
    Result before = result_from_json(old), after = result_from_json(new);

    return rules_outputs_changed(&before, &after);
}

/* Of several variants, it follows the first that got worse, or else the first that got better. */
static bool choose_variant(Search *search, const json_t *olds, const json_t *news, bool *has_gap, Error *err)
{
    JSON_FOR_EACH (new, news) {
        json_t *old = json_array_get(olds, new_index);
        Move move = MOVE_NONE;
        if (tells(search, old) && tells(search, new) &&
            !judge(search, old, new, rules_exact().step[search->metric], &move, err))
            return false;
        bool by_outputs = search->metric == METRIC_STATUS && move == MOVE_NONE && outputs_differ(old, new);
        *has_gap |= move == MOVE_GAP;
        if (move == MOVE_WORSE || (!search->new && (move == MOVE_BETTER || by_outputs))) {
            search->old = old;
            search->new = new;
            search->move = by_outputs ? MOVE_WORSE : move;
            search->follows_outputs = by_outputs;
        }
        if (move == MOVE_WORSE)
            break;
    }
    return true;
}

static bool check_ends(Search *search, bool *has_gap, Error *err)
{
    const CommitQuestion *question = search->question;
    const char *good, *bad;
    Strings upwards = {0};
    Error unused;

    if (!read_range(search, question->good, question->bad, err))
        return false;
    Strings downwards = main_line(&search->range);
    json_t *news = build_end(search, downwards, question->wanted, true, &bad, err);
    VEC_PUSH(search->arena, upwards, question->good);
    for (size_t i = downwards.count; news && i-- > 0 && !text_equal(downwards.items[i], bad);)
        VEC_PUSH(search->arena, upwards, downwards.items[i]);
    json_t *olds = news ? build_end(search, upwards, news, false, &good, err) : NULL;
    if (!olds || !read_range(search, good, bad, err) || !build(search, bad, question->wanted, &unused, err) ||
        !choose_variant(search, olds, news, has_gap, err))
        return false;
    json_object_set(search->results, good, search->old ?: json_array_get(olds, 0));
    json_object_set(search->results, bad, search->new ?: json_array_get(news, 0));
    return true;
}

/* Times of other sizes cannot be compared, so where the suite changed those, today's is used throughout. */
static bool settle_ends(Search *search, Error *err)
{
    for (int pass = 0; pass < 2; pass++) {
        bool has_gap = false;
        search->builder->takes_todays_suite = pass > 0;
        if (!check_ends(search, &has_gap, err))
            return false;
        if (!search->new && search->lost_end)
            return error_system(err, "nothing differs between %.12s and %.12s, but %s", search->range.good->id,
                                search->range.bad->id, search->lost_end);
        if (search->new || !has_gap)
            return true;
    }
    return error_system(err, "%.12s and %.12s cannot be compared in %s", search->range.good->id, search->range.bad->id,
                        metric_names[search->metric]);
}

/* Figures wander in a long history, and times are noisy. So a commit is bad if it breaks the metric's rule, or has half
 * of the whole move; but it must have a quarter of that. */
static double find_step(const Search *search)
{
    double old = json_number_value(figure_of(search, search->old)),
           new = json_number_value(figure_of(search, search->new));
    double whole = fabs(new - old) / (search->metric == METRIC_TIME_US ? old : 1);
    double rule = rules_default().step[search->metric];

    return whole > 0 ? fmax(whole / 4, fmin(rule, whole / 2)) : rule;
}

/* A failure that neither end has is another fault, which hides the one that is looked for. */
static CommitSide side_by_status(const Search *search, const json_t *result)
{
    Result typed = result_from_json(result), old = result_from_json(search->old), new = result_from_json(search->new);

    if (search->follows_outputs)
        return result_failed(&typed) || !typed.digest ? SIDE_UNTOLD
               : outputs_differ(search->old, result)  ? SIDE_BAD
                                                      : SIDE_GOOD;
    if (!result_failed(&typed))
        return !result_failed(&old) ? SIDE_GOOD : !result_failed(&new) ? SIDE_BAD : SIDE_UNTOLD;
    return typed.status == new.status ? SIDE_BAD : typed.status == old.status ? SIDE_GOOD : SIDE_UNTOLD;
}

static bool try_commit(Search *search, Commit *commit, Error *err)
{
    json_t *wanted = json_pack("[O]", search->new);
    CommitSide side = SIDE_UNTOLD;
    Error why;
    Move move;
    json_t *results = build(search, commit->id, wanted, &why, err), *result = json_array_get(results, 0);

    json_decref(wanted);
    if (!results)
        return false;
    json_object_set(search->results, commit->id, result ?: json_null());
    if (tells(search, result) && search->metric == METRIC_STATUS) {
        side = side_by_status(search, result);
    } else if (tells(search, result)) {
        if (!judge(search, search->old, result, search->step, &move, err))
            return false;
        side = move == MOVE_GAP ? SIDE_UNTOLD : move == search->move ? SIDE_BAD : SIDE_GOOD;
    }
    if (side == SIDE_UNTOLD && commit->is_shunned)
        search->shunned_failures++;
    else if (side == SIDE_UNTOLD && json_get_text(result, "message"))
        broken_commits_shun(search->builder, &search->range, json_get_text(result, "message"));
    commit_range_mark(&search->range, commit, side);
    return true;
}

static Commit *next_to_try(const Search *search)
{
    Commits suspects = commit_range_suspects(&search->range);

    VEC_FOR_EACH (hint, search->question->hints)
        VEC_FOR_EACH (commit, suspects)
            if ((*commit)->side == SIDE_UNTRIED && text_equal((*commit)->id, *hint))
                return *commit;
    Commit *next = commit_range_next(&search->range);
    return next && next->is_shunned && search->shunned_failures >= MOST_SHUNNED_TRIES ? NULL : next;
}

static bool narrow(Search *search, Error *err)
{
    search->step = find_step(search);
    for (Commit *commit; (commit = next_to_try(search));) {
        if (clock_seconds() > search->question->deadline)
            return error_system(err, "its time was up");
        if (!try_commit(search, commit, err))
            return false;
        if (commit->side != SIDE_UNTOLD && commit->side != SIDE_GOOD && !commit->is_in_range &&
            !search->range.commits.items[0]->follows_good)
            return error_input(err,
                               "%.12s, where the two branches part, is like the bad end already: the change was made "
                               "on the way from there to the good end. Bisect %.12s..%.12s",
                               commit->id, commit->id, search->range.good->id);
    }
    return true;
}

static void add_figures(const Search *search)
{
    JSON_FOR_EACH (entry, search->tried) {
        const json_t *result = json_object_get(search->results, json_get_string(entry, "commit"));
        json_object_set(entry, "figure", figure_of(search, result));
        for (const char *const *key = (const char *const[]){"status", "resources_from", "time_from", NULL}; *key; key++)
            json_set_text(entry, *key, json_get_text(result, *key));
    }
}

static void add_culprit(const Search *search, json_t *answer)
{
    const Commit *bad = search->range.bad, *good = commit_range_last_good(&search->range);
    const json_t *old = json_object_get(search->results, good->id), *new = json_object_get(search->results, bad->id);
    Commits suspects = commit_range_suspects(&search->range);
    Result typed = result_from_json(new);
    bool is_fix = search->move == MOVE_BETTER;

    json_object_update_new(answer, change_identity(&typed));
    json_object_update_new(answer,
                           json_pack("{sOsOsOsOssss}", "old", figure_of(search, old), "new", figure_of(search, new),
                                     "from", figure_of(search, search->old), "to", figure_of(search, search->new),
                                     "verdict", is_fix ? "improvement" : "regression", "stage", "source"));
    json_set_text(answer, is_fix ? "last_bad" : "last_good", good->id);
    json_set_text(answer, is_fix ? "first_good" : "first_bad", bad->id);
    json_set_text(answer, "commit", bad->id);
    git_describe_commit(search->arena, search->checkout, bad->id, answer);
    json_set_text(answer, "resources_from", typed.resources_from);
    json_set_text(answer, "time_from", typed.time_from);
    json_set_text(answer, "message", typed.message);
    VEC_FOR_EACH (commit, suspects)
        json_append_text(answer, "suspects", (*commit)->id);
}

static json_t *conclude(const Search *search, unsigned builds)
{
    json_t *answer =
        json_pack("{snsnsnsnsnsnsnsnsns[]sssssssisO}", "last_good", "first_bad", "last_bad", "first_good", "commit",
                  "subject", "commit_url", "stage", "verdict", "suspects", "metric",
                  search->follows_outputs ? "digest" : metric_names[search->metric], "good", search->range.good->id,
                  "bad", search->range.commits.items[0]->id, "builds", (int)builds, "tried", search->tried);

    add_figures(search);
    if (search->new)
        add_culprit(search, answer);
    return answer;
}

json_t *commit_search(CommitBuilder *builder, const CommitQuestion *question, Error *err)
{
    Search search = {builder->request->arena,
                     builder,
                     question,
                     work_tree_checkout(builder->tree),
                     builder->metric,
                     .results = json_object(),
                     .tried = json_array()};
    unsigned builds = builder->builds;
    bool ok = settle_ends(&search, err) && (!search.new || narrow(&search, err));
    json_t *answer = ok ? conclude(&search, builder->builds - builds) : NULL;

    json_decref(search.results);
    json_decref(search.tried);
    return answer;
}
