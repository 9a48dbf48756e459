/* Experiments: ordinary jobs whose results answer a command's question and are then dropped, so that they are in no
 * trend. Jobs are added, run together, and read by the position that adding gave. */
#ifndef WORKFLOWS_RUNS_LAB_H
#define WORKFLOWS_RUNS_LAB_H

#include "plan/suite/plan.h"
#include "workflows/runs/client.h"

typedef struct {
    Arena *arena;
    Client *client;  /* runs the jobs */
    Client *archive; /* has the code of stored results */
    const RunRequest *request;
    Plan plan; /* only its inputs and options */
    const char *folder;
    VEC(Inputs *) other_inputs;
    json_t *jobs;
    size_t tasks;
} Lab;

/* What the variants of one job are checked against and timed beside. A job that is only compiled needs neither. */
typedef struct {
    const Variant *baseline, *reference;
} Yardsticks;

/* `plan` has the files of the suites whose variants will be tried, and the jobs' options; it may be NULL. */
void lab_open(Lab *lab, Client *client, const RunRequest *request, const Plan *plan);
void lab_close(Lab *lab);

/* Lets variants name the files that this plan has come to need. */
void lab_add_files(Lab *lab, const Plan *plan);

/* A scratch folder, and a list of files for a suite that is put there. Both last until the lab closes. */
const char *lab_folder(Lab *lab, Error *err);
Inputs *lab_new_inputs(Lab *lab);

/* Makes a file that variants can name. */
bool lab_file(Lab *lab, const char *path, const Text *contents, SourceFile *file, Error *err);

/* Makes `variant` start from the PTX that `result` was assembled from. With `as_built` its cubin is launched too, so
 * that no ptxas has a say; its resource figures then mean nothing. */
bool lab_use_code(Lab *lab, const json_t *result, bool as_built, Variant *variant, Error *err);

/* One job, and so one device. Gives the position of the first variant. */
size_t lab_add(Lab *lab, const Needs *needs, Yardsticks yardsticks, const Variant *variants, size_t count);

/* The results of all that was added since the last call, by position. */
json_t *lab_run(Lab *lab, Error *err);

#endif
