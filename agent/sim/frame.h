/* Call frames: a function's registers, and its part of each lane's stack. */
#ifndef AGENT_SIM_FRAME_H
#define AGENT_SIM_FRAME_H

#include "agent/sim/machine.h"

enum { MAX_STACK_BYTES = 512 * 1024, STACK_GAP = 32 /* unusable bytes before each object, to catch overruns */ };

/* An address that comes from a LocalArray says so in its top bits, wherever the kernel takes it. It lies in the middle
 * of the addresses with that tag, so no likely overrun changes them. */
enum { LOCAL_TAG_SHIFT = 22, MAX_LOCAL_ARRAYS = (1 << (31 - LOCAL_TAG_SHIFT)) - 1 };

INLINE uint32_t local_array_tag(uint32_t array)
{
    return (2 * array + 3) << (LOCAL_TAG_SHIFT - 1);
}

/* The inverse; a large number for an address with no tag. */
INLINE uint32_t local_array_at(uint32_t address)
{
    return (address >> LOCAL_TAG_SHIFT) - 1;
}

/* Where byte `address` of a lane's stack lies in the warp's storage. */
INLINE uint32_t stack_position(uint32_t address, unsigned lane)
{
    return address / 4 * (uint32_t)sizeof(Row) + lane * 4 + address % 4;
}

/* A frame for the active lanes, called from `call` in the current frame, or the kernel's own if that is NULL. */
Frame *frame_open(Warp *warp, const Routine *routine, const Op *call);

/* Takes the active lanes out of a frame, and returns its caller. */
Frame *frame_leave(Warp *warp, Frame *frame);

void frame_free(Frame *frame);

/* The object at or nearest below a local address, with `offset` made absolute; one of size 0 if there is none. */
SimSlot frame_find_object(const Frame *frame, uint32_t address);

/* The array in the call that is nearest to an address without its tag; of size 0 if its function has returned. */
SimSlot frame_find_array(const Frame *frame, const LocalArray *array, int32_t address);

/* Copies the active lanes' words between two places in their stacks. */
void frame_copy(Warp *warp, uint32_t to, uint32_t from, uint32_t size);

/* Zeroed, and aligned for vector instructions; release with free(). */
void *sim_allocate(size_t size) __attribute__((returns_nonnull));

/* Grows it to at least `size` bytes. With `checked` it tracks undefined bits. */
void storage_reserve(Storage *storage, size_t size, bool checked);

/* Makes bytes [begin, end) zero and undefined. */
void storage_clear(Storage *storage, size_t begin, size_t end);
void storage_free(Storage *storage);

#endif
