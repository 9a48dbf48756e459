/* Register pressure by line, for showing beside a kernel's source. It is the allocator's estimate for the PTX as it
 * stands: ptxas schedules anew, and keeps some registers of its own. */
#ifndef COMPILER_EXPLAIN_LINES_H
#define COMPILER_EXPLAIN_LINES_H

#include "common/base/error.h"
#include "common/base/json.h"

/* {"peak", "files": {PATH: {LINE: the most 32-bit registers live at its instructions}}}. Inlined code counts for its
 * own line and for each call that led to it. PTX without line directives is its own file, named "". */
json_t *lines_pressure(const char *ptx, const char *symbol, Error *err);

#endif
