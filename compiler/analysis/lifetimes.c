/* Barrier intervals, and three data flows over them: what is read later, what was written earlier, what is in flight.
 */
#include "compiler/analysis/lifetimes.h"

#include "compiler/analysis/threads.h"

typedef struct {
    ObjectSet issued, committed;
} Copies;

typedef struct Interval {
    const IrInstr *first;
    ObjectSet touched, written; /* within it */
    ObjectSet needed, held;     /* at its start */
    ObjectSet in_flight;
    VEC(struct Interval *) next;
} Interval;

typedef struct {
    const Lifetimes *in;
    const IrFunction *fn;
    Arena *arena;
    VEC(Interval *) intervals;
    Interval **after; /* by a barrier's position */
    ObjectSet never_done;
} Flow;

static ObjectSet touched_if(const Flow *flow, const IrInstr *instr, unsigned effect)
{
    return instr->effects & effect ? memory_touched(flow->in->memory, instr) : 0;
}

static Interval *add_interval(Flow *flow, const IrInstr *first)
{
    Interval *interval = ARENA_NEW(flow->arena, Interval);

    interval->first = first;
    VEC_PUSH(flow->arena, flow->intervals, interval);
    return interval;
}

/* `visitor` tells by block id which interval has been through. */
static void explore(Flow *flow, Interval *interval, const Interval **visitor)
{
    VEC(const IrInstr *) work = {0};

    VEC_PUSH(NULL, work, interval->first);
    while (work.count) {
        const IrInstr *instr = work.items[--work.count];
        const IrBlock *block = instr->block;

        for (; instr && !flow->after[instr->position]; instr = instr->next) {
            interval->touched |= touched_if(flow, instr, PTX_MEMORY);
            interval->written |= touched_if(flow, instr, PTX_WRITES);
        }
        if (instr) {
            VEC_PUSH(flow->arena, interval->next, flow->after[instr->position]);
            continue;
        }
        FOR_EACH_IN (succ, block->succs) {
            if (visitor[succ->id] != interval)
                VEC_PUSH(NULL, work, succ->first);
            visitor[succ->id] = interval;
        }
    }
    VEC_FREE(work);
}

static void find_needed(Flow *flow)
{
    ObjectSet *at_start = ARENA_ARRAY(flow->arena, ObjectSet, flow->fn->blocks.count);

    for (bool changed = true; changed;) {
        changed = false;
        for (size_t id = flow->fn->blocks.count; id-- > 0;) {
            const IrBlock *block = flow->fn->blocks.items[id];
            ObjectSet needed = 0;

            FOR_EACH_IN (succ, block->succs)
                needed |= at_start[succ->id];
            for (const IrInstr *instr = block->last; instr; instr = instr->previous) {
                if (flow->after[instr->position])
                    flow->after[instr->position]->needed = needed;
                needed &= ~(flow->in->refills ? flow->in->refills[instr->position] : 0);
                needed |= touched_if(flow, instr, PTX_READS);
            }
            changed |= needed != at_start[id];
            at_start[id] = needed;
        }
    }
}

/* This goes by intervals and not by paths, since a thread may write for the others and then exit. */
static void find_held(Flow *flow)
{
    for (bool changed = true; changed;) {
        changed = false;
        VEC_FOR_EACH (interval, flow->intervals) {
            VEC_FOR_EACH (next, (*interval)->next) {
                ObjectSet held = (*next)->held | (*interval)->held | (*interval)->written;

                changed |= held != (*next)->held;
                (*next)->held = held;
            }
        }
    }
}

static Copies step_copies(const Flow *flow, const IrInstr *instr, Copies copies)
{
    if (!ir_is_ptx(instr, OP_CP) || ptx_has(instr->form, MOD_BULK))
        return copies;
    if (ptx_has(instr->form, MOD_WAIT_ALL))
        return (Copies){0};
    if (ptx_has(instr->form, MOD_COMMIT_GROUP))
        return (Copies){0, copies.issued | copies.committed};
    if (!ptx_has(instr->form, MOD_WAIT_GROUP))
        return (Copies){copies.issued | memory_touched(flow->in->memory, instr), copies.committed};

    const PtxOperand *left = instr->source->operand_count == 1 ? instr->source->operands : NULL;
    return (Copies){copies.issued, left && left->kind == OPERAND_INTEGER && left->bits == 0 ? 0 : copies.committed};
}

