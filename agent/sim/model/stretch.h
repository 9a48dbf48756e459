/* ptxas turns a short `if` into predicated instructions, and then schedules what stands before, in and after it as one.
 * That is how the loads of `if (i < n) sum += in[i]`, unrolled, come to be in flight together. */
#ifndef AGENT_SIM_MODEL_STRETCH_H
#define AGENT_SIM_MODEL_STRETCH_H

#include "agent/sim/flow.h"

enum { MAX_ARMS = 32 };

/* One basic block of a stretch. */
typedef struct {
    uint32_t block;
    uint8_t arm;     /* from 1 if it is predicated, else 0 */
    uint32_t guard;  /* if so, the register that decides */
    bool keeps_jump; /* its last instruction, if that is a branch */
} Part;

/* Basic blocks that become machine code without a branch between them. */
typedef VEC(Part) Stretch;
typedef VEC(Stretch) Stretches;

/* Each reachable basic block is in one of them. They are in the flow's order. */
Stretches stretches_find(Arena *arena, const Routine *routine);

#endif
