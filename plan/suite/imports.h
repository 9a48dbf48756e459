/* The files that a Python source could import, found without Python. As with includes.h, it may name too many. */
#ifndef PLAN_SUITE_IMPORTS_H
#define PLAN_SUITE_IMPORTS_H

#include "common/base/vec.h"

/* Paths such as "ops/rows.py" and "ops/__init__.py", as seen from a folder of modules or from the source's own. */
Strings imports_scan(Arena *arena, const char *source);

#endif
