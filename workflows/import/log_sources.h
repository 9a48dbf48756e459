/* Which compile each line of ptxas belongs to. It is the step announced last, unless the log shows that steps ran
 * side by side: then nothing tells whose output a line is. */
#ifndef WORKFLOWS_IMPORT_LOG_SOURCES_H
#define WORKFLOWS_IMPORT_LOG_SOURCES_H

#include "workflows/import/log_lines.h"

typedef struct {
    Origin origin;
    Stage stage;
    const char *only_arch; /* if its step names just one */
} Owner;

/* One for each of the stream's lines. */
Owner *log_sources_find(Arena *arena, const LogStream *stream, bool *is_parallel);

#endif
