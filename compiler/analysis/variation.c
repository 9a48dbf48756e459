/* Differences flow from arguments to results, and from a branch to all that its region hands to its join. Both only
 * ever grow, so the sweeps end. */
#include "compiler/analysis/variation.h"

#include "compiler/analysis/liveness.h"
#include "compiler/analysis/threads.h"
#include "compiler/analysis/uniformity.h"

enum { LANE_BITS = 5 };

typedef struct {
    Arena *arena;
    const IrFunction *fn;
    const Ranges *ranges;
    Liveness liveness;
    IrBlock **post_dominators;
    bool among_lanes, changed;
    Variation found;
    Threads *threads; /* among lanes, where a warp spans several rows of the block */
} Finder;

static bool reads_carry(const IrInstr *instr)
{
    return ir_is_ptx(instr, OP_ADDC) || ir_is_ptx(instr, OP_SUBC) || ir_is_ptx(instr, OP_MADC);
}

static bool is_call_parameter(const IrFunction *fn, const IrInstr *instr, IrOp op)
{
    return instr->op == op && instr->form->space == SPACE_PARAM && instr->args[0]->variable &&
           !ir_lists_variable(&fn->source->params, instr->args[0]->variable);
}

static void find_ties(Finder *f, const IrBlock *block)
{
    bool wants_carry = false, wants_call = false, has_arguments = false;

    for (const IrInstr *instr = block->last; instr; instr = instr->previous) {
        wants_carry = reads_carry(instr) || (wants_carry && !(instr->op == IR_PTX && ptx_has(instr->form, MOD_CC)));
        wants_call = is_call_parameter(f->fn, instr, IR_LOAD) || (wants_call && !ir_is_ptx(instr, OP_CALL));
        f->found.is_tied[instr->position] = wants_carry || wants_call;
    }
    FOR_EACH_INSTR (instr, block) {
        f->found.is_tied[instr->position] |= has_arguments;
        has_arguments = is_call_parameter(f->fn, instr, IR_STORE) || (has_arguments && !ir_is_ptx(instr, OP_CALL));
    }
    if (!f->among_lanes && (wants_carry || wants_call || has_arguments))
        f->found.knot = block->first;
}

/* Once for all threads would not do, even with equal arguments. */
static bool is_personal(const Variation *variation, const IrInstr *instr)
{
    if (variation->is_tied[instr->position] || (instr->next && variation->is_tied[instr->next->position]))
        return true;
    if (instr->effects & PTX_CONVERGENT && !ir_is_ptx(instr, OP_CALL))
        return false;
    return instr->effects & (PTX_ORDERS | PTX_EFFECT) || (instr->effects & PTX_MEMORY) == PTX_MEMORY;
}

static unsigned bits_of(const Variation *variation, const IrValue *value, unsigned direction)
{
    if (value->def)
        return variation->low_bits[value->id][direction];
    return value->variable && value->variable->space == SPACE_LOCAL ? ALL_BITS : 0;
}

unsigned variation_of_value(const Variation *variation, const IrValue *value)
{
    unsigned set = 0;

    for (unsigned direction = 0; direction < variation->directions; direction++)
        set |= (unsigned)(bits_of(variation, value, direction) != 0) << direction;
    return set;
}

unsigned variation_of_instr(const Variation *variation, const IrInstr *instr)
{
    unsigned set = is_personal(variation, instr) ? (1U << variation->directions) - 1 : 0;

    for (unsigned i = 0; i < instr->result_count; i++)
        set |= variation_of_value(variation, instr->results[i]);
    for (unsigned i = 0; !instr->result_count && i < instr->arg_count; i++)
        set |= variation_of_value(variation, instr->args[i]);
    return set;
}

/* The proof is that of transform/divide.c, which makes such products. */
IrValue *variation_dividend(const IrInstr *instr, uint64_t *divisor)
{
    if ((instr->op != IR_DIV && instr->op != IR_SHR) || !ir_is_constant(instr->args[1]))
        return NULL;

    const IrInstr *product = ir_defined_by(instr->args[0], IR_MULHI);
    uint64_t right = instr->args[1]->constant;
    if (instr->op == IR_DIV || !product) {
        *divisor = instr->op == IR_DIV ? right : right < 63 ? UINT64_C(1) << right : 0;
        return sign_extend(*divisor, instr->args[0]->bits) > 0 ? instr->args[0] : NULL;
    }
    if (instr->is_signed || product->is_signed || right >= 62 || !ir_is_constant(product->args[1]) ||
        !product->args[1]->constant)
        return NULL;

    unsigned __int128 power = (unsigned __int128)1 << (product->args[0]->bits + right);
    unsigned __int128 magic = product->args[1]->constant, whole = (power + magic - 1) / magic;
    *divisor = (uint64_t)whole;
    return whole <= UINT64_C(2) << right && (power + whole - 1) / whole == magic ? product->args[0] : NULL;
}

