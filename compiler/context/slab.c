/* Slabs. With launch bounds alone, there is a column for as many threads as the bounds allow. */
#include "compiler/context/slab.h"

unsigned slab_columns(const Job *job)
{
    return (unsigned)align_up(job_threads(job), WARP_THREADS);
}

unsigned slab_room(const Job *job, const Function *fn, const char **why_not)
{
    unsigned bytes = slab_columns(job) ? job_shared_room(job, fn) / slab_columns(job) : 0;

    *why_not = slab_columns(job) ? "shared memory has no room for it, or the dynamic part's size is not known"
                                 : "neither the block's shape nor launch bounds are known";
    return bytes;
}

/* tid.x + ntid.x * (tid.y + ntid.y * tid.z); the simplifier folds what is known. */
static Value *thread_number(Builder *b)
{
    Value *number = build_special(b, SREG_TID_Z);

    for (int axis = 1; axis >= 0; axis--) {
        number = build_binary(b, IR_MUL, false, number, build_special(b, SREG_NTID_X + axis));
        number = build_binary(b, IR_ADD, false, number, build_special(b, SREG_TID_X + axis));
    }
    return number;
}

Slab slab_new(const Job *job, Function *fn, unsigned rows, unsigned unit)
{
    Builder b = build_before(fn, fn->blocks.items[0]->first);
    unsigned stride = slab_columns(job) * unit;
    PtxVariable *variable = unit_variable(fn->unit, "kfarm_slab", SPACE_SHARED, (uint64_t)rows * stride, unit);

    job_assume_block(job, fn);
    if (job->request->launch.dynamic_shared_bytes)
        job_note(fn, "at most %u bytes of dynamic shared memory", job->request->launch.dynamic_shared_bytes);
    return (Slab){
        build_binary(&b, IR_ADD, false, build_with(&b, IR_MUL, thread_number(&b), unit), ir_symbol(fn, 32, variable)),
        stride};
}
