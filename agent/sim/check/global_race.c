/* Each cell remembers its last write and its last read, and one older of each: by preference the farthest away, as
 * that is the likeliest to be unordered. Where this file approximates, it can hide a race but never invent one. */
#include "agent/sim/check/global_race.h"

#include "agent/sim/check/race.h"
#include "agent/sim/check/shadow.h"
#include "agent/sim/stop.h"

#include <inttypes.h>
#include <stdio.h>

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

static size_t footprints_bytes(const SimRun *launch)
{
    return sizeof(Footprints) + launch->threads * sizeof((Footprints *)NULL)->threads[0];
}

Footprints *footprints_new(const SimRun *launch)
{
    return memory_new(1, footprints_bytes(launch));
}

void footprints_clear(Footprints *footprints, const SimRun *launch)
{
    memset(footprints, 0, footprints_bytes(launch));
}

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

    shadow_close(check->page);
    knowledge_drop(check->facts);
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

/* An atomic with an operand of 0 is the usual way to read a flag. */
static bool has_operand(const Warp *warp, const Op *op, unsigned lane)
{
    return row_at(warp, op->in[2])->lane[lane];
}

bool global_race_takes_ticket(const Warp *warp, const Op *op, unsigned lane)
{
    return op->memory.write_kind == WRITE_COUNT && op->result_is_used && has_operand(warp, op, lane);
}

INLINE unsigned first_word(const Check *check)
{
    return check->offset % SHADOW_PAGE_BYTES / 4;
}

static void finish(const Check *check)
{
    if (check->page)
        shadow_close(check->page);
    knowledge_drop(check->facts);
}

/* A barrier of the grid counts all its rounds in one word. A block that saw the end of a round only after another had
 * begun the next would be ordered after that block, and their races hidden. So a block that has polled a flag lets the
 * others poll it before it goes on, which only a single host thread can arrange. */
static void note_poll(const Check *check)
{
    SimBlock *block = check->warp->block;

    check->footprints->polled = address_of(check);
    if (block->launch->host_threads == 1 && block->launch->resident > 1) {
        check->warp->yielded |= check->warp->active;
        block->gives_way = true;
    }
}

static void note_count(const Check *check)
{
    SimRun *launch = check->warp->block->launch;

    if (launch->host_threads == 1 || check->footprints->polled != address_of(check))
        return;
    launch->needs_one_thread = true;
    finish(check);
    sim_abandon(check->warp);
}

static void observe_flag(const Check *check)
{
    const Op *op = check->op;
    bool acquires = op->memory.acquires || global_race_takes_ticket(check->warp, op, check->lane);

    if (!check->page->flags || op->memory.within_block || !(op->result_is_used || acquires))
        return;
    for (unsigned word = 0; word < access_words(check->access); word++)
        relay_observe(check->order->relay, check->stamp.thread, check->page->flags[first_word(check) + word], acquires);
    if (check->page->flags[first_word(check)] && op->result_is_used &&
        (!(check->stamp.marks & WRITES) ||
         (op->memory.write_kind != WRITE_SWAP && !has_operand(check->warp, op, check->lane))))
        note_poll(check);
}

static void publish_flag(const Check *check)
{
    Relay *relay = check->order->relay;

    if (check->op->memory.within_block || !(check->facts || relay_has_released(relay, check->stamp.thread)))
        return;
    for (unsigned word = 0; word < access_words(check->access); word++)
        relay_publish(relay, check->stamp.thread, &shadow_make_flags(check->page)[first_word(check) + word],
                      check->facts);
}

/* A flag that is stored with no release still says that the loads behind the block's last barrier have arrived. CUB's
 * in-place selection relies on that. */
static Knowledge *facts_to_publish(const Check *check)
{
    const MemoryUse *use = &check->op->memory;
    SimOrder *order = check->order;
    Knowledge *signal = NULL, *reads = NULL;

    if (use->strength == ACCESS_PLAIN || use->within_block)
        return NULL;
    if (use->releases)
        return order_facts(order, check->warp->index, check->access->lanes);
    if (use->is_signal && check->footprints->has_stored_volatile)
        signal = knowledge_fact(relay_key(order->block, ABOUT_BLOCKS_SIGNAL), ++order->now);
    if (!(check->stamp.marks & IS_ATOMIC) && check->footprints->has_loaded && order->floor > order->started)
        reads = knowledge_fact(relay_key(order->block, ABOUT_BLOCKS_READS), order->floor);

    Knowledge *facts = knowledge_union(signal, reads);
    knowledge_drop(signal);
    knowledge_drop(reads);
    return facts;
}

static Check begin(Warp *warp, const Op *op, const Access *access, uint16_t marks)
{
    SimOrder *order = races_order(warp->block->races);
    Check check = {.warp = warp,
                   .op = op,
                   .ops = warp_op(warp, 0),
                   .access = access,
                   .order = order,
                   .footprints = warp->block->footprints,
                   .stamp = {order->block, order->now, warp_op_index(warp, op), 0, marks}};

    check.facts = marks & WRITES ? facts_to_publish(&check) : NULL;
    return check;
}

/* Opens the lane's page, and returns its first cell there. */
INLINE unsigned turn_to(Check *check, unsigned lane)
{
    const Access *access = check->access;
    uint64_t offset = access->window.skipped + access->positions.lane[lane];

    if (!check->page || (offset ^ check->offset) >= SHADOW_PAGE_BYTES) {
        if (check->page)
            shadow_close(check->page);
        check->page =
            shadow_open(check->warp->block->launch->shadow, access->window.region, offset, check->stamp.marks & WRITES);
        shadow_make_cells(check->page, access->size);
    }
    check->offset = offset;
    check->lane = lane;
    check->stamp.thread = (uint16_t)warp_thread(check->warp, lane);
    return (offset % SHADOW_PAGE_BYTES) >> check->page->cell_shift;
}

