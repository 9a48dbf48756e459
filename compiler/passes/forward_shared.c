/* forward-shared: a shared array that nothing reads is dropped, and one in which each thread keeps to bytes of its own
 * becomes registers. The proof works out every access for every thread of the block, so it needs the block's shape.
 * In an array that stays, a thread still need not load its own word. */
#include "compiler/analysis/indices.h"
#include "compiler/analysis/threads.h"
#include "compiler/ir/slots.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/cells.h"
#include "compiler/transform/inline.h"
#include "compiler/transform/shadows.h"
#include "compiler/transform/simplify.h"
#include "compiler/transform/unroll.h"

enum { MAX_ROUNDS = 4, MAX_WORDS = 64, MAX_DYNAMIC_BYTES = 1 << 18 };

static const UnrollLimits limits = {.trips = 64, .size = 3000, .total = 24000};

typedef struct {
    const char *reason; /* NULL if there is none */
    const IrInstr *at;
} Obstacle;

/* Notes who touches each byte, and fails at the first that two threads do. A thread whose offset is out of bounds
 * cannot be executing the access. */
static bool claim(uint16_t *owners, uint64_t size, const Threads *threads, const int64_t *offsets, unsigned bytes)
{
    for (unsigned t = 0; t < threads->count; t++) {
        for (uint64_t at = (uint64_t)offsets[t], i = 0; i < bytes && at < size; i++, at++) {
            if (owners[at] && owners[at] != t + 1)
                return false;
            owners[at] = (uint16_t)(t + 1);
        }
    }
    return true;
}

/* Thread 0's offsets can stand for all only if every thread has its accesses the same distance apart. */
static bool keeps_distance(const Threads *threads, const int64_t *offsets, const int64_t *model)
{
    for (unsigned t = 0; t < threads->count; t++)
        if (offsets[t] - model[t] != offsets[0] - model[0])
            return false;
    return true;
}

static Obstacle prove_private(Threads *threads, const Object *object, PlacedList *placed)
{
    uint64_t size = object->variable->size ? MIN(object->variable->size, MAX_DYNAMIC_BYTES) : MAX_DYNAMIC_BYTES;
    uint16_t *owners = ARENA_ARRAY(threads->arena, uint16_t, size);
    const int64_t *model = NULL;

    VEC_FOR_EACH (access, object->accesses) {
        const int64_t *offsets = threads_offsets(threads, *access);

        if (!offsets)
            return (Obstacle){"its index depends on more than the thread's own", *access};
        if (!claim(owners, size, threads, offsets, ir_access_bytes(*access)))
            return (Obstacle){"threads share some of it", *access};
        model = model ? model : offsets;
        if (!keeps_distance(threads, offsets, model) || offsets[0] % ir_element_bytes(*access))
            return (Obstacle){"the threads lay out their parts differently", *access};
        VEC_PUSH(threads->arena, *placed, (Placed){*access, offsets[0] + (INT64_C(1) << 32), 1, 0});
    }
    if (cells_count_words(placed) > MAX_WORDS)
        return (Obstacle){"each thread's part is too large for registers", object->accesses.items[0]};
    return (Obstacle){0};
}

static bool is_read(const Object *object)
{
    VEC_FOR_EACH (access, object->accesses)
        if ((*access)->op != IR_STORE)
            return true;
    return false;
}

/* What can be told without changing the function. Loops are judged by their first trip. */
static Obstacle screen(const PassContext *ctx, Arena *arena, const IrFunction *fn, const Object *object)
{
    const IrInstr *special = memory_find_special_access(object);
    Threads threads = threads_new(arena, fn, hint_block(ctx));

    if (object->escape)
        return (Obstacle){"its address escapes", object->escape};
    if (special)
        return (Obstacle){special == object->unclear ? "a pointer may point at it or elsewhere"
                                                     : arena_printf(arena, "%s accesses it", special->form->spelling),
                          special};
    if (!is_read(object))
        return (Obstacle){0};
    if (!threads.count)
        return (Obstacle){"the block's shape is not known", object->accesses.items[0]};
    threads.first_trip = true;
    return prove_private(&threads, object, &(PlacedList){0});
}

