/* Each cell of shared memory remembers its last write and two reads, each by some lanes of one warp. A cell is as
 * large as the kernel's narrowest store, so neighbouring bytes are told apart only where that matters.
 *
 * Threads that store the same value to one place do not race with each other: compilers emit that on purpose.
 * Where lanes of one warp store different values, the race counts only once the value is used: libraries send what
 * they do not need to one spare place. */
#include "agent/sim/check/race.h"

#include "agent/sim/check/events.h"
#include "agent/sim/stop.h"

#include <inttypes.h>
#include <stdio.h>

#define IN_FLIGHT INT32_MAX

/* Time starts again with the first block after RESTART_AGE, and a block that passes OLD_AGE is stopped. */
enum { RESTART_AGE = 1 << 24, OLD_AGE = 3 << 29 };

/* The time of a visit that is an Event is this, plus its number. */
enum { FIRST_EVENT = 7 << 28 };

enum {
    MAX_COPIES = 1 << 14,
    MAX_PUT_OFF_READS = 1 << 14 /* of an array, in all resident blocks of a host thread */,
    WARP_BITS = 5,
    STRENGTH_BITS = 2
};

typedef struct {
    Time time;
    Mask lanes;
    uint32_t site; /* the op's index, the strength and the warp */
} Visit;

typedef struct {
    Visit write, reads[2];
    uint32_t co_writers; /* bit w: warp w stored the same value as `write`, at about the same time */
} Cell;

typedef struct {
    Row positions, groups;
    Mask lanes;
    unsigned size;
} Copy;

typedef struct {
    Row positions;
    Visit visit;
    unsigned size;
} PutOffRead;

/* Reads of an array that nothing has written since the last barrier race with nothing so far. They go into the cells
 * only if a write comes before the next barrier. */
typedef struct {
    Time written;
    VEC(PutOffRead) reads;
} ArrayState;

struct Races {
    SimOrder order;
    Cell *cells;
    size_t cell_count;
    unsigned grain, warps;
    bool has_events;    /* in its cells */
    bool is_in_cluster; /* so other blocks may reach it, and its own barriers do not settle its cells */
    ArrayState *arrays;
    size_t array_count;
    VEC(const Op *) clashed; /* beside the block's deferred reports */
    VEC(Copy) copies[MAX_WARPS];
    Row committed[MAX_WARPS]; /* groups of copies so far */
};

/* The access being checked. */
typedef struct {
    Races *races;
    Warp *warp;
    const Op *op;
    const Access *access;
    const char *verb;
    Clash *clash; /* NULL for any but a store to the block's own memory */
    bool is_async;
} Check;

INLINE uint32_t site_of(const Warp *warp, const Op *op, Strength strength)
{
    return (warp_op_index(warp, op) << STRENGTH_BITS | strength) << WARP_BITS | warp->index;
}

INLINE unsigned visit_warp(const Visit *visit)
{
    return visit->site % MAX_WARPS;
}

INLINE const Op *visit_op(const Warp *warp, const Visit *visit)
{
    return warp_op(warp, visit->site >> (WARP_BITS + STRENGTH_BITS));
}

INLINE Strength visit_strength(const Visit *visit)
{
    return (Strength)(visit->site >> WARP_BITS & low_bits(STRENGTH_BITS));
}

Races *races_new(const SimRun *launch, size_t shared_bytes)
{
    Races *races = memory_new(1, sizeof *races);

    races->grain = launch->program->shared_grain;
    races->warps = launch->warps;
    races->is_in_cluster = dim3_count(launch->cluster) > 1;
    races->cell_count = shared_bytes / races->grain;
    races->cells = memory_new(races->cell_count, sizeof(Cell));
    races->array_count = launch->program->shared.count;
    races->arrays = memory_new(races->array_count, sizeof(ArrayState));
    order_init(&races->order, launch->warps);
    return races;
}

void races_free(Races *races)
{
    if (!races)
        return;
    for (unsigned w = 0; w < races->warps; w++)
        VEC_FREE(races->copies[w]);
    for (size_t i = 0; i < races->array_count; i++)
        VEC_FREE(races->arrays[i].reads);
    free(races->arrays);
    VEC_FREE(races->clashed);
    order_release(&races->order);
    free(races->cells);
    free(races);
}

