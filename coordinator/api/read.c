/* The routes that change nothing. */
#include "coordinator/api/routes.h"

#include "common/net/protocol.h"
#include "coordinator/slurm/slurm.h"
#include "coordinator/waiting.h"
#include "results/judge/turns.h"
#include "results/store/history.h"
#include "results/store/nights.h"
#include "results/store/stored_compare.h"

#include <math.h>

enum { NOT_FOUND = 404, DEFAULT_RUNS = 50 };

static json_t *describe_queue(const Coordinator *coordinator, const Queue *queue)
{
    json_t *described =
        json_pack("{sssssIsIsb}", "on", target_names[queue->needs.on], "arch", queue->needs.arch, "waiting",
                  (json_int_t)queue->waiting, "leased", (json_int_t)queue->leased, "probe", queue->probe);
    Text needs = {0};

    waiting_describe(coordinator, queue, &needs);
    json_set_text(described, "needs", needs.data);
    json_set_figure(described, "gives_up_in_seconds", ceil(waiting_seconds_left(coordinator, queue)));
    text_free(&needs);
    return described;
}

/* Adds what only the coordinator that serves the run knows. */
static json_t *complete_summary(const Coordinator *coordinator, json_t *summary)
{
    const Run *run = schedule_find_run(&coordinator->schedule, json_get_int(summary, "run"));
    json_t *queues = json_array();

    json_set_bool(summary, "complete",
                  text_equal(json_get_text(summary, "state"), "finished") && !json_get_int(summary, "not_run"));
    json_object_del(summary, "stop");
    for (size_t i = 0; run && i < run->queues.count; i++)
        if (run->queues.items[i]->waiting + run->queues.items[i]->leased)
            json_array_append_new(queues, describe_queue(coordinator, run->queues.items[i]));
    json_object_set_new(summary, "queues", queues);
    return summary;
}

json_t *route_runs(Call *call)
{
    Db *db = call->coordinator->db;
    const char *name = json_get_text(call->request->query, "find");
    int64_t found = 0;

    if (name && !store_name_run(db, name, &found, &call->err))
        return NULL;
    json_t *runs = name ? json_array() : store_runs(db, call_number(call, "limit", DEFAULT_RUNS, API_MAX_PAGE));
    if (name)
        json_array_append_new(runs, store_run(db, found));
    JSON_FOR_EACH (run, runs)
        complete_summary(call->coordinator, run);
    return json_pack("{so}", "runs", runs);
}

/* The summary is read first, so a reader that sees the run's end has been offered all its results. */
static json_t *read_page(Call *call, json_t *(*read)(Db *, int64_t, int64_t, int64_t, RowForm))
{
    Db *db = call->coordinator->db;
    int64_t after = call_number(call, "after", 0, INT64_MAX);
    json_t *page = complete_summary(call->coordinator, store_run(db, call->run));
    json_t *ends = store_page(db, call->run, after, call_number(call, "limit", API_MAX_PAGE, API_MAX_PAGE));

    json_set_bool(page, "more", json_get_int(ends, "last") > json_get_int(ends, "after"));
    json_set_int(page, "after", json_get_int(ends, "after"));
    json_object_set_new(page, "results", read(db, call->run, after, json_get_int(ends, "after"), call->request->form));
    json_decref(ends);
    return page;
}

json_t *route_results(Call *call)
{
    return read_page(call, store_results);
}

json_t *route_run(Call *call)
{
    return read_page(call, store_sorted_results);
}

json_t *route_trends(Call *call)
{
    const json_t *query = call->request->query;
    TrendPlace after = {json_get_string(query, "variant"), json_get_string(query, "arch"),
                        call_number(call, "run", 0, INT64_MAX), call_number(call, "position", 0, INT64_MAX)};
    int64_t limit = MAX(call_number(call, "limit", API_MAX_PAGE, API_MAX_PAGE), 1);
    json_t *points = history_trends(call->coordinator->db, json_get_text(query, "suite"), json_get_text(query, "case"),
                                    after, limit);

    return json_pack("{sbso}", "more", (int64_t)json_array_size(points) == limit, "points", points);
}

