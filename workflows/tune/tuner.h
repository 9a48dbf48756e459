/* What the parts of `kfarm tune SUITE` share. The search runs in this command and feeds a run that stays open.
 * Everything that it learns is in that run's results, so they are all that a resumed search needs. */
#ifndef WORKFLOWS_TUNE_TUNER_H
#define WORKFLOWS_TUNE_TUNER_H

#include "plan/search/screen.h"
#include "plan/search/variants.h"
#include "workflows/runs/submit.h"
#include "workflows/tune/settings.h"

typedef struct {
    const RunRequest *request;
    Arena *arena;
    Settings settings;
    Client *client;
    Plan plan;
    Variants variants;
    bool has_only_built_in_axes;
    Strings factors[2]; /* the words of `coarsen` that suit the threads as they are, and once they are reordered */
    Search *search;
    Screen *screen;    /* NULL in a search without previews */
    PointSet nominees; /* those that are being compiled */
    Submission submission;
    Watcher *watcher; /* NULL until the search is under way, and in one that nobody watches */

    Strings ids;        /* the variant of each trial */
    json_t *baseline;   /* its identity; it is a trial only if the domain holds it */
    json_t *asked;      /* {variant: true}: what the budget has been spent on */
    json_t *results;    /* {variant: result} */
    int64_t after;      /* the last result that was read */
    int64_t position;   /* of the next task */
    bool is_idle;       /* the run had nothing left to do when it was last read */
    bool is_probing;    /* it may yet be rejected */
    double deadline;    /* on clock_seconds */
    const char *cut_by; /* why the search ended before its budget or time did, or NULL */
} Tuner;

/* The identifying fields that the point's result will have. NULL if the suite is at fault there. */
json_t *tuner_identify(const Tuner *tuner, const Point *point, Error *err);

/* Reads the results that have come. Fails if the run was rejected. */
bool tuner_poll(Tuner *tuner, Error *err);

/* Lets time pass and polls. An interrupt or a failed local agent sets `cut_by`. */
bool tuner_wait(Tuner *tuner, Error *err);

/* Each is NULL until it has come. */
json_t *tuner_result(const Tuner *tuner, size_t trial);
json_t *tuner_baseline_result(const Tuner *tuner);

/* Where no model of GPU was known at the start, as under Slurm, keeps later runs on the one that gave this result. */
void tuner_keep_model(const Tuner *tuner, const json_t *result);

Point tuner_point(const Tuner *tuner, size_t trial);

/* False if it cannot win. */
bool tuner_costs(const Tuner *tuner, const json_t *result, Costs *costs);

/* Tells the search how the trial ended, if it has. */
void tuner_tell(Tuner *tuner, size_t trial);

#endif
