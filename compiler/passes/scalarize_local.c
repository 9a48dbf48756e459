/* scalarize-local: local arrays and structs become registers.
 *
 * It takes turns at two things. It moves into registers the bytes that no computed index can reach, so that one indexed
 * member does not hold a whole struct on the stack. And it unrolls the loops, and folds the constant tables, that the
 * remaining indices are made from. Unrolling that frees nothing in the end is thrown away. */
#include "compiler/analysis/indices.h"
#include "compiler/context/tables.h"
#include "compiler/ir/slots.h"
#include "compiler/passes/passes.h"
#include "compiler/transform/buffers.h"
#include "compiler/transform/frames.h"
#include "compiler/transform/inline.h"
#include "compiler/transform/simplify.h"
#include "compiler/transform/unfold.h"
#include "compiler/transform/unroll.h"

#include <string.h>

enum {
    MAX_ROUNDS = 10,
    MAX_GUESSES = 3,
    MAX_NESTING = 4,
    MAX_WORDS = 256,
    TRIAL_VISITS = 32,       /* of each instruction, in a trial on a copy */
    MAX_DATA_CHOICES = 4,    /* an index from data selects among at most this many registers */
    MAX_BRANCH_CHOICES = 32, /* and so may one that branches chose from constants, as at an unrolled early exit */
};

static const UnrollLimits limits = {.trips = 1024, .size = 12000, .total = 24000};

typedef struct {
    PassContext *ctx;
    Arena *arena; /* lasts until the next analysis */
    IrFunction *fn;
    Ranges *ranges;
    MemoryMap memory;
    bool trusts_all_tables;            /* to find out whether a missing const is all that stands in the way */
    PtxVariable *doubted;              /* a table that an index needs, and that the host may rewrite */
    const char *doubted_at, *first_at; /* places, which outlive the copies */
    bool has_unfolded;
    unsigned words, loops;
} Scalarizer;

static void analyse(Scalarizer *s)
{
    arena_free(s->arena);
    s->arena = arena_new();
    s->ranges = ranges_find(s->arena, s->fn);
    s->memory = memory_find(s->arena, s->fn);
}

static void release(const Scalarizer *s)
{
    arena_free(s->arena);
    ir_free(s->fn);
}

static bool is_candidate(const Scalarizer *s, const Object *object)
{
    return frames_is_tractable(object) && !memory_is_trig_scratch(&s->memory, object);
}

/* `pinned` has a flag for each byte that must stay in memory. Returns whether any was new. */
static bool pin(const Object *object, const Placed *placed, bool *pinned)
{
    size_t length = (size_t)(frames_end(object, placed) - placed->offset);
    bool is_new = memchr(pinned + placed->offset, false, length) != NULL;

    memset(pinned + placed->offset, true, length);
    return is_new;
}

static bool touches_pinned(const Object *object, const Placed *placed, const bool *pinned)
{
    return memchr(pinned + placed->offset, true, (size_t)(frames_end(object, placed) - placed->offset));
}

/* The accesses at fixed offsets that touch nothing pinned. One that touches some of it pins the rest of itself. */
static PlacedList find_free(Arena *arena, const Ranges *ranges, const Object *object, bool *pinned)
{
    PlacedList fixed = {0};

    VEC_FOR_EACH (access, object->accesses) {
        Placed placed = frames_place(ranges, object, *access);

        if (placed.choices == 1)
            VEC_PUSH(arena, fixed, placed);
    }
    for (size_t i = 0; i < fixed.count;) {
        if (!touches_pinned(object, &fixed.items[i], pinned)) {
            i++;
            continue;
        }
        bool grew = pin(object, &fixed.items[i], pinned);

        fixed.items[i] = fixed.items[--fixed.count];
        i = grew ? 0 : i;
    }
    return fixed;
}

static bool can_select(Scalarizer *s, const Placed *placed)
{
    if (placed->stride < ir_element_bytes(placed->instr) || placed->choices > MAX_BRANCH_CHOICES)
        return false;

    Index index = index_of(s->arena, &s->memory, placed->instr);
    return placed->choices <= MAX_DATA_CHOICES ||
           (!index.data && !index.thread && !index.loops.count && !index.tables.count);
}

static unsigned free_whole(Scalarizer *s, const Object *object, bool may_select)
{
    PlacedList accesses = {0};
    bool is_read = false, all_fit = true;

    VEC_FOR_EACH (access, object->accesses) {
        Placed placed = frames_place(s->ranges, object, *access);

        is_read |= (*access)->op == IR_LOAD;
        all_fit = all_fit && (placed.choices == 1 || (may_select && can_select(s, &placed)));
        VEC_PUSH(s->arena, accesses, placed);
    }

    unsigned words = is_read && all_fit ? cells_count_words(&accesses) : 0;
    if (is_read && (!all_fit || words > MAX_WORDS))
        return 0;
    cells_detach(s->fn, &s->memory, object);
    for (size_t i = 0; !is_read && i < accesses.count; i++)
        ir_remove(accesses.items[i].instr);
    if (is_read)
        cells_replace(s->fn, &accesses);
    return MAX(words, 1);
}