json_t *route_series(Call *call)
{
    const json_t *query = call->request->query;

    return json_pack("{so}", "series",
                     history_series(call->coordinator->db, json_get_text(query, "suite"), json_get_text(query, "case"),
                                    call_number(call, "limit", API_MAX_PAGE, API_MAX_PAGE), call->request->form));
}

json_t *route_series_points(Call *call)
{
    json_t *points = history_series_points(call->coordinator->db, call->parts[0],
                                           call_number(call, "limit", API_MAX_PAGE, API_MAX_PAGE));

    turns_mark(points);
    if (json_array_size(points))
        return json_pack("{soso}", "series", json_text(call->parts[0]), "points", points);
    json_decref(points);
    call->status = NOT_FOUND;
    error_input(&call->err, "there is no series '%.100s'", call->parts[0]);
    return NULL;
}

/* By default the newest two runs that have finished. A night was compared when it ran, and its own report stands. */
json_t *route_changes(Call *call)
{
    Db *db = call->coordinator->db;
    const char *base_name = json_get_text(call->request->query, "base"),
               *new_name = json_get_text(call->request->query, "new");
    int64_t new_id = store_finished_run_before(db, INT64_MAX);

    if (new_name && !store_name_run(db, new_name, &new_id, &call->err))
        return NULL;
    int64_t base_id = store_finished_run_before(db, new_id);
    if (base_name && !store_name_run(db, base_name, &base_id, &call->err))
        return NULL;
    if ((new_name && !new_id) || (base_name && !base_id)) {
        call->status = NOT_FOUND;
        error_input(&call->err, "there is no run '%.200s'", base_name && !base_id ? base_name : new_name);
        return NULL;
    }
    json_t *report = (base_name ? NULL : nights_report(db, new_id)) ?: stored_compare(db, base_id, new_id);
    if (!report)
        error_input(&call->err, "a run has over %d results, which is this route's limit; use `kfarm compare`",
                    STORED_COMPARE_MOST_RESULTS);
    return report;
}

/* The wire leaves empty fields out; a script should not have to expect that. */
static json_t *describe_agent(const char *name, json_t *offer, bool connected)
{
    json_t *agent = json_pack("{sosbsisbs[]s[]s[]sn}", "name", json_text(name), "connected", connected, "jobs", 0,
                              "simulates", false, "gpus", "toolchains", "tags", "allocation");

    json_object_update(agent, offer);
    JSON_FOR_EACH (gpu, json_object_get(agent, "gpus"))
        json_set_bool(gpu, "out_of_service", json_get_bool(gpu, "out_of_service"));
    return agent;
}

static json_t *describe_session(const Coordinator *coordinator, const Session *session)
{
    json_t *offer = record_encode(&offer_record, &session->offer), *agent = describe_agent(session->name, offer, true);
    int64_t jobs = 0;

    VEC_FOR_EACH (lease, coordinator->schedule.leases)
        jobs += lease->session == session;
    json_set_text(agent, "instance", session->instance);
    json_set_int(agent, "jobs", jobs);
    json_set_int(agent, "results", (int64_t)session->results);
    json_decref(offer);
    return agent;
}

/* Those that are away stand apart, for planning a run while they are. */
json_t *route_agents(Call *call)
{
    const Coordinator *coordinator = call->coordinator;
    json_t *agents = json_array(), *away = json_array(), *present = json_object(),
           *known = store_agents(coordinator->db);

    VEC_FOR_EACH (session, coordinator->sessions) {
        json_array_append_new(agents, describe_session(coordinator, *session));
        json_set_bool(present, (*session)->name, true);
    }
    JSON_FOR_EACH (row, known) {
        const char *name = json_get_string(row, "name");
        if (!json_object_get(present, name) && coordinator->keyring && keyring_has_name(coordinator->keyring, name))
            json_array_append_new(away, describe_agent(name, json_object_get(row, "offer"), false));
    }
    json_decref(present);
    json_decref(known);
    return json_pack("{sisosososo}", "protocol", PROTOCOL_VERSION, "agents", agents, "away", away, "slurm",
                     coordinator->slurm ? slurm_describe(coordinator->slurm, coordinator->now) : json_null(), "problem",
                     json_text(coordinator->ailing ? coordinator->ailment.text : NULL));
}
