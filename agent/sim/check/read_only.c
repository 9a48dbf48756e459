/* Each grain of global memory has a mark: untouched, or written or read as read-only, with the line. Host threads
 * share the marks and set them by an exchange, so that one of any two conflicting accesses sees the other. */
#include "agent/sim/check/read_only.h"

#include "agent/sim/stop.h"

#include <inttypes.h>

typedef _Atomic uint16_t Mark;

/* A mark is twice the line, plus one for a write, plus FIRST_MARK. */
enum { FIRST_MARK = 2, MAX_LINE = (UINT16_MAX - FIRST_MARK) / 2 };

struct ReadOnly {
    Mark **regions;
    size_t count;
    unsigned grain;
};

ReadOnly *read_only_new(const SimRun *launch)
{
    ReadOnly *marks = memory_new(1, sizeof *marks);
    const Region *regions = launch->sim->regions.items;

    marks->count = launch->sim->regions.count;
    marks->grain = launch->program->global_grain;
    marks->regions = memory_new(marks->count, sizeof(Mark *));
    for (size_t i = 0; i < marks->count; i++)
        if (regions[i].space == SPACE_GLOBAL)
            marks->regions[i] = memory_new(regions[i].size / marks->grain + 1, sizeof(Mark));
    return marks;
}

void read_only_free(ReadOnly *marks)
{
    if (!marks)
        return;
    for (size_t i = 0; i < marks->count; i++)
        free((void *)marks->regions[i]);
    free(marks->regions);
    free(marks);
}

static _Noreturn void report(Warp *warp, const Op *op, const Access *access, unsigned lane, bool writes, unsigned line)
{
    uint64_t offset = access_offset(access, lane);

    sim_fault(warp, op, lane, FAULT_RACE,
              "it %s byte %" PRIu64 " of %s (global address 0x%" PRIx64 "), which %s at line %u",
              writes ? "writes" : "uses ld.global.nc on", offset, access->window.name,
              region_address(access->window.region) + offset,
              writes ? "ld.global.nc read as read-only" : "this launch wrote", line);
}

void read_only_note(ReadOnly *marks, Warp *warp, const Op *op, const Access *access, bool writes)
{
    unsigned shift = first_lane(marks->grain), count = MAX(access->size >> shift, 1);
    Mark *stretch = marks->regions[access->window.region] + (access->window.skipped >> shift);
    uint16_t own = (uint16_t)(FIRST_MARK + 2 * (op->line <= MAX_LINE ? op->line : 0) + writes);

    FOR_EACH_LANE (l, access->pattern == PATTERN_UNIFORM ? access->lanes & -access->lanes : access->lanes) {
        Mark *first = stretch + (access->positions.lane[l] >> shift);
        for (Mark *mark = first; mark < first + count; mark++) {
            uint16_t old = atomic_load_explicit(mark, memory_order_relaxed);
            if (!old)
                old = atomic_exchange_explicit(mark, own, memory_order_relaxed);
            if (old && old % 2 != writes)
                report(warp, op, access, l, writes, (old - FIRST_MARK) / 2U);
        }
    }
}