static void land_copy(Races *races, const Copy *copy, Mask lanes)
{
    FOR_EACH_LANE (l, lanes) {
        Cell *first = &races->cells[copy->positions.lane[l] / races->grain];
        for (Cell *cell = first; cell < first + copy->size / races->grain; cell++)
            if (cell->write.time == IN_FLIGHT)
                cell->write.time = races->order.now;
    }
}

static void land_all_copies(Races *races, unsigned warp)
{
    VEC_FOR_EACH (copy, races->copies[warp])
        land_copy(races, copy, copy->lanes);
    races->copies[warp].count = 0;
}

void races_restart(Races *races, uint64_t block)
{
    for (unsigned w = 0; w < races->warps; w++)
        land_all_copies(races, w);
    if (races->order.now > RESTART_AGE || races->has_events)
        memset(races->cells, 0, races->cell_count * sizeof(Cell));
    if (races->order.now > RESTART_AGE) {
        order_release(&races->order);
        order_init(&races->order, races->warps);
    }
    for (size_t i = 0; i < races->array_count; i++) {
        races->arrays[i].reads.count = 0;
        races->arrays[i].written = races->is_in_cluster ? IN_FLIGHT : 0;
    }
    races->has_events = false;
    races->clashed.count = 0;
    order_restart(&races->order, (uint32_t)block);
}

void races_check_age(const Races *races, const Warp *warp)
{
    if (races->order.now > OLD_AGE)
        sim_stop(warp, warp->pc, STATUS_UNSUPPORTED,
                 "the race checker cannot follow a block through more than %d synchronisations; use --checks memory",
                 OLD_AGE);
}

SimOrder *races_order(Races *races)
{
    return &races->order;
}

typedef struct {
    char text[512];
} Wording;

/* NULL for a plain access by the block that has the memory. */
INLINE const Event *event_of(const Check *check, const Visit *visit)
{
    return visit->time >= FIRST_EVENT && visit->time != IN_FLIGHT
               ? events_at(check->warp->block, (uint32_t)(visit->time - FIRST_EVENT))
               : NULL;
}

INLINE const SimBlock *visitor_of(const Check *check, const Visit *visit)
{
    const Event *event = event_of(check, visit);

    return event ? check->warp->block->cluster->blocks[event->rank] : check->access->window.block;
}

static const char *explain(const Check *check, const Visit *other)
{
    static const char *const reasons[] = {
        [EVENT_REMOTE] = "and nothing orders the two",
        [EVENT_DELIVERY] =
            "by a copy that is not known to be complete: no wait for its mbarrier's phase comes between the two",
        [EVENT_EXPORT] =
            "by a copy that may still be reading: no cp.async.bulk.wait_group for it comes between the two",
        [EVENT_PRODUCT] = "by a wgmma that may still be reading: no wgmma.wait_group for it comes between the two"};
    const Event *event = event_of(check, other);

    return other->time == IN_FLIGHT ? "by a cp.async that it has not waited for"
                                    : reasons[event ? event->kind : EVENT_REMOTE];
}

static Wording word_race(const Check *check, unsigned lane, const Visit *other, Mask concurrent, const char *verb,
                         const char *reason)
{
    const Warp *warp = check->warp;
    const SimBlock *visitor = visitor_of(check, other);
    const Window *window = &check->access->window;
    uint64_t offset = access_offset(check->access, lane);
    Phrase thread = sim_name_thread(warp->block->launch, visit_warp(other) * LANES + first_lane(concurrent));
    Wording wording;

    snprintf(wording.text, sizeof wording.text,
             "it %s byte %" PRIu64 " of %.200s (shared address 0x%" PRIx64 "), which %s%s%s %s at %s, %s", check->verb,
             offset, window->name, window->low + offset, thread.text, visitor == warp->block ? "" : " of ",
             visitor == warp->block ? "" : sim_name_block(visitor).text, verb,
             sim_name_line(visit_op(warp, other)).text, reason);
    return wording;
}

