/* An argument's `texture`. */
#ifndef PLAN_SUITE_TEXTURE_H
#define PLAN_SUITE_TEXTURE_H

#include "plan/suite/space.h"

/* Leaves `spec` alone if the argument has no texture. */
bool texture_read(Arena *arena, const Case *c, const Yaml *argument, const TextureSpec **spec, Error *err);

/* Sets the argument's texture. Its `dims` give the count, or must agree with it. The type must be set. */
bool texture_resolve(const TextureSpec *spec, const Point *point, Arg *arg, Error *err);

#endif
