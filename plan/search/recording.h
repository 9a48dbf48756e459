/* A tuning space that was measured earlier, to replay a search on: a CSV file or a Kernel Tuner cache file. */
#ifndef PLAN_SEARCH_RECORDING_H
#define PLAN_SEARCH_RECORDING_H

#include "common/base/json.h"
#include "plan/search/domain.h"

enum { MAX_RECORDING_BYTES = 1 << 30 };

typedef struct {
    Domain domain;        /* listed; the caller clears its rows */
    VEC(double) times_ms; /* beside the rows; NaN for a failure */
} Recording;

bool recording_load(Arena *arena, const char *path, Recording *recording, Error *err);

/* {axis: value}, with numbers as numbers. */
json_t *recording_params(const Recording *recording, const Level *point);

#endif
