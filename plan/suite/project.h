/* Which files a suite may name. Whatever it names is stored with the run and sent to agents, and a stranger's pull
 * request can edit both the suite and its sources. So only the person who runs the command can allow a file from
 * outside the project. docs/reference/suites.md gives the rule. */
#ifndef PLAN_SUITE_PROJECT_H
#define PLAN_SUITE_PROJECT_H

#include "common/base/error.h"
#include "common/base/vec.h"

/* A list of files and folders, parted by colons, that adds to `allowed`. */
#define ALLOW_FILES_VARIABLE "KFARM_ALLOW_FILES"

/* What the person who runs the command has said. */
typedef struct {
    Strings allowed;  /* files and folders */
    bool stays_local; /* nothing goes to a farm */
} FilePolicy;

typedef struct Project Project;

const Project *project_find(Arena *arena, const char *suite_path, const FilePolicy *policy);

/* `written` is the path as the suite or a source gave it, and `disk_path` where that leads. */
bool project_check(const Project *project, const char *written, const char *disk_path, Error *err);

#endif
