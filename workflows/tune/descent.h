/* Opens a search of the built-in axes alone. Their values are names with no order, from which a model learns slowly. So
 * the first trials change one setting at a time, in stages, each from the best variants so far. */
#ifndef WORKFLOWS_TUNE_DESCENT_H
#define WORKFLOWS_TUNE_DESCENT_H

#include "workflows/tune/tuner.h"

typedef enum {
    STAGE_PASSES,
    STAGE_FACTORS,
    STAGE_CROSSINGS,
    STAGE_FINISH,
    STAGE_RUNNERS_UP,
    DESCENT_STAGES
} DescentStage;

/* Adds the stage's points, the likeliest first, within its share of the budget. The earlier trials must have been told.
 */
void descent_choose(const Tuner *tuner, DescentStage which, PointSet *points);

#endif
