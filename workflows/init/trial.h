/* Tries guesses on the simulator, so that the suite that init writes is one that runs. */
#ifndef WORKFLOWS_INIT_TRIAL_H
#define WORKFLOWS_INIT_TRIAL_H

#include "workflows/init/draft.h"
#include "workflows/runs/client.h"

typedef struct {
    RunRequest request; /* for the file below */
    Client *client;
    const Examined *examined;
    const char *head; /* of the suite, for the place below */
    const char *path; /* of a file to try it in */
} Trial;

/* Gives the first attempt that runs cleanly; or else the first of all, and in `problem` what went wrong with it. */
bool trial_find_attempt(const Trial *trial, const ExaminedKernel *kernel, Attempt *attempt, const char **problem,
                        Error *err);

#endif