/* Returns the words that went into registers. */
static unsigned free_some(Scalarizer *s, bool may_select)
{
    unsigned words = 0;

    VEC_FOR_EACH (object, s->memory.objects)
        words += is_candidate(s, object) ? free_whole(s, object, may_select) : 0;
    if (words)
        slots_promote(s->fn);
    return words;
}

static bool trust_tables(Scalarizer *s, const Index *index, const IrInstr *access)
{
    VEC_FOR_EACH (table, index->tables) {
        if (!tables_only_host_may_write(s->ctx, &s->memory, *table))
            return false;
        if (!s->trusts_all_tables && !hint_host_keeps(s->ctx, *table)) {
            s->doubted = *table;
            s->doubted_at = context_place(s->ctx, access);
            return false;
        }
    }
    return true;
}

/* Unrolling is of no use to an access if an index from data holds all the same bytes in memory. */
static void want_loops_of(Scalarizer *s, const Object *object, bool *wanted)
{
    bool *pinned = ARENA_ARRAY(s->arena, bool, object->variable->size);

    for (int second = 0; second < 2; second++) {
        VEC_FOR_EACH (access, object->accesses) {
            Placed placed = frames_place(s->ranges, object, *access);

            if (placed.choices == 1)
                continue;

            Index index = index_of(s->arena, &s->memory, *access);
            if (!second && (index.data || index.thread) && placed.choices > MAX_DATA_CHOICES)
                pin(object, &placed, pinned);
            if (!second || index.data || index.thread || touches_pinned(object, &placed, pinned) ||
                !trust_tables(s, &index, *access))
                continue;
            VEC_FOR_EACH (table, index.tables)
                assume_table(s->ctx, s->fn, *table);
            VEC_FOR_EACH (loop, index.loops)
                wanted[(*loop)->id] = true;
        }
    }
}

/* Returns whether some index may have become constant. */
static bool fix_indices(Scalarizer *s)
{
    bool *wanted = ARENA_ARRAY(s->arena, bool, s->fn->loops.count);
    size_t tables = s->fn->assumed.tables.count;

    VEC_FOR_EACH (object, s->memory.objects)
        if (is_candidate(s, object))
            want_loops_of(s, object, wanted);
    if (s->fn->assumed.tables.count > tables) {
        simplify(s->fn);
        return true;
    }

    unsigned unrolled = unroll_loops(s->fn, s->ranges, wanted, limits);
    s->loops += unrolled;
    return unrolled;
}

/* The front end joins the stores that initialise a struct, without regard for where its members end. */
static void break_up_straddlers(Scalarizer *s, const PtxVariable *variable, const bool *pinned)
{
    const Object *object = memory_object(&s->memory, variable);
    bool changed = false;

    VEC_FOR_EACH (access, object->accesses) {
        Placed placed = frames_place(s->ranges, object, *access);

        if (placed.choices == 1 && touches_pinned(object, &placed, pinned) &&
            memchr(pinned + placed.offset, false, ir_access_bytes(*access))) {
            frames_break_up(s->fn, *access);
            changed = true;
        }
    }
    if (changed) {
        cfg_refresh(s->fn);
        analyse(s);
    }
}

/* A struct's index is often another of its members, and is bounded, or made constant by unrolling, only once that
 * member is a register. So this supposes that all unpinned bytes are, and then checks that no access left can reach
 * them. If none can, the two programs agree step by step and the supposition was true. Else more is pinned. */
static unsigned free_unpinned(Scalarizer *trial, PtxVariable *variable, bool may_unroll, bool *pinned, bool *grew)
{
    analyse(trial);
    break_up_straddlers(trial, variable, pinned);

    PlacedList free_accesses = find_free(trial->arena, trial->ranges, memory_object(&trial->memory, variable), pinned);
    unsigned words = cells_count_words(&free_accesses);
    *grew = false;
    if (!words || words > MAX_WORDS)
        return 0;
    cells_replace(trial->fn, &free_accesses);
    slots_promote(trial->fn);
    simplify_basic(trial->fn);
    analyse(trial);
    for (int round = 0; may_unroll && round < MAX_NESTING && fix_indices(trial); round++)
        analyse(trial);

    const Object *rest = memory_object(&trial->memory, variable);
    if (rest && !frames_is_tractable(rest))
        return 0;
    if (rest)
        frames_sharpen(trial->fn, trial->ranges, rest);
    for (size_t i = 0; rest && i < rest->accesses.count; i++) {
        Placed placed = frames_place(trial->ranges, rest, rest->accesses.items[i]);

        *grew |= pin(rest, &placed, pinned);
    }
    return *grew ? 0 : words;
}

