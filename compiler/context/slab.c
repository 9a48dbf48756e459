/* Slabs. With launch bounds alone, there is a column for as many threads as the bounds allow. */
#include "compiler/context/slab.h"

#include "compiler/context/assume.h"
#include "compiler/context/launches.h"

unsigned slab_columns(const PassContext *ctx)
{
    return (unsigned)align_up(hint_threads(ctx), WARP_THREADS);
}

unsigned slab_room(const PassContext *ctx, const IrFunction *fn, const char **why_not)
{
    unsigned bytes = slab_columns(ctx) ? hint_shared_room(ctx, fn) / slab_columns(ctx) : 0;

    *why_not = slab_columns(ctx) ? "shared memory has no room for it, or the dynamic part's size is not known"
                                 : "neither the block's shape nor launch bounds are known";
    return bytes;
}

/* tid.x + ntid.x * (tid.y + ntid.y * tid.z); the simplifier folds what is known. */
static IrValue *thread_number(Builder *b)
{
    IrValue *number = build_special(b, SREG_TID_Z);

    for (int axis = 1; axis >= 0; axis--) {
        number = build_binary(b, IR_MUL, false, number, build_special(b, SREG_NTID_X + axis));
        number = build_binary(b, IR_ADD, false, number, build_special(b, SREG_TID_X + axis));
    }
    return number;
}

Slab slab_new(const PassContext *ctx, IrFunction *fn, unsigned rows, unsigned unit)
{
    Builder b = build_before(fn, fn->blocks.items[0]->first);
    unsigned stride = slab_columns(ctx) * unit;
    uint64_t bytes = align_up((uint64_t)rows * stride, launches_shared_step(fn));
    PtxVariable *variable = unit_variable(fn->unit, "kfarm_slab", SPACE_SHARED, bytes, unit);

    assume_block(ctx, fn);
    return (Slab){
        build_binary(&b, IR_ADD, false, build_with(&b, IR_MUL, thread_number(&b), unit), ir_symbol(fn, 32, variable)),
        stride};
}
