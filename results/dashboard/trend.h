/* One kernel's figures over time, shaped for charts. */
#ifndef RESULTS_DASHBOARD_TREND_H
#define RESULTS_DASHBOARD_TREND_H

#include "results/store/db.h"

/* Gives NULL for a variant without history, and else {"columns", "tracks", "bases", "runs", "more"}.
 * A track has its identifying fields, its occupancy "steps", and up to `most_points` "points", each an array in the
 * order of "columns". A point's "basis" is an index into "bases": what made and measured it. */
json_t *trend_read(Db *db, const char *variant, int64_t most_points);

#endif
