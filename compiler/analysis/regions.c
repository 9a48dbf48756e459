#include "compiler/analysis/regions.h"

#include "compiler/analysis/uniformity.h"

/* The join of an early exit is one of the first blocks behind the branch. */
enum { MOST_JOINS_TRIED = 64 };

/* Nearest first. */
static IrBlocks flood(Arena *arena, const IrBlock *branch, const IrBlock *join, bool *seen)
{
    IrBlocks found = {0};

    for (size_t next = 0; branch; branch = next < found.count ? found.items[next++] : NULL) {
        FOR_EACH_IN (succ, branch->succs) {
            if (succ != join && !seen[succ->id])
                VEC_PUSH(arena, found, succ);
            seen[succ->id] = succ != join;
        }
    }
    return found;
}

Region region_find(Arena *arena, const IrFunction *fn, const IrBlock *branch, IrBlock *join)
{
    Region region = {.join = join, .has = ARENA_ARRAY(arena, bool, fn->blocks.count)};

    region.blocks = flood(arena, branch, join, region.has);
    region.blocks.count = 0;
    FOR_EACH_IN (block, fn->blocks) {
        if (!region.has[block->id])
            continue;
        VEC_PUSH(arena, region.blocks, block);
        region.leaves |= block->last->op == IR_LEAVE;
        FOR_EACH_INSTR (instr, block) {
            region.size++;
            region.has_barrier |= uniformity_is_full_barrier(instr);
            region.has_warp_operation |= instr->effects & PTX_CONVERGENT && !ir_is_ptx(instr, OP_CALL);
            region.has_access |= ir_is_access(instr) && instr->form->space != SPACE_PARAM;
        }
    }
    return region;
}

bool region_cut_before_barriers(Arena *arena, const IrFunction *fn, const IrBlock *branch, Region *region)
{
    Arena *scratch = arena_new();
    IrBlocks joins = flood(scratch, branch, region->join, ARENA_ARRAY(scratch, bool, fn->blocks.count));
    IrBlock *found = NULL;

    for (size_t i = 0; !found && i < MIN(joins.count, MOST_JOINS_TRIED); i++) {
        Region cut = region_find(scratch, fn, branch, joins.items[i]);

        /* Behind the old join, a warp operation expects the lanes of both sides. */
        if (!cut.has_barrier && !(cut.has_warp_operation && region->join && cut.has[region->join->id]))
            found = cut.join;
    }
    arena_free(scratch);
    if (found)
        *region = region_find(arena, fn, branch, found);
    return found;
}
