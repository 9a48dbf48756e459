/* A run's progress on standard error: a bar on a terminal, and else a line for each result. */
#ifndef CLI_TABLES_PROGRESS_H
#define CLI_TABLES_PROGRESS_H

#include "workflows/runs/request.h"

Watcher *progress_new(Arena *arena);

#endif
