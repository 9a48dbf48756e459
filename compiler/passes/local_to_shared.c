/* local-to-shared: a local array with a computed index moves to a slab. In local memory, lanes with different indices
 * touch different cache lines; in a slab they never conflict. Word N of a thread's array is row N of its column. */
#include "compiler/analysis/frequency.h"
#include "compiler/analysis/indices.h"
#include "compiler/analysis/sectors.h"
#include "compiler/context/assume.h"
#include "compiler/context/slab.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/frames.h"
#include "compiler/transform/inline.h"
#include "compiler/transform/simplify.h"

enum { MAX_OFFERS = 4 };

typedef struct {
    PtxVariable *variable;
    const IrInstr *at; /* an access with a computed index */
    double heat;       /* how often those run, for each byte */
    bool is_scattered; /* an index comes from outside the thread, so the lanes will differ in it */
} Candidate;

/* Rows are doublewords only if every access is. */
static unsigned row_bytes(const Object *object)
{
    VEC_FOR_EACH (access, object->accesses)
        if (ir_element_bytes(*access) < 8)
            return 4;
    return 8;
}

/* The address of the byte at `offset`, where that is a multiple of `align`. */
static IrValue *slab_address(Builder *b, Slab slab, unsigned unit, IrValue *offset, unsigned align)
{
    IrValue *row = align < unit ? build_with(b, IR_AND, offset, -(uint64_t)unit) : offset;
    IrValue *address = build_binary(b, IR_ADD, false, build_with(b, IR_MUL, row, slab.stride / unit), slab.column);

    return align < unit ? build_binary(b, IR_ADD, false, address, build_with(b, IR_AND, offset, unit - 1)) : address;
}

static void move_access(IrFunction *fn, IrInstr *access, Slab slab, unsigned unit)
{
    Builder b = build_before(fn, access);
    IrValue *offset = build_with(&b, IR_ADD, build_resize(&b, access->args[0], 32, false),
                                 (uint64_t)access->offset - DETACHED_ORIGIN);
    IrValue *address = slab_address(&b, slab, unit, offset, ir_access_bytes(access));

    for (unsigned i = 0; i < access->form->vector; i++) {
        unsigned byte = i * ir_element_bytes(access);

        build_element_access(&b, access, i, ".shared", address, byte / unit * slab.stride + byte % unit,
                             unit == 4 ? slab.stride : 0);
    }
    ir_remove(access);
}

static IrFunction *move_array(const PassContext *ctx, Arena *arena, const IrFunction *from, const PtxVariable *variable)
{
    IrFunction *fn = ir_clone(from);
    MemoryMap memory = memory_find(arena, fn);
    const Object *object = memory_object(&memory, variable);

    if (!object || !frames_is_tractable(object))
        return NULL;

    unsigned unit = row_bytes(object);
    cells_detach(fn, &memory, object);

    Slab slab = slab_new(ctx, fn, (unsigned)(align_up(variable->size, unit) / unit), unit);
    VEC_FOR_EACH (access, object->accesses)
        move_access(fn, *access, slab, unit);
    simplify(fn);
    return fn;
}

static int by_heat(const void *a, const void *b)
{
    const Candidate *x = a, *y = b;

    return x->heat != y->heat ? (x->heat < y->heat) - (x->heat > y->heat) : (int)x->variable->id - (int)y->variable->id;
}

static size_t find_candidates(Arena *arena, const IrFunction *fn, Candidate candidates[MAX_OBJECTS])
{
    MemoryMap memory = memory_find(arena, fn);
    const Ranges *ranges = ranges_find(arena, fn);
    const double *frequency = frequency_of(arena, fn, ranges);
    size_t count = 0;

    VEC_FOR_EACH (object, memory.objects) {
        Candidate candidate = {.variable = object->variable};

        if (!frames_is_tractable(object) || memory_is_trig_scratch(&memory, object))
            continue;
        VEC_FOR_EACH (access, object->accesses) {
            Range range = ranges_of_address(ranges, *access);

            if (range.low != range.high) {
                const IrInstr *data = index_of(arena, &memory, *access).data;

                candidate.is_scattered |=
                    data && !(data->op == IR_LOAD &&
                              (data->form->space == SPACE_LOCAL || !data->form->space || ir_reads_constant_bank(data)));
                candidate.heat += frequency[(*access)->block->id] / (double)object->variable->size;
                candidate.at = candidate.at ? candidate.at : *access;
            }
        }
        if (candidate.at)
            candidates[count++] = candidate;
    }
    qsort(candidates, count, sizeof(Candidate), by_heat);
    return count;
}

/* Shared memory comes out of the first cache. That is worth it only where the array does more harm there. */
static bool crowds_out_cache(PassContext *ctx, const Candidate *candidate)
{
    if (context_is_forced(ctx) || !hint_block(ctx).x ||
        (candidate->is_scattered && context_current(ctx)->resources.stack_bytes))
        return false;

    Resources after = context_current(ctx)->resources;
    IrFunction *informed = ir_clone(ctx->current.fn);
    informed->assumed.block = hint_block(ctx);
    after.shared_bytes += (unsigned)candidate->variable->size * slab_columns(ctx);

    uint64_t cached = sectors_find(informed).cached_bytes,
             threads = (uint64_t)WARP_THREADS * context_resident_warps(ctx, &after);
    uint64_t shared = threads / slab_columns(ctx) * (after.shared_bytes + hint_dynamic_shared_bytes(ctx));
    ir_free(informed);
    return cached && threads * cached + shared > FIRST_CACHE_BYTES;
}

void pass_local_to_shared(PassContext *ctx)
{
    IrFunction *first = inline_for(ctx->current.fn, SPACE_LOCAL), *fn = first;
    Arena *arena = arena_new();
    Candidate candidates[MAX_OBJECTS];
    size_t count = 0;

    if (fn) {
        frames_split(fn);
        count = find_candidates(arena, fn, candidates);
    }

    if (!count)
        context_remark(ctx, NULL, "nothing to do: no local array that stays in sight has a computed index");
    for (const Candidate *next = candidates; next < candidates + MIN(count, MAX_OFFERS); next++) {
        const char *name = context_variable_name(ctx, next->variable), *why_not;

        if (align_up(next->variable->size, 4) > slab_room(ctx, fn, &why_not)) {
            context_remark(ctx, next->at, "%s stays: %s", name, why_not);
            continue;
        }
        if (crowds_out_cache(ctx, next)) {
            context_remark(
                ctx, next->at,
                "%s stays: it would take the room of the cache, which the threads' loads of their own rows need", name);
            continue;
        }

        IrFunction *moved = move_array(ctx, arena, fn, next->variable);
        if (moved && context_offer(ctx, moved, arena_printf(arena, "move %s", name))) {
            context_remark(ctx, next->at, "%s moved to shared memory, a column for each of %u threads", name,
                           slab_columns(ctx));
            ir_free(fn == first ? NULL : fn);
            fn = moved;
        }
    }
    arena_free(arena);
}
