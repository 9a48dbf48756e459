/* A plan: winners with their guards and code, in the one file that the preloaded library reads. */
#ifndef WORKFLOWS_CAPTURE_PLAN_FILE_H
#define WORKFLOWS_CAPTURE_PLAN_FILE_H

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/vec.h"
#include "preload/format.h"

typedef struct {
    PlanWinner head; /* but for its offsets and its counts of guards and variables */
    const char *symbol;
    Text code; /* in an arena */
    VEC(Guard) guards;
    Strings variables;
} Planned;

typedef VEC(Planned) PlannedList;

/* Fails if a plan at this path would take the place of something else. */
bool plan_file_check_place(Arena *arena, const char *path, Error *err);
bool plan_file_write(const char *path, PlannedList winners, Error *err);

/* A plan of another kfarm is read as one with no winners, and `maker` gets that kfarm's version. */
bool plan_file_read(Arena *arena, const char *path, Text *plan, const char **maker, Error *err);

#endif
