#include "workflows/runs/follow.h"

#include "common/base/log.h"
#include "common/base/signals.h"
#include "results/judge/verdict.h"
#include "results/store/store.h"

#include <inttypes.h>

#define POLL_SECONDS 0.1
#define PAGE_RESULTS "1000"

json_t *follow_page(Client *client, int64_t run, int64_t after, Error *err)
{
    json_t *query = json_pack("{soss}", "after", json_sprintf("%" PRId64, after), "limit", PAGE_RESULTS);

    return client_get(client, client_run_path(run, "results").text, query, err);
}

bool follow_check_accepted(const json_t *page, Error *err)
{
    if (!text_equal(json_get_text(page, "state"), "rejected"))
        return true;
    error_input(err, "%s", json_get_string(page, "message"));
    err->located = true;
    return false;
}

/* Replaces `*page` with the next, and adds its results to the others. */
static bool read_page(Client *client, int64_t run, json_t **page, json_t *results, Error *err)
{
    int64_t after = json_get_int(*page, "after");

    json_decref(*page);
    *page = follow_page(client, run, after, err);
    json_array_extend(results, json_object_get(*page, "results"));
    return *page != NULL;
}

/* Takes both. */
static json_t *assemble(json_t *page, json_t *results)
{
    static const char *const paging[] = {"more", "after", "queues", "kind", "results"};

    for (size_t i = 0; i < COUNT_OF(paging); i++)
        json_object_del(page, paging[i]);
    store_sort_results(results);
    json_object_set_new(page, "results", results);
    return page;
}

static json_t *without_places(json_t *run)
{
    store_drop_places(json_object_get(run, "results"));
    return run;
}

json_t *follow_snapshot_placed(Client *client, int64_t run, Error *err)
{
    json_t *page = NULL, *results = json_array();

    while (read_page(client, run, &page, results, err) && json_get_bool(page, "more"))
        ;
    return assemble(page, results);
}

json_t *follow_snapshot(Client *client, int64_t run, Error *err)
{
    return without_places(follow_snapshot_placed(client, run, err));
}

static bool cancel(Client *client, int64_t run, const char *reason, Error *err)
{
    json_t *answer =
        client_post(client, client_run_path(run, "cancel").text, json_pack("{so}", "reason", json_text(reason)), err);

    json_decref(answer);
    return answer != NULL;
}

/* When the local agent fails, the run is wound up so that what it has is kept and shown. */
static bool let_time_pass(Client *client, int64_t run, bool owns_run, bool *cancelled, Error *err)
{
    if (signals_stop_request() && !owns_run)
        return error_system(err,
                            "run %" PRId64 " goes on; `kfarm attach %" PRId64
                            "` follows it again and `kfarm cancel %" PRId64 "` ends it",
                            run, run, run);
    if (signals_stop_request() && !*cancelled)
        return (*cancelled = cancel(client, run, "the run was interrupted", err));
    if (client_wait(client, POLL_SECONDS, err))
        return true;
    Error unused;
    if (*cancelled || !cancel(client, run, err->text, &unused))
        return false;
    log_warning("%s", err->text);
    return (*cancelled = true);
}

void follow_add_verdict(json_t *run)
{
    if (!run)
        return;
    Arena *arena = arena_new();
    Verdict verdict = verdict_of_run(arena, results_from_json(arena, json_object_get(run, "results")),
                                     json_get_bool(run, "complete"));
    verdict_write(&verdict, run);
    arena_free(arena);
}

json_t *follow_named_run(Place place, const char *name, Error *err)
{
    Client *client = client_open(place, err);
    int64_t id = client ? client_find_run(client, name, err) : 0;
    json_t *answer = id ? client_get(client, client_run_path(id, "night").text, NULL, err) : NULL;
    json_t *run = answer ? follow_snapshot(client, id, err) : NULL;

    if (json_is_object(json_object_get(answer, "night")))
        json_object_update(run, answer);
    else
        follow_add_verdict(run);
    json_decref(answer);
    client_close(client);
    return run;
}

json_t *follow_to_end_placed(Client *client, int64_t run, bool owns_run, Watcher *watcher, Error *err)
{
    json_t *page = NULL, *results = json_array();
    bool ok = true, cancelled = false;

    while (ok && (ok = read_page(client, run, &page, results, err))) {
        if (watcher && !cancelled)
            watcher->show(watcher, page);
        if (json_get_bool(page, "more"))
            continue;
        if (json_get_text(page, "finished_at"))
            break;
        ok = let_time_pass(client, run, owns_run, &cancelled, err);
    }
    if (watcher)
        watcher->end(watcher);
    ok = ok && follow_check_accepted(page, err);
    page = assemble(page, results);
    if (ok)
        return page;
    json_decref(page);
    return NULL;
}

json_t *follow_to_end(Client *client, int64_t run, bool owns_run, Watcher *watcher, Error *err)
{
    return without_places(follow_to_end_placed(client, run, owns_run, watcher, err));
}
