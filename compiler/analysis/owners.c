/* Each address is split into a part that all threads of a block share, and a part that is worked out for every
 * thread. The first must be the same in all accesses to the buffer. */
#include "compiler/analysis/owners.h"

#include "compiler/analysis/reach.h"
#include "compiler/analysis/threads.h"
#include "compiler/analysis/uniformity.h"
#include "compiler/analysis/waits.h"

enum { MAX_CLAIMS = 1 << 19, MAX_DISTANCES = 4096, MAX_DEPTH = 4, MAX_SHIFT = 16, MAX_SPREAD = 1 << 30 };

typedef struct {
    int64_t offset;
    uint16_t bytes, thread;
} Claim;

typedef VEC(Claim) Claims;

struct Owners {
    const MemoryMap *memory;
    Linears *linears;
    Threads threads;
    bool *is_common; /* by value id */
    Waits waits;
    const int64_t *zeros;  /* one for each thread */
    const IrInstr *access; /* in hand */
    Arena *scratch;        /* lasts for one question */
    unsigned depth, distances;
};

static bool orders_block_only(const IrInstr *instr)
{
    if (ir_is_access(instr))
        return instr->form->space == SPACE_SHARED;
    if (ir_is_ptx(instr, OP_CP))
        return !ptx_has(instr->form, MOD_BULK) && !ptx_has(instr->form, MOD_MBARRIER);
    if (ir_is_ptx(instr, OP_MEMBAR) || ir_is_ptx(instr, OP_FENCE))
        return ptx_has(instr->form, MOD_CTA);
    return uniformity_is_full_barrier(instr) || ptx_has(instr->form, MOD_WARP);
}

static bool keeps_to_block(const IrFunction *fn)
{
    FOR_ALL_INSTRS (instr, fn)
        if (instr->effects & (PTX_ORDERS | PTX_ASYNC) && !orders_block_only(instr))
            return false;
    return !waits_outside(fn).hears_others;
}

static bool *find_common(Arena *arena, const IrFunction *fn)
{
    bool *is_common = ARENA_ARRAY(arena, bool, fn->value_count);

    FOR_ALL_INSTRS (instr, fn) {
        bool common = instr->op == IR_SPECIAL ? instr->index >= SREG_NTID_X && instr->index <= SREG_NCTAID_Z
                                              : ir_is_arithmetic(instr->op) || instr->op == IR_CVTA ||
                                                    (instr->op == IR_LOAD && !instr->effects);

        for (unsigned i = 0; i < instr->arg_count; i++)
            common &= instr->args[i]->def ? is_common[instr->args[i]->id] : instr->args[i]->kind != VALUE_UNDEFINED;
        for (unsigned i = 0; i < instr->result_count; i++)
            is_common[instr->results[i]->id] = common;
    }
    return is_common;
}

static bool is_common(const Owners *owners, const IrValue *value)
{
    return value->def ? owners->is_common[value->id] : value->kind != VALUE_UNDEFINED;
}

static int64_t *new_column(const Owners *owners)
{
    return ARENA_ARRAY(owners->scratch, int64_t, owners->threads.count);
}

static int64_t *split_form(Owners *owners, Linear form, Linear *common);

/* A counter with a common step, in a loop that the threads go through together, differs between them as its start
 * does. Threads in different trips are not ordered by anything, so they cannot touch the same byte. */
static int64_t *split_counter(Owners *owners, const IrInstr *phi)
{
    const IrLoop *loop = phi->block->loop;

    if (!loop || loop->header != phi->block || phi->arg_count != 2 || !loop_contains(loop, owners->access->block) ||
        owners->waits.stagger || !owners->waits.agreed[phi->block->id])
        return NULL;

    unsigned back = loop_contains(loop, phi->block->preds.items[1]);
    const IrInstr *step = ir_defined_by(phi->args[back], IR_ADD);
    if (!step || step->args[0] != phi->results[0] || !is_common(owners, step->args[1]))
        return NULL;
    return split_form(owners, linear_of(owners->linears, phi->args[!back]), &(Linear){0});
}

/* As in the number of a warp in the grid: the common part has none of the bits that are shifted out. */
static int64_t *split_shift(Owners *owners, const IrInstr *shift)
{
    Linear common = {0};
    uint64_t count = ir_is_constant(shift->args[1]) ? shift->args[1]->constant : UINT64_MAX;
    int64_t *own = count < MAX_SHIFT && range_is_natural(ranges_of(owners->linears->ranges, shift->args[0]))
                       ? split_form(owners, linear_of(owners->linears, shift->args[0]), &common)
                       : NULL;

    for (unsigned i = 0; own && i < common.count; i++)
        if ((uint64_t)common.terms[i].scale & low_mask((unsigned)count))
            return NULL;
    for (unsigned t = 0; own && t < owners->threads.count; t++) {
        if (own[t] < 0 || own[t] >= MAX_SPREAD)
            return NULL;
        own[t] >>= count;
    }
    return own;
}

/* What each thread adds to a part of the atom that all share. Between small natural numbers nothing wraps. */
static const int64_t *split_atom(Owners *owners, const IrValue *atom)
{
    const int64_t *own = NULL;

    if (is_common(owners, atom))
        return owners->zeros;
    if (++owners->depth < MAX_DEPTH && atom->def)
        own = atom->def->op == IR_PHI   ? split_counter(owners, atom->def)
              : atom->def->op == IR_SHR ? split_shift(owners, atom->def)
                                        : NULL;
    owners->depth--;

    bool is_natural = atom->bits == 64 || range_is_natural(ranges_of(owners->linears->ranges, atom));
    for (unsigned t = 0; own && t < owners->threads.count; t++)
        if (own[t] < 0 || own[t] >= MAX_SPREAD || (own[t] != own[0] && !is_natural))
            return NULL;
    return own;
}

