/* Stored code and sources, a piece at a time. */
#ifndef RESULTS_STORE_ARTEFACT_H
#define RESULTS_STORE_ARTEFACT_H

#include "results/store/db.h"

/* Reads `size` bytes at `offset` without loading the rest. Gives the whole length, or -1 if the artefact is not stored
 * or is shorter. */
int64_t artefact_read(Db *db, const char *hash, int64_t offset, void *bytes, size_t size);

#endif
