#include "workflows/tune/history.h"

#include "workflows/runs/follow.h"

#include <inttypes.h>

enum { MOST_LEADERS = 6, BUDGET_PER_LEADER = 4 };

/* The first of `fields` on which the two differ, or NULL. */
static const char *first_difference(const json_t *a, const json_t *b, const char *const *fields)
{
    while (*fields && json_equal(json_object_get(a, *fields), json_object_get(b, *fields)))
        fields++;
    return *fields;
}

static bool reopen(Tuner *tuner, int64_t run, Error *err)
{
    for (bool ready = false; !ready;) {
        json_t *answer = client_post(tuner->client, client_run_path(run, "reopen").text, NULL, err);
        if (!answer)
            return false;
        ready = json_get_bool(answer, "ready");
        tuner->submission = (Submission){.client = tuner->client, .run = run, .sent = json_get_int(answer, "jobs")};
        json_decref(answer);
        if (!ready && !client_wait(tuner->client, 0.05, err))
            return false;
    }
    return true;
}

static const char *what_changed(const Tuner *tuner, const json_t *result, const json_t *identity)
{
    static const char *const fields[] = {"variant", "entry",  "source_hash", "headers_hash", "sizes", "grid",
                                         "block",   "timing", NULL};
    const Needs *needs = tuner->plan.targets.items;
    const char *device = json_get_text(result, "device"), *toolchain = json_get_text(result, "toolchain");
    const char *field = first_difference(result, identity, fields);

    /* A pass may have changed the launch. The baseline's result speaks for the suite's. */
    if (!text_equal(json_get_text(result, "backend"), backend_names[BACKEND_VENDOR]) &&
        (text_equal(field, "grid") || text_equal(field, "block")))
        field = NULL;

    if (!identity || text_equal(field, "variant") ||
        !text_equal(json_get_text(result, "baseline"), json_get_text(tuner->baseline, "variant")))
        return "variants";
    if (field)
        return text_ends_with(field, "_hash") ? "sources" : field;
    if (!text_equal(json_get_text(result, "arch"), needs->arch) ||
        (device && text_equal(device, "sim") != (needs->on == TARGET_SIM)) ||
        (device && needs->model && !text_equal(device, needs->model)))
        return "device";
    return toolchain && !toolchain_name_matches(toolchain, needs->toolchain) ? "toolchain" : NULL;
}

/* False for a baseline outside the domain, and for a variant that the case no longer has. */
static bool locate(const Tuner *tuner, const json_t *result, Level *levels)
{
    return text_equal(json_get_text(result, "variant"), json_get_text(tuner->baseline, "variant"))
               ? variants_locate(&tuner->variants, &tuner->variants.baseline, levels)
               : variants_find(&tuner->variants, result, levels);
}

/* Before the run is opened, so that a refusal leaves it as it was. */
static bool check_unchanged(const Tuner *tuner, int64_t run, Error *err)
{
    json_t *stored = follow_snapshot(tuner->client, run, err);
    const char *changed = NULL;
    Level levels[MAX_SEARCH_AXES];

    JSON_FOR_EACH (result, json_object_get(stored, "results")) {
        Point point =
            locate(tuner, result, levels) ? variants_point(&tuner->variants, levels) : tuner->variants.baseline;
        json_t *identity = tuner_identify(tuner, &point, err);
        tuner_keep_model(tuner, result);
        changed = changed ? changed : what_changed(tuner, result, identity);
        json_decref(identity);
    }
    bool ok =
        stored && (!changed ||
                   error_input(err, "run %" PRId64 " cannot be resumed, since the %s would differ; start a new search",
                               run, changed));
    json_decref(stored);
    return ok;
}

bool history_resume(Tuner *tuner, int64_t run, Error *err)
{
    Level levels[MAX_SEARCH_AXES];
    const char *id;
    json_t *result;
    bool ok = check_unchanged(tuner, run, err) && reopen(tuner, run, err) &&
              submit_start(&tuner->submission, &tuner->plan, err) && tuner_poll(tuner, err);

    while (ok && !tuner->is_idle && !tuner->cut_by)
        ok = tuner_wait(tuner, err);
    json_object_foreach (tuner->results, id, result) {
        json_set_bool(tuner->asked, id, true);
        if (locate(tuner, result, levels) && search_insist(tuner->search, levels)) {
            VEC_PUSH(tuner->arena, tuner->ids, arena_strdup(tuner->arena, id));
            tuner_tell(tuner, tuner->ids.count - 1);
        }
    }
    return ok;
}

json_t *history_fetch(const Tuner *tuner, Error *err)
{
    json_t *query = json_object();

    for (const char *const *key = (const char *const[]){"suite", "case", "entry", "source_hash", NULL}; *key; key++)
        json_object_set(query, *key, json_object_get(tuner->baseline, *key));
    json_t *answer = client_get(tuner->client, "leaders", query, err);
    json_t *history = answer ? json_array() : NULL;
    json_array_extend(history, json_object_get(answer, "leaders"));
    json_decref(answer);
    return history;
}

void history_choose_leaders(const Tuner *tuner, const json_t *history, PointSet *leaders)
{
    static const char *const setting[] = {"sizes", "device", "toolchain", "arch", NULL};
    const json_t *baseline = tuner_baseline_result(tuner);
    size_t most = MIN(1 + tuner->settings.budget / BUDGET_PER_LEADER, MOST_LEADERS);
    Level levels[MAX_SEARCH_AXES];

    JSON_FOR_EACH (earlier, history)
        if (baseline && leaders->count < most && first_difference(earlier, baseline, setting) &&
            variants_find(&tuner->variants, earlier, levels))
            points_add(leaders, levels);
}
