/* Format 2 stored the names of long templates whole. */
#ifndef RESULTS_STORE_LONG_NAMES_H
#define RESULTS_STORE_LONG_NAMES_H

#include "results/store/db.h"

/* Shortens them in the tables of format 2, and renews the ids of series and of changes, which are made from them. A
 * variant's id is still made from the whole name. */
void long_names_shorten(Db *db);

#endif
