/* peel-edges: blocks away from the grid's edges get a body of their own, in which the ranges settle the tests against
 * the data's bounds. There the block's index is clamped to the inner blocks, which changes nothing but what is known.
 *
 * All threads of a block take the same body, so its barriers pair as before. */
#include "compiler/context/caps.h"
#include "compiler/context/launch_values.h"
#include "compiler/ir/copy.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/buffers.h"
#include "compiler/transform/simplify.h"

enum { AXES = 3, WIDEST_MARGIN = 4, MAX_INSTRS = 6000, LEAST_GAIN_PERCENT = 10 };

/* The inner blocks are those from bounds[axis][0] to bounds[axis][1]. */
typedef struct {
    uint32_t extents[AXES], bounds[AXES][2];
} Inner;

static IrValue *build_clamped(Builder *b, const Inner *inner, unsigned axis)
{
    IrValue *index = build_special(b, SREG_CTAID_X + axis);

    return build_with(b, IR_MIN, build_with(b, IR_MAX, index, inner->bounds[axis][0]), inner->bounds[axis][1]);
}

static IrFunction *inner_body(const IrFunction *whole, const Inner *inner)
{
    IrFunction *fn = ir_clone(whole);

    FOR_ALL_INSTRS (instr, fn) {
        if (instr->op == IR_SPECIAL && instr->index >= SREG_CTAID_X && instr->index <= SREG_CTAID_Z) {
            Builder b = build_before(fn, instr);

            ir_replace(instr, build_clamped(&b, inner, instr->index - SREG_CTAID_X));
        }
    }
    cfg_refresh(fn);
    return fn;
}

/* A clamp is a test too. */
static bool is_settled(const Ranges *ranges, const IrInstr *instr)
{
    if (ir_is_compare(instr->op))
        return range_is_constant(ranges_of(ranges, instr->results[0]));
    if ((instr->op != IR_MIN && instr->op != IR_MAX) || ir_defined_by(instr->args[0], IR_SPECIAL))
        return false;

    Range a = ranges_in(ranges, instr->args[0], instr->block), b = ranges_in(ranges, instr->args[1], instr->block);
    return a.high <= b.low || b.high <= a.low;
}

static unsigned count_settled(const IrFunction *whole, const Inner *inner)
{
    Arena *arena = arena_new();
    IrFunction *fn = inner_body(whole, inner);
    const Ranges *ranges = ranges_find(arena, fn);
    unsigned count = 0;

    FOR_ALL_INSTRS (instr, fn) {
        const IrInstr *first = instr->arg_count ? ir_defined_by(instr->args[0], IR_MAX) : NULL;

        count += !(first && ir_defined_by(first->args[0], IR_SPECIAL)) && is_settled(ranges, instr);
    }
    ir_free(fn);
    arena_free(arena);
    return count;
}

/* Starts with wide margins, and narrows each as far as no test is lost. Returns how many tests are settled. */
static unsigned find_inner(const IrFunction *fn, Inner *inner)
{
    Dim3 grid = fn->assumed.grid;

    *inner = (Inner){.extents = {grid.x, grid.y, grid.z}};
    for (unsigned axis = 0; axis < AXES; axis++) {
        uint32_t extent = inner->extents[axis];

        inner->bounds[axis][0] = MIN(WIDEST_MARGIN, (extent - 1) / 2);
        inner->bounds[axis][1] = extent - 1 - MIN(WIDEST_MARGIN, extent / 2);
    }

    unsigned settled = count_settled(fn, inner);
    for (unsigned side = 0; settled && side < 2 * AXES; side++) {
        uint32_t *bound = &inner->bounds[side / 2][side % 2], widest = *bound;

        for (*bound = side % 2 ? inner->extents[side / 2] - 1 : 0;
             *bound != widest && count_settled(fn, inner) < settled;)
            *bound += side % 2 ? -1U : 1U;
    }
    return settled;
}

static double inner_share(const Inner *inner)
{
    double share = 1;

    for (unsigned axis = 0; axis < AXES; axis++)
        share *= (inner->bounds[axis][1] - inner->bounds[axis][0] + 1.0) / inner->extents[axis];
    return share;
}

/* Puts `body` beside the function's own, and a test before both. */
static void add_body(IrFunction *fn, const IrFunction *body, const Inner *inner)
{
    IrBlock *entry = fn->blocks.items[0], *outer = cfg_split_block(fn, entry->first);
    Builder b = {fn, entry, .loc = outer->first->loc, .line = outer->first->line};
    IrValue *is_inner = ir_constant(fn, 1, 1);

    for (unsigned axis = 0; axis < AXES; axis++) {
        IrValue *index = build_with(&b, IR_SUB, build_special(&b, SREG_CTAID_X + axis), inner->bounds[axis][0]);

        is_inner = build_binary(&b, IR_AND, false, is_inner,
                                build_with(&b, IR_LE, index, inner->bounds[axis][1] - inner->bounds[axis][0]));
    }
    build_instr(&b, IR_BRANCH, 0, 1, &is_inner);
    cfg_add_edge(fn, entry, copier_copy_body(body, fn));
    cfg_add_edge(fn, entry, outer);
    simplify(fn);
}

/* The cost model would add up both bodies, so they are weighed apart. */
static bool gains_enough(PassContext *ctx, const IrFunction *whole, const IrFunction *body, const Inner *inner)
{
    const Resources *resources = &context_current(ctx)->resources;
    double saved = 1 - cost_time(ctx, body, resources) / cost_time(ctx, whole, resources);

    return 100 * saved * inner_share(inner) >= LEAST_GAIN_PERCENT;
}

static const char *peel(PassContext *ctx, IrFunction *fn, const Inner *inner)
{
    IrFunction *body = inner_body(fn, inner);

    simplify(body);
    if (body->assumed.buffers.count)
        buffers_optimise(body);
    if (!context_is_forced(ctx) && !gains_enough(ctx, fn, body, inner))
        return "the tests are too small a part of the work";
    add_body(fn, body, inner);

    Version version = caps_keep_warps(ctx, context_measure(ctx, fn));
    const char *objection = context_objection(ctx, &version);
    if (!objection && !context_is_forced(ctx) && (caps_loses_warps(ctx, &version) || caps_spills_more(ctx, &version)))
        objection = "the second body would take more registers";
    if (!objection)
        context_adopt(ctx, version);
    return objection;
}

void pass_peel_edges(PassContext *ctx)
{
    IrFunction *fn = launch_values_for_pass(ctx);
    Inner inner;

    if (!fn)
        return;
    if (!fn->assumed.grid.x || fn->instr_count > MAX_INSTRS) {
        context_remark(ctx, NULL, "declined: %s",
                       fn->assumed.grid.x ? "the kernel is too long to have twice" : "the grid is not known");
        return;
    }

    unsigned settled = find_inner(fn, &inner);
    if (!settled || inner_share(&inner) == 1) {
        context_remark(ctx, NULL, "nothing to do: no test comes out the same in all the inner blocks");
        return;
    }

    const char *objection = peel(ctx, fn, &inner);
    if (objection)
        context_remark(ctx, NULL, "declined to drop %u tests: %s", settled, objection);
    else
        context_remark(ctx, NULL, "%.0f%% of the blocks run a second body, with %u tests fewer",
                       100 * inner_share(&inner), settled);
}
