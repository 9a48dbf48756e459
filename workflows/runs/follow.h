/* Collects a run's results, as {"run", "label", ..., "results"} in the suite's order. */
#ifndef WORKFLOWS_RUNS_FOLLOW_H
#define WORKFLOWS_RUNS_FOLLOW_H

#include "cli/tables/progress.h"
#include "workflows/runs/client.h"

/* The run's summary, with the results that came after the one whose id is `after`; "more" says if others wait. */
json_t *follow_page(Client *client, int64_t run, int64_t after, Error *err);

/* Fails if the page is of a run that was rejected for a fault in its suite. */
bool follow_check_accepted(const json_t *page, Error *err);

/* What it has now. */
json_t *follow_snapshot(Client *client, int64_t run, Error *err);

/* The same for the run that the command's operand names, or else the latest; with its "night", if it is one. */
json_t *follow_named_run(const Options *options, Error *err);

/* Waits for its end. `progress` may be NULL. An interrupt cancels the run if `owns_run`, and else leaves it going.
 * A run that was rejected for a fault in its suite is an error. */
json_t *follow_to_end(Client *client, int64_t run, bool owns_run, Progress *progress, Error *err);

/* As those two, but each result keeps its "id", "run" and "position". */
json_t *follow_snapshot_placed(Client *client, int64_t run, Error *err);
json_t *follow_to_end_placed(Client *client, int64_t run, bool owns_run, Progress *progress, Error *err);

/* Follows it, prints it as JSON or as a table, and gives the exit status. */
int follow_and_report(Client *client, const Options *options, int64_t run, bool owns_run, const char *summary,
                      Error *err);

#endif
