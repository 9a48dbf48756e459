/* The routes under views/, which the dashboard's pages read. `kfarm report` stores their answers as files, so a page
 * must work without a query string. */
#include "coordinator/api/routes.h"

#include "coordinator/api/review.h"
#include "results/dashboard/trend.h"
#include "results/store/details.h"
#include "results/store/history.h"
#include "results/store/nights.h"
#include "results/store/stored_compare.h"

enum { NOT_FOUND = 404, RUNS_PAGE = 200, TREND_POINTS = 400, NIGHT_DAYS = 7, RECENT_DAYS = 30, ALL_DAYS = 36500 };
enum { MOST_ROWS = 20000, MOST_TEXT_BYTES = 4 << 20 };

static json_t *not_found(Call *call, const char *what, const char *name)
{
    call->status = NOT_FOUND;
    error_input(&call->err, "there is no %s '%.100s'", what, name);
    return NULL;
}

static int64_t named_run(Call *call, size_t part)
{
    int64_t run = store_find_run(call->coordinator->db, call->parts[part]);

    if (!run)
        not_found(call, "run", call->parts[part]);
    return run;
}

/* Takes the comparison. */
static json_t *with_runs(Db *db, int64_t base, int64_t run, json_t *comparison)
{
    return json_pack("{so?so?so?}", "base", history_run(db, base), "run", history_run(db, run), "comparison",
                     comparison);
}

/* A night was judged when it ran. Any other run is compared now with the one before it, or else judged alone. */
static json_t *judged(Db *db, int64_t run)
{
    json_t *night = nights_report(db, run);
    int64_t base = night ? json_get_int(night, "base") : history_run_before(db, run);
    json_t *view = with_runs(db, base, run, night ? night : base ? stored_compare(db, base, run) : NULL);

    json_object_set_new(view, "alone", (base || night ? NULL : stored_verdict(db, run)) ?: json_null());
    return view;
}

/* By default of the last night, or where there has been none lately, of the latest run. */
json_t *route_view_verdict(Call *call)
{
    Db *db = call->coordinator->db;

    if (call->parts[0]) {
        int64_t run = named_run(call, 0);
        return run ? judged(db, run) : NULL;
    }
    json_t *nights = history_last_nights(db, NIGHT_DAYS);
    int64_t latest = history_latest_run(db);
    json_t *view = judged(db, json_get_int(json_array_get(nights, 0), "run") ?: latest);

    json_object_set_new(view, "nights", nights);
    json_object_set_new(view, "latest", history_run(db, latest) ?: json_null());
    return view;
}

json_t *route_view_comparison(Call *call)
{
    Db *db = call->coordinator->db;
    int64_t base = named_run(call, 0), run = base ? named_run(call, 1) : 0;

    return run ? with_runs(db, base, run, stored_compare(db, base, run)) : NULL;
}

json_t *route_view_kernels(Call *call)
{
    Db *db = call->coordinator->db;
    int64_t days = call_number(call, "days", RECENT_DAYS, ALL_DAYS);

    return json_pack("{sosI}", "tracks", history_tracks(db, days, MOST_ROWS, call->request->form), "total",
                     (json_int_t)history_count_tracks(db));
}

json_t *route_view_trend(Call *call)
{
    json_t *trend = trend_read(call->coordinator->db, call->parts[0],
                               MAX(call_number(call, "points", TREND_POINTS, API_MAX_PAGE), 1));

    return trend ? trend : not_found(call, "history of the variant", call->parts[0]);
}

json_t *route_view_runs(Call *call)
{
    json_t *runs =
        history_runs(call->coordinator->db, call_number(call, "before", INT64_MAX, INT64_MAX), RUNS_PAGE + 1);
    bool more = json_array_remove(runs, RUNS_PAGE) == 0;

    return json_pack("{sosb}", "runs", runs, "more", more);
}

static json_t *with_results(Db *db, int64_t run, RowForm form)
{
    return json_pack("{soso}", "run", history_run(db, run), "results", details_results(db, run, MOST_ROWS, form));
}

json_t *route_view_run(Call *call)
{
    int64_t run = named_run(call, 0);

    return run ? with_results(call->coordinator->db, run, call->request->form) : NULL;
}

json_t *route_view_search(Call *call)
{
    if (!(call->run = named_run(call, 0)))
        return NULL;
    json_t *settings = route_search_settings(call),
           *view = settings ? with_results(call->coordinator->db, call->run, ROWS_AS_VALUES) : NULL;

    if (view)
        review_search(call->coordinator->db, json_object_get(settings, "search"), view);
    json_decref(settings);
    return view;
}

json_t *route_named_result(Call *call)
{
    char *end;
    int64_t run = named_run(call, 0), position = strtoll(call->parts[1], &end, 10);
    json_t *result = run && !*end ? details_result(call->coordinator->db, run, position) : NULL;

    return result || !run ? result : not_found(call, "result", call->parts[1]);
}

json_t *route_view_result(Call *call)
{
    Db *db = call->coordinator->db;
    json_t *result = route_named_result(call);
    int64_t run = json_get_int(result, "run");

    if (!result)
        return NULL;
    json_t *previous = history_result_before(db, result);
    return json_pack("{sosososo?so}", "run", history_run(db, run), "result", result, "sources",
                     details_sources(db, run, json_get_string(result, "suite")), "previous", previous,
                     "previous_sources",
                     details_sources(db, json_get_int(previous, "run"), json_get_string(previous, "suite")));
}

json_t *route_view_text(Call *call)
{
    json_t *text = details_text(call->coordinator->db, call->parts[0], MOST_TEXT_BYTES);

    return text ? text : not_found(call, "artefact", call->parts[0]);
}
