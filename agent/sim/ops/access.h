/* From the addresses of a warp to places in the host's memory, with the checks of bounds and alignment.
 * Nothing else turns an address into a pointer, so this is what keeps a kernel inside the simulator. */
#ifndef AGENT_SIM_OPS_ACCESS_H
#define AGENT_SIM_OPS_ACCESS_H

#include "agent/sim/frame.h"

/* Addresses in an op's own space. Shared and local ones have no high half. */
typedef struct {
    Row low, high;
} Addresses;

/* The addresses that lead into one buffer, variable or array; for one beyond 4 GB, into one such stretch of it. */
typedef struct {
    PtxSpace space;     /* never generic */
    uint32_t low, high; /* of the first */
    uint64_t size;
    uint8_t *bytes;   /* positions count from here */
    uint32_t start;   /* the position of the first; for a stack, its address */
    Storage *storage; /* for shared and local memory, else NULL */
    uint32_t region;  /* for other memory */
    uint64_t skipped; /* the region's bytes before `bytes` */
    const char *name;
} Window;

/* The lanes of one op that fall in one window. */
typedef struct {
    Row positions; /* a lane that takes no part has that of one that does */
    Window window;
    Mask lanes;
    unsigned size;
    unsigned stride; /* from the position of a lane's word to that of its next */
} Access;

/* The window nearest to an address, which need not be within it. One of size 0 if there is none that `space` allows. */
void access_find_window(Warp *warp, PtxSpace space, uint64_t address, bool writes, Window *window);

_Noreturn void access_fault(Warp *warp, const Op *op, unsigned lane, uint64_t address, unsigned size, bool writes,
                            const Window *window);

/* Fills a lazy buffer where it is touched, and shows the access to the time model. */
void access_observe(Warp *warp, const Op *op, const Access *access, bool writes);

/* A readable byte of the host for an address in any space, after the checks. */
const uint8_t *access_bytes(Warp *warp, const Op *op, unsigned lane, uint64_t address, unsigned size);

INLINE void access_addresses(const Warp *warp, const Op *op, Addresses *addresses)
{
    const Row *low = row_at(warp, op->in[0]), *high = row_at(warp, op->in[1]);
    uint32_t offset_low = (uint32_t)op->memory.offset, offset_high = (uint32_t)((uint64_t)op->memory.offset >> 32);
    uint32_t has_high = word_of_bool(op->memory.space != SPACE_SHARED && op->memory.space != SPACE_LOCAL);

    ACROSS_LANES (l) {
        uint32_t sum = low->lane[l] + offset_low;
        addresses->low.lane[l] = sum;
        addresses->high.lane[l] = (high->lane[l] + offset_high + (sum < offset_low)) & has_high;
    }
}

/* Takes from `lanes` the first, and all others that share its window. Faults if the first has none. */
INLINE void access_take(Warp *warp, const Op *op, const Addresses *addresses, Mask lanes, bool writes, Access *access)
{
    unsigned first = first_lane(lanes), size = op->memory.size;
    uint64_t address = addresses->low.lane[first] | (uint64_t)addresses->high.lane[first] << 32;
    Window *window = &access->window;
    Row valid, taken;

    access_find_window(warp, op->memory.space, address, writes, window);

    uint32_t base = window->low, high = window->high, last = (uint32_t)(window->size - size);
    ACROSS_LANES (l) {
        uint32_t low = addresses->low.lane[l];
        valid.lane[l] = word_of_bool(low - base <= last) & word_of_bool(addresses->high.lane[l] == high) &
                        word_of_bool((low & (size - 1)) == 0);
    }
    access->lanes = row_to_mask(&valid) & lanes;
    if (window->size < size || !(access->lanes & lane_bit(first)))
        access_fault(warp, op, first, address, size, writes, window);

    uint32_t shift = window->start - base, fallback = (uint32_t)address;
    row_from_mask(&taken, access->lanes);
    ACROSS_LANES (l)
        access->positions.lane[l] = blend(taken.lane[l], addresses->low.lane[l], fallback) + shift;
    access->size = size;
    access->stride = 4;
    if (window->space == SPACE_LOCAL) {
        access->stride = sizeof(Row);
        ACROSS_LANES (l)
            access->positions.lane[l] = stack_position(access->positions.lane[l], l);
    }
    if (warp->block->launch->observed)
        access_observe(warp, op, access, writes);
}

