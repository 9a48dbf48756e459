/* A run's progress on standard error: a bar on a terminal, and else a line for each result. */
#ifndef CLI_TABLES_PROGRESS_H
#define CLI_TABLES_PROGRESS_H

#include "common/base/json.h"

/* Starts zeroed, but for `summary`, which may be NULL. */
typedef struct {
    const char *summary;
    bool announced, bar_is_shown;
    double started_at;
    int64_t shown;
    Hash last_wait;
} Progress;

/* `page` is an answer of runs/ID/results. */
void progress_show(Progress *progress, const json_t *page);
void progress_end(Progress *progress);

#endif
