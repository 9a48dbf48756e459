/* Only a compiler knows a file's kernels, and they may differ by architecture, flags and toolchain. So a variant with
 * the entry "*" goes out as a scout: an agent lists the kernels, and the scout's task gives way to one for each. */
#ifndef COMMON_DATA_SCOUT_H
#define COMMON_DATA_SCOUT_H

#include "common/base/json.h"

/* The positions that a case of scouts takes up in its run. */
#define SCOUT_POSITIONS (INT64_C(1) << 35)

/* Turns an encoded variant into a scout. A `quiet` one's failure is left to another to report; `globs` select among
 * its cases. */
void scout_prepare(json_t *variant, bool quiet, Strings globs);

#endif
