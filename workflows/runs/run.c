#include "workflows/runs/run.h"

#include "common/base/signals.h"
#include "workflows/runs/follow.h"
#include "workflows/runs/submit.h"
#include "workflows/runs/targets.h"

int64_t run_submit(Client *client, const RunRequest *request, Plan *plan, const char **summary, Error *err)
{
    uint64_t variants;

    if (!targets_choose(client, request, plan, summary, err) || !plan_validate(plan, &variants, err))
        return 0;
    if (request->watcher)
        request->watcher->summary = *summary;
    return submit_plan(client, request, plan, err);
}

static json_t *follow_to_verdict(Client *client, int64_t run, bool owns_run, Watcher *watcher, Error *err)
{
    json_t *ended = follow_to_end(client, run, owns_run, watcher, err);

    follow_add_verdict(ended);
    return ended;
}

static json_t *submit_and_follow(Client *client, const RunRequest *request, Plan *plan, Error *err)
{
    const char *summary;
    int64_t run = run_submit(client, request, plan, &summary, err);

    return run ? follow_to_verdict(client, run, !request->place.farm, request->watcher, err) : NULL;
}

/* The suites are read first, so that a mistake in one starts no agent. */
static Client *prepare_and_connect(const RunRequest *request, Plan *plan, Error *err)
{
    if (!submit_prepare(request, plan, err))
        return NULL;
    signals_catch();
    return client_start(request, err);
}

json_t *run_suites(const RunRequest *request, Error *err)
{
    Plan plan;
    Client *client = prepare_and_connect(request, &plan, err);
    json_t *ended = client ? submit_and_follow(client, request, &plan, err) : NULL;

    client_close(client);
    inputs_free(plan.inputs);
    return ended;
}

json_t *run_through(Client *client, const RunRequest *request, Error *err)
{
    Plan plan;
    json_t *ended = submit_prepare(request, &plan, err) ? submit_and_follow(client, request, &plan, err) : NULL;

    inputs_free(plan.inputs);
    return ended;
}

int64_t run_detach(const RunRequest *request, const char **summary, Error *err)
{
    Plan plan;

    if (!request->place.farm)
        return error_input(err, "--detach needs --farm: a local run ends with its command");
    Client *client = prepare_and_connect(request, &plan, err);
    int64_t run = client ? run_submit(client, request, &plan, summary, err) : 0;
    client_close(client);
    inputs_free(plan.inputs);
    return run;
}

json_t *run_attach(Place place, const char *name, Watcher *watcher, Error *err)
{
    Client *client = client_open(place, err);
    int64_t run = client ? client_find_run(client, name, err) : 0;

    signals_catch();
    json_t *ended = run ? follow_to_verdict(client, run, false, watcher, err) : NULL;
    client_close(client);
    return ended;
}
