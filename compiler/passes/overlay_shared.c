/* overlay-shared: shared arrays that are never in use together get overlapping places in one pool. Where two are used
 * in turn with no barrier between, one is added, but only where every thread is sure to come and none can be spinning.
 */
#include "compiler/analysis/lifetimes.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/inline.h"
#include "compiler/transform/simplify.h"
#include "compiler/transform/unroll.h"

/* Real code casts arrays to float4 without declaring the alignment, and gets away with it. */
enum { POOL_ALIGN = 16 };

enum { MAX_NEW_BARRIERS = 32 };

static const UnrollLimits fill_limits = {.trips = 64, .size = 600, .total = 12000};

typedef struct {
    uint64_t offsets[MAX_OBJECTS]; /* as the arrays are listed */
    uint64_t size;
} Layout;

typedef struct {
    PassContext *ctx;
    Arena *arena;
    IrFunction *fn;
    MemoryMap memory;
    VEC(const Object *) arrays; /* the largest first */
    uint64_t size;              /* as they are */
    Waits waits;
    bool uses_refills;
    IrInstrs barriers; /* those added */
} Overlay;

static bool is_movable(const Object *object)
{
    VEC_FOR_EACH (access, object->accesses)
        if ((*access)->effects & PTX_ASYNC && (!ir_is_ptx(*access, OP_CP) || ptx_has((*access)->form, MOD_MBARRIER)))
            return false;
    return !object->escape;
}

static int by_size(const void *a, const void *b)
{
    const Object *x = *(const Object *const *)a, *y = *(const Object *const *)b;

    if (x->variable->size != y->variable->size)
        return x->variable->size < y->variable->size ? 1 : -1;
    return x < y ? -1 : 1;
}

static bool is_static_shared(const Object *object)
{
    return object->space == SPACE_SHARED && object->variable->size && object->accesses.count;
}

static void remark_on_fixed_arrays(const Overlay *o)
{
    VEC_FOR_EACH (object, o->memory.objects)
        if (is_static_shared(object) && !is_movable(object))
            context_remark(o->ctx, object->escape ? object->escape : object->accesses.items[0],
                           "%s keeps its own storage: %s", context_variable_name(o->ctx, object->variable),
                           object->escape ? "its address escapes" : "it is used asynchronously");
}

static void find_arrays(Overlay *o)
{
    o->memory = memory_find(o->arena, o->fn);
    VEC_FOR_EACH (object, o->memory.objects) {
        if (!is_static_shared(object) || !is_movable(object))
            continue;
        VEC_PUSH(o->arena, o->arrays, object);
        o->size += object->variable->size;
    }
    if (o->arrays.count)
        qsort(o->arrays.items, o->arrays.count, sizeof(Object *), by_size);
}

/* First fit. */
static Layout lay_out(Overlay *o)
{
    ObjectSet conflicts[MAX_OBJECTS];
    Layout layout = {0};
    ObjectSet *refills = o->uses_refills ? lifetimes_find_refills(o->arena, &o->memory, &o->waits) : NULL;

    lifetimes_find_conflicts(&(Lifetimes){&o->memory, &o->waits, refills}, conflicts);
    for (size_t i = 0; i < o->arrays.count; i++) {
        const Object *array = o->arrays.items[i];
        uint64_t *at = &layout.offsets[i], size = array->variable->size;

        for (size_t j = 0; j < i;) {
            uint64_t end = layout.offsets[j] + o->arrays.items[j]->variable->size;
            bool collides = conflicts[array - o->memory.objects.items] & o->arrays.items[j]->bit && *at < end &&
                            layout.offsets[j] < *at + size;

            *at = collides ? align_up(end, MAX(array->variable->align, size >= POOL_ALIGN ? POOL_ALIGN : 1)) : *at;
            j = collides ? 0 : j + 1;
        }
        layout.size = MAX(layout.size, *at + size);
    }
    return layout;
}

