/* Decodes a kernel and the functions that it can reach, one routine after another. */
#include "agent/sim/decode/program.h"

#include "agent/sim/decode/rows.h"
#include "agent/sim/frame.h"
#include "agent/sim/ops/control.h"
#include "agent/sim/ops/families.h"
#include "agent/sim/ops/guess.h"
#include "agent/sim/ops/local_arrays.h"
#include "agent/sim/ops/stack.h"
#include "agent/sim/stop.h"
#include "agent/sim/warp.h"

enum { MAX_REGISTERS = 1 << 21 };

static void run_unsupported(Warp *warp, const Op *op)
{
    const PtxInstr *instr = op->instr;
    bool reads_special = instr->operand_count == 2 && instr->operands[1].kind == OPERAND_SPECIAL;

    sim_stop(warp, op, STATUS_UNSUPPORTED, "the simulator cannot run `%s`%s%s (line %u of the PTX)", op->form->spelling,
             reads_special ? " of " : "", reads_special ? instr->operands[1].text : "", instr->line);
}

/* Compilers may put a folder before the name that they were given, or drop one. */
static bool names_source(const char *path, const char *source)
{
    if (!path)
        return false;

    const char *longer = strlen(path) > strlen(source) ? path : source, *shorter = longer == path ? source : path;
    while (text_starts_with(shorter, "./") || text_starts_with(shorter, "../"))
        shorter = strchr(shorter, '/') + 1;
    size_t extra = strlen(longer) - strlen(shorter);
    return text_ends_with(longer, shorter) && (extra == 0 || longer[extra - 1] == '/');
}

/* The innermost line of the user's own file, or 0. */
static unsigned source_line(const Sim *sim, const PtxInstr *instr)
{
    if (!sim->options.source)
        return instr->line;
    for (const PtxLoc *loc = instr->loc; loc; loc = loc->inlined_at)
        if (loc->line && names_source(ptx_file_path(sim->module, loc->file), sim->options.source))
            return loc->line;
    return 0;
}

static void begin_instruction(Decoder *d, const PtxInstr *instr)
{
    unsigned line = source_line(d->sim, instr);

    d->instr = instr;
    d->form = instr->form;
    d->line = line ? line : d->line;
    d->taken = 0;
    d->refused = d->guard.present = false;
    d->run_length++;
    if (instr->guard.kind != OPERAND_REGISTER)
        return;

    SimValue guard = decode_register(d, instr->guard.reg);
    decode_require(d, d->routine->function->registers.items[instr->guard.reg].type == TYPE_PRED);
    /* One of the instruction's ops could change the guard of the next. */
    if (instr->operand_count && instr->operands[0].kind == OPERAND_PAIR) {
        SimValue copy = decode_temporary(d, 32);
        decode_move(d, copy, guard);
        guard = copy;
    }
    d->guard = (Guard){guard.low, true, instr->guard.negated};
}

/* Gives the instructions decoded so far to the first op from `from` on that ends a run. */
static void settle_run_length(Decoder *d, size_t from)
{
    for (size_t i = from; i < d->ops.count; i++) {
        if (d->ops.items[i]->ends_run) {
            d->ops.items[i]->run_length = d->run_length;
            d->run_length = 0;
        }
    }
}

static void decode_instruction(Decoder *d, const PtxInstr *instr)
{
    begin_instruction(d, instr);

    size_t first = d->ops.count;
    if (!local_arrays_decode(d))
        families_decode(d);
    if (d->refused || d->taken != low_bits(d->form->modifier_count)) {
        d->ops.count = first;
        decode_op(d, run_unsupported);
    }
    settle_run_length(d, first);
}

/* Ops that follow belong to no instruction of their own. */
static void begin_glue(Decoder *d)
{
    d->guard.present = d->refused = false;
}

/* Ends a basic block with an op whose `next` and `targets` are still numbers of blocks. */
static Op *close_block(Decoder *d, uint32_t b)
{
    const FlowBlock *block = &d->routine->flow->blocks.items[b];
    const PtxInstr *last = block->begin < block->end ? &d->routine->function->instrs.items[block->end - 1] : NULL;
    size_t first = d->ops.count;
    bool closed = last && last->form->properties & PTX_CONTROL && !d->refused && d->ops.items[first - 1]->ends_run;

    begin_glue(d);
    if (!last)
        control_decode_return(d);
    else if (!closed)
        control_decode_fall_through(d);
    settle_run_length(d, first);

    Op *op = d->ops.items[d->ops.count - 1];
    bool falls = last && (!(last->form->properties & PTX_CONTROL) || last->guard.kind != OPERAND_NONE);
    op->next = falls ? b + 1 : NO_OP;
    return op;
}

