/* What one sampled block did: where each warp went, and where it met others. */
#ifndef AGENT_SIM_MODEL_PATH_H
#define AGENT_SIM_MODEL_PATH_H

#include "agent/sim/model/code.h"
#include "agent/sim/watcher.h"

/* One pass of a warp through a stretch of the code. */
typedef struct {
    uint32_t stretch;
    uint32_t arms; /* bit a - 1: some lane ran arm a */
} Visit;

/* What an instruction did in one visit. A gate is one phase of a barrier; it opens when all its arrivals are in.
 * The blocks of a cluster are taken to be alike, so an arrival at another block's barrier counts for the same one of
 * the block's own. */
typedef struct {
    uint32_t visit, instr, gate;
    uint16_t times;
    bool arrives, waits, is_remote; /* with none of them, it is a bulk copy */
} Cue;

typedef struct {
    VEC(Visit) visits;
    VEC(Cue) cues;
    Cue failure; /* the try of an mbarrier that the warp is repeating, if `times` is set */
    size_t cues_at_failure;
} Track;

typedef struct {
    uint32_t place;
    Indices gates; /* by phase */
} Venue;

typedef struct {
    Track warps[MAX_WARPS];
    VEC(Venue) venues;
    Indices arrivals; /* by gate */
} Path;

void path_free(Path *path);

void path_enter(Path *path, unsigned warp, uint32_t stretch);
void path_enter_arm(Path *path, unsigned warp, const SimInstr *first);

/* How often a warp polls depends on the simulator's order, so all tries of one wait become one. */
void path_meet(Path *path, unsigned warp, const Code *code, uint32_t instr, Meeting meeting);
void path_copy(Path *path, unsigned warp, const Code *code, uint32_t instr);

#endif
