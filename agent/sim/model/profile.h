/* What the time model watches of a launch: a sample of its blocks, the path of each warp through them, and what
 * each instruction asks of the memory system. */
#ifndef AGENT_SIM_MODEL_PROFILE_H
#define AGENT_SIM_MODEL_PROFILE_H

#include "agent/sim/model/path.h"
#include "agent/sim/model/traffic.h"

typedef struct {
    uint64_t runs, lanes; /* by a warp; by a thread */
} Tally;

typedef struct {
    Watcher watcher; /* first, so that its functions find the rest */
    const Code *code;
    Traffic *traffic;
    Dim3 grid; /* in clusters */
    unsigned cluster_blocks;
    VEC(uint64_t) sample; /* the numbers of the clusters run so far */
    VEC(Path) paths;      /* of their blocks */
    Tally *tallies;       /* by the op that begins a run */
    uint64_t *visits;     /* by stretch; set by profile_finish */
    uint64_t warp_instructions, thread_instructions;
    unsigned patch, member; /* where the sampling has got to */
    bool from_start;        /* sample the first clusters in order, since each waits for those before it */
    bool has_copies;        /* bulk ones */
    unsigned stalls;        /* of the cluster that runs */
} Profile;

/* The profile takes `traffic`. */
Profile *profile_new(const Code *code, Traffic *traffic, Dim3 grid, Dim3 cluster);
void profile_finish(Profile *profile);
void profile_free(Profile *profile);

/* How often the sample reached an instruction. */
Tally profile_tally(const Profile *profile, uint32_t instr);

/* Why the launch had to stop, if it did: a cluster waits for one that has not run, or the budget is used up. */
bool profile_is_stalled(const Profile *profile);
bool profile_is_spent(const Profile *profile);
enum { PROFILE_BUDGET = 40000000 /* warp instructions; those that are slow to simulate count for more */ };

#endif
