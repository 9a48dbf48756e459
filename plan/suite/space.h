/* The variants of a case at one set of sizes: the product of its axes, less what the constraints exclude. */
#ifndef PLAN_SUITE_SPACE_H
#define PLAN_SUITE_SPACE_H

#include "plan/suite/suite.h"

enum { MAX_RUN_VARIANTS = 2000000, MAX_LISTED_POINTS = 20000000 /* before constraints */ };

/* A choice on each axis, and the values that expressions see there. */
typedef struct {
    const Case *c;
    SizeSet sizes;
    const Choice *choices[MAX_AXES];
    Value values[1 + MAX_SIZES + MAX_AXES + MAX_LOOPS]; /* beside names_and_loops */
    ;
} Point;

Backend point_backend(const Point *point);

/* Evaluates the constraints. */
bool point_is_allowed(const Point *point, bool *allowed, Error *err);

/* The same choices at another set of sizes. */
bool point_resize(const Point *point, SizeSet sizes, Point *resized, Error *err);

/* Adds " (with TILE=8, at the sim sizes)" to the message. Gives false. */
bool point_blame(const Point *point, Error *err);

/* Gives false to stop the walk. */
typedef bool PointVisitor(void *context, const Point *point, Error *err);

/* Visits the allowed points in order; the last axis changes fastest. Fails if there is none, or too many. */
bool space_walk(const Case *c, SizeSet sizes, PointVisitor *visit, void *context, Error *err);
bool space_count(const Case *c, SizeSet sizes, uint64_t *count, Error *err);

/* Whether the constraints are known to rule out the values that `baseline` names. */
bool space_excludes_baseline(const Case *c);

/* The baseline among the variants of this one's rival alone. */
bool space_own_baseline(const Point *like, Point *baseline, Error *err);

/* The baseline of the variants that have this one's argument types. */
bool space_baseline(const Point *like, Point *baseline, Error *err);

#endif
