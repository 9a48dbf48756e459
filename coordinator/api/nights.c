/* The routes that `kfarm nightly` and its kin need. The judging runs in those commands. */
#include "coordinator/api/routes.h"

#include "results/store/acceptances.h"
#include "results/store/nights.h"
#include "results/store/standings.h"
#include "results/store/store.h"
#include "results/store/winners.h"

#include <inttypes.h>
#include <string.h>

enum { NOT_FOUND = 404, CONFLICT = 409 };

static json_t *split(const char *text, const char *separators)
{
    json_t *parts = json_array();

    for (size_t length; *(text += strspn(text, separators)); text += length)
        json_array_append_new(parts, json_stringn(text, length = strcspn(text, separators)));
    return parts;
}

/* With `commits`, the run to compare a branch against; with `after`, a page of the line's standing record; else
 * the line's last night, and its branch. */
json_t *route_nights(Call *call)
{
    Db *db = call->coordinator->db;
    const char *line = json_get_string(call->request->query, "line"),
               *commits = json_get_text(call->request->query, "commits");

    if (commits) {
        json_t *list = split(commits, "\n, "),
               *run = nights_of_commit(db, line, list, call_number(call, "covering", 0, INT64_MAX));
        json_decref(list);
        return run ? run : json_object();
    }
    if (json_get_text(call->request->query, "after"))
        return standings_page(db, line, call_number(call, "after", 0, INT64_MAX));
    return json_pack("{so?so?}", "report", nights_report(db, nights_last(db, line)), "branch", nights_branch(db, line));
}

json_t *route_night(Call *call)
{
    json_t *report = nights_report(call->coordinator->db, call->run);

    return json_pack("{so}", "night", report ? report : json_null());
}

static bool check_finished(Call *call)
{
    json_t *run = store_run(call->coordinator->db, call->run);
    bool finished = json_get_text(run, "finished_at") != NULL;

    json_decref(run);
    call->status = finished ? 0 : CONFLICT;
    return finished || error_input(&call->err, "run %" PRId64 " has not ended", call->run);
}

json_t *route_add_night(Call *call)
{
    if (!check_finished(call))
        return NULL;
    nights_add(call->coordinator->db, call->run, call->request->json);
    return json_object();
}

json_t *route_amend_result(Call *call)
{
    Status status;

    if (!check_finished(call) || (!status_parse(json_get_text(call->request->json, "status"), &status) &&
                                  !error_input(&call->err, "a result needs a status")))
        return NULL;
    nights_amend(call->coordinator->db, call->run, call->request->json);
    return json_object();
}

json_t *route_discard_run(Call *call)
{
    if (!check_finished(call))
        return NULL;
    store_discard_check(call->coordinator->db, call->run);
    return json_object();
}

json_t *route_run_toolchains(Call *call)
{
    return store_run_toolchains(call->coordinator->db, call->run);
}

json_t *route_run_sources(Call *call)
{
    return json_pack("{so}", "sources",
                     store_sources(call->coordinator->db, call->run, json_get_text(call->request->query, "suite")));
}

json_t *route_acceptances(Call *call)
{
    json_t *ids = split(json_get_string(call->request->query, "changes"), "x, ");
    json_t *answer = json_pack("{so}", "acceptances", acceptances_of(call->coordinator->db, ids));

    json_decref(ids);
    return answer;
}

/* All or none, so that a mistyped id leaves nothing half done. */
json_t *route_accept(Call *call)
{
    const char *note = json_get_string(call->request->json, "note");
    json_t *found = json_array();
    bool ok = *note || error_input(&call->err, "an acceptance needs a note");

    JSON_FOR_EACH (id, json_object_get(call->request->json, "changes")) {
        const char *text = json_is_string(id) ? json_string_value(id) : "";
        if (ok && json_array_append_new(found, acceptances_find(call->coordinator->db, text)) != 0) {
            call->status = NOT_FOUND;
            ok = error_input(
                &call->err,
                "there is no regression with the id '%.100s'; `kfarm nightly` and `kfarm compare` print the ids", text);
        }
    }
    if (ok)
        acceptances_add(call->coordinator->db, found, note);
    json_t *answer = ok ? json_pack("{sO}", "accepted", found) : NULL;
    json_decref(found);
    return answer;
}

json_t *route_notices(Call *call)
{
    return json_pack("{so}", "notices",
                     nights_notices(call->coordinator->db, json_get_text(call->request->query, "hook"),
                                    json_get_text(call->request->query, "name")));
}

/* The body has the id of a notice under "refused", or under "delivered". */
json_t *route_report_notice(Call *call)
{
    nights_count_refusal(call->coordinator->db, json_get_int(call->request->json, "refused"));
    nights_drop_notice(call->coordinator->db, json_get_int(call->request->json, "delivered"));
    return json_object();
}

json_t *route_winners(Call *call)
{
    return json_pack("{so}", "winners", winners_of_searches(call->coordinator->db));
}