static _Noreturn void report(const Check *check, unsigned lane, const Visit *other, Mask concurrent, const char *verb)
{
    sim_fault(check->warp, check->op, lane, FAULT_RACE, "%s",
              word_race(check, lane, other, concurrent, verb, explain(check, other)).text);
}

/* An op's first clash stands for all its others in the block. */
static void note_clash(const Check *check, unsigned lane, const Visit *other, Mask concurrent)
{
    Races *races = check->races;

    check->clash->lanes |= lane_bit(lane);
    for (size_t i = 0; i < races->clashed.count; i++) {
        if (races->clashed.items[i] == check->op) {
            check->clash->deferred = (uint32_t)i;
            return;
        }
    }
    check->clash->deferred = sim_defer(check->warp, check->op, lane, "%s",
                                       word_race(check, lane, other, concurrent, "wrote", explain(check, other)).text);
    VEC_PUSH(NULL, races->clashed, check->op);
}

static bool are_plain_stores_of_one_warp(const Check *check, const Visit *other)
{
    return check->clash && visit_warp(other) == check->warp->index && other->time < FIRST_EVENT &&
           visit_strength(other) == ACCESS_PLAIN && check->op->memory.strength == ACCESS_PLAIN &&
           !check->op->memory.is_async;
}

/* The same where only order matters, for a visit that a thread made itself. */
static Mask unordered(const Check *check, unsigned lane, const Visit *visit, Time time)
{
    const SimBlock *visitor = visitor_of(check, visit), *own = check->warp->block;
    const SimOrder *order = &own->races->order;
    unsigned thread = warp_thread(check->warp, lane), warp = visit_warp(visit);
    Mask lanes = visitor == own                         ? order_concurrent(order, time, warp, visit->lanes, thread)
                 : time < visitor->races->order.started ? 0
                                                        : visit->lanes;

    FOR_EACH_LANE (l, own->races->is_in_cluster ? lanes : 0)
        if (relay_knows(order->relay, thread, check->is_async || check->op->memory.strength != ACCESS_PLAIN,
                        (uint32_t)visitor->number, warp * LANES + l, time))
            lanes &= ~lane_bit(l);
    return lanes;
}

/* The lanes of an earlier visit that conflict with one lane of this one. */
static Mask conflicting(const Check *check, unsigned lane, Strength strength, const Visit *visit)
{
    const MemoryUse *own = &check->op->memory, *earlier = &visit_op(check->warp, visit)->memory;
    const Event *event = event_of(check, visit);
    Strength other = visit_strength(visit);

    if (visit->time == IN_FLIGHT)
        return visit->lanes;
    if (strength != ACCESS_PLAIN && other != ACCESS_PLAIN && MAX(strength, other) == ACCESS_STRONG)
        return 0;
    if (event && (event->kind != EVENT_REMOTE || other != ACCESS_PLAIN) &&
        relay_has_glimpsed(check->warp->block->races->order.relay, warp_thread(check->warp, lane), event->counter,
                           event->time))
        return 0;
    if (event && event->kind != EVENT_REMOTE)
        return visit->lanes;
    if (!check->is_async &&
        ((own->tolerates & earlier->write_kind) | (earlier->tolerates & own->write_kind)) & ATOMIC_WRITES)
        return 0;
    return unordered(check, lane, visit, event ? event->time : visit->time);
}

static void check_read(const Check *check, Mask lanes, const Cell *cell)
{
    const Visit *write = &cell->write;

    if (cell->co_writers & lane_bit(check->warp->index))
        return;
    FOR_EACH_LANE (l, lanes) {
        Mask concurrent = conflicting(check, l, check->op->memory.strength, write);
        /* Plain writers of one cell all stored the same value, so following one of them is enough. */
        if (concurrent && (concurrent == write->lanes || visit_strength(write) == ACCESS_STRONG))
            report(check, l, write, concurrent, "wrote");
    }
}

/* A quick test: the visit lies behind a barrier, or was made by no lanes but these. */
INLINE bool is_behind(const SimOrder *order, const Visit *visit, unsigned warp, Mask lanes)
{
    if (visit->time < order->floor)
        return true;
    return visit_warp(visit) == warp && visit->time < FIRST_EVENT &&
           (visit->time < order->warp_floors[warp] || !(visit->lanes & ~lanes));
}

