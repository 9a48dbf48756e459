/* Value ranges. Straight code is computed once; each cycle is swept until its phis hold what comes round to them.
 * A phi that grows jumps to a bound that the code compares it with, or else to the limit of its width. A counter's
 * range then bounds the loop's trips, and those bound the other counters in a further round. */
#include "compiler/analysis/ranges.h"

#include "compiler/analysis/remainder.h"

#include <string.h>

enum { MAX_TESTS = 6, MAX_CONDITION_DEPTH = 3, MAX_GUESSES = 5, MAX_ROUNDS = 3, MAX_TRIPS = 1 << 24, MAX_ADDENDS = 64 };

/* In the blocks that `region` dominates, `compare` gives `truth`. */
typedef struct {
    const IrBlock *region;
    const IrInstr *compare;
    bool truth;
} Test;

typedef struct {
    VEC(Test) tests;
    IrValues rivals; /* of a phi: what it is compared with, perhaps after adding to it */
    Range limit;     /* of a counter: what its loop's trips allow */
    unsigned guesses;
} Notes;

struct Ranges {
    Arena *arena;
    const IrFunction *fn;
    unsigned count;
    Range *of;
    Notes **notes;
    uint64_t *trips;
    Range *addresses; /* by position, where a sharper analysis has been; or NULL */
};

Range ranges_of(const Ranges *ranges, const IrValue *value)
{
    if (value->def)
        return value->id < ranges->count ? ranges->of[value->id] : range_any(MIN(value->bits, 64));
    if (ir_is_constant(value))
        return range_constant(value->bits, value->constant);
    if (!value->variable || value->variable->space == SPACE_PARAM)
        return range_any(MIN(value->bits, 64));

    Range start = range_constant(value->bits, 0);
    start.base = value->variable;
    return start;
}

void ranges_set(Ranges *ranges, const IrValue *value, Range range)
{
    ranges->of[value->id] = range;
}

static Range plus(Range range, int64_t addend)
{
    IrValue word = {.bits = range.bits};
    IrInstr add = {.op = IR_ADD, .arg_count = 2, .args = (IrValue *[]){&word, &word}, .results = (IrValue *[]){&word}};

    return addend ? range_compute(&add, (Range[]){range, range_constant(range.bits, (uint64_t)addend)}) : range;
}

/* What was added to `compared` to make `value`; false if that is not how it was made. */
static bool is_offset_from(const IrValue *value, const IrValue *compared, int64_t *addend)
{
    const IrInstr *add = ir_defined_by(value, IR_ADD);

    *addend = add && ir_is_constant(add->args[1]) && add->args[0] == compared
                  ? sign_extend(add->args[1]->constant, value->bits)
                  : 0;
    return value == compared || (*addend && *addend != INT64_MIN);
}

/* A test of i also tells of i + 1, as in a ring buffer's `i == last ? 0 : i + 1`. */
static Range narrow(const Ranges *ranges, const IrValue *value, Range range, const IrInstr *compare, bool truth)
{
    for (unsigned i = 0; i < 2; i++) {
        int64_t addend;
        Range other =
            is_offset_from(value, compare->args[i], &addend) ? ranges_of(ranges, compare->args[!i]) : (Range){0};

        if (other.bits) {
            Range narrowed = plus(range_assume(compare, truth, i, plus(range, -addend), other), addend);

            range = range_clip(range, narrowed.low, narrowed.high);
        }
    }
    return range;
}

static bool has_notes(const Ranges *ranges, const IrValue *value)
{
    return value->id < ranges->count && ranges->notes[value->id];
}

static Range narrow_by_tests_of(const Ranges *ranges, const IrValue *tested, const IrValue *value, Range range,
                                const IrBlock *block)
{
    if (range.bits)
        VEC_FOR_EACH (test, ranges->notes[tested->id]->tests)
            if (cfg_dominates(test->region, block))
                range = narrow(ranges, value, range, test->compare, test->truth);
    return range;
}

Range ranges_in(const Ranges *ranges, const IrValue *value, const IrBlock *block)
{
    Range range = ranges_of(ranges, value);

    if (has_notes(ranges, value))
        range = narrow_by_tests_of(ranges, value, value, range, block);
    if (ir_defined_by(value, IR_ADD) && has_notes(ranges, value->def->args[0]))
        range = narrow_by_tests_of(ranges, value->def->args[0], value, range, block);
    return range;
}

