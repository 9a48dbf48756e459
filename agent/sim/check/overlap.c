#include "agent/sim/check/overlap.h"

#include "agent/sim/stop.h"
#include "agent/sim/trail.h"

#include <inttypes.h>

static TrailMark *marks_of(const Trail *trail, const Access *access)
{
    uint32_t region = access->window.region;

    return trail && region < trail->regions ? trail->marks[region] : NULL;
}

static const Op *marked_op(const Trail *trail, uint32_t mark)
{
    return mark ? &trail->program->ops.items[mark - 1] : NULL;
}

static void check_byte(Warp *warp, const Op *op, const Access *access, unsigned lane, uint64_t offset, bool writes)
{
    const Trail *trail = warp->block->launch->earlier;
    const TrailMark *mark = &marks_of(trail, access)[offset];
    const Op *writer = marked_op(trail, mark->write);
    const Op *other = writer || !writes ? writer : marked_op(trail, mark->late_read);

    if (!other)
        return;
    /* The two kernels may have flags of their own. */
    if (other->memory.strength != ACCESS_PLAIN && op->memory.strength != ACCESS_PLAIN) {
        warp->block->cluster->has_waited |= writer && op->result_is_used;
        return;
    }
    sim_fault(warp, op, lane, FAULT_RACE,
              "it %s byte %" PRIu64 " of %s, which the launch before %s at %s; this launch is early, so that one may "
              "still be running, and no griddepcontrol.wait comes between the two",
              writes ? "writes" : "reads", offset, access->window.name, writer ? "wrote" : "read",
              sim_name_line(other).text);
}

void overlap_check(Warp *warp, const Op *op, const Access *access, bool writes)
{
    const SimBlock *block = warp->block;
    TrailMark *own = writes || block->has_released_next ? marks_of(block->launch->trail, access) : NULL;
    bool is_exposed = !block->cluster->has_waited && marks_of(block->launch->earlier, access);

    FOR_EACH_LANE (l, own || is_exposed ? access->lanes : 0) {
        uint64_t first = access->window.skipped + access->positions.lane[l];

        for (uint64_t at = first; at < first + access->size; at++) {
            if (is_exposed)
                check_byte(warp, op, access, l, at, writes);
            if (own)
                atomic_store_explicit(writes ? &own[at].write : &own[at].late_read, warp_op_index(warp, op) + 1,
                                      memory_order_relaxed);
        }
    }
}
