/* A watcher chooses the blocks of a launch, and is told what they do. The time model is one.
 * A watched launch leaves out the arithmetic of tensor cores, which would take most of its time. */
#ifndef AGENT_SIM_WATCHER_H
#define AGENT_SIM_WATCHER_H

#include "agent/sim/machine.h"

typedef struct Piece Piece;

/* Where warps meet, if not at a block's numbered barrier. An mbarrier is this plus its position. */
enum { PLACE_CLUSTER = BARRIERS, PLACE_MBARRIERS };

/* A warp's part in one phase of a barrier. With neither flag, it has tried an mbarrier in vain. */
typedef struct {
    uint32_t place, phase;
    bool arrives, waits;
    bool is_remote; /* the barrier is another block's */
} Meeting;

/* The phase before an mbarrier's first, for which nobody has to wait. */
#define NO_PHASE UINT32_MAX

/* One lane's bulk copy. */
typedef struct {
    const Piece *pieces;
    size_t count;
    uint32_t region; /* that it reads or writes; REGION_NULL if it stays in shared memory */
    bool writes;
} Transfer;

struct Watcher {
    uint64_t (*next_cluster)(Watcher *watcher); /* UINT64_MAX when it has seen enough */
    bool (*is_spent)(const Watcher *watcher);   /* the launch must stop */
    void (*stalled)(Watcher *watcher);          /* its cluster has only polled for a while */
    void (*begins_run)(Watcher *watcher, const Warp *warp, const Op *first);
    void (*accessed)(Watcher *watcher, const Warp *warp, const Op *op, const Access *access, bool writes);
    void (*met)(Watcher *watcher, const Warp *warp, const Op *op, Meeting meeting);
    void (*copied)(Watcher *watcher, const Warp *warp, const Op *op, const Transfer *transfer);
};

INLINE void watcher_tell_meeting(const Warp *warp, const Op *op, Meeting meeting)
{
    Watcher *watcher = warp->block->launch->watcher;

    if (watcher && op)
        watcher->met(watcher, warp, op, meeting);
}

INLINE void watcher_tell_transfer(const Warp *warp, const Op *op, Transfer transfer)
{
    Watcher *watcher = warp->block->launch->watcher;

    if (watcher)
        watcher->copied(watcher, warp, op, &transfer);
}

#endif