/* Of the reads that are not behind, it keeps the newest and, by preference, one of another warp. */
INLINE void remember_read(const SimOrder *order, Cell *cell, Visit read)
{
    Visit *newest = &cell->reads[0], *older = &cell->reads[1];
    unsigned warp = visit_warp(&read);

    if (newest->site == read.site && newest->time == read.time)
        read.lanes |= newest->lanes;
    else if (!is_behind(order, newest, warp, read.lanes) &&
             (visit_warp(newest) != warp || older->time < order->floor || visit_warp(older) == warp))
        *older = *newest;
    *newest = read;
}

/* The lanes whose position differs from that of the next, and the last lane. */
INLINE Mask run_ends(const Row *positions)
{
    uint32_t padded[LANES + 1];
    Row differs;

    memcpy(padded, positions->lane, sizeof(Row));
    padded[LANES] = ~padded[LANES - 1];
    ACROSS_LANES (l)
        differs.lane[l] = word_of_bool(padded[l] != padded[l + 1]);
    return row_to_mask(&differs);
}

/* `check` is NULL for a read that needs none. */
INLINE void read_cells(Races *races, const Row *positions, unsigned size, Visit read, const Check *check)
{
    const SimOrder *order = &races->order;
    unsigned shift = first_lane(races->grain), count = MAX(size >> shift, 1);
    Mask ends = run_ends(positions);

    /* Neighbouring lanes that read the same place are one visit. */
    for (Mask left = read.lanes; left; left &= ~read.lanes) {
        Cell *first = &races->cells[positions->lane[first_lane(left)] >> shift];
        Mask later_ends = ends & -(left & -left);
        read.lanes = left & (later_ends ^ (later_ends - 1));
        for (Cell *cell = first; cell < first + count; cell++) {
            if (check &&
                !is_behind(order, &cell->write, visit_warp(&read), read.lanes & (read.lanes - 1) ? 0 : read.lanes))
                check_read(check, read.lanes, cell);
            remember_read(order, cell, read);
        }
    }
}

static ArrayState *array_of(const Races *races, const Access *access)
{
    ArrayState *array = &races->arrays[access->window.array];

    if (array->reads.count && array->reads.items[0].visit.time < races->order.floor)
        array->reads.count = 0;
    return array;
}

static void catch_up(Races *races, ArrayState *array)
{
    VEC_FOR_EACH (read, array->reads)
        read_cells(races, &read->positions, read->size, read->visit, NULL);
    array->reads.count = 0;
}

static void visit_from_afar(Warp *warp, const Op *op, const Access *access, bool writes, bool atomic);

void races_read(Races *races, Warp *warp, const Op *op, const Access *access)
{
    if (access->window.block != warp->block) {
        visit_from_afar(warp, op, access, false, false);
        return;
    }

    const SimRun *launch = warp->block->launch;
    ArrayState *array = array_of(races, access);
    Visit read = {races->order.now, access->lanes, site_of(warp, op, op->memory.strength)};

    if (array->written >= races->order.floor) {
        read_cells(races, &access->positions, access->size, read,
                   &(Check){races, warp, op, access, "reads", NULL, false});
        return;
    }
    if (array->reads.count * launch->resident >= (size_t)MAX_PUT_OFF_READS * launch->host_threads)
        catch_up(races, array);
    VEC_PUSH(NULL, array->reads, (PutOffRead){access->positions, read, access->size});
}

/* Whether a lane stores to bytes [at, at + grain) of its access what they hold, or will from a lower lane. */
static bool changes_nothing(const Check *check, unsigned lane, unsigned at)
{
    const Access *access = check->access;
    const Row *data = row_at(check->warp, check->op->in[2 + at / 4]);
    const uint8_t *old = access->window.bytes + access->positions.lane[lane] + at;

    FOR_EACH_LANE (l, access->lanes & (lane_bit(lane) - 1))
        if (access->positions.lane[l] == access->positions.lane[lane])
            old = (const uint8_t *)&data->lane[l] + at % 4;
    return memcmp(old, (const uint8_t *)&data->lane[lane] + at % 4, check->races->grain) == 0;
}

