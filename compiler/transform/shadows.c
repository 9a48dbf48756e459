/* Every store to the array is worked out for every thread. A word is a thread's own if one address, the same function
 * of the thread's index in all stores that have it, is the only one that can reach the word. */
#include "compiler/transform/shadows.h"

#include "compiler/analysis/memory.h"
#include "compiler/analysis/threads.h"
#include "compiler/ir/slots.h"
#include "compiler/transform/simplify.h"

#include <string.h>

enum { MAX_ACCESSES = 1024, MAX_SHADOWS = 8, MAX_BYTES = 1 << 18 };

typedef struct {
    IrInstr *instr;
    const int64_t *offsets; /* by thread; NULL if unknown */
    bool is_done;
} Access;

typedef VEC(Access) Accesses;

typedef struct {
    IrFunction *fn;
    Threads threads;
    unsigned shadows, loads;
} Keeper;

static bool is_whole_word(const IrInstr *access)
{
    return access->form->vector == 1 && ir_element_bytes(access) >= 4 &&
           (access->op == IR_LOAD ? access->results[0] : access->args[1])->bits == 8 * ir_element_bytes(access);
}

static bool is_like(const Keeper *k, const Access *access, const Access *model)
{
    return access->offsets && is_whole_word(access->instr) &&
           ir_access_bytes(access->instr) == ir_access_bytes(model->instr) &&
           memcmp(access->offsets, model->offsets, k->threads.count * sizeof(int64_t)) == 0;
}

/* Whether any of its bytes was taken already. A thread whose offset is out of bounds cannot be running the access. */
static bool meets(const Keeper *k, const Access *access, bool *taken, bool takes)
{
    for (unsigned t = 0; t < k->threads.count; t++) {
        for (uint64_t at = (uint64_t)access->offsets[t], i = 0; i < ir_access_bytes(access->instr) && at < MAX_BYTES;
             i++, at++) {
            if (taken[at])
                return true;
            taken[at] = takes;
        }
    }
    return false;
}

static bool is_own(const Keeper *k, Accesses accesses, const Access *model)
{
    bool *taken = memory_new(MAX_BYTES, sizeof(bool)), holds = !meets(k, model, taken, true);

    VEC_FOR_EACH (other, accesses)
        holds = holds && (other->instr->op != IR_STORE || is_like(k, other, model) || !meets(k, other, taken, false));
    free(taken);
    return holds;
}

static void keep(Keeper *k, Accesses accesses, const Access *model)
{
    VEC(Access *) alike = {0};
    unsigned loads = 0;

    VEC_FOR_EACH (access, accesses) {
        if (!access->is_done && is_like(k, access, model)) {
            VEC_PUSH(k->threads.arena, alike, access);
            access->is_done = true;
            loads += access->instr->op == IR_LOAD;
        }
    }
    if (!loads || !is_own(k, accesses, model))
        return;

    unsigned slot = slots_new(k->fn, model->instr->args[1]->bits);
    VEC_FOR_EACH (item, alike) {
        IrInstr *instr = (*item)->instr;
        Builder b = build_before(k->fn, instr);

        if (instr->op == IR_LOAD)
            ir_replace(instr, slots_get(&b, slot));
        else
            slots_set(&b, slot, instr->args[1]);
    }
    k->shadows++;
    k->loads += loads;
}

/* Empty if some store may go anywhere. */
static Accesses list_accesses(Keeper *k, const Object *object)
{
    Accesses accesses = {0};

    if (object->space != SPACE_SHARED || object->escape || memory_find_special_access(object) ||
        object->accesses.count > MAX_ACCESSES)
        return accesses;
    VEC_FOR_EACH (instr, object->accesses) {
        Access access = {*instr, .offsets = threads_offsets(&k->threads, *instr)};

        if (!access.offsets && (*instr)->op == IR_STORE)
            return (Accesses){0};
        VEC_PUSH(k->threads.arena, accesses, access);
    }
    return accesses;
}

unsigned shadows_keep(IrFunction *fn)
{
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, fn);
    Keeper k = {fn, .threads = threads_new(arena, fn, fn->assumed.block)};
    Accesses *lists = ARENA_ARRAY(arena, Accesses, memory.objects.count);

    for (size_t i = 0; i < memory.objects.count; i++)
        lists[i] = list_accesses(&k, &memory.objects.items[i]);
    for (size_t i = 0; i < memory.objects.count; i++)
        VEC_FOR_EACH (access, lists[i])
            if (k.shadows < MAX_SHADOWS && !access->is_done && access->instr->op == IR_STORE &&
                is_whole_word(access->instr))
                keep(&k, lists[i], access);
    arena_free(arena);
    if (k.loads) {
        slots_promote(fn);
        ir_check(fn, "keeping shared words");
        simplify(fn);
    }
    return k.loads;
}
