/* The standing record of each line of nights. results/judge/standing.h explains its rows. */
#ifndef RESULTS_STORE_STANDINGS_H
#define RESULTS_STORE_STANDINGS_H

#include "results/store/db.h"

/* {"rows", "results"}: the next entries whose "result" is above `after`, and all the results that they name. */
json_t *standings_page(Db *db, const char *line, int64_t after);

/* Keeps rows that a night will change. It can be repeated. */
void standings_draft(Db *db, int64_t run, const json_t *rows);

/* Puts all that the night has drafted into the line's record. */
void standings_enter(Db *db, int64_t run, const char *line);

#endif
