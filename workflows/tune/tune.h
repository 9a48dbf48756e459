/* A search of one case's variants, from the request to its last trial. ranking.h then says who won. */
#ifndef WORKFLOWS_TUNE_TUNE_H
#define WORKFLOWS_TUNE_TUNE_H

#include "workflows/tune/tuner.h"

typedef struct {
    RunRequest run;
    Settings settings;
    int64_t resumed; /* the run to go on with, or 0 */
    json_t *kept;    /* stored with a new run, for the caller that resumes it */
} TuneRequest;

/* The request must outlive the tuner. */
Tuner *tune_search(const TuneRequest *request, Error *err);
void tune_close(Tuner *tuner);

#endif