/* The comparisons that a condition's outcome settles. `tests` has room for 1 << MAX_CONDITION_DEPTH. */
static unsigned settled_by(const IrValue *condition, bool truth, unsigned depth, Test *tests)
{
    const IrInstr *def = condition->def;

    if (def && ir_is_compare(def->op)) {
        *tests = (Test){NULL, def, truth};
        return 1;
    }
    if (!def || depth == MAX_CONDITION_DEPTH)
        return 0;
    if (def->op == IR_XOR && ir_equals(def->args[1], 1))
        return settled_by(def->args[0], !truth, depth + 1, tests);
    if (def->op != (truth ? IR_AND : IR_OR))
        return 0;

    unsigned count = settled_by(def->args[0], truth, depth + 1, tests);
    return count + settled_by(def->args[1], truth, depth + 1, tests + count);
}

static Range given(const Ranges *ranges, const IrValue *value, Range range, const IrValue *condition, bool truth)
{
    Test tests[1 << MAX_CONDITION_DEPTH];

    for (unsigned i = range.bits ? settled_by(condition, truth, 0, tests) : 0; i-- > 0;)
        range = narrow(ranges, value, range, tests[i].compare, tests[i].truth);
    return range;
}

Range ranges_on_edge(const Ranges *ranges, const IrInstr *phi, unsigned index)
{
    const IrBlock *pred = phi->block->preds.items[index];
    Range range = ranges_in(ranges, phi->args[index], pred);

    if (pred->last->op != IR_BRANCH)
        return range;
    return given(ranges, phi->args[index], range, pred->last->args[0], pred->succs.items[0] == phi->block);
}

Range ranges_of_address(const Ranges *ranges, const IrInstr *access)
{
    Range address = plus(ranges_in(ranges, access->args[0], access->block), access->offset);
    const Range *bound = ranges->addresses ? &ranges->addresses[access->position] : NULL;

    if (!bound || !bound->bits || bound->base != address.base)
        return address;
    return bound->low == bound->high ? *bound : range_clip(address, bound->low, bound->high);
}

void ranges_bound_address(Ranges *ranges, const IrInstr *access, Range bound)
{
    if (!ranges->addresses)
        ranges->addresses = ARENA_ARRAY(ranges->arena, Range, ranges->fn->instr_count);
    ranges->addresses[access->position] = bound;
}

uint64_t ranges_trips(const Ranges *ranges, const IrLoop *loop)
{
    return ranges->trips[loop->id];
}

IrValue *ranges_strip_addends(IrValue *value, int64_t *added)
{
    uint64_t sum = 0;

    for (int i = 0; i < MAX_ADDENDS && ir_defined_by(value, IR_ADD) && ir_is_constant(value->def->args[1]); i++) {
        sum += value->def->args[1]->constant;
        value = value->def->args[0];
    }
    *added = sign_extend(sum, value->bits);
    return value;
}

