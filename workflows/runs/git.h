/* Asks git about the checkout that holds a folder. Nothing here changes it. */
#ifndef WORKFLOWS_RUNS_GIT_H
#define WORKFLOWS_RUNS_GIT_H

#include "common/base/error.h"
#include "common/base/json.h"

#define GIT_ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Runs git in `folder`, and appends what it prints. Its complaint is an ERROR_INPUT. */
bool git_run(Arena *arena, const char *folder, const char *const *args, Text *output, Error *err);

/* All are absolute. */
typedef struct {
    const char *git_dir, *work_tree, *index;
} GitPlaces;

/* Likewise for a work tree that the repository does not know of. No hook runs, and the repository is only read. */
bool git_run_apart(Arena *arena, GitPlaces places, const char *const *args, Text *output, Error *err);

/* What git_run prints, as a string without its last line end; NULL on failure. */
char *git_ask(Arena *arena, const char *folder, const char *const *args, Error *err);

/* The whole id of the commit with this name, or NULL. */
const char *git_find_commit(Arena *arena, const char *folder, const char *name);

/* Sets "subject" and "commit_url" to those of the commit with this id, or to null. */
void git_describe_commit(Arena *arena, const char *folder, const char *commit, json_t *fields);

/* Sets those, "commit" and "branch" from what is checked out, or to null. */
void git_describe_checkout(Arena *arena, const char *folder, json_t *fields);

/* Whether a tracked file differs from the commit. Untracked ones do not count: builds and databases are among them. */
bool git_is_dirty(Arena *arena, const char *folder);

#endif
