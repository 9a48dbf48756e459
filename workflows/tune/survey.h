/* Gives a case the built-in axes that can matter to it. A few compiles show which passes apply to its kernel and which
 * of their words are worth trying, so that no trial is spent on a setting that changes nothing. */
#ifndef WORKFLOWS_TUNE_SURVEY_H
#define WORKFLOWS_TUNE_SURVEY_H

#include "workflows/tune/tuner.h"

/* Whether the search has the built-in axes. The tuner's variants must be open. */
bool survey_is_wanted(const Tuner *tuner);

/* The compiles are previews of the tuner's run if that is open, and else an experiment. The variants must be opened
 * again afterwards. */
bool survey_add_axes(Tuner *tuner, Error *err);

#endif
