#include "compiler/analysis/sectors.h"

#include <math.h>

enum { USUAL_ARGUMENT = 1024, MANY_VISITS = 16 };

/* A store of part of a sector costs a read as well. */
enum { SECTOR_BYTES = 32, LINE_BYTES = 128, STORE_WEIGHT = 2, LOOP_WEIGHT = 8, NO_AXIS = 3 };

static uint64_t read_special(const IrFunction *fn, PtxSpecial special, unsigned lane, unsigned next_along)
{
    Dim3 block = fn->assumed.block, grid = fn->assumed.grid;
    unsigned axis = (special - SREG_TID_X) % 3;

    if (special <= SREG_TID_Z)
        return (unsigned[]){lane % block.x, lane / block.x % block.y, lane / block.x / block.y}[axis];
    if (special <= SREG_NTID_Z)
        return dim3_along(block, axis);
    /* The middle of the grid is far from the edges, where indices are clamped. */
    if (special <= SREG_CTAID_Z)
        return (dim3_along(grid, axis) - 1) / 2 + (axis == next_along);
    return special <= SREG_NCTAID_Z ? dim3_along(grid, axis) : lane;
}

static uint64_t value_of(const uint64_t *values, const IrValue *value)
{
    return value->def ? values[value->id] : value->constant;
}

/* By value id. */
static const uint64_t *follow_lane(Arena *arena, const IrFunction *fn, unsigned lane, unsigned next_along)
{
    uint64_t *values = ARENA_ARRAY(arena, uint64_t, fn->value_count), args[4];

    FOR_ALL_INSTRS (instr, fn) {
        uint64_t *result = &values[instr->result_count ? instr->results[0]->id : 0];

        for (unsigned i = 0; ir_is_arithmetic(instr->op) && i < instr->arg_count; i++)
            args[i] = value_of(values, instr->args[i]);
        if (ir_is_arithmetic(instr->op))
            ir_evaluate(instr, args, result);
        else if (instr->op == IR_SPECIAL)
            *result = read_special(fn, instr->index, lane, next_along);
        else if (ir_reads_constant_bank(instr) && instr->form->space == SPACE_PARAM && ir_access_bytes(instr) == 4)
            *result = USUAL_ARGUMENT;
        else if (instr->op == IR_CVTA)
            *result = value_of(values, instr->args[0]);
        for (unsigned i = 0; instr->op == IR_PHI && i < instr->arg_count; i++)
            if (instr->block->preds.items[i]->id < instr->block->id)
                *result = value_of(values, instr->args[i]);
    }
    return values;
}

static uint64_t address_of(const uint64_t *values, const IrInstr *access)
{
    return value_of(values, access->args[0]) + (uint64_t)access->offset;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MIN(a - b, b - a);
}

static unsigned count_sectors(const uint64_t *const *lanes, unsigned count, const IrInstr *access)
{
    unsigned sectors = 0;

    for (unsigned lane = 0; lane < count; lane++) {
        unsigned first = 0;

        while (address_of(lanes[first], access) / SECTOR_BYTES != address_of(lanes[lane], access) / SECTOR_BYTES)
            first++;
        sectors += first == lane;
    }
    return sectors;
}

Sectors sectors_find(const IrFunction *fn)
{
    Arena *arena = arena_new();
    unsigned count = (unsigned)MIN(dim3_count(fn->assumed.block), WARP_THREADS);
    const uint64_t *lanes[WARP_THREADS], *next_blocks[3];
    Sectors sectors = {0};
    unsigned visits = 0;

    for (unsigned lane = 0; lane < WARP_THREADS; lane++)
        lanes[lane] = follow_lane(arena, fn, lane % count, NO_AXIS);
    for (unsigned axis = 0; axis < 3; axis++)
        next_blocks[axis] = follow_lane(arena, fn, 0, axis);
    FOR_ALL_INSTRS (instr, fn) {
        if (!ir_is_access(instr) || instr->form->space != SPACE_GLOBAL)
            continue;

        double weight = pow(LOOP_WEIGHT, instr->block->loop ? instr->block->loop->depth : 0);
        uint64_t first = address_of(lanes[0], instr), stride = distance(first, address_of(lanes[1], instr));
        sectors.traffic += weight * (instr->op == IR_STORE ? STORE_WEIGHT : 1) * count_sectors(lanes, count, instr) *
                           WARP_THREADS / count;
        if (stride && stride <= UINT32_MAX && (!sectors.stride || stride < sectors.stride))
            sectors.stride = (unsigned)stride;
        if (instr->op == IR_LOAD && stride >= SECTOR_BYTES && ir_access_bytes(instr) < stride) {
            visits++;
            sectors.cached_bytes = MAX(sectors.cached_bytes, (unsigned)MIN(stride, LINE_BYTES));
        }
        for (unsigned axis = 0; axis < 3; axis++)
            sectors.block_distance[axis] +=
                weight * log2(1 + (double)distance(first, address_of(next_blocks[axis], instr)));
    }
    sectors.cached_bytes = visits >= MANY_VISITS ? sectors.cached_bytes : 0;
    arena_free(arena);
    return sectors;
}
