/* A factor that does not divide its extent is rounded up, and the copies that stand for no thread exit at once. */
#include "compiler/transform/coarsen.h"

#include "compiler/analysis/uniformity.h"
#include "compiler/analysis/waits.h"
#include "compiler/transform/remap.h"

typedef struct {
    Coarsening factors;
    uint32_t block[3], grid[3]; /* as they were */
    uint32_t groups[3];         /* the block, with neighbours taken together */
    uint32_t part[3];           /* the same, with warps taken together too */
    uint32_t stacks[3];         /* the grid, with the blocks whose threads are jammed taken together */
    unsigned warp_axis;         /* of the block: the slowest that has several groups */
    unsigned merged_axis;       /* of the grid: the fastest that has several stacks */
    unsigned side_axis;         /* of the new block, along which its parts lie side by side */
    unsigned split_axis;        /* of the part: its slowest, which is cut */
} Layout;

static uint32_t cover(uint32_t extent, unsigned step)
{
    return (extent + step - 1) / step;
}

static Dim3 extent_of(const uint32_t *along)
{
    return (Dim3){along[0], along[1], along[2]};
}

static Layout lay_out(Dim3 grid, Dim3 block, Coarsening factors)
{
    Layout layout = {.factors = factors};

    for (unsigned axis = 0; axis < 3; axis++) {
        layout.block[axis] = dim3_along(block, axis);
        layout.grid[axis] = dim3_along(grid, axis);
        layout.part[axis] = layout.groups[axis] = cover(layout.block[axis], factors.by[FACTOR_X + axis]);
        layout.stacks[axis] = cover(layout.grid[axis], factors.by[FACTOR_BLOCKS_X + axis]);
        layout.warp_axis = layout.groups[axis] > 1 ? axis : layout.warp_axis;
    }
    layout.part[layout.warp_axis] = cover(layout.groups[layout.warp_axis], factors.by[FACTOR_WARPS]);
    layout.split_axis = layout.part[2] > 1 ? 2 : layout.part[1] > 1;
    layout.merged_axis = layout.stacks[0] > 1 ? 0 : layout.stacks[1] > 1 ? 1 : 2;
    return layout;
}

Dim3 coarsen_block(Dim3 block, Coarsening factors)
{
    return extent_of(lay_out((Dim3){1, 1, 1}, block, factors).part);
}

/* More than half of the copies would stand for no thread. */
static bool overshoots(const Layout *layout)
{
    const unsigned *by = layout->factors.by;
    bool found = by[FACTOR_WARPS] >= 2 * layout->groups[layout->warp_axis] ||
                 by[FACTOR_MERGED] >= 2 * layout->stacks[layout->merged_axis];

    for (unsigned axis = 0; axis < 3; axis++)
        found |= by[FACTOR_X + axis] >= 2 * layout->block[axis] || by[FACTOR_BLOCKS_X + axis] >= 2 * layout->grid[axis];
    return found;
}

static bool fills_warps(const uint32_t *extent, unsigned axes)
{
    return (uint64_t)(axes > 0 ? extent[0] : 1) * (axes > 1 ? extent[1] : 1) * (axes > 2 ? extent[2] : 1) %
               WARP_THREADS ==
           0;
}

/* Whether each copy of each new warp is one old warp, lane for lane. */
static bool keeps_warps(const Layout *layout)
{
    const unsigned *by = layout->factors.by;
    unsigned through = layout->warp_axis + 1;

    for (unsigned axis = 0; axis < 3; axis++)
        if (by[FACTOR_X + axis] > 1 && !fills_warps(layout->block, axis))
            return false;
    return (by[FACTOR_WARPS] == 1 || (fills_warps(layout->part, through) && fills_warps(layout->groups, through))) &&
           (by[FACTOR_MERGED] == 1 || fills_warps(layout->part, 3));
}

static Tie object_to_splitting(const Layout *layout, const Ties *ties)
{
    unsigned pieces = layout->factors.by[FACTOR_SPLIT];

    if (ties->has_barrier || ties->has_shared || ties->of_block_scope.why)
        return (Tie){"the threads of a block work together, so it cannot be split", ties->of_block_scope.at};
    if (layout->part[layout->split_axis] % pieces || dim3_count(extent_of(layout->part)) / pieces % WARP_THREADS ||
        layout->stacks[0] > INT32_MAX / pieces)
        return (Tie){.why = "the block cannot be split into so many pieces of whole warps"};
    return (Tie){0};
}

