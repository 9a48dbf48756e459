/* Frames are kept for reuse by their block. Nothing that one call left behind can be seen by the next. */
#include "agent/sim/frame.h"

#include "agent/sim/stop.h"

enum { MAX_CALL_DEPTH = 4096, MAX_FRAME_BYTES = 1 << 30 /* the registers of all a block's frames */, CACHE_LINE = 64 };

void *sim_allocate(size_t size)
{
    size = round_up(size + 1, CACHE_LINE);
    void *bytes = aligned_alloc(CACHE_LINE, size);
    if (!bytes)
        abort();
    return memset(bytes, 0, size);
}

static void *grow(void *old, size_t old_size, size_t size)
{
    void *bytes = sim_allocate(size);

    if (old)
        memcpy(bytes, old, old_size);
    free(old);
    return bytes;
}

void storage_reserve(Storage *storage, size_t size, bool checked)
{
    if (size <= storage->size && storage->bytes)
        return;
    size = round_up(MAX(size, storage->size + storage->size / 2), sizeof(Row));
    storage->bytes = grow(storage->bytes, storage->size, size);
    if (checked)
        storage->undefined = grow(storage->undefined, storage->size, size);
    if (storage->origins)
        storage->origins = grow(storage->origins, storage->size / 4 * sizeof(SimOrigin), size / 4 * sizeof(SimOrigin));
    storage->size = size;
}

void storage_clear(Storage *storage, size_t begin, size_t end)
{
    memset(storage->bytes + begin, 0, end - begin);
    if (storage->undefined)
        memset(storage->undefined + begin, 0xff, end - begin);
    if (storage->origins)
        memset(storage->origins + begin / 4, 0, (end - begin) / 4 * sizeof(SimOrigin));
}

void storage_free(Storage *storage)
{
    free(storage->bytes);
    free(storage->undefined);
    free(storage->origins);
}

static void clear_stack(Warp *warp, uint32_t begin, uint32_t end)
{
    if (warp->active == warp->live) {
        storage_clear(&warp->stack, stack_position(begin, 0), stack_position(end, 0));
        return;
    }
    for (uint32_t address = begin; address < end; address += 4)
        FOR_EACH_LANE (l, warp->active)
            storage_clear(&warp->stack, stack_position(address, l), stack_position(address, l) + 4);
}

static Frame *take_frame(SimBlock *block, const Routine *routine)
{
    Frame **spare = &block->spare_frames[routine->function->id], *frame = *spare;

    if (frame) {
        *spare = frame->caller;
        return frame;
    }
    frame = memory_new(1, sizeof *frame);
    frame->routine = routine;
    frame->rows = sim_allocate(routine->rows * sizeof(Row));
    block->frame_bytes += routine->rows * sizeof(Row);
    VEC_PUSH(NULL, block->frames, frame);
    return frame;
}

Frame *frame_open(Warp *warp, const Routine *routine, const Op *call)
{
    SimBlock *block = warp->block;
    Frame *caller = call ? warp->frame : NULL;
    uint32_t base = caller ? round_up(caller->stack_base + caller->routine->stack_bytes, routine->stack_align) : 0;
    uint32_t end = base + routine->stack_bytes;

    if (caller && (caller->depth >= MAX_CALL_DEPTH || end > MAX_STACK_BYTES || block->frame_bytes > MAX_FRAME_BYTES))
        sim_fault(warp, call, first_lane(warp->active), FAULT_OUT_OF_BOUNDS,
                  "the stack overflows in a call of %s, %u calls deep", routine->function->name, caller->depth);

    Frame *frame = take_frame(block, routine);
    frame->caller = caller;
    frame->call = call;
    frame->stack_base = base;
    frame->depth = caller ? caller->depth + 1 : 0;
    frame->lanes = warp->active;
    memset(frame->rows, 0, routine->unset_rows * sizeof(Row));
    for (uint32_t i = 0; frame->taints && i < routine->rows; i++)
        frame->taints[i].any = false;
    if (routine->stack_bytes) {
        storage_reserve(&warp->stack, stack_position(end, 0), block->launch->checked);
        clear_stack(warp, base, end);
    }
    return frame;
}

Frame *frame_leave(Warp *warp, Frame *frame)
{
    Frame *caller = frame->caller;

    frame->lanes &= ~warp->active;
    if (!frame->lanes) {
        Frame **spare = &warp->block->spare_frames[frame->routine->function->id];
        frame->caller = *spare;
        *spare = frame;
    }
    return caller;
}

void frame_free(Frame *frame)
{
    free(frame->rows);
    free(frame->taints);
    free(frame);
}

SimSlot frame_find_object(const Frame *frame, uint32_t address)
{
    SimSlot found = {0};

    while (address < frame->stack_base)
        frame = frame->caller;
    VEC_FOR_EACH (object, frame->routine->objects)
        if (!found.name || frame->stack_base + object->offset <= address)
            found = (SimSlot){frame->stack_base + object->offset, object->size, object->name};
    return found;
}

SimSlot frame_find_array(const Frame *frame, const LocalArray *array, int32_t address)
{
    SimSlot found = {0};

    for (; frame && (!found.name || address < (int32_t)found.offset); frame = frame->caller)
        if (frame->routine == array->routine)
            found = (SimSlot){frame->stack_base + array->slot.offset, array->slot.size, array->slot.name};
    return found;
}

void frame_copy(Warp *warp, uint32_t to, uint32_t from, uint32_t size)
{
    Storage *stack = &warp->stack;

    for (uint32_t offset = 0; offset < size; offset += 4) {
        uint32_t target = stack_position(to + offset, 0), source = stack_position(from + offset, 0);
        row_commit(warp, (Row *)(stack->bytes + target), (const Row *)(stack->bytes + source));
        if (stack->undefined)
            row_commit(warp, (Row *)(stack->undefined + target), (const Row *)(stack->undefined + source));
        FOR_EACH_LANE (l, stack->origins ? warp->active : 0)
            stack->origins[target / 4 + l] = stack->origins[source / 4 + l];
    }
}