static bool ends_in(const Finder *f, const IrInstr *user, unsigned index, unsigned count, bool ones)
{
    Range range = range_absolute(ranges_in(f->ranges, user->args[index], user->block));
    uint64_t mask = low_mask(count);

    return (range.known & mask) == mask && (range.ones & mask) == (ones ? mask : 0);
}

static bool has_common_quotient(const Finder *f, const IrInstr *instr, const IrValue *dividend, uint64_t divisor,
                                unsigned direction)
{
    unsigned low = bits_of(&f->found, dividend, direction);

    return low < ALL_BITS && !(divisor & low_mask(low)) &&
           range_is_natural(ranges_in(f->ranges, dividend, instr->block));
}

/* Where one argument differs in its `low` bits, and argument `other` not at all. */
static unsigned bits_of_binary(const Finder *f, const IrInstr *instr, unsigned low, unsigned other, unsigned direction)
{
    const IrValue *fixed = instr->args[other];
    bool by_constant = other == 1 && ir_is_constant(fixed);
    uint64_t kept = fixed->constant & low_mask(low);

    switch (instr->op) {
    case IR_SUB:
    case IR_ADD:
        return (instr->op == IR_ADD || other == 1) && ends_in(f, instr, other, low, false) ? low : ALL_BITS;
    case IR_AND:
        return !by_constant ? low : kept ? ALL_BITS - (unsigned)__builtin_clzll(kept) : 0;
    case IR_OR:
    case IR_XOR:
        return low;
    case IR_MUL:
        return by_constant && __builtin_popcountll(fixed->constant) == 1
                   ? low + (unsigned)__builtin_ctzll(fixed->constant)
                   : ALL_BITS;
    case IR_SHL:
        return by_constant && fixed->constant < ALL_BITS ? low + (unsigned)fixed->constant : ALL_BITS;
    case IR_SHR:
        return by_constant && low < ALL_BITS ? low - (unsigned)MIN(low, fixed->constant) : ALL_BITS;
    case IR_REM:
        return by_constant && sign_extend(fixed->constant, fixed->bits) > 0 &&
                       has_common_quotient(f, instr, instr->args[0], fixed->constant, direction)
                   ? low
                   : ALL_BITS;
    case IR_LT:
    case IR_LE:
        /* The bound lies between two groups. */
        return low < ALL_BITS && ends_in(f, instr, other, low, (instr->op == IR_LE) == (other == 1)) ? 0 : ALL_BITS;
    default:
        return ALL_BITS;
    }
}

static unsigned bits_of_special(const IrFunction *fn, PtxSpecial special)
{
    Dim3 block = fn->assumed.block;

    if (special == SREG_TID_X)
        return block.x % WARP_THREADS ? ALL_BITS : LANE_BITS;
    if (special == SREG_TID_Y || special == SREG_TID_Z)
        return (special == SREG_TID_Y ? block.x : block.x * block.y) % WARP_THREADS ? ALL_BITS : 0;
    return special >= SREG_LANEID ? ALL_BITS : 0;
}

/* As the warp's number is, when it is made from threadIdx.y * blockDim.x + threadIdx.x. */
static bool is_common_to_each_warp(const Finder *f, const IrInstr *instr)
{
    if (!f->threads || !(ir_is_compare(instr->op) || instr->op == IR_SHR || instr->op == IR_DIV) ||
        !range_is_natural(ranges_of(f->ranges, instr->args[0])) ||
        !range_is_natural(ranges_of(f->ranges, instr->args[1])))
        return false;

    const uint64_t *values = threads_values(f->threads, instr->results[0]);
    for (unsigned t = 0; values && t < f->threads->count; t++)
        if (values[t] != values[t - t % WARP_THREADS])
            return false;
    return values;
}

static unsigned bits_of_result(const Finder *f, const IrInstr *instr, unsigned direction)
{
    unsigned most = 0;
    uint64_t divisor;

    if (!f->among_lanes && uniformity_is_full_barrier(instr))
        return 0;
    if (is_personal(&f->found, instr) || (f->among_lanes && instr->effects & PTX_CONVERGENT))
        return ALL_BITS;
    if (is_common_to_each_warp(f, instr))
        return 0;
    if (instr->op == IR_GET)
        return instr->index == direction ? ALL_BITS : 0;
    if (instr->op == IR_SPECIAL)
        return f->among_lanes ? bits_of_special(f->fn, instr->index) : 0;
    for (unsigned i = 0; i < instr->arg_count; i++)
        most = MAX(most, bits_of(&f->found, instr->args[i], direction));
    /* Ranges say nothing of the values of a thread that has exited. */
    if (!most || f->found.is_thinned[instr->block->id])
        return most ? ALL_BITS : 0;
    if (instr->op == IR_PHI || instr->op == IR_RESIZE)
        return most;

    const IrValue *dividend = variation_dividend(instr, &divisor);
    if (dividend && has_common_quotient(f, instr, dividend, divisor, direction))
        return 0;
    for (unsigned other = 0; ir_is_arithmetic(instr->op) && instr->arg_count == 2 && other < 2; other++)
        if (!bits_of(&f->found, instr->args[other], direction))
            return bits_of_binary(f, instr, most, other, direction);
    return ALL_BITS;
}

