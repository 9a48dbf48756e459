/* From the addresses of a warp to places in the host's memory, with the checks of bounds and alignment.
 * Nothing else turns an address into a pointer, so this is what keeps a kernel inside the simulator. */
#ifndef AGENT_SIM_ACCESS_H
#define AGENT_SIM_ACCESS_H

#include "agent/sim/frame.h"

/* The addresses that lead into one buffer, variable or array; for one beyond 4 GB, into one such stretch of it. */
typedef struct {
    PtxSpace space;     /* never generic */
    uint32_t low, high; /* of the first */
    uint64_t size;
    uint8_t *bytes;   /* positions count from here */
    uint32_t start;   /* the position of the first; for a stack, its address */
    Storage *storage; /* for shared and local memory, else NULL */
    SimBlock *block;  /* whose shared memory it is */
    uint32_t array;   /* and which array there */
    uint32_t region;  /* for other memory */
    uint64_t skipped; /* the region's bytes before `bytes` */
    const char *name;
} Window;

typedef enum {
    PATTERN_SCATTERED,
    PATTERN_UNIFORM, /* all lanes have one position */
    PATTERN_ROW,     /* each lane's word lies right after that of the lane before */
} Pattern;

/* The lanes of one op that fall in one window. */
struct Access {
    Row positions; /* a lane that takes no part has a valid one too */
    Row some_lanes;
    const Row *enabled; /* `lanes` as a predicate: the warp's own, or `some_lanes` */
    Window window;
    Mask lanes;
    Pattern pattern;
    unsigned size;
    unsigned stride; /* from the position of a lane's word to that of its next */
} __attribute__((aligned(32)));

/* The window nearest to an address, which need not be within it. One of size 0 if there is none that `space` allows. */
void access_find_window(Warp *warp, PtxSpace space, uint64_t address, bool writes, Window *window);

/* Gives the access those of `lanes` that are in its window, with their offsets as positions. Faults if the first is
 * not. */
void access_sift(Warp *warp, const Op *op, Mask lanes, bool writes, Access *access);

void access_fill_if_lazy(const Warp *warp, const Window *window, uint32_t position);

/* Fills a lazy buffer where it is touched, and shows the access to the time model. */
void access_observe(Warp *warp, const Op *op, const Access *access, bool writes);

/* A readable byte of the host for an address in any space, after the checks. */
const uint8_t *access_bytes(Warp *warp, const Op *op, unsigned lane, uint64_t address, unsigned size);

/* What one lane reaches by other means than a load or a store. */
typedef struct {
    PtxSpace space;
    uint64_t address;
    unsigned size, align; /* the latter a power of two */
    bool writes;
} Span;

/* Sets the window, or faults. */
void access_open(Warp *warp, const Op *op, unsigned lane, const Span *span, Window *window);

INLINE bool access_holds(const Window *window, uint64_t address, unsigned size, unsigned align)
{
    uint32_t offset = (uint32_t)address - window->low;

    return address >> 32 == window->high && (uint64_t)offset + size <= window->size && !(address & (align - 1));
}

/* The span's position, after the checks. `window` starts zeroed, and serves further spans of the same kind. */
INLINE uint32_t access_locate(Warp *warp, const Op *op, unsigned lane, const Span *span, Window *window)
{
    if (!window->bytes || !access_holds(window, span->address, span->size, span->align))
        access_open(warp, op, lane, span, window);
    if (window->region && warp->block->launch->observed)
        access_fill_if_lazy(warp, window, (uint32_t)span->address - window->low);
    return window->start + ((uint32_t)span->address - window->low);
}

/* Shared and local addresses have no high half. */
INLINE bool access_is_short(const Op *op)
{
    return op->memory.space == SPACE_SHARED || op->memory.space == SPACE_LOCAL;
}

INLINE uint64_t access_address(const Warp *warp, const Op *op, unsigned lane)
{
    uint64_t address = wide_input(warp, op, 0, lane) + (uint64_t)op->memory.offset;

    return access_is_short(op) ? (uint32_t)address : address;
}

/* The usual case of access_sift, in one pass: all active lanes are in the window and aligned. Their addresses are
 * taken as distances from the first's, which is sound if no two are 2 GB apart. */
