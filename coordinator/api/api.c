#include "coordinator/api/routes.h"

#include "common/net/protocol.h"

#include <string.h>

enum { OK = 200, BAD_REQUEST = 400, NOT_FOUND = 404, METHOD_NOT_ALLOWED = 405, SERVER_ERROR = 500, BUSY = 503 };

static const struct {
    const char *method, *pattern;
    Handler *handler;
} routes[] = {
    {"GET", "runs", route_runs},
    {"GET", "runs/*", route_run},
    {"GET", "runs/*/results", route_results},
    {"GET", "series", route_series},
    {"GET", "series/*", route_series_points},
    {"GET", "trends", route_trends},
    {"GET", "changes", route_changes},
    {"GET", "agents", route_agents},
    {"POST", "runs", route_create_run},
    {"POST", "runs/*/files", route_list_missing_files},
    {"PUT", "runs/*/files/*", route_put_file},
    {"POST", "runs/*/jobs", route_add_jobs},
    {"POST", "runs/*/results", route_import_results},
    {"POST", "runs/*/start", route_start_run},
    {"POST", "runs/*/cancel", route_cancel_run},
    {"GET", "runs/*/search", route_search_settings},
    {"GET", "runs/*/previews", route_previews},
    {"POST", "runs/*/close", route_close_search},
    {"POST", "runs/*/reopen", route_reopen_search},
    {"GET", "leaders", route_leaders},
    {"GET", "artefacts/*", route_artefact},
    {"GET", "nights", route_nights},
    {"GET", "runs/*/night", route_night},
    {"POST", "runs/*/night", route_add_night},
    {"POST", "runs/*/amend", route_amend_result},
    {"POST", "runs/*/discard", route_discard_run},
    {"POST", "runs/*/remove", route_remove_run},
    {"GET", "runs/*/toolchains", route_run_toolchains},
    {"GET", "runs/*/sources", route_run_sources},
    {"GET", "acceptances", route_acceptances},
    {"POST", "acceptances", route_accept},
    {"GET", "notices", route_notices},
    {"POST", "notices", route_report_notice},
    {"GET", "winners", route_winners},
    {"GET", "views/verdict", route_view_verdict},
    {"GET", "views/verdict/*", route_view_verdict},
    {"GET", "views/comparison/*/*", route_view_comparison},
    {"GET", "views/kernels", route_view_kernels},
    {"GET", "views/trend/*", route_view_trend},
    {"GET", "views/runs", route_view_runs},
    {"GET", "views/run/*", route_view_run},
    {"GET", "views/search/*", route_view_search},
    {"GET", "views/result/*/*", route_view_result},
    {"GET", "views/text/*", route_view_text},
    {"GET", "views/pressure/*/*", route_view_pressure},
    {"GET", "views/sass/*/*", route_view_sass},
};

static bool matches(Arena *arena, const char *pattern, const char *path, Call *call)
{
    size_t found = 0;

    for (; *pattern; pattern++) {
        size_t length = *pattern == '*' ? strcspn(path, "/") : *path == *pattern;
        if (!length)
            return false;
        if (*pattern == '*' && found < COUNT_OF(call->parts))
            call->parts[found++] = arena_copy(arena, path, length);
        path += length;
    }
    return !*path || strcmp(path, "/") == 0;
}

bool api_gives_sources(const char *path)
{
    static const char *const patterns[] = {"artefacts/*", "runs/*/sources", "views/text/*", "views/pressure/*/*",
                                           "views/sass/*/*"};
    Arena *arena = arena_new();
    bool found = false;

    for (size_t i = 0; !found && i < COUNT_OF(patterns); i++)
        found = matches(arena, patterns[i], path, &(Call){0});
    arena_free(arena);
    return found;
}

int64_t call_number(const Call *call, const char *name, int64_t otherwise, int64_t most)
{
    const char *text = json_get_text(call->request->query, name);
    int64_t number = text ? strtoll(text, NULL, 10) : otherwise;

    return MIN(MAX(number, 0), most);
}

/* A night is judged by the command. One of another version would misread the standing record, and find all well. */
static bool may_judge_nights(Call *call)
{
    return call_number(call, "protocol", 0, INT64_MAX) == PROTOCOL_VERSION ||
           error_input(&call->err,
                       "this command and the coordinator (kfarm " KFARM_VERSION ", protocol version %d) judge nights "
                       "differently; upgrade the older",
                       PROTOCOL_VERSION);
}

static json_t *route(Arena *arena, Call *call)
{
    const ApiRequest *request = call->request;

    call->status = NOT_FOUND;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (!matches(arena, routes[i].pattern, request->path, call))
            continue;
        call->status = METHOD_NOT_ALLOWED;
        if (strcmp(routes[i].method, request->method) != 0)
            continue;
        if (text_starts_with(routes[i].pattern, "runs/*") &&
            !(call->run = store_find_run(call->coordinator->db, call->parts[0]))) {
            call->status = NOT_FOUND;
            error_input(&call->err, "there is no run '%.200s'; `kfarm status` lists them", call->parts[0]);
            return NULL;
        }
        call->status = 0;
        return routes[i].handler != route_nights || may_judge_nights(call) ? routes[i].handler(call) : NULL;
    }
    error_input(&call->err, "there is no route %.10s /api/v1/%.200s", request->method, request->path);
    return NULL;
}

int api_handle(Coordinator *coordinator, const ApiRequest *request, json_t **answer)
{
    Call call = {.coordinator = coordinator, .request = request};
    bool writes = strcmp(request->method, "GET") != 0;

    if (writes && !coordinator_may_write(coordinator, &call.err)) {
        *answer = json_pack("{so}", "error", json_text(call.err.text));
        return BUSY;
    }
    Arena *arena = arena_new();
    *answer = route(arena, &call);
    arena_free(arena);
    if (writes) {
        schedule_settle(&coordinator->schedule);
        coordinator->more_to_do = true;
    }
    if (!coordinator_commit(coordinator, &call.err))
        call.status = SERVER_ERROR;
    else if (*answer)
        return OK;
    json_decref(*answer);
    *answer = json_pack("{so}", "error", json_text(call.err.text));
    return call.status ? call.status : call.err.kind == ERROR_INPUT ? BAD_REQUEST : SERVER_ERROR;
}
