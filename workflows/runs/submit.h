/* From a request to a started run. */
#ifndef WORKFLOWS_RUNS_SUBMIT_H
#define WORKFLOWS_RUNS_SUBMIT_H

#include "plan/suite/plan.h"
#include "workflows/runs/client.h"

/* Loads the suites. The caller frees plan->inputs, whatever happens. */
bool submit_prepare(const RunRequest *request, Plan *plan, Error *err);

/* The plan must have been validated. Gives the run's id, or 0. */
int64_t submit_plan(Client *client, const RunRequest *request, const Plan *plan, Error *err);

/* The steps of submit_plan, for a command that chooses its own jobs. */
typedef struct {
    Client *client;
    int64_t run, sent;
    json_t *jobs; /* yet to be sent */
    size_t bytes, files;
} Submission;

/* Takes `fields`, which give the run's kind and override the request's. */
bool submit_open(Submission *submission, Client *client, const RunRequest *request, const Plan *plan, json_t *fields,
                 Error *err);
JobSink submit_job;

/* Sends the jobs so far and their files, and lets them run. A search does so again and again. */
bool submit_start(Submission *submission, const Plan *plan, Error *err);
void submit_cancel(Submission *submission, const char *reason);

/* Posts to runs/ID/TAIL, for no answer but success. Takes `body`. */
bool submit_post(Client *client, int64_t run, const char *tail, json_t *body, Error *err);

#endif
