/* Alias-based optimisations of global loads and stores. */
#include "compiler/transform/buffers.h"

#include "compiler/analysis/linear.h"
#include "compiler/analysis/reach.h"
#include "compiler/ir/slots.h"
#include "compiler/transform/bytes.h"
#include "compiler/transform/simplify.h"

#include <string.h>

enum { MAX_DISTANCE = 1 << 23, MAX_LOOK_BACK = 256 };

static bool is_plain(const IrInstr *instr)
{
    return ir_is_plain_access(instr) && instr->form->space == SPACE_GLOBAL;
}

/* Loads of buffers that the kernel never writes become ld.global.nc, which ptxas may move past any store. */
static unsigned mark_read_only(IrFunction *fn)
{
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, fn);
    ObjectSet changing = reach_find_changing(&memory);
    unsigned count = 0;

    FOR_ALL_INSTRS (instr, fn) {
        const Object *object =
            instr->op == IR_LOAD && instr->effects && is_plain(instr) ? memory_target(&memory, instr->args[0]) : NULL;

        if (object && object->variable->space == SPACE_PARAM && !(object->bit & changing)) {
            const char *vector = instr->form->vector > 1 ? arena_printf(arena, ".v%u", instr->form->vector) : "";

            instr->form = unit_form(fn->unit, "ld.global%s.nc%s%s", ir_cache_hint(instr), vector,
                                    strrchr(instr->form->spelling, '.'));
            instr->effects = 0;
            count++;
        }
    }
    arena_free(arena);
    return count;
}

typedef struct {
    const IrInstr *access;
    Linear form;
} Anchor;

static bool rebase(IrInstr *access, const Linear *form, const Anchor *anchor)
{
    __int128 offset = (__int128)access->offset + form->constant - anchor->form.constant;

    if (!cfg_dominates(anchor->access->block, access->block) || anchor->access->block->loop != access->block->loop ||
        offset < -MAX_DISTANCE || offset >= MAX_DISTANCE)
        return false;
    access->args[0] = anchor->access->args[0];
    access->offset = (int64_t)offset;
    return true;
}

/* Accesses a constant distance apart come to share one address register, which is how the rest tells them. */
static void share_addresses(IrFunction *fn, PtxSpace space)
{
    Arena *arena = arena_new();
    Linears linears = linears_new(arena, fn, ranges_find(arena, fn));
    size_t capacity = (size_t)2 << (32 - __builtin_clz(fn->instr_count));
    Anchor **anchors = ARENA_ARRAY(arena, Anchor *, capacity);
    IrBlock **order = cfg_tree_order(fn, arena);

    for (size_t i = 0; i < fn->blocks.count; i++) {
        FOR_EACH_INSTR (instr, order[i]) {
            const IrValue *address = ir_is_access(instr) && instr->form->space == space ? instr->args[0] : NULL;

            if (!address || (address->bits != 64 && space != SPACE_SHARED))
                continue;

            Anchor own = {instr, linear_of(&linears, address)};
            size_t at = linear_hash_terms(&own.form) & (capacity - 1);
            while (anchors[at] && !linear_same_terms(&anchors[at]->form, &own.form))
                at = (at + 1) & (capacity - 1);
            if (!anchors[at] || !rebase(instr, &own.form, anchors[at]))
                anchors[at] = arena_copy(arena, &own, sizeof(own));
        }
    }
    arena_free(arena);
}

/* A scalar that fills its register, so that one access can stand for another. */
static bool is_whole_scalar(const IrInstr *instr)
{
    return ir_is_plain_access(instr) && instr->form->vector == 1 &&
           (instr->op == IR_LOAD ? instr->results[0] : instr->args[1])->bits == 8 * ir_element_bytes(instr);
}

static bool is_same_place(const IrInstr *a, const IrInstr *b)
{
    return is_whole_scalar(b) && a->form->space == b->form->space && a->args[0] == b->args[0] &&
           a->offset == b->offset && ir_element_bytes(a) == ir_element_bytes(b);
}

/* The nearest earlier access to the same place, if nothing between conflicts. */
static IrInstr *find_previous(const MemoryMap *memory, const IrInstr *access)
{
    IrInstr *earlier = access->previous;

    for (int distance = 0; earlier && distance < MAX_LOOK_BACK; distance++, earlier = earlier->previous) {
        if (is_same_place(access, earlier))
            return earlier;
        if (reach_conflicts(memory, access, earlier))
            break;
    }
    return NULL;
}

