/* The lines with which make, CMake, ninja, MSBuild, Meson and Bazel announce a step. */
#ifndef WORKFLOWS_IMPORT_LOG_STEPS_H
#define WORKFLOWS_IMPORT_LOG_STEPS_H

#include "workflows/import/log_lines.h"

/* NULL for any other line. `folder` is where the build is, or NULL. */
const Step *log_step(Arena *arena, const char *line, const char *folder);

#endif