static void decode_body(Decoder *d)
{
    Routine *routine = d->routine;
    VEC(Op *) closers = {0};

    routine->block_ops = ARENA_ARRAY(d->program->arena, uint32_t, routine->flow->blocks.count);
    begin_glue(d);
    control_decode_prologue(d);
    VEC_FOR_EACH (b, routine->flow->order) {
        const FlowBlock *block = &routine->flow->blocks.items[*b];
        routine->block_ops[*b] = (uint32_t)(routine->first_op + d->ops.count);
        for (uint32_t i = block->begin; i < block->end; i++)
            decode_instruction(d, &routine->function->instrs.items[i]);
        VEC_PUSH(d->scratch, closers, close_block(d, *b));
    }
    VEC_FOR_EACH (closer, closers) {
        Op *op = *closer;
        op->next = op->next == NO_OP ? NO_OP : routine->block_ops[op->next];
        for (uint32_t t = 0; t < op->target_count; t++)
            op->targets[t] = routine->block_ops[op->targets[t]];
    }
}

/* Moves the routine's ops into the program, with their operands packed side by side. */
static void store_ops(Decoder *d)
{
    size_t total = 0;

    VEC_FOR_EACH (op, d->ops)
        total += (*op)->in_count + (*op)->out_count;

    Ref *refs = ARENA_ARRAY(d->program->arena, Ref, total);
    VEC_FOR_EACH (decoded, d->ops) {
        Op op = **decoded;
        op.in = memcpy(refs, op.in, op.in_count * sizeof(Ref));
        op.out = memcpy(refs + op.in_count, op.out, op.out_count * sizeof(Ref));
        refs += op.in_count + op.out_count;
        op.unguarded = op.run;
        if (op.guard.present) {
            const VectorHandler *test = op.ends_run ? &warp_end_guarded : &warp_run_guarded;
            op.run = d->sim->use_avx2 ? test->avx2 : test->portable;
        }
        VEC_PUSH(NULL, d->program->ops, op);
    }
    d->routine->end_op = (uint32_t)d->program->ops.count;
}

static bool decode_routine(Decoder *d, Routine *routine, Error *err)
{
    const PtxFunction *function = routine->function;

    if (function->registers.count > MAX_REGISTERS)
        return error_input(err, "%s has too many registers to simulate", function->name);
    d->routine = routine;
    if (!sim_lay_out_stack(d, err))
        return false;
    local_arrays_find(d);
    routine->flow = sim_flow_new(d->program->arena, function);
    routine->first_op = (uint32_t)d->program->ops.count;
    d->carry_row = 4 * (uint32_t)function->registers.count;
    d->row_count = d->carry_row + 1;
    d->ops.count = d->run_length = d->line = 0;
    d->instr = NULL;
    d->form = ptx_form_new(d->program->arena, "ret");
    d->guesses = guess_analyse(d);
    d->program->contracted |= d->sim->contracted[function->id];
    decode_body(d);
    store_ops(d);
    sim_allocate_rows(d->program, routine, d->row_count, d->carry_row + 1);
    return true;
}

static bool decode_program(Decoder *d, const PtxFunction *entry, Error *err)
{
    Program *program = d->program;

    VEC_PUSH(program->arena, program->shared,
             (SharedArray){.name = "dynamic shared memory", .address = shared_array_address(SHARED_DYNAMIC)});
    VEC_PUSH(program->arena, program->shared,
             (SharedArray){.name = "reserved shared memory", .address = shared_array_address(SHARED_RESERVED)});
    decode_reach(d, entry);
    program->entry = program->routines[entry->id];
    for (size_t i = 0; i < d->pending.count; i++)
        if (!decode_routine(d, d->pending.items[i], err))
            return false;
    program->shared.items[SHARED_DYNAMIC].offset = program->shared_storage_bytes;
    program->constants = sim_allocate(d->constants.count * sizeof(Row));
    if (d->constants.count)
        memcpy(program->constants, d->constants.items, d->constants.count * sizeof(Row));
    return true;
}

Program *program_new(const Sim *sim, const PtxFunction *entry, Error *err)
{
    Arena *arena = arena_new();
    Program *program = ARENA_NEW(arena, Program);
    Decoder decoder = {.sim = sim, .program = program, .scratch = arena_new(), .descriptor_room = 1 << DESCRIPTOR_BITS};

    program->arena = arena;
    program->routines = ARENA_ARRAY(arena, Routine *, sim->module->functions.count);
    program->shared_grain = 4;
    program->has_descriptors = sim->module->target && strstr(sim->module->target, "sm_90a");
    decoder.places = ARENA_ARRAY(decoder.scratch, uint32_t, sim->module->variable_count);

    bool decoded = decode_program(&decoder, entry, err);
    arena_free(decoder.scratch);
    if (decoded)
        return program;
    program_free(program);
    return NULL;
}
