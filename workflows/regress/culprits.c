#include "workflows/regress/culprits.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/signals.h"
#include "workflows/regress/commit_search.h"
#include "workflows/runs/git.h"

#include <inttypes.h>

typedef struct {
    Inquiry *inquiry;
    const Suite *suite;
    CommitBuilder builder;
    bool is_open;
    CommitQuestion question;
    json_t *commits; /* by run */
} Hunt;

/* NULL if the run has none, or the suite's repository lacks it. */
static const char *commit_of(Hunt *hunt, int64_t run)
{
    Arena *arena = hunt->inquiry->arena;
    const char *name = arena_printf(arena, "id:%" PRId64, run);

    if (!json_object_get(hunt->commits, name)) {
        json_t *answer = client_get(hunt->inquiry->lab.archive, "runs", json_pack("{ss}", "find", name), &(Error){0});
        const char *commit = json_get_text(json_array_get(json_object_get(answer, "runs"), 0), "commit");
        json_set_text(hunt->commits, name, commit ? git_find_commit(arena, hunt->suite->folder, commit) : NULL);
        json_decref(answer);
    }
    return json_get_text(hunt->commits, name);
}

static bool is_new_in_source(const Change *change)
{
    return change->old && change_is_open(change->json) && change->metric != METRIC_VARIANT &&
           text_equal(json_get_text(change->json, "stage"), "source") &&
           json_get_int(change->json, "since") == change->new->run;
}

/* The vendor's code is the same whether or not it is launched. */
static bool aim(Hunt *hunt, const Change *change, Error *err)
{
    Inquiry *inquiry = hunt->inquiry;
    CommitBuilder *builder = &hunt->builder;

    if (!hunt->is_open && !(hunt->is_open = commit_builder_open(builder, inquiry->lab.client, inquiry->request,
                                                                inquiry->plan, hunt->suite, err))) {
        commit_builder_close(builder);
        return false;
    }
    builder->metric = change->metric;
    if (!inquiry_needs(inquiry, change->new->json, &builder->needs))
        return error_input(err, "its toolchain is not at hand");
    if (metric_is_resource(change->metric) && text_equal(change->new->backend, backend_names[BACKEND_VENDOR]))
        builder->needs.on = TARGET_NONE;
    return true;
}

/* Both ends are built anew, so that a change in uncommitted files is laid at no commit's door. */
static void find_culprit(Hunt *hunt, const Change *change)
{
    Arena *arena = hunt->inquiry->arena;
    json_t *wanted = json_pack("[O]", change->new->json);
    Error err;

    hunt->question.wanted = wanted;
    json_t *answer = aim(hunt, change, &err) ? commit_search(&hunt->builder, &hunt->question, &err) : NULL;
    if (!answer)
        log_warning("the commit behind the change in %s was not found: %s", change->new->case_name, err.text);
    if (json_get_text(answer, "first_bad") &&
        text_equal(json_get_text(answer, "metric"), metric_names[change->metric])) {
        for (const char *const *key = (const char *const[]){"commit", "subject", "commit_url", "suspects", NULL}; *key;
             key++)
            json_object_set(change->json, *key, json_object_get(answer, *key));
        hunt->question.hints = (Strings){0};
        VEC_PUSH(arena, hunt->question.hints, arena_strdup(arena, json_get_string(answer, "first_bad")));
        VEC_PUSH(arena, hunt->question.hints, arena_strdup(arena, json_get_string(answer, "last_good")));
    }
    json_decref(answer);
    json_decref(wanted);
}

/* False if there was no time for it. */
static bool hunt_for(Hunt *hunt, const Change *change)
{
    CommitQuestion *question = &hunt->question;

    if (!text_equal(change->new->suite, hunt->suite->name) || !(question->bad = commit_of(hunt, change->new->run)) ||
        !(question->good = commit_of(hunt, change->old->run)) || text_equal(question->good, question->bad))
        return true;
    if (clock_seconds() > question->deadline || signals_stop_request())
        return false;
    find_culprit(hunt, change);
    return true;
}

/* Gives how many there was no time for. */
static size_t hunt_in_suite(Inquiry *inquiry, const Comparison *comparison, const Suite *suite, double deadline)
{
    Hunt hunt = {inquiry, suite, .question.deadline = deadline, .commits = json_object()};
    size_t left = 0;

    VEC_FOR_EACH (change, comparison->changes)
        left += is_new_in_source(change) && !hunt_for(&hunt, change);
    VEC_FOR_EACH (change, comparison->slower_estimates)
        left += !hunt_for(&hunt, change);
    if (hunt.is_open)
        commit_builder_close(&hunt.builder);
    json_decref(hunt.commits);
    return left;
}

void culprits_find(Inquiry *inquiry, const Comparison *comparison, double seconds)
{
    double deadline = clock_seconds() + seconds;
    size_t left = 0;

    VEC_FOR_EACH (suite, inquiry->plan->suites)
        left += seconds > 0 ? hunt_in_suite(inquiry, comparison, *suite, deadline) : 0;
    if (left)
        log_warning("no commit was looked for behind %zu changes; `bisect_seconds` in the config gives more time",
                    left);
}
