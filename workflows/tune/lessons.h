/* What the searches of a case's other shapes measured, in the terms of this one's domain. */
#ifndef WORKFLOWS_TUNE_LESSONS_H
#define WORKFLOWS_TUNE_LESSONS_H

#include "plan/search/transfer.h"
#include "workflows/tune/tuner.h"

/* Empty unless the settings have such searches, and the time is the only objective. */
Shapes lessons_read(const Tuner *tuner);

/* Adds up to `most` points that are no trials yet. */
void lessons_choose(const Tuner *tuner, Shapes others, size_t most, PointSet *chosen);

#endif
