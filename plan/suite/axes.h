/* A case's axes: params, vars, flags, backends and passes. */
#ifndef PLAN_SUITE_AXES_H
#define PLAN_SUITE_AXES_H

#include "plan/suite/suite.h"

bool case_check_name(const Yaml *key, Error *err);

/* Makes the key a name for expressions; it must be a new C identifier. */
bool case_add_name(Arena *arena, Case *c, const Yaml *key, Error *err);

/* Reads the axes, and `baseline`. The sizes must have been read. */
bool axes_read(Arena *arena, Case *c, Error *err);

/* NULL if the case has no param, var or pass of that name. */
Axis *axes_find(const Case *c, const char *name);

/* --set: pins a size, param, var or pass, or with "variant" a rival. Sets `found` if the case has it; every case has
 * every pass. */
bool axes_pin(Arena *arena, Case *c, const char *name, const char *value, bool *found, Error *err);

/* --backend. Gives false if the case does not list it. */
bool axes_pin_backend(Case *c, Backend backend);

#endif
