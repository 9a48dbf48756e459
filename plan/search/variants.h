/* A case's variants as the domain of a search: an axis for each of the case's, and a rule for each constraint. */
#ifndef PLAN_SEARCH_VARIANTS_H
#define PLAN_SEARCH_VARIANTS_H

#include "common/base/json.h"
#include "plan/search/domain.h"
#include "plan/search/union.h"

typedef struct RuleSource RuleSource;

/* It must not move, since the domain points back at it. The caller clears the domain's rows. */
typedef struct {
    Domain domain;
    Point baseline;
    Union joined;
    VEC(RuleSource) sources; /* beside the domain's rules */
    size_t size_sets;
    size_t backend_axis; /* among the baseline's own axes */
    bool failed;         /* a constraint could not be evaluated, at any time since the start; `failure` says why */
    Error failure;
} Variants;

/* With `estimated`, a variant must also be allowed at the gpu sizes. Fixes the case's baseline. */
bool variants_open(Arena *arena, Case *c, SizeSet sizes, bool estimated, Variants *variants, Error *err);

Point variants_point(const Variants *variants, const Level *levels);

/* Each gives false if the domain lacks it. The baseline may lie outside, as under `backend: embedded`. */
bool variants_locate(const Variants *variants, const Point *point, Level *levels);

/* The point with a result's params. Flags, passes or a backend that the case lacks become its first choice. */
bool variants_find(const Variants *variants, const json_t *result, Level *levels);

#endif
