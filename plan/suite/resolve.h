/* Turns a point of a case into a Variant: evaluates its expressions and finds its files. */
#ifndef PLAN_SUITE_RESOLVE_H
#define PLAN_SUITE_RESOLVE_H

#include "plan/suite/inputs.h"
#include "plan/suite/space.h"

typedef struct {
    Inputs *inputs;
    bool launches;       /* false: the run only compiles, so the data files are not needed */
    bool for_time_model; /* also resolve the launch at the `gpu` sizes */
} Resolver;

bool resolve_variant(Arena *arena, const Resolver *resolver, const Point *point, Variant *variant, Error *err);

/* The case's reference kernel, with the params and arguments of `baseline`. */
bool resolve_reference(Arena *arena, const Resolver *resolver, const Point *baseline, Variant *variant, Error *err);

/* The fields of a result that say what it is. */
json_t *resolve_identity(const Point *point, const Variant *variant);

/* Those of them that name its files, and a choice as it stands among the params. */
json_t *resolve_files(const Variant *variant);
json_t *resolve_choice(const Choice *choice);

#endif
