/* Tunes each case of a captured suite, and writes a plan of the winners. */
#ifndef WORKFLOWS_CAPTURE_PLANNER_H
#define WORKFLOWS_CAPTURE_PLANNER_H

#include "workflows/capture/finalists.h"
#include "workflows/tune/tune.h"

typedef VEC(TunedCase) TunedCases;

/* The request's cases if all are captured ones; else none. */
bool planner_list_cases(const RunRequest *request, TunedCases *cases, Error *err);

/* The request's budget and time are for all the cases together. */
bool planner_tune(const TuneRequest *request, TunedCases cases, const char *plan, Error *err);

#endif