static bool unroll_for(Arena *arena, IrFunction *fn, const MemoryMap *memory, const Object *object)
{
    bool *wanted = ARENA_ARRAY(arena, bool, fn->loops.count);

    VEC_FOR_EACH (access, object->accesses) {
        Index index = index_of(arena, memory, *access);

        VEC_FOR_EACH (loop, index.loops)
            wanted[(*loop)->id] = true;
    }
    return unroll_loops(fn, ranges_find(arena, fn), wanted, limits);
}

static Obstacle forward(const PassContext *ctx, Arena *arena, IrFunction *fn, const PtxVariable *variable)
{
    for (int round = 0;; round++) {
        MemoryMap memory = memory_find(arena, fn);
        const Object *object = memory_object(&memory, variable);
        Threads threads = threads_new(arena, fn, fn->assumed.block);
        PlacedList placed = {0};
        Obstacle obstacle = object ? screen(ctx, arena, fn, object) : (Obstacle){0};

        if (!object || obstacle.reason)
            return obstacle;
        if (is_read(object) && !fn->assumed.block.x) {
            assume_block(ctx, fn);
            simplify(fn);
            continue;
        }
        obstacle = is_read(object) ? prove_private(&threads, object, &placed) : obstacle;
        if (obstacle.reason && round < MAX_ROUNDS && unroll_for(arena, fn, &memory, object))
            continue;
        if (obstacle.reason)
            return obstacle;
        cells_detach(fn, &memory, object);
        for (size_t i = 0; !placed.count && i < object->accesses.count; i++)
            ir_remove(object->accesses.items[i]);
        cells_replace(fn, &placed);
        slots_promote(fn);
        simplify(fn);
        return obstacle;
    }
}

static void forward_arrays(PassContext *ctx, IrFunction *first)
{
    IrFunction *fn = first;
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, first);
    VEC(const Object *) forwarded = {0};
    VEC_FOR_EACH (object, memory.objects) {
        if (object->space != SPACE_SHARED || !object->accesses.count)
            continue;

        Obstacle obstacle = screen(ctx, arena, first, object);
        IrFunction *trial = obstacle.reason ? NULL : ir_clone(fn);
        if (trial)
            obstacle = forward(ctx, arena, trial, object->variable);
        if (obstacle.reason) {
            context_remark(ctx, obstacle.at, "%s stays: %s", context_variable_name(ctx, object->variable),
                           obstacle.reason);
            ir_free(trial);
        } else {
            ir_free(fn == first ? NULL : fn);
            fn = trial;
            VEC_PUSH(arena, forwarded, object);
        }
    }
    if (fn != first && context_offer(ctx, fn, "move shared arrays into registers"))
        VEC_FOR_EACH (object, forwarded)
            context_remark(ctx, (*object)->accesses.items[0],
                           is_read(*object) ? "%s is private to each thread, and became registers"
                                            : "%s is never read, and is gone",
                           context_variable_name(ctx, (*object)->variable));
    arena_free(arena);
}

/* This gains too little to pay for a new fact, so it builds on `specialize`. */
static void keep_own_words(PassContext *ctx)
{
    IrFunction *fn = ctx->current.fn->assumed.grid.x ? inline_for(ctx->current.fn, SPACE_SHARED) : NULL;
    unsigned loads = fn && fn->assumed.block.x ? shadows_keep(fn) : 0;

    if (loads && context_offer(ctx, fn, "keep the threads' own words in registers too"))
        context_remark(ctx, NULL, "%u loads of a thread's own word come from registers", loads);
}

void pass_forward_shared(PassContext *ctx)
{
    IrFunction *fn = inline_for(ctx->current.fn, SPACE_SHARED);

    if (!fn) {
        context_remark(ctx, NULL, "nothing to do: there is no shared array");
        return;
    }
    forward_arrays(ctx, fn);
    keep_own_words(ctx);
}