static unsigned warps_with(Overlay *o, uint64_t size)
{
    Resources resources = context_current(o->ctx)->resources;

    resources.shared_bytes = (unsigned)(resources.shared_bytes - MIN(o->size, resources.shared_bytes) + size);
    return context_resident_warps(o->ctx, &resources);
}

static IrInstr *put_barrier(Overlay *o, IrInstr *before)
{
    Builder b = build_before(o->fn, before);

    build_ptx(&b, unit_form(o->fn->unit, "bar.sync"), 0, 1, (IrValue *[]){ir_constant(o->fn, 32, 0)});
    cfg_refresh(o->fn);
    return b.before->previous;
}

/* Keeps a new barrier before `instr` if the pool gets smaller for it. */
static bool try_barrier(Overlay *o, IrInstr *instr, Layout *layout)
{
    IrInstr *barrier = put_barrier(o, instr);
    Layout divided = lay_out(o);
    if (divided.size < layout->size) {
        VEC_PUSH(o->arena, o->barriers, barrier);
        *layout = divided;
        return true;
    }
    ir_remove(barrier);
    cfg_refresh(o->fn);
    return false;
}

static IrInstr *nearest_safe_place(const Overlay *o, IrInstr *place)
{
    while (!o->waits.certain[place->block->id])
        place = place->block->dominator->last;
    return place;
}

/* Arrays that take turns in a loop need a barrier before each refill, and none of those helps alone. So all are put in,
 * and those that the pool does not need are taken out again. */
static void try_barriers_together(Overlay *o, Layout *layout)
{
    const ObjectSet *refills = lifetimes_find_refills(o->arena, &o->memory, &o->waits);
    IrInstrs added = {0};

    FOR_ALL_INSTRS (instr, o->fn)
        if (refills[instr->position] && added.count < MAX_NEW_BARRIERS)
            VEC_PUSH(o->arena, added, instr);
    VEC_FOR_EACH (place, added)
        *place = put_barrier(o, *place);

    uint64_t size = added.count ? lay_out(o).size : layout->size;
    VEC_FOR_EACH (barrier, added) {
        IrInstr *next = (*barrier)->next;

        ir_remove(*barrier);
        cfg_refresh(o->fn);
        if (size < layout->size && lay_out(o).size > size)
            VEC_PUSH(o->arena, o->barriers, put_barrier(o, next));
    }
    if (size < layout->size)
        *layout = lay_out(o);
}

/* Before each array's first access: outside any loop if that will do, else as near as is safe. */
static void add_barriers(Overlay *o, Layout *layout)
{
    VEC_FOR_EACH (array, o->arrays) {
        IrInstr *nearest = nearest_safe_place(o, (*array)->accesses.items[0]), *outside;

        for (outside = nearest; outside->block->loop || !o->waits.certain[outside->block->id];)
            outside = outside->block->dominator->last;
        if (!try_barrier(o, outside, layout) && nearest != outside)
            try_barrier(o, nearest, layout);
    }
    if (o->uses_refills)
        try_barriers_together(o, layout);
}

/* The best layout, with new barriers if they are allowed and worth their time. */
static Layout lay_out_with_barriers(Overlay *o)
{
    Layout layout = lay_out(o), divided = layout;

    if (!o->waits.hold_up)
        add_barriers(o, &divided);
    if (!o->barriers.count || context_is_forced(o->ctx) || warps_with(o, divided.size) > warps_with(o, layout.size))
        return divided;
    VEC_FOR_EACH (barrier, o->barriers)
        ir_remove(*barrier);
    o->barriers.count = 0;
    cfg_refresh(o->fn);
    return layout;
}

static void unroll_fills(Overlay *o)
{
    MemoryMap memory = memory_find(o->arena, o->fn);
    bool *wanted = ARENA_ARRAY(o->arena, bool, o->fn->loops.count);

    VEC_FOR_EACH (object, memory.objects) {
        VEC_FOR_EACH (access, object->accesses) {
            const IrLoop *loop = (*access)->block->loop;

            if (object->space == SPACE_SHARED && (*access)->op == IR_STORE && loop && loop->is_innermost &&
                loop->parent)
                wanted[loop->id] = true;
        }
    }
    unroll_loops(o->fn, ranges_find(o->arena, o->fn), wanted, fill_limits);
}

