/* The axes of a case's rivals, joined by name into one list, with the choice of rival first.
 * A case without rivals keeps its own axes and levels. */
#ifndef PLAN_SEARCH_UNION_H
#define PLAN_SEARCH_UNION_H

#include "plan/search/points.h"
#include "plan/suite/space.h"

/* A rival that the search may try, or the case itself. */
typedef struct {
    Case *c;
    size_t joined[MAX_AXES]; /* where each of its axes stands in the union */
    Point at[SIZES_COUNT];   /* where constraints are evaluated: the run's sizes, and those of the estimate */
} Member;

typedef struct {
    VEC(Axis) axes;
    VEC(Member) members;
    bool has_rivals;
} Union;

bool union_make(Arena *arena, Case *c, Union *joined, Error *err);

/* ANY_LEVEL if the axis lacks it. */
Level axis_level(const Axis *axis, const char *text);

/* The member's choice on its own `axis` at these levels of the union; NULL if it has no such choice. */
const Choice *union_choice(const Union *joined, const Member *member, size_t axis, const Level *levels);

/* The member's own axis that stands at this place in the union, or its number of axes. */
size_t union_own_axis(const Member *member, size_t place);

#endif
