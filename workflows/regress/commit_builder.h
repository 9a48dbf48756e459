/* Builds some variants of a suite as one commit after another has them. No result is stored. */
#ifndef WORKFLOWS_REGRESS_COMMIT_BUILDER_H
#define WORKFLOWS_REGRESS_COMMIT_BUILDER_H

#include "workflows/regress/lineup.h"
#include "workflows/regress/work_tree.h"

typedef struct {
    Client *client;
    const RunRequest *request;
    WorkTree *tree;
    const char *suite;   /* the user's file, by its absolute path */
    Strings suite_paths; /* all that it has had, in the repository; the newest first */
    Strings untracked;   /* files that the suite needs today, and that no commit can supply */
    SizeSet sizes;

    /* The caller sets these. */
    Needs needs;
    Metric metric;
    bool takes_todays_suite;

    Lineup lineup;   /* of the commit that was built last */
    json_t *known;   /* results, by all that went into them */
    unsigned builds; /* commits that give the variants the inputs of an earlier one need none */
} CommitBuilder;

/* `today` has `suite` as it is in the user's checkout, and has been expanded. Close the builder whatever happens. */
bool commit_builder_open(CommitBuilder *builder, Client *client, const RunRequest *request, const Plan *today,
                         const Suite *suite, Error *err);
void commit_builder_close(CommitBuilder *builder);

/* For each of the results in `wanted`, that of the variant that stands for it at this commit, or null; with a NULL
 * `wanted`, those of all that the request selects. The list is empty if the commit's suite cannot be used, and `why`
 * then says so. NULL on a failure that is no commit's own. The builder keeps the list. */
json_t *commit_builder_build(CommitBuilder *builder, const char *commit, const json_t *wanted, Error *why, Error *err);

#endif
