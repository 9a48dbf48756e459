/* Which loops come to their end whatever other threads do. No thread can wait for another in those. */
#ifndef COMPILER_ANALYSIS_PROGRESS_H
#define COMPILER_ANALYSIS_PROGRESS_H

#include "compiler/ir/cfg.h"

/* By block id: it lies in some cycle that is not known to be of that kind. */
const bool *progress_find_open_ended(Arena *arena, const IrFunction *fn);

#endif
