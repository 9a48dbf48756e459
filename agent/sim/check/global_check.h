/* What the parts of the checker of global races share. Only they include this. */
#ifndef AGENT_SIM_CHECK_GLOBAL_CHECK_H
#define AGENT_SIM_CHECK_GLOBAL_CHECK_H

#include "agent/sim/access.h"
#include "agent/sim/check/order.h"
#include "agent/sim/check/shadow.h"

/* A stamp's marks. */
enum {
    WRITES = 1 << 0,
    IS_ATOMIC = 1 << 1,
    WAS_SEEN = 1 << 2,    /* a strong write that a strong read has seen, and so is complete */
    WAS_TESTED = 1 << 3,  /* a store by a thread that had guessed at the same address */
    HAS_COMPANY = 1 << 4, /* a store whose value another thread stored too */
};

struct Footprints {
    bool has_guessed, has_stored_volatile;
    bool has_loaded; /* plainly, from a buffer that the launch writes */
    uint64_t polled; /* the address of the last flag */
    uint64_t stored; /* by any thread; this and the rest are Bloom filters of one word */
    struct {
        uint64_t stored, guessed;
    } threads[];
};

/* The access being checked, and its lane that is in turn. */
typedef struct {
    Warp *warp;
    const Op *op, *ops;
    const Access *access;
    SimOrder *order;
    Footprints *footprints;
    Knowledge *facts; /* those that it releases */
    ShadowPage *page;
    uint64_t offset; /* in the region */
    unsigned lane;
    Stamp stamp;
} Check;

INLINE uint64_t address_of(const Check *check)
{
    return region_address(check->access->window.region) + check->offset;
}

/* The same for all addresses within `grain` bytes. */
INLINE uint64_t footprint(const Check *check, unsigned grain)
{
    return (uint64_t)1 << (address_of(check) / grain * 0x9e3779b97f4a7c15U >> 58);
}

enum { WIDEST_ACCESS = 32 };

typedef enum { BEHIND, IN_WARP, IN_BLOCK, IN_GRID } Distance;

/* BEHIND is the quick test of order: the thread's own access, or one behind a barrier of its block. */
INLINE Distance distance_to(const Check *check, const Stamp *other)
{
    const Stamp *own = &check->stamp;

    if (other->block != own->block)
        return IN_GRID;
    if (other->thread == own->thread || other->time < check->order->floor)
        return BEHIND;
    return other->thread / LANES == own->thread / LANES ? IN_WARP : IN_BLOCK;
}

INLINE void finish(const Check *check)
{
    if (check->page)
        shadow_close(check->page);
    knowledge_drop(check->facts);
}

/* global_cell.c: these fault on a race in the lane's cells, of which `first` is the first, and else stamp them. */
void cells_read(const Check *check, unsigned first);
void cells_write(const Check *check, unsigned first);

/* global_flag.c. What a write has of its own to add to a flag; the caller drops it. */
Knowledge *flag_facts(const Check *check);

/* The lane reads or writes its place as a flag. */
void flag_observe(const Check *check);
void flag_publish(const Check *check);

/* Before the lane adds to a counter. It may abandon the launch. */
void flag_count(const Check *check);

#endif
