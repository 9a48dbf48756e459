/* Expands a run's suites into jobs (common/data/job.h). */
#ifndef PLAN_SUITE_PLAN_H
#define PLAN_SUITE_PLAN_H

#include "common/data/job.h"
#include "plan/suite/resolve.h"

/* What the command line keeps of the suites. */
typedef struct {
    Strings cases; /* globs; none keeps all */
    Strings sets;  /* NAME=VALUE */
    const Backend *backend;
    KernelSettings kernels;
    FilePolicy files;
} Selection;

typedef VEC(Suite *) Suites;

/* Loads the files, drops the cases that are not selected and pins the axes. */
bool plan_load(Arena *arena, Strings paths, const Selection *selection, Suites *suites, Error *err);

typedef struct {
    Inputs *inputs;
    Suites suites;
    SizeSet sizes;
    VEC(Needs) targets; /* every variant is planned once for each */
    Recipes recipes;    /* the targets' toolchains by name, as far as it is known where they came from */
    JobOptions options;
    bool probes_only; /* check every case's entry and arguments, and run nothing */
} Plan;

/* Resolves every variant, so that any fault in the suites shows before anything runs. Counts them for one target. */
bool plan_validate(const Plan *plan, uint64_t *variants, Error *err);

/* Takes the job. */
typedef bool JobSink(void *context, json_t *job, Error *err);

bool plan_emit(const Plan *plan, JobSink *sink, void *context, Error *err);

/* Gives the suites' sm_count the value that it has on this target. */
void plan_aim(const Plan *plan, const Needs *needs);

Resolver plan_resolver(const Plan *plan, const Needs *needs);

/* Some points of one case, which a search has chosen, for the plan's first target. */
typedef struct {
    VEC(Point) points;
    int64_t position;  /* in the run, of the next task */
    size_t most_tasks; /* in one job */
    bool probes;
} Wave;

bool plan_emit_wave(const Plan *plan, Wave *wave, JobSink *sink, void *context, Error *err);

#endif