INLINE unsigned cell_count(const Check *check)
{
    return check->access->size >> check->page->cell_shift;
}

INLINE void note_guess(const Check *check)
{
    if (check->op->memory.tolerates & WRITE_FLAG)
        check->footprints->threads[check->stamp.thread].guessed |= footprint(check, 1);
}

INLINE void note_store(Check *check)
{
    uint64_t guessed = check->footprints->threads[check->stamp.thread].guessed;

    check->stamp.marks = guessed && guessed & footprint(check, 1) ? WRITES | WAS_TESTED : WRITES;
    check->footprints->threads[check->stamp.thread].stored |= footprint(check, WIDEST_ACCESS);
    check->footprints->stored |= footprint(check, WIDEST_ACCESS);
}

static bool is_plain_row(const Op *op, const Access *access)
{
    const MemoryUse *use = &op->memory;

    return access->pattern == PATTERN_ROW && access->lanes == ALL_LANES && access->size == 4 &&
           access->positions.lane[0] % sizeof(Row) == 0 && use->strength == ACCESS_PLAIN && !use->read_only &&
           !use->skips_cache && !(use->tolerates & WRITE_FLAG);
}

static bool is_row_behind(const Check *check, const Stamp *row)
{
    return !row->time || distance_to(check, row) == BEHIND;
}

static void store_row(Check *check)
{
    const Access *access = check->access;
    uint64_t stored = 0;

    for (unsigned l = 0; l < LANES; l++, check->offset += 4) {
        check->footprints->threads[check->stamp.thread + l].stored |= footprint(check, WIDEST_ACCESS);
        stored |= footprint(check, WIDEST_ACCESS);
    }
    check->footprints->stored |= stored;
    memcpy(access->window.bytes + access->positions.lane[0], row_at(check->warp, check->op->in[2]), sizeof(Row));
}

/* The usual access in one step: a word for each lane, where only that lane has been since the last barrier. */
static bool take_as_row(Check *check)
{
    const Access *access = check->access;
    bool writes = check->stamp.marks & WRITES;

    if (!is_plain_row(check->op, access) || (writes && check->footprints->has_guessed))
        return false;
    check->offset = access->window.skipped + access->positions.lane[0];
    check->stamp.thread = (uint16_t)warp_thread(check->warp, 0);

    ShadowPage *page = shadow_open(check->warp->block->launch->shadow, access->window.region, check->offset, writes);
    RowStamps *row = &page->rows[check->offset % SHADOW_PAGE_BYTES / sizeof(Row)];
    bool taken = !page->has_cells && is_row_behind(check, &row->write) && is_row_behind(check, &row->read);
    if (taken && writes) {
        *row = (RowStamps){.write = check->stamp};
        store_row(check);
    } else if (taken) {
        row->read = check->stamp;
    }
    shadow_close(page);
    return taken;
}

static void follow_or_abandon(const Warp *warp, const Access *access)
{
    if (!shadow_follow(warp->block->launch->shadow, access->window.region))
        sim_abandon(warp);
}

void global_race_load(Warp *warp, const Op *op, const Access *access)
{
    if (!shadow_follows(warp->block->launch->shadow, access->window.region))
        return;

    Check check = begin(warp, op, access, 0);
    check.footprints->has_loaded |= op->memory.strength == ACCESS_PLAIN;
    check.footprints->has_guessed |= op->memory.tolerates & WRITE_FLAG;
    if (take_as_row(&check))
        return;
    FOR_EACH_LANE (l, access->lanes) {
        unsigned first = turn_to(&check, l);
        if (op->memory.strength != ACCESS_PLAIN)
            observe_flag(&check);
        note_guess(&check);
        for (unsigned cell = first; cell < first + cell_count(&check); cell++)
            read_cell(&check, cell);
    }
    finish(&check);
}

void global_race_store(Warp *warp, const Op *op, const Access *access)
{
    follow_or_abandon(warp, access);

    Check check = begin(warp, op, access, WRITES);
    check.footprints->has_stored_volatile |= op->memory.strength == ACCESS_VOLATILE && !op->memory.is_signal;
    if (take_as_row(&check))
        return;
    FOR_EACH_LANE (l, access->lanes) {
        unsigned first = turn_to(&check, l);
        note_store(&check);
        for (unsigned cell = first; cell < first + cell_count(&check); cell++)
            write_cell(&check, cell);
        if (op->memory.strength != ACCESS_PLAIN || op->memory.skips_cache)
            publish_flag(&check);
        for (unsigned word = 0; word < access_words(access); word++)
            access_write_word(access->window.bytes + access->positions.lane[l] + (size_t)4 * word, access->size,
                              row_at(warp, op->in[2 + word])->lane[l]);
    }
    finish(&check);
}

void global_race_atomic(Warp *warp, const Op *op, const Access *access, LaneUpdate update)
{
    follow_or_abandon(warp, access);

    Check check = begin(warp, op, access, WRITES | IS_ATOMIC);
    FOR_EACH_LANE (l, access->lanes) {
        unsigned first = turn_to(&check, l);
        if (op->memory.write_kind == WRITE_COUNT && has_operand(warp, op, l))
            note_count(&check);
        observe_flag(&check);
        for (unsigned cell = first; cell < first + cell_count(&check); cell++)
            write_cell(&check, cell);
        publish_flag(&check);
        update(warp, op, access, l);
    }
    finish(&check);
}
