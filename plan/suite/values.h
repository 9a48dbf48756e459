/* Evaluates a case's arguments, globals and pointees at one point. */
#ifndef PLAN_SUITE_VALUES_H
#define PLAN_SUITE_VALUES_H

#include "plan/suite/inputs.h"
#include "plan/suite/space.h"

typedef struct {
    Arena *arena;
    Inputs *inputs;
    const Point *point;
    const KernelSpec *kernel;
    bool with_data; /* else a file is opened only where it alone gives a count, and none is recorded */
    Error *err;
} Evaluation;

/* Sets the launch's args, globals and pointees. */
bool values_resolve(const Evaluation *evaluation, Launch *launch);

/* Appends the values of the argument at `position` that vary, as the point's loops now stand. */
bool values_add_varying(const Evaluation *evaluation, size_t position, Numbers *values);

/* Whether the arguments that both points have by name are of one type. */
bool values_types_agree(const Point *a, const Point *b);

#endif
