/* Shares the difference between two ledgers out among causes. docs/internals/explain.md has the method. */
#ifndef WORKFLOWS_EXPLAIN_ATTRIBUTE_H
#define WORKFLOWS_EXPLAIN_ATTRIBUTE_H

#include "workflows/explain/ledger.h"

typedef struct {
    double us;                  /* of the slower launch's extra time */
    SourceLine at, counterpart; /* in the slower version, and the same place in the faster */
    bool is_spread;
} Loss;

typedef struct {
    Loss losses[CAUSE_COUNT];
} Attribution;

/* Why `slow` takes `extra_us` longer than `fast`. The losses add up to less than that where the ledgers do not account
 * for it. With a NULL `fast`, why it takes any time at all. */
Attribution attribute(Arena *arena, const Ledger *fast, const Ledger *slow, double extra_us);

/* How much longer `after` keeps the parts that matter busy; negative if less. The model lets parts overlap perfectly,
 * and a GPU does not, so this can show a loss that the estimates hide. */
double attribute_strain_us(const Ledger *before, const Ledger *after);

/* `fast` may be NULL. */
bool attribute_is_newly_serialised(const Ledger *fast, const Ledger *slow);

#endif
