/* Passes each access to the checkers that its space has, and carries taint between registers and memory. */
#include "agent/sim/check/checks.h"

#include "agent/sim/check/race.h"
#include "agent/sim/check/read_only.h"
#include "agent/sim/check/taint.h"

uint64_t checks_key(const Access *access, unsigned lane)
{
    return ((uint64_t)access->window.region << REGION_SHIFT) + access->window.skipped + access->positions.lane[lane];
}

/* Cooperative groups keep their own state in the reserved array, and rely on shuffles to order it. */
static bool may_race(const Access *access)
{
    return access->window.space == SPACE_SHARED && access->window.low != shared_array_address(SHARED_RESERVED);
}

static void synchronise(Warp *warp, const Op *op, const Access *access, bool reads, bool writes)
{
    if (op->memory.strength == ACCESS_PLAIN || !warp->block->races)
        return;

    SimOrder *order = races_order(warp->block->races);
    FOR_EACH_LANE (l, writes ? access->lanes : 0)
        order_publish(order, warp_thread(warp, l), checks_key(access, l), op->memory.releases);
    FOR_EACH_LANE (l, reads && order->objects ? access->lanes : 0)
        order_observe(order, warp_thread(warp, l), checks_key(access, l), op->memory.acquires);
}

/* False, leaving the origins unset, if the word is defined in every lane. */
static bool read_taint(const Warp *warp, const Op *op, const Access *access, unsigned word, Taint *taint)
{
    const Storage *storage = access->window.storage;
    uint32_t any = 0;

    if (!storage)
        return false;
    taint->bits = (Row){{0}};
    access_gather(access, storage->undefined, word, &taint->bits);
    ACROSS_LANES (l)
        any |= taint->bits.lane[l];
    FOR_EACH_LANE (l, any ? access->lanes : 0) {
        SimOrigin stored =
            storage->origins ? storage->origins[(access->positions.lane[l] + word * access->stride) / 4] : 0;
        uint32_t address = access->window.low + (uint32_t)access_offset(access, l) + 4 * word;
        taint->origins[l] = stored ? stored : taint_origin(warp, op, address);
    }
    return any;
}

static void write_taint(const Access *access, unsigned word, const Taint *taint)
{
    static const Row defined;
    Storage *storage = access->window.storage;

    access_scatter(access, storage->undefined, word, taint ? &taint->bits : &defined);
    if (!taint)
        return;
    if (!storage->origins)
        storage->origins = sim_allocate(storage->size / 4 * sizeof(SimOrigin));
    FOR_EACH_LANE (l, access->lanes)
        if (taint->bits.lane[l])
            storage->origins[(access->positions.lane[l] + word * access->stride) / 4] = taint->origins[l];
}

static void check_global_write(Warp *warp, const Op *op, const Access *access)
{
    ReadOnly *marks = warp->block->launch->read_only;

    for (unsigned i = 2; warp->tainted && i < op->in_count; i++)
        taint_forbid(warp, op, op->in[i], access->lanes, (uint32_t)low_bits(8 * access->size),
                     "a store to global memory");
    if (marks)
        read_only_note(marks, warp, op, access, true);
}

void checks_load(Warp *warp, const Op *op, const Access *access)
{
    Taint taint;

    if (may_race(access))
        races_read(warp->block->races, warp, op, access);
    else if (op->memory.read_only && access->window.space == SPACE_GLOBAL)
        read_only_note(warp->block->launch->read_only, warp, op, access, false);
    for (unsigned word = 0; word < op->out_count; word++) {
        bool undefined = read_taint(warp, op, access, word, &taint);
        if (undefined || warp->tainted)
            taint_assign(warp, op->out[word], access->lanes, undefined ? &taint : NULL);
    }
    synchronise(warp, op, access, true, false);
}

void checks_store(Warp *warp, const Op *op, const Access *access)
{
    if (may_race(access))
        races_write(warp->block->races, warp, op, access, false);
    if (!access->window.storage)
        check_global_write(warp, op, access);
    for (unsigned word = 0; access->window.storage && word < access_words(access); word++)
        write_taint(access, word, warp->tainted ? taint_of(warp, op->in[2 + word]) : NULL);
    synchronise(warp, op, access, false, true);
}

/* An exchange stores its operand. Any other atomic leaves a word as undefined as it found it or its operand was. */
static void update_taint(Warp *warp, const Op *op, const Access *access, unsigned word)
{
    const Taint *operand = taint_of(warp, op->in[2 + word]);
    Taint old;
    bool undefined = read_taint(warp, op, access, word, &old);

    if (access->window.storage && (op->mode == MOD_EXCH || undefined || operand))
        write_taint(access, word, op->mode == MOD_EXCH || !undefined ? operand : &old);
    if (word < op->out_count)
        taint_assign(warp, op->out[word], access->lanes, undefined ? &old : NULL);
}

void checks_atomic(Warp *warp, const Op *op, const Access *access)
{
    if (may_race(access))
        races_write(warp->block->races, warp, op, access, true);
    if (!access->window.storage)
        check_global_write(warp, op, access);
    for (unsigned word = 0; word < access_words(access); word++)
        update_taint(warp, op, access, word);
    synchronise(warp, op, access, true, true);
}
