#include "workflows/regress/compare.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "workflows/regress/archive.h"
#include "workflows/regress/blame.h"
#include "workflows/runs/follow.h"

#include <math.h>

#define BLAME_WAIT_SECONDS 5.0

static json_t *fetch(Client *client, const char *name, Error *err)
{
    int64_t run = client_find_run(client, name, err);

    return run ? follow_snapshot_placed(client, run, err) : NULL;
}

static bool read_rules(const RunRequest *request, Rules *rules, Error *err)
{
    const Yaml *config = request->config ? yaml_load(request->arena, request->config, err) : NULL;

    return (config || !request->config) && rules_read(config, rules, err);
}

/* The comparison stands without it, so a reader with no token or no toolchain still gets that. */
static void try_to_blame(Client *archive, const RunRequest *request, const Comparison *comparison)
{
    RunRequest compiling = *request;
    Inquiry inquiry;
    Error err;

    compiling.place = place_scratch(request->place);
    compiling.on = ON_NONE;
    compiling.wait_seconds = isnan(request->wait_seconds) ? BLAME_WAIT_SECONDS : request->wait_seconds;
    signals_catch();
    Client *client = client_start(&compiling, &err);
    inquiry_open(&inquiry, client, &compiling, NULL);
    inquiry.lab.archive = archive;
    if (!client || !blame_changes(&inquiry, comparison, &err))
        log_warning("some stages are not named: %s", err.text);
    inquiry_close(&inquiry);
    client_close(client);
}

static Evidence evidence_of(Arena *arena, const Rules *rules, const json_t *base, const json_t *newer)
{
    int64_t old = json_get_int(base, "run"), new = json_get_int(newer, "run");

    return (Evidence){.rules = *rules,
                      .past = standings_of_run(arena, results_from_json(arena, json_object_get(base, "results"))),
                      .base = old,
                      .results = results_from_json(arena, json_object_get(newer, "results")),
                      .run = new,
                      .problem = compare_problem(arena, new, json_get_bool(newer, "complete"))
                                     ?: compare_problem(arena, old, json_get_bool(base, "complete"))};
}

json_t *compare_runs(const CompareRequest *request, Error *err)
{
    Rules rules;
    Client *client = read_rules(&request->run, &rules, err) ? client_open(request->run.place, err) : NULL;
    json_t *base = client ? fetch(client, request->base, err) : NULL;
    json_t *newer = base ? fetch(client, request->newer, err) : NULL;
    json_t *report = NULL;

    if (newer && json_get_int(base, "run") == json_get_int(newer, "run"))
        log_warning("'%s' and '%s' name the same run, so nothing can differ", request->base, request->newer);
    if (newer) {
        Evidence evidence = evidence_of(request->run.arena, &rules, base, newer);
        Comparison comparison = compare_start(request->run.arena, &evidence);
        report = archive_judge(client, request->run.arena, &comparison, err) ? json_incref(comparison.report) : NULL;
        if (request->blames && blame_is_wanted(&comparison))
            try_to_blame(client, &request->run, &comparison);
        json_decref(comparison.report);
    }
    json_decref(newer);
    json_decref(base);
    client_close(client);
    return report;
}