static Tie find_objection(const Layout *layout, const Ties *ties)
{
    if (overshoots(layout))
        return (Tie){.why = "a factor is larger than the block or the grid along its axis"};
    if (ties->of_warps.why && !keeps_warps(layout))
        return (Tie){"these factors would break up warps, whose lanes work together", ties->of_warps.at};
    for (Factor factor = FACTOR_BLOCKS_X; ties->of_tally.why && factor <= FACTOR_MERGED; factor++)
        if (layout->factors.by[factor] > 1)
            return ties->of_tally;
    return layout->factors.by[FACTOR_SPLIT] > 1 ? object_to_splitting(layout, ties) : (Tie){0};
}

/* The pieces of a block follow each other along the grid's x. */
static void unsplit(Remap *remap, const Layout *layout)
{
    unsigned pieces = layout->factors.by[FACTOR_SPLIT], axis = layout->split_axis;

    if (pieces == 1)
        return;
    remap->thread[axis] = remap_combine(remap, build_with(&remap->b, IR_REM, remap->block[0], pieces),
                                        layout->part[axis] / pieces, remap->thread[axis]);
    remap->block[0] = build_with(&remap->b, IR_DIV, remap->block[0], pieces);
}

/* Gives the place of the thread's part within the new block. */
static IrValue *unmerge(Remap *remap, const Layout *layout)
{
    unsigned merged = layout->factors.by[FACTOR_MERGED], side = layout->side_axis, axis = layout->merged_axis;

    if (merged == 1)
        return ir_constant(remap->b.fn, 32, 0);

    IrValue *which = build_with(&remap->b, IR_DIV, remap->thread[side], layout->part[side]);
    remap->thread[side] = build_with(&remap->b, IR_REM, remap->thread[side], layout->part[side]);
    remap->block[axis] = remap_combine(remap, remap->block[axis], merged, which);
    return which;
}

static void find_old_thread(Remap *remap, const Layout *layout, Copies *copies)
{
    const unsigned *by = layout->factors.by;

    for (unsigned axis = 0; axis < 3; axis++) {
        IrValue **index = &remap->thread[axis];
        unsigned neighbours = by[FACTOR_X + axis], warps = axis == layout->warp_axis ? by[FACTOR_WARPS] : 1;

        if (warps > 1)
            *index = remap_combine(remap, jam_add_direction(&remap->b, copies, warps), layout->part[axis], *index);
        if (neighbours > 1)
            *index = remap_combine(remap, *index, neighbours, jam_add_direction(&remap->b, copies, neighbours));
        if (layout->part[axis] * warps * neighbours > layout->block[axis])
            remap_keep_below(remap, *index, layout->block[axis]);
    }
}

/* Gives the number of old blocks that a new one stands for, and which of them the copy is in. */
static unsigned find_old_block(Remap *remap, const Layout *layout, Copies *copies, IrValue **which)
{
    unsigned count = layout->factors.by[FACTOR_MERGED];

    for (unsigned axis = 0; axis < 3; axis++) {
        unsigned stacked = layout->factors.by[FACTOR_BLOCKS_X + axis];

        if (stacked > 1) {
            IrValue *place = jam_add_direction(&remap->b, copies, stacked);

            remap->block[axis] = remap_combine(remap, remap->block[axis], stacked, place);
            *which = remap_combine(remap, *which, stacked, place);
            count *= stacked;
        }
        if (layout->grid[axis] % (stacked * (axis == layout->merged_axis ? layout->factors.by[FACTOR_MERGED] : 1)))
            remap_keep_below(remap, remap->block[axis], layout->grid[axis]);
    }
    return count;
}

/* Where blocks share a warp, none may exit before a barrier either: the others would wait there for a part of their
 * warp. */
