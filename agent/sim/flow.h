/* A function's basic blocks and loops, and the order in which its blocks are laid out. */
#ifndef AGENT_SIM_FLOW_H
#define AGENT_SIM_FLOW_H

#include "agent/sim/program.h"

typedef VEC(uint32_t) Indices;

typedef struct {
    uint32_t begin, end; /* instructions */
    Indices successors, predecessors;
    unsigned loop_depth;
    uint32_t position; /* in `order`; UINT32_MAX if the block cannot be reached */
} FlowBlock;

struct Flow {
    VEC(FlowBlock) blocks; /* in the order of the text; the last is empty and stands for the end of the body */
    uint32_t *block_of;    /* by instruction, with one more for the end */
    /* The reachable blocks. Each follows all that lead to it but by a loop's back edge, and a loop's exits follow
     * its whole body. */
    Indices order;
};

Flow *sim_flow_new(Arena *arena, const PtxFunction *function);

#endif
