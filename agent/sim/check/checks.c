/* Passes each access to the checkers that its space has, and tells the block's order of flags. */
#include "agent/sim/check/checks.h"

#include "agent/sim/check/events.h"
#include "agent/sim/check/race.h"
#include "agent/sim/check/taint.h"
#include "agent/sim/check/taint_memory.h"

uint64_t checks_key(const Window *window, uint32_t position)
{
    uint64_t base = window->block ? (uint64_t)window->block->rank << 32 : (uint64_t)window->region << REGION_SHIFT;

    return base + window->skipped + position;
}

/* Cooperative groups keep their own state in the reserved array, and rely on shuffles to order it. */
static bool may_race(const Access *access)
{
    return access->window.space == SPACE_SHARED && access->window.array != SHARED_RESERVED;
}

/* Whether the place may be a flag between the blocks of a cluster. */
static bool is_in_cluster(const Op *op, const Access *access)
{
    return op->memory.strength != ACCESS_PLAIN && access->window.block && access->window.block->cluster->size > 1;
}

static void publish(Warp *warp, const Op *op, const Access *access)
{
    bool for_block = access->window.space != SPACE_GLOBAL || op->memory.within_block;

    FOR_EACH_LANE (l, op->memory.strength != ACCESS_PLAIN ? access->lanes : 0) {
        uint64_t key = checks_key(&access->window, access->positions.lane[l]);
        order_publish(races_order(warp->block->races), warp_thread(warp, l), key, op->memory.releases, for_block);
        if (is_in_cluster(op, access))
            events_post_flag(warp, l, key, op->memory.releases);
    }
}

static void observe(Warp *warp, const Op *op, const Access *access)
{
    SimOrder *order = races_order(warp->block->races);
    bool has_flags = op->memory.strength != ACCESS_PLAIN && (order->objects || is_in_cluster(op, access));

    FOR_EACH_LANE (l, has_flags ? access->lanes : 0) {
        uint64_t key = checks_key(&access->window, access->positions.lane[l]);
        bool acquires = op->memory.acquires || order_takes_ticket(warp, op, l);
        order_observe(order, warp_thread(warp, l), key, acquires);
        if (is_in_cluster(op, access) && (op->result_is_used || acquires))
            events_read_board(warp, lane_bit(l), key, acquires);
    }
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
