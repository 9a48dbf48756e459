#include "workflows/explain/choose.h"

#include "common/base/suggest.h"
#include "common/base/words.h"
#include "results/judge/pairing.h"
#include "results/judge/provenance.h"
#include "results/judge/verdict.h"
#include "workflows/runs/follow.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Another variant takes the baseline's place only if it slowed by so many times as much, and by more than noise. */
#define BASELINE_WEIGHT 2
#define NOISE 0.03

static bool matches(const char *glob, const char *name)
{
    return text_equal(glob, name) || fnmatch(glob, name ?: "", 0) == 0;
}

static bool has_case(Arena *arena, const Result *result, Strings cases)
{
    VEC_FOR_EACH (glob, cases)
        if (matches(*glob, result->case_name) ||
            matches(*glob, arena_printf(arena, "%s/%s", result->suite ?: "", result->case_name ?: "")))
            return true;
    return !cases.count;
}

static bool has_setting(Arena *arena, const Result *result, const char *set)
{
    static const char *const groups[] = {"params", "passes", "sizes"};
    const char *name = arena_copy(arena, set, strcspn(set, "=")),
               *value = set + strlen(name) + (set[strlen(name)] != 0);
    bool has = text_equal(name, "variant") && (text_equal(value, result->rival) || text_equal(value, result->variant));

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        const json_t *own = json_object_get(json_object_get(result->json, groups[i]), name);
        Text text = {0};
        if (own)
            json_write_plain(&text, own);
        has |= own && text_equal(text_string(&text), value);
        text_free(&text);
    }
    return has;
}

static bool is_wanted(const RunRequest *request, const Result *result)
{
    const Backend *backend = request->selection.backend;
    bool wanted = (!backend || text_equal(result->backend, backend_names[*backend])) &&
                  archs_include(request->archs, result->arch ?: ""),
         has_toolchain = !request->toolchains.count;

    VEC_FOR_EACH (set, request->selection.sets)
        wanted &= has_setting(request->arena, result, *set);
    VEC_FOR_EACH (name, request->toolchains)
        has_toolchain |= toolchain_name_matches(result->toolchain ?: "", *name);
    return wanted && has_toolchain;
}

/* The results of the one case that is asked for. */
static bool find_case(const RunRequest *request, const json_t *run, Results *found, Error *err)
{
    Arena *arena = request->arena;
    Results results = results_from_json(arena, json_object_get(run, "results"));
    Strings cases = request->selection.cases, known = {0};
    const Result *other = NULL;

    VEC_FOR_EACH (result, results) {
        if (!known.count || !text_equal(known.items[known.count - 1], result->case_name))
            VEC_PUSH(arena, known, result->case_name ?: "");
        if (!has_case(arena, result, cases))
            continue;
        if (found->count &&
            !(results_agree(found->items, result, RESULT_CASE) && results_agree(found->items, result, RESULT_SUITE)))
            other = other ?: result;
        VEC_PUSH(arena, *found, *result);
    }
    if (other)
        return error_input(err, "run %" PRId64 " has several such cases; name one, as in --case %s/%s or --case %s/%s",
                           other->run, found->items->suite, found->items->case_name, other->suite, other->case_name);
    if (!found->count && cases.count)
        return error_input(err, "run %" PRId64 " has no case '%s'%s", json_get_int(run, "run"), cases.items[0],
                           suggest(cases.items[0], known).text);
    return found->count || error_input(err, "run %" PRId64 " has no results", json_get_int(run, "run"));
}

/* With `may_widen`, a choice that leaves nothing is no choice: the older run may have had other params. */
static bool keep_built(const RunRequest *request, bool may_widen, Results *results, Error *err)
{
    Results built = {0}, wanted = {0};
    const Result *first = results->items;

    VEC_FOR_EACH (result, *results) {
        if (!isnan(result->registers))
            VEC_PUSH(request->arena, built, *result);
        if (!isnan(result->registers) && is_wanted(request, result))
            VEC_PUSH(request->arena, wanted, *result);
    }
    *results = wanted.count || !may_widen ? wanted : built;
    if (!built.count)
        return error_input(err, "in run %" PRId64 ", %s has no code to explain: its status is %s", first->run,
                           first->case_name, status_name(first->status));
    return results->count ||
           error_input(err,
                       "in run %" PRId64 ", no variant of %s that was built has those settings; `kfarm attach %" PRId64
                       "` lists them",
                       first->run, first->case_name, first->run);
}

static const Result *baseline_among(Results results)
{
    VEC_FOR_EACH (result, results)
        if (text_equal(result->variant, result->baseline))
            return result;
    return results.items;
}

/* With no times to go by, a variant whose code changed comes before one whose code did not. */
static double slowdown_of(const Result *old, const Result *new)
{
    double ratio = results_agree(old, new, RESULT_TIME_FROM) ? new->time_us / old->time_us : NAN;

    return isfinite(ratio) ? fmax(ratio - 1, 0) : results_share_code(old, new) ? -1 : 0;
}

static void choose_pair(Arena *arena, Results before, Results after, const Result **old, const Result **new)
{
    Pairs pairs = pairing_find(arena, standings_of_run(arena, before), after, (Narrowing){0}, false);
    double most = -INFINITY;

    *old = baseline_among(before);
    *new = baseline_among(after);
    VEC_FOR_EACH (pair, pairs) {
        if (!pair->new || !pair_last(pair))
            continue;
        double slowdown = slowdown_of(pair_last(pair), pair->new);
        if (text_equal(pair->new->variant, pair->new->baseline))
            slowdown = BASELINE_WEIGHT * slowdown + NOISE;
        if (slowdown > most) {
            most = slowdown;
            *old = pair_last(pair);
            *new = pair->new;
        }
    }
}

static json_t *fetch(Client *client, const RunRequest *request, const char *name, ExplainPair *pair, Error *err)
{
    int64_t id = client_find_run(client, name, err);
    json_t *run = id ? follow_snapshot_placed(client, id, err) : NULL;
    Strings words = words_unjoin(request->arena, json_get_string(run, "command"));

    VEC_FOR_EACH (word, words)
        VEC_PUSH(request->arena, pair->suites, *word);
    return run;
}

bool explain_choose(Client *client, const RunRequest *request, const char *base, const char *newer, ExplainPair *pair,
                    Error *err)
{
    Results before = {0}, after = {0};
    const Result *old = NULL, *new = NULL;

    *pair = (ExplainPair){0};
    json_t *new_run = fetch(client, request, newer, pair, err);
    json_t *old_run = new_run && base ? fetch(client, request, base, pair, err) : NULL;
    bool ok = new_run && (old_run || !base) && find_case(request, new_run, &after, err) &&
              keep_built(request, false, &after, err) &&
              (!base || (find_case(request, old_run, &before, err) && keep_built(request, true, &before, err)));
    if (ok && base)
        choose_pair(request->arena, before, after, &old, &new);
    if (ok) {
        pair->old = old ? json_deep_copy(old->json) : NULL;
        pair->new = json_deep_copy((new ?: baseline_among(after))->json);
        pair->others = after.count - 1;
    }
    json_decref(old_run);
    json_decref(new_run);
    return ok;
}

void explain_pair_free(ExplainPair *pair)
{
    json_decref(pair->old);
    json_decref(pair->new);
}