INLINE bool access_take_all(const Warp *warp, const Op *op, unsigned first, uint64_t address, Access *access)
{
    const Row *low = row_at(warp, op->in[0]), *high = row_at(warp, op->in[1]);
    const Window *window = &access->window;
    uint32_t base = low->lane[first], top = high->lane[first], own = (uint32_t)address - window->low;
    uint32_t last = (uint32_t)(window->size - access->size), signs = 0, distances = 0, off_row = 0;

    if (window->size < access->size || window->size > INT32_MAX || address >> 32 != window->high || own > last)
        return false;
    ACROSS_LANES (l) {
        uint32_t enabled = warp->enabled.lane[l], distance = (low->lane[l] - base) & enabled, offset = own + distance;
        access->positions.lane[l] = offset;
        /* The sign bit gathers every way of being outside. */
        signs |= ((word_of_bool(high->lane[l] != top) | (low->lane[l] ^ base)) & enabled) | offset | (last - offset);
        distances |= distance;
        off_row |= distance ^ 4 * l;
    }
    access->lanes = warp->active;
    access->enabled = &warp->enabled;
    access->pattern = !distances ? PATTERN_UNIFORM : off_row ? PATTERN_SCATTERED : PATTERN_ROW;
    return !(signs >> 31) && !((distances | (uint32_t)address) & (access->size - 1));
}

/* Takes from `lanes` the first, and all others that share its window. Faults if the first has none. */
INLINE void access_take(Warp *warp, const Op *op, Mask lanes, bool writes, Access *access)
{
    unsigned first = first_lane(lanes);
    uint64_t address = access_address(warp, op, first);

    access->size = op->memory.size;
    access_find_window(warp, op->memory.space, address, writes, &access->window);
    if (lanes != warp->active || !access_take_all(warp, op, first, address, access))
        access_sift(warp, op, lanes, writes, access);

    uint32_t start = access->window.start;
    if (access->window.space == SPACE_LOCAL) {
        access->stride = sizeof(Row);
        access->pattern = access->pattern == PATTERN_UNIFORM ? PATTERN_ROW : PATTERN_SCATTERED;
        ACROSS_LANES (l)
            access->positions.lane[l] = stack_position(access->positions.lane[l] + start, l);
    } else {
        access->stride = 4;
        ACROSS_LANES (l)
            access->positions.lane[l] += start;
    }
    if (access->pattern == PATTERN_ROW && access->size < 4)
        access->pattern = PATTERN_SCATTERED;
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

/* One word for each lane that takes part, from `bytes` or a shadow laid out like it. Other lanes keep theirs. */
INLINE void access_gather(const Access *access, const uint8_t *bytes, unsigned word, Row *row)
{
    const uint32_t *positions = access->positions.lane, *enabled = access->enabled->lane;

    bytes += (size_t)word * access->stride;
    if (access->pattern == PATTERN_ROW) {
        const Row *source = (const Row *)(bytes + positions[0]);
        ACROSS_LANES (l)
            row->lane[l] = blend(enabled[l], source->lane[l], row->lane[l]);
    } else if (access->pattern == PATTERN_UNIFORM) {
        uint32_t value = access_read_word(bytes + positions[0], access->size);
        ACROSS_LANES (l)
            row->lane[l] = blend(enabled[l], value, row->lane[l]);
    } else if (access->size >= 4 && lane_count(access->lanes) > LANES / 4) {
        ACROSS_LANES (l)
            row->lane[l] = blend(enabled[l], *(const uint32_t *)(bytes + positions[l]), row->lane[l]);
    } else {
        FOR_EACH_LANE (l, access->lanes)
            row->lane[l] = access_read_word(bytes + positions[l], access->size);
    }
}

INLINE void access_scatter(const Access *access, uint8_t *bytes, unsigned word, const Row *row)
{
    const uint32_t *positions = access->positions.lane, *enabled = access->enabled->lane;

    bytes += (size_t)word * access->stride;
    /* Idle lanes' words may be written back only where no other host thread can be changing them. */
    if (access->pattern == PATTERN_ROW && (access->lanes == ALL_LANES || access->window.storage)) {
        Row *target = (Row *)(bytes + positions[0]);
        ACROSS_LANES (l)
            target->lane[l] = blend(enabled[l], row->lane[l], target->lane[l]);
    } else if (access->size >= 4) {
        FOR_EACH_LANE (l, access->lanes)
            access_write_word(bytes + positions[l], 4, row->lane[l]);
    } else {
        FOR_EACH_LANE (l, access->lanes)
            access_write_word(bytes + positions[l], access->size, row->lane[l]);
    }
}

#endif