/* Returns whether the write joins another of the same value. `at` is negative for an atomic, which never does. */
static bool check_write(const Check *check, unsigned lane, Strength strength, const Cell *cell, int at)
{
    Mask concurrent = conflicting(check, lane, strength, &cell->write);

    if (concurrent && at >= 0 && changes_nothing(check, lane, (unsigned)at))
        return true;
    if (concurrent && are_plain_stores_of_one_warp(check, &cell->write))
        note_clash(check, lane, &cell->write, concurrent);
    else if (concurrent)
        report(check, lane, &cell->write, concurrent, "wrote");
    for (const Visit *read = cell->reads; read < cell->reads + COUNT_OF(cell->reads); read++) {
        concurrent = conflicting(check, lane, strength, read);
        if (concurrent)
            report(check, lane, read, concurrent, "read");
    }
    return false;
}

static void remember_write(Cell *cell, Visit write, bool joins)
{
    Visit *last = &cell->write;
    bool same_warp = visit_warp(last) == visit_warp(&write);

    if ((joins && same_warp) || (last->site == write.site && last->time == write.time))
        write.lanes |= last->lanes;
    cell->co_writers = !joins ? 0 : cell->co_writers | (same_warp ? 0 : lane_bit(visit_warp(last)));
    *last = write;
}

static void remember_copy(Races *races, const Warp *warp, const Access *access)
{
    Copy copy = {access->positions, races->committed[warp->index], access->lanes, access->size};

    if (races->copies[warp->index].count >= MAX_COPIES)
        land_all_copies(races, warp->index);
    VEC_PUSH(NULL, races->copies[warp->index], copy);
}

Clash races_write(Races *races, Warp *warp, const Op *op, const Access *access, bool atomic)
{
    const SimOrder *order = &races->order;
    Clash clash = {0};
    Check check = {races, warp, op, access, "writes", &clash, false};
    unsigned shift = first_lane(races->grain), index = warp->index;
    uint32_t site = site_of(warp, op, op->memory.strength), flag_site = site_of(warp, op, ACCESS_STRONG);
    ArrayState *array = array_of(races, access);

    if (access->window.block != warp->block) {
        visit_from_afar(warp, op, access, true, atomic);
        return clash;
    }
    catch_up(races, array);
    array->written = MAX(array->written, op->memory.is_async ? IN_FLIGHT : order->now);
    FOR_EACH_LANE (l, access->lanes) {
        /* A volatile store behind a fence raises a flag. */
        bool is_flag = op->memory.strength == ACCESS_VOLATILE && order_is_fenced(order, warp_thread(warp, l));
        Visit write = {op->memory.is_async ? IN_FLIGHT : order->now, lane_bit(l), is_flag ? flag_site : site};
        Cell *cell = &races->cells[access->positions.lane[l] >> shift];
        for (unsigned at = 0; at < access->size; at += races->grain, cell++) {
            bool clear = is_behind(order, &cell->write, index, write.lanes) &&
                         is_behind(order, &cell->reads[0], index, write.lanes) &&
                         is_behind(order, &cell->reads[1], index, write.lanes);
            remember_write(cell, write,
                           !clear && check_write(&check, l, visit_strength(&write), cell, atomic ? -1 : (int)at));
        }
    }
    if (op->memory.is_async)
        remember_copy(races, warp, access);
    return clash;
}

/* An event is never behind a barrier, so a read of one is kept in preference to any that is. */
INLINE void remember_event_read(const Races *races, Cell *cell, Visit read)
{
    Visit *newest = &cell->reads[0];

    if (newest->time == read.time)
        read.lanes |= newest->lanes;
    else if (newest->time >= races->order.floor && visit_warp(newest) / GROUP_WARPS != visit_warp(&read) / GROUP_WARPS)
        cell->reads[1] = *newest;
    *newest = read;
}