INLINE unsigned access_words(const Access *access)
{
    return (access->size + 3) / 4;
}

/* The offset of a lane's access within its buffer, variable or array. */
INLINE uint64_t access_offset(const Access *access, unsigned lane)
{
    uint32_t position = access->positions.lane[lane];

    if (access->window.space == SPACE_LOCAL)
        position = position / sizeof(Row) * 4 + position % 4;
    return access->window.skipped + position - access->window.start;
}

/* Whether each lane's word lies right after that of the lane before. */
INLINE bool access_is_row(const Access *access)
{
    uint32_t first = access->positions.lane[0], differences = 0;

    ACROSS_LANES (l)
        differences |= access->positions.lane[l] ^ (first + 4 * l);
    return !differences && access->size >= 4;
}

INLINE bool access_is_uniform(const Access *access)
{
    uint32_t first = access->positions.lane[0], differences = 0;

    ACROSS_LANES (l)
        differences |= access->positions.lane[l] ^ first;
    return !differences;
}

/* The lanes whose position differs from that of the next, and the last lane. */
INLINE Mask access_run_ends(const Access *access)
{
    uint32_t padded[LANES + 1];
    Row differs;

    memcpy(padded, access->positions.lane, sizeof(Row));
    padded[LANES] = ~padded[LANES - 1];
    ACROSS_LANES (l)
        differs.lane[l] = word_of_bool(padded[l] != padded[l + 1]);
    return row_to_mask(&differs);
}

INLINE uint32_t access_read_word(const uint8_t *bytes, unsigned size)
{
    uint32_t word;
    uint16_t half;

    if (size >= 4)
        return memcpy(&word, bytes, 4), word;
    return size == 2 ? (memcpy(&half, bytes, 2), half) : *bytes;
}

INLINE void access_write_word(uint8_t *bytes, unsigned size, uint32_t word)
{
    if (size >= 4)
        memcpy(bytes, &word, 4);
    else if (size == 2)
        memcpy(bytes, &(uint16_t){(uint16_t)word}, 2);
    else
        *bytes = (uint8_t)word;
}

/* One word for every lane, from `bytes` or a shadow laid out like it. */
INLINE void access_gather(const Access *access, const uint8_t *bytes, unsigned word, Row *row)
{
    const uint32_t *positions = access->positions.lane;

    bytes += word * access->stride;
    if (access_is_row(access)) {
        const Row *source = (const Row *)(bytes + positions[0]);
        ACROSS_LANES (l)
            row->lane[l] = source->lane[l];
    } else if (access_is_uniform(access)) {
        uint32_t value = access_read_word(bytes + positions[0], access->size);
        ACROSS_LANES (l)
            row->lane[l] = value;
    } else if (access->size >= 4) {
        ACROSS_LANES (l)
            row->lane[l] = access_read_word(bytes + positions[l], 4);
    } else {
        for (unsigned l = 0; l < LANES; l++)
            row->lane[l] = access_read_word(bytes + positions[l], access->size);
    }
}

INLINE void access_scatter(const Access *access, uint8_t *bytes, unsigned word, const Row *row)
{
    const uint32_t *positions = access->positions.lane;

    bytes += word * access->stride;
    /* A stack's words belong to this warp alone, so those of idle lanes may be written back. */
    if (access_is_row(access)) {
        Row taken, *target = (Row *)(bytes + positions[0]);
        if (access->lanes == ALL_LANES) {
            ACROSS_LANES (l)
                target->lane[l] = row->lane[l];
            return;
        }
        if (access->window.space == SPACE_LOCAL) {
            row_from_mask(&taken, access->lanes);
            ACROSS_LANES (l)
                target->lane[l] = blend(taken.lane[l], row->lane[l], target->lane[l]);
            return;
        }
    }
    if (access->size >= 4) {
        FOR_EACH_LANE (l, access->lanes)
            access_write_word(bytes + positions[l], 4, row->lane[l]);
    } else {
        FOR_EACH_LANE (l, access->lanes)
            access_write_word(bytes + positions[l], access->size, row->lane[l]);
    }
}

#endif