static Range special_range(const IrFunction *fn, PtxSpecial special)
{
    static const uint32_t block_limits[] = {MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, 64};
    static const uint32_t grid_limits[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    unsigned family = (special - SREG_TID_X) / 3, axis = (special - SREG_TID_X) % 3;

    if (special >= SREG_LANEID)
        return special == SREG_LANEID ? range_between(32, 0, WARP_THREADS - 1) : range_any(32);

    Dim3 extent = family < 2 ? fn->assumed.block : fn->assumed.grid;
    uint64_t exact = (uint32_t[]){extent.x, extent.y, extent.z}[axis];
    uint64_t most = exact ? exact : (family < 2 ? block_limits : grid_limits)[axis];
    if (family < 2 && fn->source->maxntid.x)
        most = MIN(most, MAX(dim3_count(fn->source->maxntid), exact));
    return family % 2 ? range_between(32, exact ? exact : 1, most) : range_between(32, 0, most - 1);
}

/* What the variable's known members tell of `size` bytes. */
static Range member_range(const IrAssumptions *assumed, const PtxVariable *variable, int64_t offset, unsigned size)
{
    Range range = range_any(8 * size);

    VEC_FOR_EACH (member, assumed->members) {
        for (int64_t at = MAX(offset, member->offset);
             at < MIN(offset + size, member->offset + member->bytes) && text_equal(member->variable, variable->name);
             at++) {
            range.known |= UINT64_C(0xFF) << 8 * (at - offset);
            range.ones |= (member->bits >> 8 * (at - member->offset) & 0xFF) << 8 * (at - offset);
        }
    }
    return range.known == low_mask(8 * size) ? range_constant(8 * size, range.ones) : range;
}

static Range loaded_range(const Ranges *ranges, const IrInstr *load, unsigned index)
{
    const IrAssumptions *assumed = &ranges->fn->assumed;
    const PtxVariable *param = load->args[0]->variable;
    unsigned bits = load->results[index]->bits, size = ir_element_bytes(load);
    Range address = assumed->tables.count || assumed->members.count ? ranges_of_address(ranges, load) : (Range){0};
    const PtxVariable *table = address.base;

    if (param && size == 8 && !load->offset && ir_lists_variable(&assumed->aligned, param)) {
        Range start = {.known = UINT64_MAX, .base = param, .bits = 64};

        return ir_lists_variable(&assumed->buffers, param) ? start : range_absolute(start);
    }
    if (table && address.low == address.high && address.low >= 0 && ir_lists_variable(&assumed->tables, table) &&
        (uint64_t)address.low + ir_access_bytes(load) <= table->size && !ir_has_effect(load)) {
        uint64_t at = (uint64_t)address.low + index * size, value = 0;

        if (at < table->initialised)
            memcpy(&value, table->bytes + at, MIN(size, table->initialised - at));
        return range_constant(bits, load->is_signed ? (uint64_t)sign_extend(value, 8 * size) : value);
    }
    if (table && address.low == address.high && address.low >= 0 && (uint64_t)address.low < table->size &&
        assumed->members.count && !ir_has_effect(load) && size <= 8) {
        Range set = member_range(assumed, table, address.low + index * size, size);

        if (range_is_constant(set))
            return range_constant(bits, load->is_signed ? (uint64_t)set.low : set.ones);
        if (8 * size == bits)
            return set;
    }
    if (8 * size == bits)
        return range_any(bits);

    Range narrower = range_any(8 * size);
    return load->is_signed ? range_between(bits, narrower.low, narrower.high)
                           : range_between(bits, 0, low_mask(8 * size));
}

/* A global address is the same number in both forms. */
static Range converted_range(const Ranges *ranges, const IrInstr *cvta)
{
    Range range = ranges_in(ranges, cvta->args[0], cvta->block);

    range.is_generic = cvta->form->space != SPACE_GLOBAL && !ptx_has(cvta->form, MOD_TO);
    return range;
}

static Range result_range(const Ranges *ranges, const IrInstr *instr, unsigned index)
{
    Range args[4];

    if (instr->op == IR_LOAD)
        return loaded_range(ranges, instr, index);
    if (instr->op == IR_SPECIAL)
        return special_range(ranges->fn, instr->index);
    if (instr->op == IR_CVTA && ranges_of(ranges, instr->args[0]).base)
        return converted_range(ranges, instr);
    if (!ir_is_arithmetic(instr->op))
        return range_any(MIN(instr->results[index]->bits, 64));
    for (unsigned i = 0; i < instr->arg_count; i++) {
        args[i] = ranges_in(ranges, instr->args[i], instr->block);
        if (instr->op == IR_SELECT && i > 0)
            args[i] = given(ranges, instr->args[i], args[i], instr->args[0], i == 1);
    }

    Range range = range_compute(instr, args);
    return instr->op == IR_ADD || instr->op == IR_SUB ? remainder_narrow(ranges, instr, range) : range;
}

void ranges_update(Ranges *ranges, const IrInstr *instr)
{
    for (unsigned i = 0; i < instr->result_count; i++)
        ranges->of[instr->results[i]->id] = result_range(ranges, instr, i);
}

static Notes *notes_for(Ranges *ranges, const IrValue *value)
{
    if (!ranges->notes[value->id])
        ranges->notes[value->id] = ARENA_NEW(ranges->arena, Notes);
    return ranges->notes[value->id];
}

static void note_tests(Ranges *ranges, const IrBlock *region)
{
    const IrBlock *pred = region->preds.items[0];
    Test tests[1 << MAX_CONDITION_DEPTH];

    for (unsigned i = settled_by(pred->last->args[0], pred->succs.items[0] == region, 0, tests); i-- > 0;) {
        tests[i].region = region;
        for (unsigned side = 0; side < 2; side++) {
            const IrValue *value = tests[i].compare->args[side];
            Notes *notes = value->def ? notes_for(ranges, value) : NULL;

            if (notes && notes->tests.count < MAX_TESTS)
                VEC_PUSH(ranges->arena, notes->tests, tests[i]);
        }
    }
}

static void note_rivals(Ranges *ranges, const IrInstr *compare)
{
    for (unsigned side = 0; side < 2; side++) {
        int64_t added;
        const IrValue *value = ranges_strip_addends(compare->args[side], &added);

        if (ir_defined_by(value, IR_ADD))
            value = value->def->args[!ir_defined_by(value->def->args[0], IR_PHI)];

        Notes *notes = ir_defined_by(value, IR_PHI) ? notes_for(ranges, value) : NULL;
        if (notes && notes->rivals.count < MAX_TESTS)
            VEC_PUSH(ranges->arena, notes->rivals, compare->args[!side]);
    }
}

/* The nearest bound at or beyond `needed`, upwards or downwards, that the code suggests. */
static int64_t guess_bound(const Ranges *ranges, const Notes *notes, int64_t needed, int direction, int64_t limit)
{
    __int128 best = limit;

    VEC_FOR_EACH (rival, notes->rivals) {
        Range range = ranges_of(ranges, *rival);

        for (int before = 0; range.bits && notes->guesses < MAX_GUESSES && before < 2; before++) {
            __int128 bound = (__int128)(direction > 0 ? range.high : range.low) - before * direction;

            if ((bound - needed) * direction >= 0 && (best - bound) * direction > 0)
                best = bound;
        }
    }
    /* A counter that is tested before it steps overshoots its bound once. */
    return best == limit && notes->guesses == 1 && notes->rivals.count ? needed : (int64_t)best;
}

static Range widen(Ranges *ranges, const IrValue *value, Range old, Range needed)
{
    Notes *notes = notes_for(ranges, value);
    Range any = range_any(needed.bits), wide = needed;

    if (needed.low < old.low)
        wide.low = guess_bound(ranges, notes, needed.low, -1, any.low);
    if (needed.high > old.high)
        wide.high = guess_bound(ranges, notes, needed.high, 1, any.high);
    notes->guesses++;
    wide.known &= low_mask(range_low_known(wide));
    wide.ones &= wide.known;
    return range_clip(wide, wide.low, wide.high);
}

/* An undefined argument may be taken for a pointer like the others, as nothing may use it; a number may not. */
static Range join_edges(const Ranges *ranges, const IrInstr *phi, bool back)
{
    Range range = {0};
    bool undefined = false;

    for (unsigned i = 0; i < phi->arg_count; i++) {
        if ((phi->block->preds.items[i]->id >= phi->block->id) != back)
            continue;
        if (phi->args[i]->kind == VALUE_UNDEFINED)
            undefined = true;
        else
            range = range_join(range, ranges_on_edge(ranges, phi, i));
    }
    return undefined && !range.base ? range_any(MIN(phi->results[0]->bits, 64)) : range;
}

static Range within_limit(const Notes *notes, Range range)
{
    if (!notes || !notes->limit.bits || !range.bits || notes->limit.base != range.base)
        return range;
    range.low = MIN(MAX(range.low, notes->limit.low), notes->limit.high);
    range.high = MAX(MIN(range.high, notes->limit.high), notes->limit.low);
    return range;
}

static bool update_phi(Ranges *ranges, const IrInstr *phi)
{
    const IrValue *value = phi->results[0];
    Range old = ranges->of[value->id], range = range_join(old, join_edges(ranges, phi, false));
    Range back = within_limit(ranges->notes[value->id], join_edges(ranges, phi, true));

    if (back.bits && !range_contains(range, back))
        range = range_join(
            range, within_limit(ranges->notes[value->id], widen(ranges, value, range, range_join(range, back))));
    ranges->of[value->id] = range;
    return !old.bits || !range_contains(old, range);
}

static bool has_way_back(const IrBlock *block)
{
    FOR_EACH_IN (pred, block->preds)
        if (pred->id >= block->id)
            return true;
    return false;
}

/* News come round only through the phis of ways back, so what precedes the first that changes is up to date. Returns
 * whether any did, or `is_stale`. */
static bool sweep(Ranges *ranges, size_t first, size_t last, bool is_stale)
{
    for (size_t id = first; id <= last; id++) {
        const IrBlock *block = ranges->fn->blocks.items[id];
        const IrInstr *instr = block->first;

        if (!is_stale && !has_way_back(block))
            continue;
        for (; instr->op == IR_PHI; instr = instr->next)
            is_stale |= update_phi(ranges, instr);
        for (; instr && is_stale; instr = instr->next)
            ranges_update(ranges, instr);
    }
    return is_stale;
}

/* What every way round the loop adds to the phi; 0 if that is not one constant. */
static int64_t step_of(const IrInstr *phi)
{
    int64_t step = 0, added;

    for (unsigned i = 0; i < phi->arg_count; i++) {
        if (phi->block->preds.items[i]->id < phi->block->id)
            continue;
        if (ranges_strip_addends(phi->args[i], &added) != phi->results[0] || !added || (step && added != step))
            return 0;
        step = added;
    }
    return step;
}

static uint64_t bound_trips(const Ranges *ranges, const IrLoop *loop)
{
    __int128 trips = MAX_TRIPS;

    FOR_EACH_PHI (phi, loop->header) {
        Range range = ranges_of(ranges, phi->results[0]), any = range_any(range.bits);
        __int128 step = step_of(phi);

        if (step && range.low + step >= any.low && range.high + step <= any.high)
            trips = MIN(trips, ((__int128)range.high - range.low) / MAX(step, -step) + 1);
    }
    return trips < MAX_TRIPS ? (uint64_t)trips : 0;
}

static bool limit_counters(Ranges *ranges, const IrLoop *loop)
{
    uint64_t trips = ranges->trips[loop->id] = bound_trips(ranges, loop);
    bool narrowed = false;

    FOR_EACH_PHI (phi, loop->header) {
        __int128 travel = trips ? (__int128)step_of(phi) * (trips - 1) : 0;
        Range start = join_edges(ranges, phi, false), now = ranges_of(ranges, phi->results[0]);

        if (!travel || start.base != now.base)
            continue;

        Range limit = range_between(start.bits, start.low + MIN(travel, 0), start.high + MAX(travel, 0));
        limit.base = start.base;
        if (limit.low > now.low || limit.high < now.high) {
            notes_for(ranges, phi->results[0])->limit = limit;
            narrowed = true;
        }
    }
    return narrowed;
}

static void forget(Ranges *ranges, size_t first, size_t last)
{
    for (size_t id = first; id <= last; id++) {
        FOR_EACH_INSTR (instr, ranges->fn->blocks.items[id]) {
            for (unsigned i = 0; i < instr->result_count; i++)
                ranges->of[instr->results[i]->id] = (Range){0};
            if (instr->op == IR_PHI && ranges->notes[instr->results[0]->id])
                ranges->notes[instr->results[0]->id]->guesses = 0;
        }
    }
}

static void solve_cycle(Ranges *ranges, size_t first, size_t last)
{
    bool again = true;

    for (int round = 0; again && round < MAX_ROUNDS; round++) {
        if (round)
            forget(ranges, first, last);
        sweep(ranges, first, last, true);
        while (sweep(ranges, first, last, false))
            continue;
        again = false;
        for (size_t id = first; id <= last; id++) {
            const IrBlock *block = ranges->fn->blocks.items[id];

            if (block->loop && block->loop->header == block)
                again |= limit_counters(ranges, block->loop);
        }
    }
}

static void solve(Ranges *ranges)
{
    const IrBlocks *blocks = &ranges->fn->blocks;

    for (size_t first = 0, last; first < blocks->count; first = last + 1) {
        bool is_cycle = false;

        last = first;
        for (size_t id = first; id <= last; id++) {
            FOR_EACH_IN (pred, blocks->items[id]->preds) {
                last = MAX(last, pred->id);
                is_cycle |= pred->id >= id;
            }
        }
        if (is_cycle)
            solve_cycle(ranges, first, last);
        else
            sweep(ranges, first, last, true);
    }
}

Ranges *ranges_find(Arena *arena, const IrFunction *fn)
{
    Ranges *ranges = ARENA_NEW(arena, Ranges);

    *ranges = (Ranges){arena,
                       fn,
                       fn->value_count,
                       ARENA_ARRAY(arena, Range, fn->value_count),
                       ARENA_ARRAY(arena, Notes *, fn->value_count),
                       ARENA_ARRAY(arena, uint64_t, fn->loops.count),
                       NULL};
    FOR_EACH_IN (block, fn->blocks) {
        if (block->preds.count == 1 && block->preds.items[0]->last->op == IR_BRANCH)
            note_tests(ranges, block);
        FOR_EACH_INSTR (instr, block)
            if (block->loop && ir_is_compare(instr->op))
                note_rivals(ranges, instr);
    }
    solve(ranges);
    return ranges;
}