/* Each thread's own part of the form; NULL if it cannot be told. `common` gets the terms that have a shared part. */
static int64_t *split_form(Owners *owners, Linear form, Linear *common)
{
    int64_t *sums = new_column(owners);

    for (unsigned t = 0; t < owners->threads.count; t++)
        sums[t] = form.constant;
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        const uint64_t *values = is_common(owners, term->atom) ? NULL : threads_values(&owners->threads, term->atom);
        const int64_t *own = values ? NULL : split_atom(owners, term->atom);

        if (!values && !own)
            return NULL;
        if (own)
            common->terms[common->count++] = *term;
        for (unsigned t = 0; t < owners->threads.count; t++) {
            uint64_t value = own                 ? (uint64_t)own[t]
                             : term->is_unsigned ? values[t]
                                                 : (uint64_t)sign_extend(values[t], term->atom->bits);

            sums[t] = (int64_t)((uint64_t)sums[t] + value * (uint64_t)term->scale);
        }
    }
    return sums;
}

static const int64_t *split_access(Owners *owners, const IrInstr *access, Linear *common)
{
    Linear form = linear_of(owners->linears, access->args[0]);

    owners->access = access;
    form.constant = (int64_t)((uint64_t)form.constant + (uint64_t)access->offset);
    return split_form(owners, form, common);
}

/* Adds a claim for each thread that may make the access, and gives the part of the address that they share. */
static bool claim(Owners *owners, const IrInstr *access, Claims *claims, Linear *common)
{
    owners->scratch = arena_new();

    const int64_t *own = split_access(owners, access, common);
    const bool *runs = threads_find_runners(&owners->threads, owners->scratch, access->block);
    bool is_known = own;
    for (unsigned t = 0; own && t < owners->threads.count; t++)
        if (runs[t])
            VEC_PUSH(NULL, *claims, (Claim){own[t], (uint16_t)ir_access_bytes(access), (uint16_t)t});
    arena_free(owners->scratch);
    return is_known;
}

static int by_offset(const void *a, const void *b)
{
    int64_t x = ((const Claim *)a)->offset, y = ((const Claim *)b)->offset;

    return (x > y) - (x < y);
}

static bool are_disjoint(Claim *claims, size_t count)
{
    __int128 end = 0;

    qsort(claims, count, sizeof(Claim), by_offset);
    for (size_t i = 0; i < count; i++) {
        if (i && claims[i].offset < end && claims[i].thread != claims[i - 1].thread)
            return false;
        end = MAX(i ? end : claims[i].offset, (__int128)claims[i].offset + claims[i].bytes);
    }
    return true;
}

static bool is_private(Owners *owners, const Object *object)
{
    Claims claims = {0};
    Linear first = {0};
    bool holds = object->accesses.count * owners->threads.count <= MAX_CLAIMS;

    for (size_t i = 0; holds && i < object->accesses.count; i++) {
        Linear common = {0};

        holds = claim(owners, object->accesses.items[i], &claims, &common);
        first = i ? first : common;
        holds = holds && linear_same_terms(&first, &common);
    }
    holds = holds && claims.count && are_disjoint(claims.items, claims.count);
    VEC_FREE(claims);
    return holds;
}

Owners *owners_new(Arena *arena, const MemoryMap *memory, Linears *linears)
{
    const IrFunction *fn = memory->fn;
    Owners *owners = ARENA_NEW(arena, Owners);

    *owners = (Owners){memory, linears, threads_new(arena, fn, fn->assumed.block), find_common(arena, fn),
                       .waits = waits_find(arena, fn)};
    owners->zeros = ARENA_ARRAY(arena, int64_t, owners->threads.count);
    return owners;
}

ObjectSet owners_find_private(Owners *owners)
{
    const MemoryMap *memory = owners->memory;
    ObjectSet unclear = 0, owned = 0, changing = reach_find_changing(memory);

    if (!owners->threads.count || !keeps_to_block(memory->fn))
        return 0;
    FOR_ALL_INSTRS (instr, memory->fn) {
        const Object *target = ir_is_access(instr) ? memory_target(memory, instr->args[0]) : NULL;

        unclear |= reach_touched(memory, instr) & ~(target ? target->bit : 0);
    }
    VEC_FOR_EACH (object, memory->objects)
        if (object->variable->space == SPACE_PARAM && object->bit & changing & ~unclear && is_private(owners, object))
            owned |= object->bit;
    return owned;
}

bool owners_distance(Owners *owners, const IrInstr *access, const IrInstr *other, int64_t *low, int64_t *high)
{
    if (!owners->threads.count || owners->distances++ >= MAX_DISTANCES)
        return false;
    owners->scratch = arena_new();

    Linear common = {0}, others_common = {0};
    const int64_t *own = split_access(owners, access, &common), *others = split_access(owners, other, &others_common);
    bool is_known = own && others && linear_same_terms(&common, &others_common);
    const bool *runs = is_known ? threads_find_runners(&owners->threads, owners->scratch, other->block) : NULL;
    *low = INT64_MAX;
    *high = INT64_MIN;
    for (unsigned t = 0; is_known && t < owners->threads.count; t++) {
        int64_t distance = (int64_t)((uint64_t)own[t] - (uint64_t)others[t]);

        *low = runs[t] ? MIN(*low, distance) : *low;
        *high = runs[t] ? MAX(*high, distance) : *high;
    }
    arena_free(owners->scratch);
    return is_known;
}
