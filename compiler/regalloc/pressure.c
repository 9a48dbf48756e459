/* Live intervals, and the registers that they add up to at each instruction. */
#include "compiler/regalloc/allocate.h"

/* Parameters, constants at a fixed address and the launch's dimensions are operands from the constant bank. */
static bool is_in_constant_bank(const Pressure *pressure, const IrInstr *instr)
{
    if (instr->op == IR_LOAD)
        return ir_reads_constant_bank(instr);
    if (instr->op == IR_SPECIAL)
        return instr->index >= SREG_NTID_X && instr->index <= SREG_NCTAID_Z;
    return (instr->op == IR_CVTA || (ir_is_ptx(instr, OP_MOV) && !instr->source)) &&
           pressure->size[instr->args[0]->id] == 0;
}

/* By value id: whether more than the low word is used. Local and constant addresses are 32 bits in the machine. */
static bool *find_wide(Arena *arena, const IrFunction *fn)
{
    bool *wide = ARENA_ARRAY(arena, bool, fn->value_count);

    for (bool changed = true; changed;) {
        changed = false;
        for (size_t id = fn->blocks.count; id-- > 0;) {
            for (const IrInstr *instr = fn->blocks.items[id]->last; instr; instr = instr->previous) {
                bool passes_on =
                    instr->op == IR_PHI || instr->op == IR_ADD ||
                    (instr->op == IR_PTX && instr->form->types[0] == TYPE_S64 && instr->form->op == OP_ADD);
                bool narrow_address =
                    ir_is_access(instr) && instr->form->space != SPACE_GLOBAL && instr->form->space != SPACE_GENERIC;

                if (passes_on && (!instr->result_count || !wide[instr->results[0]->id]))
                    continue;
                for (unsigned i = narrow_address; i < instr->arg_count; i++) {
                    changed |= instr->op == IR_PHI && !wide[instr->args[i]->id];
                    wide[instr->args[i]->id] = true;
                }
            }
        }
    }
    return wide;
}

static void find_sizes(Arena *arena, Pressure *pressure, const IrFunction *fn)
{
    const bool *wide = find_wide(arena, fn);

    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->result_count; i++) {
            const IrValue *value = instr->results[i];

            if (value->bits > 1 && !is_in_constant_bank(pressure, instr))
                pressure->size[value->id] = wide[value->id] ? (value->bits + 31) / 32 : 1;
        }
    }
}

static void add_interval(Arena *arena, Pressure *pressure, const IrValue *value, unsigned begin, unsigned end)
{
    Intervals *list = &pressure->intervals[value->id];

    if (end <= begin)
        return;
    if (list->count && list->items[list->count - 1].end == begin)
        list->items[list->count - 1].end = end;
    else
        VEC_PUSH(arena, *list, (Interval){begin, end});
    pressure->live[begin] += pressure->size[value->id];
    pressure->live[end] -= pressure->size[value->id];
}

/* Where the value's life in the block ends. `next` goes through its uses, as the blocks come in order. */
static unsigned end_in(const Liveness *liveness, const IrValue *value, const IrBlock *block, size_t *next)
{
    const UseList *uses = &liveness->uses[value->id];
    unsigned end = 0;

    for (; *next < uses->count && uses->items[*next].instr->position <= block->last->position; ++*next)
        if (uses->items[*next].instr->op != IR_PHI)
            end = uses->items[*next].instr->position;
    return liveness_is_out(liveness, value, block) ? block->last->position + 1 : end;
}

static void find_intervals(Arena *arena, Pressure *pressure, const IrValue *value)
{
    const Liveness *liveness = &pressure->liveness;
    size_t next = 0;

    add_interval(arena, pressure, value, value->def->position, end_in(liveness, value, value->def->block, &next));
    VEC_FOR_EACH (run, liveness->in[value->id]) {
        for (unsigned id = run->begin, end; id < run->end; id = end) {
            const IrBlock *block = liveness->fn->blocks.items[id];

            /* The blocks that it lives through make one interval. */
            end = MIN(MAX(liveness_out_until(liveness, value, block), id + 1), run->end);
            add_interval(arena, pressure, value, block->first->position,
                         end_in(liveness, value, liveness->fn->blocks.items[end - 1], &next));
        }
    }
}

Pressure pressure_find(Arena *arena, const IrFunction *fn)
{
    Pressure pressure = {liveness_find(arena, fn),
                         ARENA_ARRAY(arena, unsigned, fn->value_count),
                         ARENA_ARRAY(arena, Intervals, fn->value_count),
                         ARENA_ARRAY(arena, unsigned, fn->instr_count + 1),
                         0,
                         fn->blocks.items[0]->first};
    unsigned live = 0;

    find_sizes(arena, &pressure, fn);
    FOR_ALL_INSTRS (instr, fn)
        for (unsigned i = 0; i < instr->result_count; i++)
            if (pressure.size[instr->results[i]->id])
                find_intervals(arena, &pressure, instr->results[i]);
    /* Up to here `live` holds differences. */
    FOR_ALL_INSTRS (instr, fn) {
        live = pressure.live[instr->position] += live;
        if (live > pressure.peak) {
            pressure.peak = live;
            pressure.peak_at = instr;
        }
    }
    return pressure;
}

bool pressure_is_live(const Pressure *pressure, const IrValue *value, const IrInstr *after)
{
    VEC_FOR_EACH (interval, pressure->intervals[value->id])
        if (interval->begin <= after->position && after->position < interval->end)
            return true;
    return false;
}
