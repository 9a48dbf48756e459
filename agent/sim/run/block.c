/* Warps take turns in order, so that a block does the same thing on every run. */
#include "agent/sim/run/block.h"

#include "agent/sim/check/global_race.h"
#include "agent/sim/check/race.h"
#include "agent/sim/frame.h"
#include "agent/sim/ops/barrier.h"
#include "agent/sim/ops/delivery.h"
#include "agent/sim/stop.h"

/* A loop that an undefined value controls may never end. */
enum { MAX_ROUNDS_IN_DOUBT = 16 };

static size_t shared_bytes(const SimRun *launch)
{
    return round_up(launch->program->shared_storage_bytes + launch->dynamic_shared_bytes, 4);
}

SimBlock *sim_block_new(SimRun *launch)
{
    const Sim *sim = launch->sim;
    SimBlock *block = sim_allocate(sizeof *block);

    block->launch = launch;
    block->warps = sim_allocate(launch->warps * sizeof(Warp));
    block->spare_frames = memory_new(sim->module->functions.count, sizeof(Frame *));
    storage_reserve(&block->shared, shared_bytes(launch), launch->checked);
    if (launch->checked) {
        block->races = races_new(launch, shared_bytes(launch));
        block->footprints = footprints_new(launch);
    }
    for (unsigned w = 0; w < launch->warps; w++) {
        block->warps[w].block = block;
        block->warps[w].index = w;
    }
    return block;
}

void sim_block_free(SimBlock *block)
{
    for (unsigned w = 0; w < block->launch->warps; w++)
        storage_free(&block->warps[w].stack);
    VEC_FOR_EACH (frame, block->frames)
        frame_free(*frame);
    VEC_FREE(block->frames);
    VEC_FREE(block->deferred);
    storage_free(&block->shared);
    delivery_drop_all(block);
    free(block->mbarriers);
    free(block->pieces);
    races_free(block->races);
    free(block->footprints);
    text_free(&block->printed);
    for (size_t i = 0; i < COUNT_OF(block->strings); i++)
        text_free(&block->strings[i]);
    free(block->spare_frames);
    free(block->warps);
    free(block);
}

void sim_block_start(SimBlock *block, uint64_t number)
{
    const SimRun *launch = block->launch;
    const SharedArray *reserved = &launch->program->shared.items[SHARED_RESERVED];

    block->number = number;
    block->id[0] = number % launch->grid.x;
    block->id[1] = number / launch->grid.x % launch->grid.y;
    block->id[2] = number / launch->grid.x / launch->grid.y;
    block->live_warps = (uint32_t)low_bits(launch->warps);
    block->has_released_next = false;
    block->clock = block->deferred.count = 0;
    storage_clear(&block->shared, 0, shared_bytes(launch));
    /* The system clears its own part. */
    if (block->shared.undefined)
        memset(block->shared.undefined + reserved->offset, 0, reserved->size);
    barrier_reset_all(block);
    delivery_drop_all(block);
    free(block->mbarriers);
    block->mbarriers = NULL;
    block->committing_warps = 0;
    if (block->races) {
        races_restart(block->races, number);
        footprints_clear(block->footprints, launch);
    }
    for (unsigned w = 0; w < launch->warps; w++)
        warp_start(&block->warps[w]);
}

Pause sim_block_run(SimBlock *block)
{
    Pause pause = PAUSE_WAITING;

    FOR_EACH_LANE (w, block->live_warps) {
        Pause own = warp_run(&block->warps[w]);
        pause = MAX(pause, own);
    }
    if (block->suspicion.status != STATUS_PASS &&
        (!block->live_warps || ++block->rounds_in_doubt > MAX_ROUNDS_IN_DOUBT))
        sim_confirm(block);
    if (block->live_warps && block->races)
        races_check_age(block->races, &block->warps[first_lane(block->live_warps)]);
    return pause;
}
