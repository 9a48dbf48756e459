#include "agent/sim/run/cluster.h"

#include "agent/sim/check/events.h"
#include "agent/sim/check/race.h"
#include "agent/sim/ops/barrier.h"
#include "agent/sim/ops/mbarrier.h"
#include "agent/sim/run/block.h"

/* A thread may try an mbarrier, do something else and try again, so one round of failures is not yet a deadlock. */
enum { MAX_STUCK_ROUNDS = 1 << 13 };

SimCluster *sim_cluster_new(SimRun *launch, SimReport *report, jmp_buf *escape)
{
    SimCluster *cluster = memory_new(1, sizeof *cluster);

    cluster->size = (unsigned)dim3_count(launch->cluster);
    cluster->events = launch->checked ? events_new() : NULL;
    for (unsigned rank = 0; rank < cluster->size; rank++) {
        SimBlock *block = cluster->blocks[rank] = sim_block_new(launch);
        block->cluster = cluster;
        block->rank = (uint8_t)rank;
        block->report = report;
        block->escape = escape;
    }
    return cluster;
}

void sim_cluster_free(SimCluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->size; rank++)
        sim_block_free(cluster->blocks[rank]);
    events_free(cluster->events);
    free(cluster);
}

static uint64_t block_number(const SimRun *launch, uint64_t cluster, unsigned rank)
{
    Dim3 grid = launch->grid, shape = launch->cluster;
    uint64_t across = grid.x / shape.x, down = grid.y / shape.y;
    uint64_t x = cluster % across * shape.x + rank % shape.x;
    uint64_t y = cluster / across % down * shape.y + rank / shape.x % shape.y;
    uint64_t z = cluster / across / down * shape.z + rank / shape.x / shape.y;

    return (z * grid.y + y) * grid.x + x;
}

void sim_cluster_start(SimCluster *cluster, uint64_t number)
{
    cluster->number = number;
    cluster->phase = cluster->stuck_rounds = 0;
    cluster->has_arrivals = cluster->has_waited = false;
    for (unsigned rank = 0; rank < cluster->size; rank++)
        sim_block_start(cluster->blocks[rank], block_number(cluster->blocks[rank]->launch, number, rank));
    if (cluster->events)
        events_restart(cluster->events);
}

bool sim_cluster_is_live(const SimCluster *cluster)
{
    for (unsigned rank = 0; rank < cluster->size; rank++)
        if (cluster->blocks[rank]->live_warps)
            return true;
    return false;
}

/* Whether every thread that can run has just tried an mbarrier in vain. Faults if none can run. */
static bool is_stuck(const SimCluster *cluster)
{
    SimBlock *live = NULL;
    Mask stalled = 0;

    for (unsigned rank = cluster->size; rank-- > 0;) {
        SimBlock *block = cluster->blocks[rank];
        FOR_EACH_LANE (w, block->live_warps) {
            const Warp *warp = &block->warps[w];
            if (warp->live & ~warp->waiting & ~warp->stalled)
                return false;
            stalled |= warp->stalled & warp->live & ~warp->waiting;
            live = block;
        }
    }
    if (live && !stalled)
        barrier_report_deadlock(live);
    return stalled;
}

Round sim_cluster_run(SimCluster *cluster)
{
    Round round = {PAUSE_WAITING, false, false};

    for (unsigned rank = 0; rank < cluster->size; rank++) {
        SimBlock *block = cluster->blocks[rank];
        block->signalled = block->gives_way = false;

        Pause own = block->live_warps ? sim_block_run(block) : PAUSE_WAITING;
        round =
            (Round){MAX(round.pause, own), round.signalled || block->signalled, round.gives_way || block->gives_way};
    }

    bool stuck = is_stuck(cluster);
    if (round.signalled)
        cluster->stuck_rounds = 0;
    else if (stuck)
        cluster->stuck_rounds++;
    else if (cluster->stuck_rounds) /* now and then, a waiter's turn ends before its next try */
        cluster->stuck_rounds--;
    if (cluster->stuck_rounds > MAX_STUCK_ROUNDS)
        mbarrier_report_deadlock(cluster);
    /* No other cluster can complete an mbarrier, so there is no point in starting more of them. */
    round.pause = stuck && !round.gives_way ? PAUSE_WAITING : round.pause;
    return round;
}
