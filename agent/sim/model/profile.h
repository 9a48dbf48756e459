/* What the time model watches of a launch. */
#ifndef AGENT_SIM_MODEL_PROFILE_H
#define AGENT_SIM_MODEL_PROFILE_H

#include "agent/sim/ops/access.h"

struct Profile {
    uint64_t next_block, blocks; /* the sample */
    uint64_t budget;             /* warp instructions left */
    uint64_t *runs;              /* by the index of a run's first op */
    uint64_t accessed_bytes[2];  /* read and written */
};

static inline uint64_t profile_next_block(Profile *profile)
{
    return profile->next_block < profile->blocks ? profile->next_block++ : UINT64_MAX;
}

static inline bool profile_is_spent(const Profile *profile)
{
    return !profile->budget;
}

static inline void profile_run(Profile *profile, const Warp *warp, const Op *first, const Op *last)
{
    profile->runs[warp_op_index(warp, first)]++;
    profile->budget -= MIN(profile->budget, last->run_length);
}

static inline void profile_access(Profile *profile, const Warp *warp __attribute__((unused)),
                                  const Op *op __attribute__((unused)), const Access *access, bool writes)
{
    profile->accessed_bytes[writes] += (uint64_t)lane_count(access->lanes) * access->size;
}

#endif
