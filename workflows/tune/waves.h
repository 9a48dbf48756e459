/* Spends a search's budget in waves. Two are under way at a time, so that the agents never wait for the model, and the
 * model hears of a wave only once all of it is in, so that its choices do not depend on which result came first. */
#ifndef WORKFLOWS_TUNE_WAVES_H
#define WORKFLOWS_TUNE_WAVES_H

#include "workflows/tune/tuner.h"

/* Returns when the budget, the time or the domain is spent, or `cut_by` is set. */
bool waves_run(Tuner *tuner, Error *err);

/* Sends the baseline ahead, with the checks of its arguments, while the space is not yet settled. */
bool waves_send_baseline(Tuner *tuner, Error *err);

#endif
