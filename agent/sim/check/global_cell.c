/* Each cell remembers its last write and its last read, and one older of each: by preference the farthest away, as
 * that is the likeliest to be unordered. So a race with a third access can be missed. */
#include "agent/sim/check/global_check.h"
#include "agent/sim/stop.h"

#include <inttypes.h>
#include <stdio.h>

INLINE const MemoryUse *use_of(const Check *check, const Stamp *stamp)
{
    return &check->ops[stamp->op].memory;
}

/* NULL if the cell has none. */
INLINE Stamp *stamp_at(const Check *check, StampKind kind, unsigned cell)
{
    Stamp *stamps = check->page->stamps[kind];

    return stamps && stamps[cell].time ? &stamps[cell] : NULL;
}

INLINE void set_stamp(const Check *check, StampKind kind, unsigned cell, Stamp stamp)
{
    Stamp *stamps = check->page->stamps[kind];

    (stamps ? stamps : shadow_make_stamps(check->page, kind))[cell] = stamp;
}

INLINE void clear_stamp(const Check *check, StampKind kind, unsigned cell)
{
    if (check->page->stamps[kind])
        check->page->stamps[kind][cell].time = 0;
}

static bool is_known(const Check *check, const Stamp *other, bool glimpse_will_do)
{
    return relay_knows(check->order->relay, check->stamp.thread, glimpse_will_do, other->block, other->thread,
                       other->time);
}

static bool has_glimpsed(const Check *check, const Stamp *other, unsigned about)
{
    return relay_has_glimpsed(check->order->relay, check->stamp.thread, relay_key(other->block, about), other->time);
}

static bool precedes(const Check *check, const Stamp *other)
{
    const MemoryUse *use = &check->op->memory;
    Distance distance = distance_to(check, other);
    unsigned warp = other->thread / LANES, lane = other->thread % LANES;
    const Row *met = &check->order->met[warp];

    if (distance == BEHIND)
        return true;
    if (distance == IN_WARP && !(other->marks & WRITES) &&
        other->time < (Time)MIN(met->lane[lane], met->lane[check->lane]))
        return true;
    if (distance != IN_GRID && !order_concurrent(check->order, other->time, warp, lane_bit(lane), check->stamp.thread))
        return true;
    if (!(other->marks & WRITES) && has_glimpsed(check, other, ABOUT_BLOCKS_READS))
        return true;
    return is_known(check, other, check->stamp.marks & WRITES || use->strength != ACCESS_PLAIN || use->skips_cache);
}

INLINE bool is_strong(const Check *check, const Stamp *stamp)
{
    return use_of(check, stamp)->strength != ACCESS_PLAIN;
}

/* PTX calls such accesses "morally strong": they may overlap in time. */
static bool are_both_strong(const Check *check, const Stamp *other)
{
    const Stamp *own = &check->stamp;

    return is_strong(check, own) && is_strong(check, other) &&
           (other->block == own->block || !(use_of(check, own)->within_block || use_of(check, other)->within_block));
}

static bool tolerates(const Check *check, const Stamp *read, const Stamp *write)
{
    const MemoryUse *load = use_of(check, read), *store = use_of(check, write);

    if (load->tolerates & store->write_kind & (write->marks & WAS_TESTED ? ATOMIC_WRITES | WRITE_FLAG : ATOMIC_WRITES))
        return true;
    /* A store that skips the cache is how older libraries raise a flag. */
    return store->skips_cache && load->strength != ACCESS_PLAIN;
}

/* Volatile accesses may overlap. But a thread that has waited for another block's flag, and then loads what that
 * block stored before raising it, counts on an order that only a fence gives. */
static bool lacks_fence(const Check *check, const Stamp *other)
{
    return check->op->memory.is_data && use_of(check, other)->strength == ACCESS_VOLATILE &&
           other->block != check->stamp.block && has_glimpsed(check, other, ABOUT_BLOCKS_SIGNAL) &&
           !precedes(check, other);
}

static bool conflicts(const Check *check, const Stamp *other)
{
    const Stamp *own = &check->stamp;

    if (check->op->memory.read_only || use_of(check, other)->read_only || lacks_fence(check, other))
        return true;
    return !are_both_strong(check, other) && !(other->marks & WAS_SEEN && !is_strong(check, own)) &&
           !tolerates(check, own, other) && !tolerates(check, other, own) && !precedes(check, other);
}

static const char *explain(const Check *check, const Stamp *other)
{
    if (check->op->memory.read_only || use_of(check, other)->read_only)
        return "and ld.global.nc is for memory that the launch never writes";
    if (lacks_fence(check, other))
        return "and no fence lies between that store and the flag that follows it";
    if (is_strong(check, &check->stamp) && is_strong(check, other))
        return "and the scope of one of them is only its block";
    if (is_known(check, other, true))
        return "and no fence or acquire follows the read of the flag between them";
    return "and nothing orders the two";
}

static _Noreturn void report(const Check *check, const Stamp *other, unsigned cell)
{
    SimRun *launch = check->warp->block->launch;
    const Window *window = &check->access->window;
    uint64_t offset = check->offset - check->offset % SHADOW_PAGE_BYTES + (cell << check->page->cell_shift);
    Stamp copy = *other;
    Phrase block = {""};

    finish(check);
    if (copy.block != check->stamp.block) {
        launch->blocks_raced = true;
        snprintf(block.text, sizeof block.text, " of block (%u,%u,%u)", copy.block % launch->grid.x,
                 copy.block / launch->grid.x % launch->grid.y, copy.block / launch->grid.x / launch->grid.y);
    }
    sim_fault(check->warp, check->op, check->lane, FAULT_RACE,
              "it %s byte %" PRIu64 " of %s (global address 0x%" PRIx64 "), which %s%s %s at %s, %s",
              check->stamp.marks & WRITES ? "writes" : "reads", offset, window->name,
              region_address(window->region) + offset, sim_name_thread(launch, copy.thread).text, block.text,
              copy.marks & WRITES ? "wrote" : "read", sim_name_line(&check->ops[copy.op]).text, explain(check, &copy));
}

