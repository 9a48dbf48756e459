/* Asks a reproducer's script whether inputs still show the change, several at a time. */
#ifndef WORKFLOWS_REDUCE_ORACLE_H
#define WORKFLOWS_REDUCE_ORACLE_H

#include "common/base/error.h"
#include "common/base/vec.h"

typedef struct {
    const char *script, *scratch;
    unsigned jobs;
    double patience; /* the seconds that one input may take */
    double deadline; /* by clock_seconds */
} Oracle;

/* Sets `found` to the index of the first of at most `jobs` texts that shows it, or to their count. */
bool oracle_ask(Oracle *oracle, Strings texts, size_t *found, Error *err);

/* Its time is up, or the user has interrupted. */
bool oracle_is_over(const Oracle *oracle);

/* Runs a program and its children until it ends or the oracle is over. */
bool oracle_supervise(const Oracle *oracle, const char *const *argv, const char *log, bool *succeeded, Error *err);

#endif
