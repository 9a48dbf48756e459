/* Turns the allocator's findings into the figures that ptxas prints. */
#include "compiler/emit/emit.h"
#include "compiler/regalloc/allocate.h"

#include <limits.h>

enum { FEWEST_REGISTERS = 16, FREE_REGISTERS = 32, STACK_ALIGN = 8 };

/* Fitted to ptxas 13.0 with bench/backend_resources, like RESERVED_REGISTERS. */
enum { INSTRS_PER_SLACK = 16, SLOW_PATH_REGISTERS = 4 };

unsigned regalloc_limit(const PtxFunction *source, const ArchLimits *arch, unsigned flag)
{
    uint64_t threads = dim3_count(source->reqntid.x ? source->reqntid : source->maxntid);
    unsigned limit = source->maxnreg ? source->maxnreg : flag && !threads ? flag : MAX_THREAD_REGISTERS;
    unsigned blocks = MAX(source->minnctapersm, 1);

    limit = MIN(MAX(limit, FEWEST_REGISTERS), MAX_THREAD_REGISTERS);
    if (!threads || threads > MAX_BLOCK_THREADS)
        return limit;
    /* ptxas ignores a number of blocks that cannot fit at all. */
    if (occupancy_blocks(arch, (unsigned)threads, FEWEST_REGISTERS, 0) < blocks)
        blocks = 1;
    while (limit > FEWEST_REGISTERS && occupancy_blocks(arch, (unsigned)threads, limit, 0) < blocks)
        limit--;
    return limit;
}

typedef struct {
    PtxSpace space;
    bool *variables, *functions; /* those already counted, by id */
    uint64_t bytes;
} Tally;

static void count_variable(Tally *tally, const PtxVariable *variable)
{
    if (variable->space == tally->space && !tally->variables[variable->id] && variable->size)
        tally->bytes = align_up(tally->bytes, variable->align) + variable->size;
    tally->variables[variable->id] = true;
}

static void count_operand(Tally *tally, const PtxOperand *operand)
{
    if (operand->kind == OPERAND_VARIABLE)
        count_variable(tally, operand->variable);
    for (unsigned i = 0; operand->kind >= OPERAND_ADDRESS && i < operand->count; i++)
        count_operand(tally, &operand->items[i]);
    if (operand->kind != OPERAND_FUNCTION || tally->functions[operand->function->id])
        return;
    tally->functions[operand->function->id] = true;
    VEC_FOR_EACH (instr, operand->function->instrs)
        for (unsigned i = 0; i < instr->operand_count; i++)
            count_operand(tally, &instr->operands[i]);
}

unsigned regalloc_static_bytes(const IrFunction *fn, PtxSpace space)
{
    Tally tally = {space, memory_new(fn->unit->variable_count, sizeof(bool)),
                   memory_new(fn->unit->module->functions.count, sizeof(bool)), 0};

    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++)
            if (instr->args[i]->variable)
                count_variable(&tally, instr->args[i]->variable);
        if (ir_callee(instr))
            count_operand(&tally, &(PtxOperand){.kind = OPERAND_FUNCTION, .function = ir_callee(instr)});
    }
    free(tally.variables);
    free(tally.functions);
    return (unsigned)MIN(tally.bytes, UINT_MAX / 2);
}

static bool has_slow_path(const IrInstr *instr)
{
    return instr->op == IR_DIV || instr->op == IR_REM || ir_is_ptx(instr, OP_CALL) || ir_is_ptx(instr, OP_DIV) ||
           ir_is_ptx(instr, OP_SQRT) || ir_is_ptx(instr, OP_RCP);
}

/* Up to FREE_REGISTERS cost no occupancy, and ptxas spends them on overlapping instructions; the more code, the more.
 */
static unsigned with_slack(const IrFunction *fn, unsigned needed)
{
    bool any_slow = false;

    FOR_ALL_INSTRS (instr, fn)
        any_slow |= has_slow_path(instr);
    return MAX(needed,
               MIN(needed + fn->instr_count / INSTRS_PER_SLACK + (any_slow ? SLOW_PATH_REGISTERS : 0), FREE_REGISTERS));
}

/* The most that a setmaxnreg asks for, or 0. */
static unsigned most_traded(const PtxFunction *source)
{
    uint64_t most = 0;

    VEC_FOR_EACH (instr, source->instrs)
        if (instr->form->op == OP_SETMAXNREG && instr->operand_count && instr->operands->kind == OPERAND_INTEGER)
            most = MAX(most, instr->operands->bits);
    return (unsigned)MIN(most, MAX_THREAD_REGISTERS);
}

Resources regalloc_estimate(const IrFunction *fn, unsigned limit)
{
    Arena *arena = arena_new();
    IrFunction *selected = emit_select(fn);
    Pressure pressure = pressure_find(arena, selected);
    unsigned traded = most_traded(fn->source);
    Spills spills = spills_choose(arena, &pressure, MAX(limit, traded) - RESERVED_REGISTERS, UINT_MAX);
    Resources resources = {
        .registers = traded ? limit : MIN(with_slack(fn, pressure.peak + RESERVED_REGISTERS), limit),
        .spill_stores = 4 * spills.store_words,
        .spill_loads = 4 * spills.load_words,
        .stack_bytes = (unsigned)align_up(regalloc_static_bytes(fn, SPACE_LOCAL) + 4 * spills.words, STACK_ALIGN),
        .shared_bytes = regalloc_static_bytes(fn, SPACE_SHARED),
    };

    ir_free(selected);
    arena_free(arena);
    return resources;
}