/* Within a loop an array's life ends only where it is overwritten whole. To see that takes the block's shape, and
 * perhaps unrolling the loops that fill it. */
static void try_refills(Overlay *o, const IrFunction *start, bool unrolls, Layout *layout)
{
    Overlay trial = {o->ctx, o->arena, ir_clone(start), .uses_refills = true};

    assume_block(o->ctx, trial.fn);
    simplify(trial.fn);
    if (unrolls)
        unroll_fills(&trial);
    find_arrays(&trial);
    trial.waits = waits_find(o->arena, trial.fn);

    Layout refilled = lay_out_with_barriers(&trial);
    if (trial.size == o->size &&
        (refilled.size < layout->size || (refilled.size == layout->size && trial.barriers.count < o->barriers.count))) {
        ir_free(o->fn);
        *o = trial;
        *layout = refilled;
    } else {
        ir_free(trial.fn);
    }
}

static bool has_barrier_in_loop(const Overlay *o)
{
    FOR_ALL_INSTRS (instr, o->fn)
        if (instr->block->loop && waits_is_in_step(&o->waits, instr))
            return true;
    return false;
}

static Layout find_best_layout(Overlay *o)
{
    IrFunction *start = hint_block(o->ctx).x && has_barrier_in_loop(o) ? ir_clone(o->fn) : NULL;
    Layout layout = lay_out_with_barriers(o);

    for (int unrolls = 0; start && unrolls < 2; unrolls++)
        try_refills(o, start, unrolls, &layout);
    if (o->waits.hold_up && layout.size >= o->size)
        context_remark(o->ctx, o->waits.hold_up, "no barrier may be added: threads may wait for each other here");
    return layout;
}

static void apply(Overlay *o, const Layout *layout)
{
    PassContext *ctx = o->ctx;
    PtxVariable *pool = unit_variable(o->fn->unit, "kfarm_overlay", SPACE_SHARED, layout->size, POOL_ALIGN);

    for (size_t i = 0; i < o->arrays.count; i++) {
        pool->align = MAX(pool->align, o->arrays.items[i]->variable->align);
        build_relocation(o->fn, o->arrays.items[i]->variable, pool, (int64_t)layout->offsets[i]);
    }

    simplify(o->fn);
    if (!context_offer(ctx, o->fn, "overlay shared arrays"))
        return;
    for (size_t i = 0; i < o->arrays.count; i++)
        context_remark(ctx, o->arrays.items[i]->accesses.items[0], "%s is at byte %llu of a pool of %llu",
                       context_variable_name(ctx, o->arrays.items[i]->variable), (unsigned long long)layout->offsets[i],
                       (unsigned long long)layout->size);
    VEC_FOR_EACH (barrier, o->barriers)
        context_remark(ctx, *barrier, "added a barrier between two lifetimes");
}

static void overlay(Overlay *o)
{
    PassContext *ctx = o->ctx;

    o->waits = waits_find(o->arena, o->fn);

    Layout layout = find_best_layout(o);
    if (layout.size >= o->size)
        context_remark(ctx, NULL, "declined: the lifetimes of the %zu shared arrays meet", o->arrays.count);
    else if (!context_is_forced(ctx) && hint_threads(ctx) && warps_with(o, layout.size) <= warps_with(o, o->size))
        context_remark(ctx, NULL, "declined: %llu bytes could be saved, but no more blocks would be resident",
                       (unsigned long long)(o->size - layout.size));
    else
        apply(o, &layout);
}

void pass_overlay_shared(PassContext *ctx)
{
    Overlay o = {ctx, arena_new(), .fn = inline_for(ctx->current.fn, SPACE_SHARED)};

    if (o.fn) {
        find_arrays(&o);
        remark_on_fixed_arrays(&o);
    }
    if (o.arrays.count < 2)
        context_remark(ctx, NULL, "nothing to do: there are not two shared arrays to overlay");
    else
        overlay(&o);
    arena_free(o.arena);
}
