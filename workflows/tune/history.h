/* What the database already knows: a stopped search's own results, and the best of this kernel elsewhere. */
#ifndef WORKFLOWS_TUNE_HISTORY_H
#define WORKFLOWS_TUNE_HISTORY_H

#include "workflows/tune/tuner.h"

/* Opens the run again, waits for what a farm still has under way, and makes a trial of each result.
 * Refuses if the suite, its sources or the target have changed since. */
bool history_resume(Tuner *tuner, int64_t run, Error *err);

/* An array of the kernel's fastest variants so far. */
json_t *history_fetch(const Tuner *tuner, Error *err);

/* The first few that the domain holds, and that ran on other sizes, another device or another toolchain than the
 * baseline has. Leaving out the rest lets a seed repeat a search in the same database. */
void history_choose_leaders(const Tuner *tuner, const json_t *history, PointSet *leaders);

#endif
