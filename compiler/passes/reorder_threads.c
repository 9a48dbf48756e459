/* reorder-threads: gives each warp a tile of the launch's threads in place of a run of them, so that both its loads and
 * its stores fill sectors. The threads are seen as a table, with a fast index and a slow one: x and another axis, or
 * the remainder and the quotient of x by a number that the kernel divides by. The pass's word is how many neighbouring
 * lanes walk the slow index. Any order is right where threads share nothing but global memory. */
#include "compiler/analysis/sectors.h"
#include "compiler/analysis/variation.h"
#include "compiler/context/relaunch.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/remap.h"

#include <math.h>

enum { THREADS = 256, FEWEST_LANES = 4, MOST_DIVISORS = 6, MOST_PADDING_SHARE = 8 };

/* Of the present traffic. */
#define WORTH_TRYING 0.85
#define SURE_GAIN 0.6

typedef struct {
    unsigned axis;    /* of the slow index; 0 if it is x / divisor */
    uint32_t divisor; /* the fast index's extent */
    unsigned lanes;
    double traffic;
} Order;

static uint64_t threads_along(const IrFunction *fn, unsigned axis)
{
    return (uint64_t)dim3_along(fn->assumed.grid, axis) * dim3_along(fn->assumed.block, axis);
}

static uint32_t cover(uint64_t extent, uint32_t step)
{
    return (uint32_t)((extent + step - 1) / step);
}

static bool is_special(const IrValue *value, PtxSpecial special)
{
    return ir_defined_by(value, IR_SPECIAL) && value->def->index == special;
}

/* blockIdx * blockDim + threadIdx */
static bool is_global_index(const IrFunction *fn, const IrValue *value, unsigned axis)
{
    const IrInstr *sum = ir_defined_by(value, IR_ADD) ? value->def : ir_defined_by(value, IR_OR);
    uint32_t extent = dim3_along(fn->assumed.block, axis);

    for (unsigned i = 0; sum && (sum->op == IR_ADD || !(extent & (extent - 1))) && i < 2; i++) {
        const IrInstr *start = sum->args[i]->def;

        if (start && (start->op == IR_MUL || start->op == IR_SHL) && is_special(start->args[0], SREG_CTAID_X + axis) &&
            is_special(sum->args[!i], SREG_TID_X + axis) && ir_is_constant(start->args[1]))
            return start->op == IR_MUL ? ir_equals(start->args[1], extent)
                                       : start->args[1]->constant < 32 && 1U << start->args[1]->constant == extent;
    }
    return false;
}

/* Spares the kernel putting together, and taking apart again, what the new launch has at hand. */
static void shorten_indices(IrFunction *fn, const IrInstrs *found, Order order, IrValue *const *global, IrValue *fast,
                            IrValue *slow)
{
    FOR_ALL_INSTRS (instr, fn) {
        uint64_t divisor = instr->op == IR_REM ? instr->args[1]->constant : 0;
        const IrValue *dividend = instr->op == IR_REM ? instr->args[0] : variation_dividend(instr, &divisor);

        VEC_FOR_EACH (index, found[0])
            if (!order.axis && dividend == (*index)->results[0] && divisor == order.divisor)
                ir_replace(instr, instr->op == IR_REM ? fast : slow);
    }
    for (unsigned axis = 0; axis < 3; axis++)
        VEC_FOR_EACH (index, found[axis])
            ir_replace(*index, global[axis]);
}

/* The new block is (lanes, width, depth): the slow index runs along x and z, and the fast one along y. */
static bool reorder(IrFunction *fn, Order order)
{
    uint64_t extents[] = {threads_along(fn, 0), threads_along(fn, 1), threads_along(fn, 2)};
    uint32_t slow_extent = order.axis ? (uint32_t)extents[order.axis] : cover(extents[0], order.divisor);
    unsigned third = order.axis == 1 ? 2 : 1, width = THREADS / order.lanes;

    while (width > 1 && align_up(order.divisor, width) - order.divisor > order.divisor / MOST_PADDING_SHARE)
        width /= 2;

    Dim3 block = {order.lanes, width, THREADS / order.lanes / width};
    uint32_t across = cover(order.divisor, width), down = cover(slow_extent, THREADS / width);
    bool is_tall = down > MAX_GRID_HEIGHT;
    Dim3 grid = {is_tall ? down : across, is_tall ? across : down, (uint32_t)extents[third]};
    if ((!order.axis && extents[2] > 1) || !remap_can_launch(grid, block))
        return false;

    IrInstrs found[3] = {0};
    FOR_ALL_INSTRS (instr, fn)
        for (unsigned axis = 0; axis < 3; axis++)
            if (instr->result_count == 1 && is_global_index(fn, instr->results[0], axis))
                VEC_PUSH(fn->arena, found[axis], instr);

    Remap remap = remap_begin(fn, grid, block);
    IrValue *fast = remap_combine(&remap, remap.block[is_tall], width, remap.thread[1]);
    IrValue *slow = remap_combine(&remap, remap_combine(&remap, remap.block[!is_tall], block.z, remap.thread[2]),
                                  order.lanes, remap.thread[0]);
    IrValue *global[] = {order.axis ? fast : remap_combine(&remap, slow, order.divisor, fast), slow,
                         order.axis ? slow : ir_constant(fn, 32, 0)};
    global[third] = remap.block[2];
    remap_keep_below(&remap, fast, order.divisor);
    remap_keep_below(&remap, slow, slow_extent);
    remap_keep_below(&remap, global[0], (uint32_t)extents[0]);
    for (unsigned axis = 0; axis < 3; axis++) {
        remap.thread[axis] = build_with(&remap.b, IR_REM, global[axis], dim3_along(remap.old_block, axis));
        remap.block[axis] = build_with(&remap.b, IR_DIV, global[axis], dim3_along(remap.old_block, axis));
    }
    shorten_indices(fn, found, order, global, fast, slow);
    remap_finish(&remap);
    return true;
}

