/* The routes that `kfarm tune` needs. The search itself runs in that command; to the coordinator it is a run that
 * takes jobs until it is closed. */
#include "coordinator/api/routes.h"

#include "common/base/file.h"
#include "results/store/searches.h"

#include <inttypes.h>

enum { NOT_FOUND = 404, CONFLICT = 409 };

json_t *route_search_settings(Call *call)
{
    json_t *row = searches_settings(call->coordinator->db, call->run);

    if (!row)
        error_input(&call->err, "run %" PRId64 " was not made by `kfarm tune`", call->run);
    return row;
}

json_t *route_close_search(Call *call)
{
    json_t *settings = route_search_settings(call);

    if (settings) {
        store_stop_run(call->coordinator->db, call->run, "finished", NULL);
        schedule_read_stops(&call->coordinator->schedule);
    }
    return settings;
}

/* One whose command has died is still open on a farm. One that is on its way to its end is not ready yet. */
json_t *route_reopen_search(Call *call)
{
    Coordinator *coordinator = call->coordinator;
    Run *run = schedule_find_run(&coordinator->schedule, call->run);

    run = run ? run : schedule_reopen_run(&coordinator->schedule, call->run, coordinator->now);
    if (!run || !run->is_search) {
        call->status = CONFLICT;
        error_input(&call->err, "run %" PRId64 " is no search, or another command is still running it", call->run);
        return NULL;
    }
    return !run->folder || folder_make(run->folder, &call->err)
               ? json_pack("{sbsI}", "ready", !run->stop_message, "jobs", (json_int_t)run->counts.jobs)
               : NULL;
}

json_t *route_previews(Call *call)
{
    const Run *run = schedule_find_run(&call->coordinator->schedule, call->run);
    bool done = !run || !schedule_has_jobs(run, true);

    return json_pack("{sbsO?}", "done", done, "previews", run && done ? run->previews : NULL);
}

json_t *route_leaders(Call *call)
{
    return json_pack("{so}", "leaders", searches_leaders(call->coordinator->db, call->request->query));
}

json_t *route_artefact(Call *call)
{
    json_t *artefact = searches_artefact(call->coordinator->db, call->parts[0]);

    if (!artefact) {
        call->status = NOT_FOUND;
        error_input(&call->err, "there is no artefact '%.100s'; `kfarm prune` removes those of old runs",
                    call->parts[0]);
    }
    return artefact;
}
