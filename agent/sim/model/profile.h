/* What the time model watches of a launch: a sample of its blocks, the path of each warp through them, and what
 * each instruction asks of the memory system. */
#ifndef AGENT_SIM_MODEL_PROFILE_H
#define AGENT_SIM_MODEL_PROFILE_H

#include "agent/sim/model/code.h"
#include "agent/sim/model/traffic.h"

/* The basic blocks that each warp of one block entered, in order. */
typedef struct {
    Indices warps[MAX_WARPS];
} Path;

typedef struct {
    Watcher watcher; /* first, so that its functions find the rest */
    const Code *code;
    Traffic *traffic;
    Dim3 grid;
    VEC(uint64_t) sample; /* the numbers of the blocks run so far */
    VEC(Path) paths;      /* beside them */
    uint64_t *entries;    /* by basic block */
    uint64_t *efforts;    /* likewise: what its tensor instructions cost the host, in plain ones */
    uint64_t warp_instructions, thread_instructions, extra_effort;
    unsigned cluster, member; /* where the sampling has got to */
} Profile;

/* The profile takes `traffic`. */
Profile *profile_new(const Code *code, Traffic *traffic, Dim3 grid);
void profile_free(Profile *profile);

/* Whether the launch has run past its budget and must stop. */
bool profile_is_spent(const Profile *profile);
enum { PROFILE_BUDGET = 40000000 /* warp instructions; those that are slow to simulate count for more */ };

#endif
