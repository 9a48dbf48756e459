/* Has a search's nominees compiled, for plan/search/screen.h. They travel as probes, so nothing of them is
 * stored, and the agent that then runs one has it in its cache. Each of the first three does nothing if the tuner has
 * no screen.
 */
#ifndef WORKFLOWS_TUNE_PREVIEWS_H
#define WORKFLOWS_TUNE_PREVIEWS_H

#include "workflows/tune/tuner.h"

/* Nominates enough to choose so many trials from. */
bool previews_ask(Tuner *tuner, size_t trials, Error *err);

/* Describes the nominees to the screen if all have been compiled, or will never be; `done` says whether. */
bool previews_poll(Tuner *tuner, bool *done, Error *err);

/* For a trial that has its result, and may have been no nominee. */
void previews_note_trial(Tuner *tuner, size_t trial);

/* Compiles the tasks of these jobs as previews, and waits. Gives their results by position. */
json_t *previews_run(Tuner *tuner, json_t *jobs, Error *err);

#endif
