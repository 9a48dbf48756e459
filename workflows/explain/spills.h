/* Where a kernel spills. Only its machine code tells. */
#ifndef WORKFLOWS_EXPLAIN_SPILLS_H
#define WORKFLOWS_EXPLAIN_SPILLS_H

#include "workflows/explain/ledger.h"

/* The line whose spills run most often or, with a NULL ledger, that has the most. No line if that cannot be read. */
SourceLine spills_find_line(Arena *arena, const Specimen *specimen, const Ledger *ledger, bool *is_spread);

#endif
