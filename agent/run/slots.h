/* Gives a loaded variant its memory: a slot for each buffer and module variable. */
#ifndef AGENT_RUN_SLOTS_H
#define AGENT_RUN_SLOTS_H

#include "agent/run/stock.h"

/* Where the kernels see it, and what it holds before the first of them. */
typedef struct {
    const Arg *arg; /* NULL for a variable that the case does not list */
    Memory live, start;
    AddressMoves moves; /* of the addresses in its files */
    bool is_variable;
    bool is_alias; /* the memory is another slot's */
    bool may_be_read;
} Slot;

typedef VEC(Slot) Slots;

/* The calls' arguments point to the slots' live memory. */
bool slots_make(Arena *arena, Device *device, Stock *stock, const Order *order, Slots *slots, ReadyCalls *calls,
                json_t *outcome);

/* Puts back what each held before the first launch. */
void slots_restore(Device *device, Slots slots);

#endif
