/* PTX names a new register for almost every value, and a row for each would not fit in the host's cache.
 * A linear scan lets values share a row. Lanes never touch each other's words, so one thread's liveness is enough. */
#include "agent/sim/decode/rows.h"

#include "agent/sim/flow.h"

#include <assert.h>

typedef struct {
    uint32_t first_op, last_op;
    Indices predecessors;
    uint32_t live_for, written_for; /* one more than the last row found live on entry, or written here */
} Run;

typedef struct {
    uint32_t begin, end; /* the first and last op at which it holds a value; begin > end if unused */
    Indices read_in;     /* runs that read it before they write it */
    Indices written_in;
    uint32_t first_reader; /* valid if `read_in` ever had a run */
    bool is_read;
    bool unset; /* live on entry to the routine */
    uint32_t row;
} Lifetime;

typedef struct {
    Arena *arena;
    Op *ops; /* the routine's; indices here count from its first */
    uint32_t op_count;
    VEC(Run) runs;
    Lifetime *lifetimes;
} Allocation;

static void find_runs(Allocation *allocation, uint32_t base)
{
    uint32_t *run_of = ARENA_ARRAY(allocation->arena, uint32_t, allocation->op_count);

    for (uint32_t i = 0, first = 0; i < allocation->op_count; i++) {
        run_of[i] = (uint32_t)allocation->runs.count;
        if (allocation->ops[i].ends_run) {
            VEC_PUSH(allocation->arena, allocation->runs, (Run){.first_op = first, .last_op = i});
            first = i + 1;
        }
    }
    for (uint32_t r = 0; r < allocation->runs.count; r++) {
        const Op *last = &allocation->ops[allocation->runs.items[r].last_op];
        if (last->next != NO_OP)
            VEC_PUSH(allocation->arena, allocation->runs.items[run_of[last->next - base]].predecessors, r);
        for (uint32_t t = 0; t < last->target_count; t++)
            VEC_PUSH(allocation->arena, allocation->runs.items[run_of[last->targets[t] - base]].predecessors, r);
    }
}

static void cover(Lifetime *lifetime, uint32_t op)
{
    lifetime->begin = MIN(lifetime->begin, op);
    lifetime->end = MAX(lifetime->end, op);
}

static bool ends_with(const Indices *runs, uint32_t run)
{
    return runs->count && runs->items[runs->count - 1] == run;
}

static void note_read(Allocation *allocation, Ref ref, uint32_t run, uint32_t op)
{
    if (ref_bank(ref) != BANK_REGISTERS)
        return;

    Lifetime *lifetime = &allocation->lifetimes[ref_index(ref)];
    cover(lifetime, op);
    lifetime->is_read = true;
    if (ends_with(&lifetime->written_in, run) || ends_with(&lifetime->read_in, run))
        return;
    if (!lifetime->read_in.count)
        lifetime->first_reader = op;
    VEC_PUSH(allocation->arena, lifetime->read_in, run);
}

static void note_uses(Allocation *allocation, uint32_t run, uint32_t first_temporary)
{
    for (uint32_t i = allocation->runs.items[run].first_op; i <= allocation->runs.items[run].last_op; i++) {
        const Op *op = &allocation->ops[i];
        if (op->guard.present)
            note_read(allocation, op->guard.row, run, i);
        for (unsigned k = 0; k < op->in_count; k++)
            note_read(allocation, op->in[k], run, i);
        for (unsigned k = 0; k < op->out_count; k++) {
            Lifetime *lifetime = &allocation->lifetimes[ref_index(op->out[k])];
            cover(lifetime, i);
            if ((!op->guard.present || ref_index(op->out[k]) >= first_temporary) &&
                !ends_with(&lifetime->written_in, run))
                VEC_PUSH(allocation->arena, lifetime->written_in, run);
        }
    }
}

