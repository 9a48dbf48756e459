/* Each address is split into a part that all threads of a block share for good, and a part that is worked out for every
 * thread. The first must be the same in all accesses to the buffer. A thread counts as making every access, even one
 * that a branch keeps it from. */
#include "compiler/analysis/owners.h"

#include "compiler/analysis/reach.h"
#include "compiler/analysis/threads.h"
#include "compiler/analysis/uniformity.h"
#include "compiler/analysis/waits.h"

enum { MAX_CLAIMS = 1 << 19 };

typedef struct {
    int64_t offset;
    uint16_t bytes, thread;
} Claim;

typedef struct {
    Linears *linears;
    Threads threads;
    bool *is_common; /* by value id */
} Prover;

/* Whether all that orders accesses does so within the thread block. */
static bool keeps_to_block(const IrFunction *fn)
{
    FOR_ALL_INSTRS (instr, fn) {
        bool is_shared = ir_is_access(instr) && instr->form->space == SPACE_SHARED;

        if (instr->effects & (PTX_ORDERS | PTX_ASYNC) && !is_shared && !uniformity_is_full_barrier(instr) &&
            !ptx_has(instr->form, MOD_WARP))
            return false;
    }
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

/* Fills in a claim for each thread, and the part of the address that they share. */
static bool claim(Prover *p, const IrInstr *access, Claim *claims, Linear *common)
{
    Linear form = linear_of(p->linears, access->args[0]);

    for (unsigned t = 0; t < p->threads.count; t++)
        claims[t] = (Claim){(int64_t)((uint64_t)form.constant + (uint64_t)access->offset),
                            (uint16_t)ir_access_bytes(access), (uint16_t)t};
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        if (term->atom->def && p->is_common[term->atom->id]) {
            common->terms[common->count++] = *term;
            continue;
        }

        const uint64_t *values = threads_values(&p->threads, term->atom);
        if (!values)
            return false;
        for (unsigned t = 0; t < p->threads.count; t++) {
            uint64_t value = term->is_unsigned ? values[t] : (uint64_t)sign_extend(values[t], term->atom->bits);

            claims[t].offset = (int64_t)((uint64_t)claims[t].offset + value * (uint64_t)term->scale);
        }
    }
    return true;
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

static bool is_private(Prover *p, const Object *object)
{
    size_t threads = p->threads.count, count = object->accesses.count * threads;
    Claim *claims = count && count <= MAX_CLAIMS ? memory_new(count, sizeof(Claim)) : NULL;
    Linear first = {0};
    bool holds = claims;

    for (size_t i = 0; holds && i < object->accesses.count; i++) {
        Linear common = {0};

        holds = claim(p, object->accesses.items[i], claims + i * threads, &common);
        first = i ? first : common;
        holds = holds && linear_same_terms(&first, &common);
    }
    holds = holds && are_disjoint(claims, count);
    free(claims);
    return holds;
}

ObjectSet owners_find_private(const MemoryMap *memory, Linears *linears)
{
    const IrFunction *fn = memory->fn;
    ObjectSet unclear = 0, owned = 0;

    if (!fn->assumed.block.x || !keeps_to_block(fn))
        return 0;
    FOR_ALL_INSTRS (instr, fn) {
        const Object *target = ir_is_access(instr) ? memory_target(memory, instr->args[0]) : NULL;

        unclear |= reach_touched(memory, instr) & ~(target ? target->bit : 0);
    }

    Arena *arena = arena_new();
    Prover p = {linears, threads_new(arena, fn, fn->assumed.block), find_common(arena, fn)};
    ObjectSet changing = reach_find_changing(memory);
    VEC_FOR_EACH (object, memory->objects)
        if (object->variable->space == SPACE_PARAM && object->bit & changing & ~unclear && is_private(&p, object))
            owned |= object->bit;
    arena_free(arena);
    return owned;
}