/* Within a block, drops loads of what is already known and stores that are overwritten. */
static unsigned drop_repeats(IrFunction *fn, PtxSpace space)
{
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, fn);
    unsigned count = 0;

    FOR_ALL_INSTRS (instr, fn) {
        IrInstr *earlier = instr->effects && is_whole_scalar(instr) && instr->form->space == space
                               ? find_previous(&memory, instr)
                               : NULL;

        if (earlier && instr->op == IR_LOAD)
            ir_replace(instr, earlier->op == IR_LOAD ? earlier->results[0] : earlier->args[1]);
        else if (earlier && earlier->op == IR_STORE)
            ir_remove(earlier);
        else
            continue;
        count++;
    }
    cfg_refresh(fn);
    ir_check(fn, "dropping repeated accesses");
    arena_free(arena);
    return count;
}

/* The store must run before every way out, so that the new one writes nothing that the loop would not have. */
static bool can_promote(const MemoryMap *memory, const IrLoop *loop, const IrInstr *store)
{
    if (store->op != IR_STORE || !is_plain(store) || !is_whole_scalar(store) || loop_defines(loop, store->args[0]))
        return false;
    FOR_EACH_IN (block, loop->blocks) {
        FOR_EACH_IN (succ, block->succs)
            if (!loop_contains(loop, succ) && !cfg_dominates(store->block, block))
                return false;
        FOR_EACH_INSTR (instr, block)
            if (!is_same_place(store, instr) && reach_conflicts(memory, store, instr))
                return false;
    }
    return true;
}

static void promote(IrFunction *fn, const IrLoop *loop, IrInstr store)
{
    unsigned bits = store.args[1]->bits, slot = slots_new(fn, bits);

    FOR_EACH_IN (pred, loop->header->preds) {
        if (!loop_contains(loop, pred)) {
            Builder b = build_before(fn, cfg_split_edge(fn, pred, loop->header)->last);

            slots_set(&b, slot,
                      build_load(&b, unit_form(fn->unit, "ld.global.b%u", bits), store.args[0], store.offset, bits)
                          ->results[0]);
        }
    }
    FOR_EACH_IN (block, loop->blocks) {
        FOR_EACH_INSTR (instr, block) {
            Builder b = build_before(fn, instr);

            if (instr->op == IR_LOAD && is_same_place(&store, instr)) {
                ir_replace(instr, slots_get(&b, slot));
            } else if (is_same_place(&store, instr)) {
                slots_set(&b, slot, instr->args[1]);
                ir_remove(instr);
            }
        }
        FOR_EACH_IN (succ, block->succs) {
            if (!loop_contains(loop, succ)) {
                Builder b = build_before(fn, cfg_split_edge(fn, block, succ)->last);

                build_store(&b, store.form, store.args[0], store.offset, (IrValue *[]){slots_get(&b, slot)});
            }
        }
    }
    slots_promote(fn);
    ir_check(fn, "promoting a location");
}

static bool promote_one(IrFunction *fn)
{
    Arena *arena = arena_new();
    MemoryMap memory = memory_find(arena, fn);
    const IrInstr *found = NULL;

    FOR_ALL_INSTRS (instr, fn)
        if (!found && instr->block->loop && can_promote(&memory, instr->block->loop, instr))
            found = instr;
    if (found)
        promote(fn, found->block->loop, *found);
    arena_free(arena);
    return found;
}

/* A location that a loop updates on every trip lives in a register while the loop runs. */
static unsigned promote_in_loops(IrFunction *fn)
{
    enum { MOST = 16 };
    unsigned count = 0;

    while (count < MOST && fn->loops.count && promote_one(fn))
        count++;
    return count;
}

BufferGains buffers_optimise(IrFunction *fn)
{
    BufferGains gains = {.read_only = mark_read_only(fn)};

    share_addresses(fn, SPACE_GLOBAL);
    simplify(fn);
    gains.saved = drop_repeats(fn, SPACE_GLOBAL);
    gains.saved += promote_in_loops(fn);
    gains.joined = buffers_vectorize(fn, SPACE_GLOBAL);
    if (gains.joined)
        bytes_reassemble(fn);
    simplify(fn);
    return gains;
}

void buffers_join_shared(IrFunction *fn)
{
    share_addresses(fn, SPACE_SHARED);
    drop_repeats(fn, SPACE_SHARED);
    buffers_vectorize(fn, SPACE_SHARED);
    simplify(fn);
}