/* Walks back from each read to the writes that can reach it. */
static void extend_lifetime(Allocation *allocation, uint32_t row)
{
    Lifetime *lifetime = &allocation->lifetimes[row];
    Run *runs = allocation->runs.items;
    Indices *work = &lifetime->read_in;

    assert(runs);
    VEC_FOR_EACH (run, lifetime->written_in)
        runs[*run].written_for = row + 1;
    while (work->count) {
        Run *run = &runs[work->items[--work->count]];
        if (run->live_for == row + 1)
            continue;
        run->live_for = row + 1;
        lifetime->unset |= run == runs;
        cover(lifetime, run->first_op);
        VEC_FOR_EACH (before, run->predecessors) {
            cover(lifetime, runs[*before].last_op);
            if (runs[*before].written_for != row + 1)
                VEC_PUSH(allocation->arena, *work, *before);
        }
    }
}

static void assign_rows(Allocation *allocation, Routine *routine, uint32_t count)
{
    Indices *beginning = ARENA_ARRAY(allocation->arena, Indices, allocation->op_count);
    Indices *ending = ARENA_ARRAY(allocation->arena, Indices, allocation->op_count), spare = {0};

    for (uint32_t i = 0; i < count; i++) {
        Lifetime *lifetime = &allocation->lifetimes[i];
        if (lifetime->begin > lifetime->end)
            continue;
        if (lifetime->unset)
            lifetime->row = routine->unset_rows++;
        else
            VEC_PUSH(allocation->arena, beginning[lifetime->begin], i);
        VEC_PUSH(allocation->arena, ending[lifetime->end], i);
    }
    routine->rows = routine->unset_rows;
    for (uint32_t op = 0; op < allocation->op_count; op++) {
        VEC_FOR_EACH (i, beginning[op])
            allocation->lifetimes[*i].row = spare.count ? spare.items[--spare.count] : routine->rows++;
        VEC_FOR_EACH (i, ending[op])
            VEC_PUSH(allocation->arena, spare, allocation->lifetimes[*i].row);
    }
}

static void describe_unset_rows(const Allocation *allocation, Program *program, Routine *routine, uint32_t count)
{
    const PtxFunction *function = routine->function;

    routine->unset = ARENA_ARRAY(program->arena, UnsetRow, routine->unset_rows);
    for (uint32_t i = 0; i < count; i++) {
        const Lifetime *lifetime = &allocation->lifetimes[i];
        PtxType type = i / 4 < function->registers.count ? function->registers.items[i / 4].type : TYPE_PRED;
        if (lifetime->unset)
            routine->unset[lifetime->row] =
                (UnsetRow){routine->first_op + lifetime->first_reader,
                           (uint32_t)low_bits(type == TYPE_PRED ? 32 : ptx_type_bits(type))};
    }
}

static void rename_refs(const Allocation *allocation, Ref *refs, unsigned count)
{
    for (Ref *ref = refs; ref < refs + count; ref++)
        if (ref_bank(*ref) == BANK_REGISTERS)
            *ref = ref_make(BANK_REGISTERS, allocation->lifetimes[ref_index(*ref)].row);
}

void sim_allocate_rows(Program *program, Routine *routine, uint32_t count, uint32_t first_temporary)
{
    Allocation allocation = {.arena = arena_new(),
                             .ops = program->ops.items + routine->first_op,
                             .op_count = routine->end_op - routine->first_op};

    allocation.lifetimes = ARENA_ARRAY(allocation.arena, Lifetime, count);
    for (uint32_t i = 0; i < count; i++)
        allocation.lifetimes[i].begin = UINT32_MAX;
    find_runs(&allocation, routine->first_op);
    for (uint32_t run = 0; run < allocation.runs.count; run++)
        note_uses(&allocation, run, first_temporary);
    for (uint32_t i = 0; i < count; i++)
        extend_lifetime(&allocation, i);
    assign_rows(&allocation, routine, count);
    describe_unset_rows(&allocation, program, routine, count);
    for (Op *op = allocation.ops; op < allocation.ops + allocation.op_count; op++) {
        for (unsigned k = 0; k < op->out_count; k++)
            op->result_is_used |= allocation.lifetimes[ref_index(op->out[k])].is_read;
        rename_refs(&allocation, op->in, op->in_count);
        rename_refs(&allocation, op->out, op->out_count);
        rename_refs(&allocation, &op->guard.row, op->guard.present);
    }
    arena_free(allocation.arena);
}
