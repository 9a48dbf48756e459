/* The steps of a build that failed. A kernel that no longer compiles is simply absent from a log, which must not pass.
 */
#ifndef WORKFLOWS_IMPORT_LOG_FAILURES_H
#define WORKFLOWS_IMPORT_LOG_FAILURES_H

#include "workflows/import/log_sources.h"

/* Whether the line is an error of a compiler, ptxas, a linker, make, ninja or MSBuild, and no mere mention of one. */
bool log_says_failure(const char *line);

/* Adds one failure for each source that has such a line, and one for the rest if no source has. */
void log_failures_add(Sightings *sightings, const char *path, const LogStream *stream, const Owner *owners);

#endif
