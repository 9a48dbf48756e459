/* Marks the change points in a list of results. */
#ifndef RESULTS_JUDGE_TURNS_H
#define RESULTS_JUDGE_TURNS_H

#include "common/base/json.h"

/* `points` are in order of time. Each gets "changed": the names of its figures that start a new level. Estimates are
 * never set against measurements, nor times against those of another device, size or timing mode, nor a branch against
 * another. */
void turns_mark(const json_t *points);

#endif
