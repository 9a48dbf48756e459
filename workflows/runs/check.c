#include "workflows/runs/check.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "results/judge/verdict.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/submit.h"
#include "workflows/runs/targets.h"

static bool validate_sizes(Arena *arena, const Plan *plan, SizeSet sizes, Error *err)
{
    Plan launched = *plan;
    uint64_t variants;

    VEC_PUSH(arena, launched.targets, (Needs){.on = TARGET_SIM});
    launched.sizes = sizes;
    return plan_validate(&launched, &variants, err);
}

/* Both sets of sizes unless the request names one, with their data files. */
static bool validate(const RunRequest *request, const Plan *plan, Error *err)
{
    return request->sizes ? validate_sizes(request->arena, plan, *request->sizes, err)
                          : validate_sizes(request->arena, plan, SIZES_SIM, err) &&
                                validate_sizes(request->arena, plan, SIZES_GPU, err);
}

/* Only a compiler knows a kernel's parameters, so each case's baseline is built; `run` then finds it in the cache. */
static bool probe(const RunRequest *request, Plan *plan, json_t *answer, Error *err)
{
    RunRequest compiling = *request;
    const char *summary;

    compiling.place = place_scratch(request->place);
    compiling.on = ON_NONE;
    plan->probes_only = true;
    signals_catch();
    Client *client = client_start(&compiling, err);
    int64_t run = client && targets_choose(client, &compiling, plan, &summary, err)
                      ? submit_plan(client, &compiling, plan, err)
                      : 0;
    json_t *ended = run ? follow_to_end(client, run, true, NULL, err) : NULL;
    bool ok = ended && (text_equal(json_get_text(ended, "state"), "finished") ||
                        error_system(err, "%s", json_get_string(ended, "message")));
    bool is_whole = !json_get_int(ended, "not_run");

    json_set_text(answer, "verdict",
                  verdict_names[json_get_int(ended, "failed") ? VERDICT_REGRESSED
                                : is_whole                    ? VERDICT_CLEAN
                                                              : VERDICT_INCOMPLETE]);
    json_set_text(answer, "message", json_get_text(ended, "message"));
    if (ok && json_get_text(ended, "message"))
        log_warning("%s", json_get_text(ended, "message"));
    json_decref(ended);
    client_close(client);
    return ok;
}

static json_t *count_variants(const Plan *plan)
{
    json_t *cases = json_array();
    uint64_t total = 0, count = 0;
    Error unused;

    VEC_FOR_EACH (suite, plan->suites) {
        VEC_FOR_EACH (c, (*suite)->cases) {
            space_count(c, plan->sizes, &count, &unused);
            total += count;
            json_array_append_new(cases, json_pack("{sososI}", "suite", json_text((*suite)->name), "case",
                                                   json_text(c->name), "variants", (json_int_t)count));
        }
    }
    return json_pack("{sIso}", "variants", (json_int_t)total, "cases", cases);
}

json_t *check_suites(const RunRequest *request, Error *err)
{
    Plan plan;
    json_t *counts =
        submit_prepare(request, &plan, err) && validate(request, &plan, err) ? count_variants(&plan) : NULL;

    if (counts && !probe(request, &plan, counts, err)) {
        json_decref(counts);
        counts = NULL;
    }
    inputs_free(plan.inputs);
    return counts;
}