/* Goes on with the copy if it freed something. */
static unsigned try_on_copy(Scalarizer *s, PtxVariable *variable, bool may_unroll, bool *pinned, bool *grew)
{
    Scalarizer trial = *s;

    s->fn->unit->effort += (uint64_t)TRIAL_VISITS * s->fn->instr_count;
    trial.arena = NULL;
    trial.fn = ir_clone(s->fn);

    unsigned words = free_unpinned(&trial, variable, may_unroll, pinned, grew);
    release(words ? s : &trial);
    if (words)
        *s = trial;
    return words;
}

/* Whether an index is read from the object itself. */
static bool indexes_itself(Scalarizer *s, const Object *object)
{
    VEC_FOR_EACH (access, object->accesses) {
        const IrInstr *data = index_of(s->arena, &s->memory, *access).data;

        if (data && data->op == IR_LOAD && memory_target(&s->memory, data->args[0]) == object)
            return true;
    }
    return false;
}

static unsigned free_members(Scalarizer *s)
{
    VEC_FOR_EACH (object, s->memory.objects) {
        if (s->fn->unit->effort >= MOST_EFFORT || !is_candidate(s, object) || !indexes_itself(s, object))
            continue;
        for (int may_unroll = 0; may_unroll < 2; may_unroll++) {
            bool *pinned = ARENA_ARRAY(s->arena, bool, object->variable->size), grew = true;
            unsigned words = 0;

            for (int guess = 0; grew && guess < MAX_GUESSES && s->fn->unit->effort < MOST_EFFORT; guess++)
                words = try_on_copy(s, object->variable, may_unroll, pinned, &grew);
            if (words)
                return words;
        }
    }
    return 0;
}

/* For indices that follow from counters in memory, or only through nested loops. Once is enough. */
static bool unfold(Scalarizer *s)
{
    IrFunction *unfolded = s->has_unfolded ? NULL : unfold_loops(s->fn, UNFOLD_FOR_ACCESSES, &s->loops);

    s->has_unfolded = true;
    if (unfolded) {
        ir_free(s->fn);
        s->fn = unfolded;
    }
    return unfolded;
}

/* The function as it was when something was last freed; NULL if nothing was, or if only the count is wanted. It frees
 * s->fn. */
static IrFunction *scalarize(Scalarizer *s)
{
    IrFunction *best = NULL;
    unsigned loops = 0;

    for (int round = 0; round < MAX_ROUNDS; round++) {
        frames_split(s->fn);
        analyse(s);
        VEC_FOR_EACH (object, s->memory.objects)
            if (!s->first_at && is_candidate(s, object) && object->accesses.count)
                s->first_at = context_place(s->ctx, object->accesses.items[0]);

        unsigned words = free_some(s, false);
        words = words ? words : free_members(s);
        if (!words && (fix_indices(s) || unfold(s)))
            continue;
        words = words ? words : free_some(s, true);
        if (!words)
            break;
        simplify(s->fn);
        s->words += words;
        loops = s->loops;
        ir_free(best);
        best = s->trusts_all_tables ? NULL : ir_clone(s->fn);
    }
    s->loops = loops;
    release(s);
    return best;
}

static void blame_missing_const(const Scalarizer *s)
{
    PassContext *ctx = s->ctx;
    Scalarizer bold = {ctx, .fn = inline_for(ctx->current.fn, SPACE_LOCAL), .trusts_all_tables = true};

    if (bold.fn)
        scalarize(&bold);
    if (bold.words > s->words)
        context_remark(
            ctx, NULL,
            "%s: an array stays in local memory only because the host may rewrite the table %s; declare that const, "
            "or mark it frozen",
            s->doubted_at, context_variable_name(ctx, s->doubted));
}

void pass_scalarize_local(PassContext *ctx)
{
    IrFunction *fn = inline_for(ctx->current.fn, SPACE_LOCAL);

    if (!fn) {
        context_remark(ctx, NULL, "nothing to do: there is no local array");
        return;
    }

    Scalarizer s = {ctx, .fn = fn};
    s.fn = scalarize(&s);
    if (s.fn) {
        frames_split(s.fn);
        if (s.loops && s.fn->assumed.buffers.count)
            buffers_optimise(s.fn);
        if (context_offer(ctx, s.fn, "move local arrays into registers"))
            context_remark(ctx, NULL, "%s: %u bytes of local memory became registers; %u loops were unrolled for it",
                           s.first_at, 4 * s.words, s.loops);
    } else {
        context_remark(ctx, NULL, "declined: every local array escapes, or has an index that cannot be made constant");
    }
    if (ctx->current.fn->unit->effort >= MOST_EFFORT)
        context_remark(ctx, NULL, "the kernel is too long to try every way of splitting its structs");
    else if (s.doubted)
        blame_missing_const(&s);
}