static Tie check_merged_barriers(const IrFunction *fn, bool share_warps)
{
    Arena *arena = arena_new();
    Waits waits = waits_find(arena, fn);
    const IrInstr *stagger = waits.stagger;

    FOR_ALL_INSTRS (instr, fn)
        if (share_warps && waits_is_in_step(&waits, instr) && !waits.certain[instr->block->id])
            stagger = instr;
    arena_free(arena);
    return (Tie){stagger ? "blocks that lie side by side may not come to this barrier together" : NULL, stagger};
}

Tie coarsen_prepare(IrFunction *fn, const Ties *ties, Coarsening factors, uint32_t *dynamic_bytes, Copies *copies)
{
    Layout layout = lay_out(fn->assumed.grid, fn->assumed.block, factors);
    unsigned merged = factors.by[FACTOR_MERGED];
    uint32_t block[3], grid[3];
    Tie objection = find_objection(&layout, ties);

    /* Along x, the parts of a warp go on where each other's accesses end. Along the last axis, each keeps its warps. */
    if (ties->has_barrier || ties->has_shared || ties->of_warps.why)
        layout.side_axis = layout.part[2] > 1 ? 2 : layout.part[1] > 1;
    for (unsigned axis = 0; axis < 3; axis++) {
        block[axis] = layout.part[axis] * (axis == layout.side_axis ? merged : 1);
        grid[axis] = cover(layout.stacks[axis], axis == layout.merged_axis ? merged : 1);
    }
    block[layout.split_axis] /= factors.by[FACTOR_SPLIT];
    grid[0] *= factors.by[FACTOR_SPLIT];
    if (!objection.why && !remap_can_launch(extent_of(grid), extent_of(block)))
        objection.why = "the block would have too many threads";
    if (objection.why)
        return objection;

    Remap remap = remap_begin(fn, extent_of(grid), extent_of(block));
    IrValue *which = unmerge(&remap, &layout);
    unsplit(&remap, &layout);
    *copies = (Copies){0};
    find_old_thread(&remap, &layout, copies);

    unsigned blocks = find_old_block(&remap, &layout, copies, &which);
    uint64_t shared_bytes = remap_shared(&remap, which, blocks, *dynamic_bytes);
    *dynamic_bytes = (uint32_t)MIN(shared_bytes, UINT32_MAX);
    remap_finish(&remap);
    if (ties->has_barrier && merged > 1 && dim3_count(extent_of(layout.part)) != WARP_THREADS)
        objection = check_merged_barriers(fn, !fills_warps(layout.part, 3));
    return objection.why || !copies->directions ? objection : jam_prepare(fn, copies);
}

static void sync_warp(Builder b)
{
    build_ptx(&b, unit_form(b.fn->unit, "bar.warp.sync"), 0, 1, (IrValue *[]){ir_constant(b.fn, 32, UINT32_MAX)});
}

void coarsen_narrow_barriers(IrFunction *fn, Dim3 old_block, Coarsening factors)
{
    if (factors.by[FACTOR_MERGED] == 1 || WARP_THREADS % dim3_count(coarsen_block(old_block, factors)) ||
        dim3_count(fn->assumed.block) % WARP_THREADS)
        return;
    FOR_ALL_INSTRS (instr, fn) {
        if (uniformity_is_full_barrier(instr)) {
            sync_warp(build_before(fn, instr));
            ir_remove(instr);
        }
    }
    cfg_refresh(fn);
}

static bool has_lockstep(const IrFunction *fn)
{
    FOR_ALL_INSTRS (instr, fn)
        if (ties_is_lockstep(instr))
            return true;
    return false;
}

void coarsen_keep_lockstep(IrFunction *fn)
{
    Arena *arena = arena_new();
    const bool *is_whole = has_lockstep(fn) ? variation_find_whole_warps(arena, fn) : NULL;

    FOR_ALL_INSTRS (instr, fn) {
        if (ir_is_ptx(instr, OP_ACTIVEMASK))
            ir_replace(instr, ir_constant(fn, 32, UINT32_MAX));
        if (is_whole && ties_is_lockstep(instr) && is_whole[instr->block->id]) {
            sync_warp(build_before(fn, instr));
            sync_warp(build_after(fn, instr));
        }
    }
    cfg_refresh(fn);
    arena_free(arena);
}
