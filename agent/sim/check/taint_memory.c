#include "agent/sim/check/taint_memory.h"

#include "agent/sim/check/taint.h"

static Region *region_of(const Warp *warp, const Access *access)
{
    return &warp->block->launch->sim->regions.items[access->window.region];
}

/* Laid out like the window's bytes; NULL if they are all defined. */
static uint8_t *undefined_bits(const Warp *warp, const Access *access)
{
    const Region *region = region_of(warp, access);

    if (access->window.storage)
        return access->window.storage->undefined;
    return region->has_undefined ? region->undefined + access->window.skipped : NULL;
}

static SimOrigin origin_of(const Warp *warp, const Op *op, const Access *access, unsigned word, unsigned lane)
{
    const Window *window = &access->window;
    uint32_t offset = (uint32_t)access_offset(access, lane) + 4 * word;

    if (!window->storage)
        return taint_origin(warp, op, FROM_GLOBAL, window->region);

    const SimOrigin *origins = window->storage->origins;
    SimOrigin stored = origins ? origins[(access->positions.lane[lane] + word * access->stride) / 4] : 0;
    if (stored)
        return stored;
    return window->space == SPACE_SHARED
               ? taint_origin(warp, op, FROM_SHARED,
                              shared_address_in(warp->block, window->low, warp->block->rank) + offset)
               : taint_origin(warp, op, FROM_LOCAL, window->start + offset);
}

/* A quick test, which may also look at the places of idle lanes. */
static bool is_plainly_defined(const Access *access, const uint8_t *undefined)
{
    const uint32_t *positions = access->positions.lane;
    uint32_t any = 0;

    if (access->pattern == PATTERN_UNIFORM)
        return !access_read_word(undefined + positions[0], access->size);
    if (access->size < 4)
        return false;
    if (access->pattern == PATTERN_ROW) {
        const Row *row = (const Row *)(undefined + positions[0]);
        ACROSS_LANES (l)
            any |= row->lane[l];
        return !any;
    }
    FOR_EACH_LANE (l, access->lanes)
        any |= access_read_word(undefined + positions[l], 4);
    return !any;
}

/* False, leaving the origins unset, if the word is defined in every lane. */
static bool read_taint(const Warp *warp, const Op *op, const Access *access, unsigned word, Taint *taint)
{
    const uint8_t *undefined = undefined_bits(warp, access);
    uint32_t any = 0;

    if (!undefined || is_plainly_defined(access, undefined + (size_t)word * access->stride))
        return false;
    taint->bits = (Row){{0}};
    access_gather(access, undefined, word, &taint->bits);
    ACROSS_LANES (l)
        any |= taint->bits.lane[l];
    FOR_EACH_LANE (l, any ? access->lanes : 0)
        taint->origins[l] = origin_of(warp, op, access, word, l);
    return any;
}

static void write_taint(const Warp *warp, const Access *access, unsigned word, const Taint *taint)
{
    static const Row defined;
    Storage *storage = access->window.storage;
    uint8_t *undefined = undefined_bits(warp, access);

    if (undefined)
        access_scatter(access, undefined, word, taint ? &taint->bits : &defined);
    if (!taint || !storage)
        return;
    if (!storage->origins)
        storage->origins = sim_allocate(storage->size / 4 * sizeof(SimOrigin));
    FOR_EACH_LANE (l, access->lanes)
        if (taint->bits.lane[l])
            storage->origins[(access->positions.lane[l] + word * access->stride) / 4] = taint->origins[l];
}

/* The undefined bits among those that a lane stores from input `at`. */
static uint32_t stored_bits(const Warp *warp, const Op *op, unsigned at, unsigned lane)
{
    const Taint *taint = taint_of(warp, op->in[at]);

    return taint ? taint->bits.lane[lane] & (uint32_t)low_bits(8 * op->memory.size) : 0;
}

/* The bits of a word of a lane's store that may be undefined. */
static uint32_t padding_bits(const Warp *warp, const Op *op, const Access *access, unsigned word, unsigned lane)
{
    const Region *region = region_of(warp, access);
    const SimLayout *layout = &region->layout;
    uint32_t bits = 0;

    if (!region->undefined)
        return 0;
    if (layout->padding) {
        for (unsigned byte = 0; byte < 4; byte++)
            if (layout->padding[(access_offset(access, lane) + 4 * word + byte) % layout->struct_bytes])
                bits |= 0xffU << 8 * byte;
        return bits;
    }
    for (unsigned other = 0; !layout->is_compared && other < access_words(access); other++)
        if (stored_bits(warp, op, 2 + other, lane) != (uint32_t)low_bits(8 * access->size))
            return UINT32_MAX;
    return 0;
}

static void allow_only_padding(Warp *warp, const Op *op, const Access *access)
{
    for (unsigned at = 2; warp->tainted && at < op->in_count; at++) {
        FOR_EACH_LANE (l, taint_of(warp, op->in[at]) ? access->lanes : 0) {
            uint32_t bits = stored_bits(warp, op, at, l);
            if (!bits)
                continue;
            taint_forbid(warp, op, op->in[at], lane_bit(l),
                         bits & ~padding_bits(warp, op, access, (at - 2) % access_words(access), l),
                         "a store to global memory");
            if (region_of(warp, access)->undefined)
                region_of(warp, access)->has_undefined = true;
        }
    }
}

void taint_load(Warp *warp, const Op *op, const Access *access)
{
    Taint taint;

    for (unsigned word = 0; word < op->out_count; word++) {
        bool undefined = read_taint(warp, op, access, word, &taint);
        if (undefined || warp->tainted)
            taint_assign(warp, op->out[word], access->lanes, undefined ? &taint : NULL);
    }
}

void taint_store(Warp *warp, const Op *op, const Access *access)
{
    if (!access->window.storage)
        allow_only_padding(warp, op, access);
    for (unsigned word = 0; word < access_words(access); word++)
        write_taint(warp, access, word, warp->tainted ? taint_of(warp, op->in[2 + word]) : NULL);
}

/* An exchange stores its operand. Any other atomic leaves a word as undefined as it found it or its operand was. */
static void update_taint(Warp *warp, const Op *op, const Access *access, unsigned word)
{
    const Taint *operand = taint_of(warp, op->in[2 + word]);
    Taint old;
    bool undefined = read_taint(warp, op, access, word, &old);

    if (op->mode == MOD_EXCH || undefined || operand)
        write_taint(warp, access, word, op->mode == MOD_EXCH || !undefined ? operand : &old);
    if (word < op->out_count)
        taint_assign(warp, op->out[word], access->lanes, undefined ? &old : NULL);
}

void taint_atomic(Warp *warp, const Op *op, const Access *access)
{
    if (!access->window.storage)
        allow_only_padding(warp, op, access);
    for (unsigned word = 0; word < access_words(access); word++)
        update_taint(warp, op, access, word);
}

void taint_spoil(Warp *warp, const Access *access, Mask lanes, SimOrigin origin)
{
    Access part = *access;
    Taint taint = {.any = true};

    part.lanes = lanes;
    part.pattern = PATTERN_SCATTERED;
    FOR_EACH_LANE (l, lanes) {
        taint.bits.lane[l] = UINT32_MAX;
        taint.origins[l] = origin;
    }
    for (unsigned word = 0; word < access_words(access); word++)
        write_taint(warp, &part, word, &taint);
}