static void visit_from_afar(Warp *warp, const Op *op, const Access *access, bool writes, bool atomic)
{
    Races *races = access->window.block->races;
    Check check = {races, warp, op, access, writes ? "writes" : "reads", NULL, false};
    Time time = FIRST_EVENT + (Time)events_begin_remote(warp, op, access);

    races->has_events = true;
    FOR_EACH_LANE (l, access->lanes) {
        Visit visit = {time, lane_bit(l), site_of(warp, op, op->memory.strength)};
        Cell *cell = &races->cells[access->positions.lane[l] / races->grain];
        for (unsigned at = 0; at < access->size; at += races->grain, cell++) {
            if (writes) {
                remember_write(cell, visit, check_write(&check, l, op->memory.strength, cell, atomic ? -1 : (int)at));
            } else {
                check_read(&check, lane_bit(l), cell);
                remember_event_read(races, cell, visit);
            }
        }
    }
}

/* Compilers put no fence after a cp.async, so only stores need one. */
static bool lacks_proxy_fence(const Check *check, const Cell *cell)
{
    const SimOrder *order = &check->races->order;
    const Visit *write = &cell->write;

    FOR_EACH_LANE (w, cell->co_writers)
        if (order_is_proxy_fenced(order, write->time, w, ALL_LANES))
            return false;
    return write->time < FIRST_EVENT && !order_is_proxy_fenced(order, write->time, visit_warp(write), write->lanes) &&
           !visit_op(check->warp, write)->memory.is_async;
}

static void check_touch(const Check *check, const Touch *touch, const Cell *cell)
{
    const Visit *write = &cell->write;
    Mask concurrent = conflicting(check, touch->lane, touch->strength, write);

    if (touch->writes)
        check_write(check, touch->lane, touch->strength, cell, -1);
    else if (concurrent && concurrent == write->lanes && !(cell->co_writers & lane_bit(touch->warp->index)))
        report(check, touch->lane, write, concurrent, "wrote");
    else if (lacks_proxy_fence(check, cell))
        sim_fault(touch->warp, touch->op, touch->lane, FAULT_RACE, "%s",
                  word_race(check, touch->lane, write, write->lanes, "wrote",
                            "and no fence.proxy.async comes between that store and this asynchronous read")
                      .text);
}

void races_touch(const Touch *touch, const uint32_t *positions, unsigned count, unsigned size)
{
    Races *races = touch->window->block->races;
    Access access;
    Check check = {races, touch->warp, touch->op, &access, touch->writes ? "writes" : "reads", NULL, true};
    Visit visit = {FIRST_EVENT + (Time)touch->event, lane_bit(touch->lane),
                   site_of(touch->warp, touch->op, touch->strength)};
    unsigned shift = first_lane(races->grain);
    Cell cleared = {0}; /* neighbours mostly have one history, which is then checked once */

    access.window = *touch->window;
    races->has_events = true;
    if (touch->writes) {
        ArrayState *array = array_of(races, &access);
        catch_up(races, array);
        array->written = IN_FLIGHT;
    }
    for (const uint32_t *position = positions; position < positions + count; position++) {
        access.positions.lane[touch->lane] = *position;
        for (Cell *cell = &races->cells[*position >> shift]; cell < &races->cells[(*position + size) >> shift];
             cell++) {
            if (touch->writes ? memcmp(cell, &cleared, sizeof *cell) != 0
                              : memcmp(&cell->write, &cleared.write, sizeof(Visit)) != 0) {
                check_touch(&check, touch, cell);
                cleared = *cell;
            }
            if (touch->writes)
                *cell = (Cell){.write = visit};
            else
                remember_event_read(races, cell, visit);
        }
    }
}

void races_commit_copies(Races *races, const Warp *warp)
{
    FOR_EACH_LANE (l, warp->active)
        races->committed[warp->index].lane[l]++;
}

void races_await_copies(Races *races, const Warp *warp, int groups_left)
{
    const Row *committed = &races->committed[warp->index];
    size_t kept = 0;

    VEC_FOR_EACH (copy, races->copies[warp->index]) {
        Mask due = 0;
        FOR_EACH_LANE (l, copy->lanes & warp->active)
            due |= (int32_t)(committed->lane[l] - copy->groups.lane[l]) > groups_left ? lane_bit(l) : 0;
        land_copy(races, copy, due);
        copy->lanes &= ~due;
        if (copy->lanes)
            races->copies[warp->index].items[kept++] = *copy;
    }
    races->copies[warp->index].count = kept;
}