static void find_in_flight(Flow *flow)
{
    Copies *at_end = ARENA_ARRAY(flow->arena, Copies, flow->fn->blocks.count);

    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH_IN (block, flow->fn->blocks) {
            Copies copies = {0}, *end = &at_end[block->id];

            FOR_EACH_IN (pred, block->preds)
                copies =
                    (Copies){copies.issued | at_end[pred->id].issued, copies.committed | at_end[pred->id].committed};
            FOR_EACH_INSTR (instr, block) {
                copies = step_copies(flow, instr, copies);
                if (flow->after[instr->position])
                    flow->after[instr->position]->in_flight = copies.issued | copies.committed;
            }
            flow->never_done |= block->succs.count ? 0 : copies.issued | copies.committed;
            changed |= copies.issued != end->issued || copies.committed != end->committed;
            *end = copies;
        }
    }
}

void lifetimes_find_conflicts(const Lifetimes *lifetimes, ObjectSet conflicts[MAX_OBJECTS])
{
    const IrFunction *fn = lifetimes->memory->fn;
    Arena *arena = arena_new();
    Flow flow = {lifetimes, fn, arena, .after = ARENA_ARRAY(arena, Interval *, fn->instr_count)};
    const Interval **visitor = ARENA_ARRAY(arena, const Interval *, fn->blocks.count);

    add_interval(&flow, fn->blocks.items[0]->first);
    FOR_ALL_INSTRS (instr, fn)
        if (waits_is_in_step(lifetimes->waits, instr))
            flow.after[instr->position] = add_interval(&flow, instr->next);
    VEC_FOR_EACH (interval, flow.intervals)
        explore(&flow, *interval, visitor);
    find_needed(&flow);
    find_held(&flow);
    find_in_flight(&flow);
    for (unsigned i = 0; i < MAX_OBJECTS; i++) {
        conflicts[i] = 0;
        VEC_FOR_EACH (item, flow.intervals) {
            const Interval *interval = *item;
            ObjectSet occupied =
                interval->touched | (interval->needed & interval->held) | interval->in_flight | flow.never_done;

            conflicts[i] |= occupied >> i & 1 ? occupied : 0;
        }
    }
    arena_free(arena);
}

/* Marks the bytes that the threads write, and returns how many are new. */
static uint64_t cover(Threads *threads, const IrInstr *store, bool *written, uint64_t size)
{
    const int64_t *offsets = threads_offsets(threads, store);
    uint64_t fresh = 0;

    for (unsigned t = 0; offsets && t < threads->count; t++) {
        for (uint64_t at = (uint64_t)offsets[t], i = 0; i < ir_access_bytes(store) && at < size; i++, at++) {
            fresh += !written[at];
            written[at] = true;
        }
    }
    return fresh;
}

static bool ends_run(const IrInstr *previous, const IrInstr *access)
{
    if (previous->block != access->block || access->op != IR_STORE)
        return true;
    for (const IrInstr *between = previous; between != access; between = between->next)
        if (between->effects & PTX_ORDERS)
            return true;
    return false;
}

/* How many bytes some store may write: a thread's slot may have padding, and the array room for a larger block. */
static uint64_t count_used(const Object *object, Threads *threads)
{
    uint64_t size = object->variable->size, used = 0;
    bool *written = memory_new(size, sizeof(bool));

    VEC_FOR_EACH (access, object->accesses)
        if ((*access)->op == IR_STORE && used < size)
            used = threads_offsets(threads, *access) ? used + cover(threads, *access, written, size) : size;
    free(written);
    return used;
}

/* A run of stores, with no read or barrier among them, that all threads execute and that leaves no used byte out. */
static void find_refills_of(const Object *object, Threads *threads, const bool *certain, ObjectSet *refills)
{
    const IrInstrs *accesses = &object->accesses;
    uint64_t size = object->variable->size, used = count_used(object, threads);

    for (size_t first = 0, end; first < accesses->count; first = end) {
        const IrInstr *start = accesses->items[first];

        end = first + 1;
        if (start->op != IR_STORE || !certain[start->block->id])
            continue;

        bool *written = memory_new(size, sizeof(bool));
        uint64_t covered = cover(threads, start, written, size);
        for (; end < accesses->count && !ends_run(accesses->items[end - 1], accesses->items[end]); end++)
            covered += cover(threads, accesses->items[end], written, size);
        refills[start->position] |= covered == used ? object->bit : 0;
        free(written);
    }
}

ObjectSet *lifetimes_find_refills(Arena *arena, const MemoryMap *memory, const Waits *waits)
{
    ObjectSet *refills = ARENA_ARRAY(arena, ObjectSet, memory->fn->instr_count);
    Threads threads = threads_new(arena, memory->fn, memory->fn->assumed.block);

    /* A thread that is ahead of the others could still read what they have yet to overwrite. */
    VEC_FOR_EACH (object, memory->objects)
        if (!waits->stagger && object->space == SPACE_SHARED && object->variable->size &&
            object->variable->size <= MAX_STATIC_SHARED_BYTES && !object->escape && !memory_find_special_access(object))
            find_refills_of(object, &threads, waits->certain, refills);
    return refills;
}
