/* Passes each access to the checkers that its space has, and carries taint between registers and memory. */
#include "agent/sim/check/checks.h"

#include "agent/sim/check/race.h"
#include "agent/sim/check/read_only.h"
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

static void synchronise(Warp *warp, const Op *op, const Access *access, bool reads, bool writes)
{
    if (op->memory.strength == ACCESS_PLAIN || !warp->block->races)
        return;

    SimOrder *order = races_order(warp->block->races);
    FOR_EACH_LANE (l, writes ? access->lanes : 0)
        order_publish(order, warp_thread(warp, l), checks_key(access, l), op->memory.releases);
    FOR_EACH_LANE (l, reads && order->objects ? access->lanes : 0)
        order_observe(order, warp_thread(warp, l), checks_key(access, l), op->memory.acquires);
}

static void check_global_write(Warp *warp, const Op *op, const Access *access)
{
    ReadOnly *marks = warp->block->launch->read_only;

    if (marks)
        read_only_note(marks, warp, op, access, true);
}

void checks_load(Warp *warp, const Op *op, const Access *access)
{
    if (may_race(access))
        races_read(warp->block->races, warp, op, access);
    else if (op->memory.read_only && access->window.space == SPACE_GLOBAL)
        read_only_note(warp->block->launch->read_only, warp, op, access, false);
    taint_load(warp, op, access);
    synchronise(warp, op, access, true, false);
}

void checks_store(Warp *warp, const Op *op, const Access *access)
{
    if (may_race(access))
        races_write(warp->block->races, warp, op, access, false);
    if (!access->window.storage)
        check_global_write(warp, op, access);
    taint_store(warp, op, access);
    synchronise(warp, op, access, false, true);
}

void checks_atomic(Warp *warp, const Op *op, const Access *access)
{
    if (may_race(access))
        races_write(warp->block->races, warp, op, access, true);
    if (!access->window.storage)
        check_global_write(warp, op, access);
    taint_atomic(warp, op, access);
    synchronise(warp, op, access, true, true);
}
