/* The simulator runs PTX, and so charges a loop for turns that ptxas has unrolled away. */
#ifndef WORKFLOWS_EXPLAIN_UNROLLING_H
#define WORKFLOWS_EXPLAIN_UNROLLING_H

#include "workflows/explain/ledger.h"

/* Whether the two do the same arithmetic and accesses, and ptxas unrolled the slow one's busy code further than the
 * fast one's. False without nvdisasm. */
bool unrolling_makes_up(Arena *arena, const Ledger *fast, const Ledger *slow);

#endif
