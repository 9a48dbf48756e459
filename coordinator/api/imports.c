/* The route that fills a run of the kind "import", which like those of submit.c can be repeated; and the one that takes
 * a mistaken run back. */
#include "coordinator/api/routes.h"

#include "common/base/date.h"
#include "common/data/status.h"
#include "results/store/import.h"

#include <inttypes.h>

static bool check_batch(const Run *run, const json_t *body, Timestamp *date, Error *err)
{
    int64_t first = json_get_int(body, "first");

    if (first < 0 || first > run->counts.done)
        return error_input(err, "the run has %" PRId64 " results, so none can be number %" PRId64, run->counts.done,
                           first);
    JSON_FOR_EACH (result, json_object_get(body, "results"))
        if (!import_check(result, err))
            return error_input(err, "result %" PRId64 ": %s", first + (int64_t)result_index + 1, err->text);
    return date_parse(json_get_string(body, "started_at"), date, err);
}

json_t *route_import_results(Call *call)
{
    const json_t *body = call->request->json;
    Db *db = call->coordinator->db;
    Run *run = call_open_run(call);
    json_t *summary = store_run(db, call->run);
    bool is_import = text_equal(json_get_text(summary, "kind"), "import");
    Timestamp date;

    json_decref(summary);
    if (!run || !(is_import || error_input(&call->err, "only an import takes results")) ||
        !check_batch(run, body, &date, &call->err))
        return NULL;
    import_set_date(db, run->id, date.text);
    JSON_FOR_EACH (result, json_object_get(body, "results")) {
        Status status = STATUS_NOT_RUN;
        if (json_get_int(body, "first") + (int64_t)result_index != run->counts.done)
            continue;
        if (!json_get_text(result, "finished_at"))
            json_set_text(result, "finished_at", date.text);
        import_store(db, run->id, run->counts.done, result);
        status_parse(json_get_text(result, "status"), &status);
        run->counts.total = ++run->counts.done;
        run->counts.failed += status_is_failure(status) && !json_get_bool(result, "expected");
        run->counts.not_run += status == STATUS_NOT_RUN;
        run->changed = true;
    }
    return json_pack("{sI}", "results", (json_int_t)run->counts.done);
}

json_t *route_remove_run(Call *call)
{
    json_t *summary = store_run(call->coordinator->db, call->run);

    json_object_del(summary, "stop");
    if (store_remove_run(call->coordinator->db, call->run, &call->err))
        return summary;
    json_decref(summary);
    return NULL;
}
