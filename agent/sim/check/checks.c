/* Passes each access to the checkers that its space has, and tells the block's order of flags. */
#include "agent/sim/check/checks.h"

#include "agent/sim/check/race.h"
#include "agent/sim/check/taint.h"
#include "agent/sim/check/taint_memory.h"

uint64_t checks_key(const Access *access, unsigned lane)
{
    return ((uint64_t)access->window.region << REGION_SHIFT) + access->window.skipped + access->positions.lane[lane];
}

/* Cooperative groups keep their own state in the reserved array, and rely on shuffles to order it. */
static bool may_race(const Access *access)
{
    return access->window.space == SPACE_SHARED && access->window.low != shared_array_address(SHARED_RESERVED);
}

static void publish(Warp *warp, const Op *op, const Access *access)
{
    bool for_block = access->window.space != SPACE_GLOBAL || op->memory.within_block;

    FOR_EACH_LANE (l, op->memory.strength != ACCESS_PLAIN ? access->lanes : 0)
        order_publish(races_order(warp->block->races), warp_thread(warp, l), checks_key(access, l), op->memory.releases,
                      for_block);
}

static void observe(Warp *warp, const Op *op, const Access *access)
{
    SimOrder *order = races_order(warp->block->races);

    FOR_EACH_LANE (l, op->memory.strength != ACCESS_PLAIN && order->objects ? access->lanes : 0)
        order_observe(order, warp_thread(warp, l), checks_key(access, l),
                      op->memory.acquires || order_takes_ticket(warp, op, l));
}

void checks_load(Warp *warp, const Op *op, const Access *access)
{
    if (may_race(access))
        races_read(warp->block->races, warp, op, access);
    observe(warp, op, access);
    if (access->window.space == SPACE_GLOBAL)
        global_race_load(warp, op, access);
    taint_load(warp, op, access);
}

bool checks_store(Warp *warp, const Op *op, const Access *access)
{
    bool is_global = access->window.space == SPACE_GLOBAL;
    Clash clash = may_race(access) ? races_write(warp->block->races, warp, op, access, false) : (Clash){0};

    taint_store(warp, op, access);
    if (clash.lanes)
        taint_spoil(warp, access, clash.lanes, taint_origin(warp, op, FROM_CLASH, clash.deferred));
    if (is_global)
        global_race_store(warp, op, access);
    publish(warp, op, access);
    return is_global;
}

void checks_atomic(Warp *warp, const Op *op, const Access *access, LaneUpdate update)
{
    if (may_race(access))
        races_write(warp->block->races, warp, op, access, true);
    taint_atomic(warp, op, access);
    publish(warp, op, access);
    observe(warp, op, access);
    if (access->window.space == SPACE_GLOBAL)
        global_race_atomic(warp, op, access, update);
    else
        FOR_EACH_LANE (l, access->lanes)
            update(warp, op, access, l);
}
