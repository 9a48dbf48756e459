/* Collects a run's results, as {"run", "label", ..., "results"} in the suite's order. */
#ifndef WORKFLOWS_RUNS_FOLLOW_H
#define WORKFLOWS_RUNS_FOLLOW_H

#include "workflows/runs/client.h"

/* The run's summary, with the results that came after the one whose id is `after`; "more" says if others wait. */
json_t *follow_page(Client *client, int64_t run, int64_t after, Error *err);

/* Fails if the page is of a run that was rejected for a fault in its suite. */
bool follow_check_accepted(const json_t *page, Error *err);

/* What it has now. */
json_t *follow_snapshot(Client *client, int64_t run, Error *err);

/* The same for the run with this id, label or commit; with its "night", if it is one. */
json_t *follow_named_run(Place place, const char *name, Error *err);

/* Waits for its end. `watcher` may be NULL. An interrupt cancels the run if `owns_run`, and else leaves it going.
 * A run that was rejected for a fault in its suite is an error. */
json_t *follow_to_end(Client *client, int64_t run, bool owns_run, Watcher *watcher, Error *err);

/* As those two, but each result keeps its "id", "run" and "position". */
json_t *follow_snapshot_placed(Client *client, int64_t run, Error *err);
json_t *follow_to_end_placed(Client *client, int64_t run, bool owns_run, Watcher *watcher, Error *err);

/* Judges the run by itself, and writes the verdict into it. It may be NULL. */
void follow_add_verdict(json_t *run);

#endif
