/* What the judge needs from the coordinator, and what a night leaves there. */
#ifndef WORKFLOWS_REGRESS_ARCHIVE_H
#define WORKFLOWS_REGRESS_ARCHIVE_H

#include "results/judge/compare.h"
#include "workflows/runs/client.h"

/* The line's standing record. It borrows from the pages, which are added to the list `kept`. */
bool archive_read_standings(Client *client, Arena *arena, const char *line, json_t *kept, Standings *standings,
                            Error *err);

/* Fetches the acceptances that bear on the comparison, and has it judged. */
bool archive_judge(Client *client, Arena *arena, Comparison *comparison, Error *err);

/* Stores a judged night. Takes the `rows` of the standing record, which may be NULL, and the `notices`. */
bool archive_store_night(Client *client, const char *line, json_t *report, json_t *rows, json_t *notices, Error *err);

#endif
