/* Takes an access to the shadow: as a whole row where it can, and else lane by lane. */
#include "agent/sim/check/global_race.h"

#include "agent/sim/check/global_check.h"
#include "agent/sim/check/overlap.h"
#include "agent/sim/check/race.h"
#include "agent/sim/stop.h"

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

    check.facts = marks & WRITES ? flag_facts(&check) : NULL;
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

INLINE void check_other_launches(Warp *warp, const Op *op, const Access *access, bool writes)
{
    if (warp->block->launch->trail || warp->block->launch->earlier)
        overlap_check(warp, op, access, writes);
}

static void follow_or_abandon(const Warp *warp, const Access *access)
{
    if (!shadow_follow(warp->block->launch->shadow, access->window.region))
        sim_abandon(warp);
}

void global_race_load(Warp *warp, const Op *op, const Access *access)
{
    check_other_launches(warp, op, access, false);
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
            flag_observe(&check);
        note_guess(&check);
        cells_read(&check, first);
    }
    finish(&check);
}

void global_race_store(Warp *warp, const Op *op, const Access *access)
{
    check_other_launches(warp, op, access, true);
    follow_or_abandon(warp, access);

    Check check = begin(warp, op, access, WRITES);
    check.footprints->has_stored_volatile |= op->memory.strength == ACCESS_VOLATILE && !op->memory.is_signal;
    if (take_as_row(&check))
        return;
    FOR_EACH_LANE (l, access->lanes) {
        unsigned first = turn_to(&check, l);
        note_store(&check);
        cells_write(&check, first);
        if (op->memory.strength != ACCESS_PLAIN || op->memory.skips_cache)
            flag_publish(&check);
        for (unsigned word = 0; word < access_words(access); word++)
            access_write_word(access->window.bytes + access->positions.lane[l] + (size_t)4 * word, access->size,
                              row_at(warp, op->in[2 + word])->lane[l]);
    }
    finish(&check);
}

void global_race_atomic(Warp *warp, const Op *op, const Access *access, LaneUpdate update)
{
    check_other_launches(warp, op, access, true);
    follow_or_abandon(warp, access);

    Check check = begin(warp, op, access, WRITES | IS_ATOMIC);
    FOR_EACH_LANE (l, access->lanes) {
        unsigned first = turn_to(&check, l);
        if (op->memory.write_kind == WRITE_COUNT && order_has_operand(warp, op, l))
            flag_count(&check);
        flag_observe(&check);
        cells_write(&check, first);
        flag_publish(&check);
        update(warp, op, access, l);
    }
    finish(&check);
}
