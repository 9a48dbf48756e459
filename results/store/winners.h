/* What the searches for time have found. */
#ifndef RESULTS_STORE_WINNERS_H
#define RESULTS_STORE_WINNERS_H

#include "results/store/db.h"

/* For the newest finished search of each case, architecture and device, a list of its best few results. The winner is
 * first: the fastest in its finals, if it had any. */
json_t *winners_of_searches(Db *db);

#endif