static void add_once(Arena *arena, Numbers *numbers, uint64_t number)
{
    VEC_FOR_EACH (known, *numbers)
        if (*known == number)
            return;
    VEC_PUSH(arena, *numbers, number);
}

/* An index may be divided in steps, so the products of divisors count too. */
static Numbers find_divisors(Arena *arena, const IrFunction *fn)
{
    Numbers divisors = {0};

    FOR_ALL_INSTRS (instr, fn) {
        uint64_t divisor = instr->op == IR_REM ? instr->args[1]->constant : 0;

        if ((instr->op == IR_REM || variation_dividend(instr, &divisor)) && divisor > 1 &&
            divisor < threads_along(fn, 0) && divisors.count < MOST_DIVISORS)
            add_once(arena, &divisors, divisor);
    }
    for (size_t a = 0, count = divisors.count; a < count; a++)
        for (size_t b = a; b < count; b++)
            if (divisors.items[a] * divisors.items[b] < threads_along(fn, 0))
                add_once(arena, &divisors, divisors.items[a] * divisors.items[b]);
    add_once(arena, &divisors, fn->assumed.block.x);
    return divisors;
}

static double count_threads(const IrFunction *fn)
{
    return (double)dim3_count(fn->assumed.grid) * (double)dim3_count(fn->assumed.block);
}

static void consider(const IrFunction *fn, Order order, Order *best)
{
    IrFunction *trial = ir_clone(fn);

    /* Threads that only pad the tiles count as if they worked. */
    order.traffic =
        reorder(trial, order) ? sectors_find(trial).traffic * count_threads(trial) / count_threads(fn) : INFINITY;
    if (order.traffic < best->traffic)
        *best = order;
    ir_free(trial);
}

/* With infinite traffic if there is none. */
static Order best_order(const IrFunction *fn, Numbers divisors, unsigned lanes)
{
    Order best = {.traffic = INFINITY};

    for (unsigned axis = 1; axis < 3; axis++)
        consider(fn, (Order){axis, (uint32_t)threads_along(fn, 0), lanes, 0}, &best);
    VEC_FOR_EACH (divisor, divisors)
        consider(fn, (Order){0, (uint32_t)*divisor, lanes, 0}, &best);
    return best;
}

static Tie find_objection(const IrFunction *fn, const Ties *ties)
{
    if (ties->has_barrier || ties->has_shared)
        return (Tie){.why = "the threads of a block work together"};
    /* The padded indices must still be positive words. */
    if (threads_along(fn, 0) > INT32_MAX / 4)
        return (Tie){.why = "the launch has too many threads along x"};
    return ties->of_warps;
}

void pass_reorder_threads(PassContext *ctx)
{
    Ties ties;
    IrFunction *fn = relaunch_begin(ctx, true, &ties);
    Tie objection = fn ? find_objection(fn, &ties) : (Tie){0};

    if (objection.why)
        relaunch_decline(ctx, objection);
    if (!fn || objection.why)
        return;

    Numbers divisors = find_divisors(fn->arena, fn);
    double traffic = sectors_find(fn).traffic;
    const char *wanted =
        ctx->mode > PASS_FIRST_WORD ? pass_mode_name(ctx->arena, PASS_REORDER_THREADS, ctx->mode) : NULL;
    Order best = {.traffic = INFINITY};
    Strings candidates = {0};
    for (unsigned lanes = FEWEST_LANES; lanes <= WARP_THREADS; lanes *= 2) {
        const char *word = arena_printf(ctx->arena, "%u", lanes);
        Order order = !wanted || text_equal(word, wanted) ? best_order(fn, divisors, lanes) : best;

        best = order.traffic < best.traffic ? order : best;
        if (order.traffic < WORTH_TRYING * traffic)
            VEC_PUSH(ctx->arena, candidates, word);
    }
    if (context_list(ctx, candidates))
        return;
    if (isinf(best.traffic))
        relaunch_decline(ctx, (Tie){.why = "the grid would be too large"});
    else if (!wanted && best.traffic >= (ctx->mode == PASS_ON ? WORTH_TRYING : SURE_GAIN) * traffic)
        context_remark(ctx, NULL, "nothing to do: no other order makes a warp touch fewer sectors");
    else if (reorder(fn, best))
        relaunch_offer(ctx, fn, arena_printf(ctx->arena, "%u", best.lanes));
}
