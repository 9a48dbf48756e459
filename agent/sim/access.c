/* Finding the window of an address, and saying what is wrong with one that has none. */
#include "agent/sim/access.h"

#include "agent/sim/stop.h"
#include "agent/sim/watcher.h"

#include <inttypes.h>

#define STRETCH ((uint64_t)1 << 32)

static void find_shared(Warp *warp, uint32_t address, Window *window)
{
    SimBlock *block = warp->block;
    const Program *program = block->launch->program;
    uint32_t own = shared_address_in(block, address, block->rank), index = shared_array_at(own);
    unsigned rank = shared_address_rank(block, address);

    window->space = SPACE_SHARED;
    if (index >= program->shared.count || rank >= block->cluster->size)
        return;

    const SharedArray *array = &program->shared.items[index];
    window->block = block = block->cluster->blocks[rank];
    window->array = index;
    window->low = array->address + (address - own);
    window->size = index == SHARED_DYNAMIC ? block->launch->dynamic_shared_bytes : array->size;
    window->start = array->offset;
    window->name = array->name;
    window->storage = &block->shared;
    window->bytes = block->shared.bytes;
}

static void find_local(Warp *warp, uint32_t address, Window *window)
{
    const Program *program = warp->block->launch->program;
    uint32_t array = local_array_at(address), tag = array < program->local_arrays.count ? local_array_tag(array) : 0;
    SimSlot object = tag ? frame_find_array(warp->frame, &program->local_arrays.items[array], (int32_t)(address - tag))
                         : frame_find_object(warp->frame, address);

    window->space = SPACE_LOCAL;
    window->low = tag + object.offset;
    window->start = object.offset;
    window->size = object.size;
    window->name = object.name;
    window->storage = &warp->stack;
    window->bytes = warp->stack.bytes;
}

static void find_region(const Sim *sim, PtxSpace space, uint64_t address, bool writes, Window *window)
{
    uint64_t index = address >> REGION_SHIFT;

    window->space = space;
    if (index >= sim->regions.count || !sim->regions.items[index].bytes)
        return;

    const Region *region = &sim->regions.items[index];
    uint64_t offset = address - region_address(index), skipped = offset < region->size ? offset & -STRETCH : 0;
    /* The generic address of a constant or a parameter is also a global one. */
    bool allowed = region->space == space || space == SPACE_GENERIC || space == SPACE_GLOBAL;

    window->space = region->space;
    window->high = (uint32_t)((region_address(index) + skipped) >> 32);
    window->size = allowed && (!writes || region->space == SPACE_GLOBAL) ? MIN(region->size - skipped, STRETCH) : 0;
    window->name = region->name;
    window->region = (uint32_t)index;
    window->skipped = skipped;
    window->bytes = region->bytes + skipped;
}

void access_find_window(Warp *warp, PtxSpace space, uint64_t address, bool writes, Window *window)
{
    uint64_t region = space == SPACE_GENERIC ? address >> REGION_SHIFT : REGION_NULL;

    *window = (Window){0};
    if (space == SPACE_SHARED || region == REGION_SHARED)
        find_shared(warp, (uint32_t)address, window);
    else if (space == SPACE_LOCAL || region == REGION_LOCAL)
        find_local(warp, (uint32_t)address, window);
    else
        find_region(warp->block->launch->sim, space, address, writes, window);
    if (window->storage && region != REGION_NULL)
        window->high = (uint32_t)(region_address(region) >> 32);
}

static _Noreturn void access_fault(Warp *warp, const Op *op, unsigned lane, uint64_t address, unsigned size,
                                   bool writes, const Window *window)
{
    const char *verb = writes ? "write" : "read";
    const char *space = window->space == SPACE_GENERIC ? "generic" : ptx_space_name(window->space);
    int64_t offset = (int64_t)(address - (window->low | (uint64_t)window->high << 32) + window->skipped);
    uint64_t whole = window->region ? warp->block->launch->sim->regions.items[window->region].size : window->size;

    if (!window->name)
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS,
                  "%s of %u bytes at %s address 0x%" PRIx64 ", where there is nothing", verb, size, space, address);
    if (whole && !window->size)
        sim_fault(warp, op, lane, FAULT_OUT_OF_BOUNDS,
                  "`%s` cannot %s %s, which is in %s memory (address 0x%" PRIx64 ")", op->form->spelling, verb,
                  window->name, space, address);

    bool inside = offset >= 0 && (uint64_t)offset + size <= whole;
    sim_fault(warp, op, lane, inside ? FAULT_MISALIGNED : FAULT_OUT_OF_BOUNDS,
              "%s of %u bytes at byte %" PRId64 " of %s, which has %" PRIu64 " (%s address 0x%" PRIx64 ")", verb, size,
              offset, window->name, whole, space, address);
}

static bool holds(const Window *window, uint64_t address, unsigned size)
{
    return access_holds(window, address, size, size);
}

void access_open(Warp *warp, const Op *op, unsigned lane, const Span *span, Window *window)
{
    access_find_window(warp, span->space, span->address, span->writes, window);
    if (!access_holds(window, span->address, span->size, span->align))
        access_fault(warp, op, lane, span->address, span->size, span->writes, window);
}

void access_sift(Warp *warp, const Op *op, Mask lanes, bool writes, Access *access)
{
    unsigned first = first_lane(lanes);
    uint64_t own = access_address(warp, op, first);

    if (!holds(&access->window, own, access->size))
        access_fault(warp, op, first, own, access->size, writes, &access->window);
    access->lanes = 0;
    for (unsigned l = 0; l < LANES; l++) {
        uint64_t address = access_address(warp, op, l);
        bool taken = lanes & lane_bit(l) && holds(&access->window, address, access->size);
        access->lanes |= taken ? lane_bit(l) : 0;
        access->some_lanes.lane[l] = word_of_bool(taken);
        access->positions.lane[l] = (uint32_t)(taken ? address : own) - access->window.low;
    }
    access->enabled = &access->some_lanes;
    access->pattern = PATTERN_SCATTERED;
}

void access_fill_if_lazy(const Warp *warp, const Window *window, uint32_t position)
{
    const Region *region = &warp->block->launch->sim->regions.items[window->region];

    if (region->fill && !region->filled_pages[(window->skipped + position) / SIM_FILL_BYTES])
        sim_fill_page(region, window->skipped + position);
}

void access_observe(Warp *warp, const Op *op, const Access *access, bool writes)
{
    Watcher *watcher = warp->block->launch->watcher;

    FOR_EACH_LANE (l, access->window.region ? access->lanes : 0)
        access_fill_if_lazy(warp, &access->window, access->positions.lane[l]);
    if (watcher)
        watcher->accessed(watcher, warp, op, access, writes);
}

const uint8_t *access_bytes(Warp *warp, const Op *op, unsigned lane, uint64_t address, unsigned size)
{
    Window window;

    access_find_window(warp, SPACE_GENERIC, address, false, &window);

    uint32_t offset = (uint32_t)address - window.low;
    if (!holds(&window, address, size))
        access_fault(warp, op, lane, address, size, false, &window);
    access_fill_if_lazy(warp, &window, offset);
    return window.bytes +
           (window.space == SPACE_LOCAL ? stack_position(window.start + offset, lane) : window.start + offset);
}
