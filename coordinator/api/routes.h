/* The handlers behind api.h. Each gives its answer, or NULL with the error; `status` then overrides 400 or 500. */
#ifndef COORDINATOR_API_ROUTES_H
#define COORDINATOR_API_ROUTES_H

#include "coordinator/api/api.h"
#include "coordinator/state.h"

typedef struct {
    Coordinator *coordinator;
    const ApiRequest *request;
    const char *parts[2]; /* what the route's wildcards matched */
    int64_t run;          /* the one that the path names, where it does */
    int status;
    Error err;
} Call;

typedef json_t *Handler(Call *call);

Handler route_create_run, route_list_missing_files, route_put_file, route_add_jobs, route_start_run, route_cancel_run;
Handler route_runs, route_run, route_results, route_series, route_series_points, route_trends, route_changes,
    route_agents;

Handler route_search_settings, route_close_search, route_reopen_search, route_previews, route_leaders, route_artefact;

Handler route_import_results, route_remove_run;

Handler route_nights, route_night, route_add_night, route_amend_result, route_discard_run, route_run_toolchains;
Handler route_run_sources, route_acceptances, route_accept, route_notices, route_report_notice, route_winners;

/* The run that the path names, if it still takes more; else NULL. */
Run *call_open_run(Call *call);

Handler route_view_verdict, route_view_comparison, route_view_kernels, route_view_trend, route_view_runs,
    route_view_run;
Handler route_view_search, route_view_result, route_view_text, route_view_pressure, route_view_sass;

/* A number from the query. */
int64_t call_number(const Call *call, const char *name, int64_t otherwise, int64_t most);

/* The result whose run and position are the first two parts of the path. */
json_t *route_named_result(Call *call);

#endif