INLINE void check_against(const Check *check, StampKind kind, unsigned cell)
{
    const Stamp *other = stamp_at(check, kind, cell);

    if (other && conflicts(check, other))
        report(check, other, cell);
}

/* Keeps `stamp` as the older one unless that is farther away. */
INLINE void keep_farther(const Check *check, StampKind kind, unsigned cell, const Stamp *stamp)
{
    const Stamp *kept = stamp_at(check, kind, cell);

    if (!kept || distance_to(check, kept) <= distance_to(check, stamp))
        set_stamp(check, kind, cell, *stamp);
}

/* A strong read that sees one of a series of strong writes has seen those before it. */
static void see_older_write(const Check *check, unsigned cell)
{
    const Stamp *older = stamp_at(check, OLDER_WRITE, cell);

    if (older && are_both_strong(check, older))
        clear_stamp(check, OLDER_WRITE, cell);
}

/* Where several threads stored the one value, it is enough to follow any of them. */
static bool follows_a_writer(const Check *check, unsigned cell)
{
    const Footprints *footprints = check->footprints;
    const Stamp *other = stamp_at(check, OLDER_WRITE, cell);
    bool has_synchronised = check->order->now > check->order->started;

    if (check->op->memory.read_only)
        return false;
    return (has_synchronised ? footprints->stored : footprints->threads[check->stamp.thread].stored) &
               footprint(check, WIDEST_ACCESS) ||
           (other && precedes(check, other));
}

INLINE void read_cell(const Check *check, unsigned cell)
{
    Stamp *write = stamp_at(check, LAST_WRITE, cell);
    const Stamp *read = stamp_at(check, LAST_READ, cell);

    if (write && !(write->marks & HAS_COMPANY && follows_a_writer(check, cell))) {
        check_against(check, LAST_WRITE, cell);
        if (!(write->marks & HAS_COMPANY))
            check_against(check, OLDER_WRITE, cell);
        if (are_both_strong(check, write)) {
            write->marks |= WAS_SEEN;
            see_older_write(check, cell);
        }
    }
    if (read && use_of(check, read)->read_only)
        return;
    if (read && distance_to(check, read) != BEHIND)
        keep_farther(check, OLDER_READ, cell, read);
    set_stamp(check, LAST_READ, cell, check->stamp);
}

/* Whether the lane stores to this cell what it holds. */
static bool changes_nothing(const Check *check, unsigned cell)
{
    unsigned size = 1U << check->page->cell_shift, first = cell * size - check->offset % SHADOW_PAGE_BYTES;

    for (unsigned at = 0; at < size; at += 4) {
        const uint8_t *word =
            (const uint8_t *)&row_at(check->warp, check->op->in[2 + (first + at) / 4])->lane[check->lane];
        if (memcmp(check->page->bytes + cell * size + at, word + first % 4, MIN(size, 4)) != 0)
            return false;
    }
    return true;
}

static bool joins(const Check *check, const Stamp *write, unsigned cell)
{
    return !((check->stamp.marks | write->marks) & IS_ATOMIC) && changes_nothing(check, cell) &&
           (write->marks & HAS_COMPANY || conflicts(check, write));
}

/* A strong write does not hide the writes before it: a plain one still races with other threads' atomics, and one
 * that nobody has seen with a plain access. */
static void keep_behind_strong_write(const Check *check, const Stamp *write, unsigned cell)
{
    const Stamp *older = stamp_at(check, OLDER_WRITE, cell);

    if (!is_strong(check, write))
        set_stamp(check, OLDER_WRITE, cell, *write);
    else if (check->op->result_is_used)
        see_older_write(check, cell);
    else if (!(write->marks & WAS_SEEN) && distance_to(check, write) != BEHIND && !(older && !is_strong(check, older)))
        keep_farther(check, OLDER_WRITE, cell, write);
}

INLINE void write_cell(const Check *check, unsigned cell)
{
    Stamp *write = stamp_at(check, LAST_WRITE, cell);

    if (write && joins(check, write, cell)) {
        const Stamp *older = stamp_at(check, OLDER_WRITE, cell);
        write->marks |= HAS_COMPANY;
        if (!older || older->block == write->block || check->stamp.block != write->block)
            set_stamp(check, OLDER_WRITE, cell, check->stamp);
        return;
    }
    for (StampKind kind = 0; kind < STAMP_KINDS; kind++)
        check_against(check, kind, cell);
    if (check->op->memory.strength == ACCESS_PLAIN)
        for (StampKind kind = OLDER_WRITE; kind < STAMP_KINDS; kind++)
            clear_stamp(check, kind, cell);
    else if (write)
        keep_behind_strong_write(check, write, cell);
    set_stamp(check, LAST_WRITE, cell, check->stamp);
}

INLINE unsigned cell_count(const Check *check)
{
    return check->access->size >> check->page->cell_shift;
}

void cells_read(const Check *check, unsigned first)
{
    for (unsigned cell = first; cell < first + cell_count(check); cell++)
        read_cell(check, cell);
}

void cells_write(const Check *check, unsigned first)
{
    for (unsigned cell = first; cell < first + cell_count(check); cell++)
        write_cell(check, cell);
}
