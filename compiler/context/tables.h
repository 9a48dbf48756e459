/* When a table's values may be built into the code. */
#ifndef COMPILER_CONTEXT_TABLES_H
#define COMPILER_CONTEXT_TABLES_H

#include "compiler/analysis/reach.h"
#include "compiler/context/assume.h"

/* Device code cannot write the table, and the host is not known to. What remains to ask is hint_host_keeps. */
static inline bool tables_only_host_may_write(const PassContext *ctx, const MemoryMap *memory, const PtxVariable *table)
{
    Written written = reach_judge_variable(memory, table);

    return written != WRITTEN_MAYBE && !hint_is_rewritten(ctx, table) &&
           (written == WRITTEN_NEVER || hint_is_const(ctx, table));
}

#endif