static void widen(Finder *f, const IrInstr *instr, unsigned direction, unsigned low)
{
    for (unsigned i = 0; i < instr->result_count; i++) {
        uint8_t *known = &f->found.low_bits[instr->results[i]->id][direction];
        unsigned now = low >= instr->results[i]->bits ? ALL_BITS : MIN(low, ALL_BITS);

        f->changed |= now > *known;
        *known = (uint8_t)MAX(*known, now);
    }
}

static void widen_fully(Finder *f, const IrInstr *instr)
{
    for (unsigned direction = 0; direction < f->found.directions; direction++)
        widen(f, instr, direction, UINT8_MAX);
}

static void thin_from(Finder *f, IrBlock *first)
{
    Region rest = region_find(f->arena, f->fn, first, NULL);

    f->found.is_thinned[first->id] = true;
    FOR_EACH_IN (block, rest.blocks)
        f->found.is_thinned[block->id] = true;
}

static void widen_handed_over(Finder *f, const Region *region)
{
    FOR_EACH_IN (block, region->blocks)
        FOR_EACH_INSTR (instr, block)
            for (unsigned i = 0; i < instr->result_count; i++)
                if (liveness_is_in(&f->liveness, instr->results[i], region->join))
                    widen_fully(f, instr);
}

static void part_at(Finder *f, const IrBlock *branch)
{
    Region region = region_find(f->arena, f->fn, branch, f->post_dominators[branch->id]);

    if (!f->among_lanes && region.has_barrier && !region_cut_before_barriers(f->arena, f->fn, branch, &region))
        f->found.knot = branch->last;
    if (!f->among_lanes)
        region.live_at_branch = liveness_list(f->arena, &f->liveness, branch, LIVE_OUT);
    if (!f->among_lanes && region.join)
        region.live_at_join = liveness_list(f->arena, &f->liveness, region.join, LIVE_IN);
    f->found.regions[branch->id] = arena_copy(f->arena, &region, sizeof region);
    f->changed = true;
    if (!region.join)
        return;
    FOR_EACH_PHI (phi, region.join)
        widen_fully(f, phi);
    widen_handed_over(f, &region);
    if (region.leaves && !f->found.is_thinned[region.join->id])
        thin_from(f, region.join);
}

static Variation find(Arena *arena, const IrFunction *fn, unsigned directions, bool among_lanes)
{
    Threads threads = threads_new(arena, fn, fn->assumed.block);
    Finder f = {arena,
                fn,
                ranges_find(arena, fn),
                liveness_find(arena, fn),
                uniformity_post_dominators(arena, fn),
                among_lanes,
                true,
                {.directions = directions,
                 .low_bits = arena_alloc(arena, fn->value_count, MAX_DIRECTIONS),
                 .regions = ARENA_ARRAY(arena, Region *, fn->blocks.count),
                 .is_thinned = ARENA_ARRAY(arena, bool, fn->blocks.count),
                 .is_tied = ARENA_ARRAY(arena, bool, fn->instr_count)},
                among_lanes && fn->assumed.block.x % WARP_THREADS ? &threads : NULL};

    FOR_EACH_IN (block, fn->blocks)
        find_ties(&f, block);
    while (f.changed && !f.found.knot) {
        f.changed = false;
        FOR_EACH_IN (block, fn->blocks) {
            FOR_EACH_INSTR (instr, block)
                for (unsigned direction = 0; instr->result_count && direction < directions; direction++)
                    widen(&f, instr, direction, bits_of_result(&f, instr, direction));
            if (block->succs.count > 1 && !f.found.regions[block->id] &&
                variation_of_value(&f.found, block->last->args[0]))
                part_at(&f, block);
        }
    }
    return f.found;
}

Variation variation_among_copies(Arena *arena, const IrFunction *fn, unsigned directions)
{
    return find(arena, fn, directions, false);
}

const bool *variation_find_whole_warps(Arena *arena, const IrFunction *fn)
{
    Variation lanes = find(arena, fn, 1, true);
    bool *is_whole = ARENA_ARRAY(arena, bool, fn->blocks.count);

    FOR_EACH_IN (block, fn->blocks)
        is_whole[block->id] = true;
    FOR_EACH_IN (branch, fn->blocks)
        if (lanes.regions[branch->id])
            FOR_EACH_IN (block, lanes.regions[branch->id]->blocks)
                is_whole[block->id] = false;
    return is_whole;
}
