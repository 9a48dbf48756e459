/* Turns each function's instructions into steps. An instruction that costs nothing, or that ptxas folds into its only
 * user, gets no step: whatever reads its result waits for its sources instead. */
#include "agent/sim/model/code.h"

enum { MAX_STAND_INS = 4 };

typedef struct {
    uint32_t writes, reads;
    uint32_t reader; /* the last instruction to read it */
    bool vanished;
    bool is_fixed;   /* it holds the address of a variable, plus a constant */
    Indices sources; /* if so, what stands in for it */
} Register;

typedef struct {
    Code *code;
    const Routine *routine;
    const PtxInstr *instrs;
    uint32_t first_instr, first_register;
    Register *registers;
    uint32_t *carriers;
    uint32_t *step_of;         /* by instruction: its place in its stretch's steps */
    PtxOpcode *absorbed;       /* by instruction: what was folded into it, or OP_UNKNOWN */
    double spills[2], owed[2]; /* stores and loads for each instruction, and the fraction not yet placed */
    unsigned kept_words;       /* of local arrays that ptxas keeps in registers */
} Builder;

static void collect(Arena *arena, const PtxOperand *operand, Indices *registers)
{
    unsigned nested = operand->kind < OPERAND_ADDRESS ? 0 : operand->kind == OPERAND_ADDRESS ? 1 : operand->count;

    if (operand->kind == OPERAND_REGISTER)
        VEC_PUSH(arena, *registers, operand->reg);
    for (unsigned i = 0; i < nested; i++)
        collect(arena, &operand->items[i], registers);
}

static bool is_fixed(const Builder *builder, const PtxOperand *operand)
{
    if (operand->kind == OPERAND_ADDRESS)
        operand = operand->items;
    if (operand->kind == OPERAND_REGISTER)
        return builder->registers[operand->reg].is_fixed;
    return operand->kind == OPERAND_VARIABLE || operand->kind == OPERAND_INTEGER;
}

static bool has_fixed_result(const Builder *builder, const PtxInstr *instr)
{
    bool fixed = instr->form->properties == PTX_DEST;

    for (unsigned i = 1; i < instr->operand_count; i++)
        fixed &= is_fixed(builder, &instr->operands[i]);
    return fixed;
}

/* An element at an index that varies takes a comparison and a selection for each word that it could be. */
static Cost kept_access_cost(const Builder *builder, const PtxInstr *instr)
{
    const PtxOperand *address = &instr->operands[instr->operand_count > 1 && instr->form->op == OP_LD];
    uint16_t count = is_fixed(builder, address) ? 0 : (uint16_t)(2 * builder->kept_words);

    return (Cost){STEP_COMPUTE, count ? UNIT_LOGIC : UNIT_ANY, count, count / 2, .load = count};
}

/* A step with the function's own register numbers. */
static SimStep plain_step(const Builder *builder, uint32_t index)
{
    const PtxInstr *instr = &builder->instrs[index];
    SimStep step = {.cost = code_cost(instr), .instr = builder->first_instr + index};

    collect(builder->code->arena, &instr->guard, &step.in);
    for (unsigned i = 0; i < instr->operand_count; i++)
        collect(builder->code->arena, &instr->operands[i],
                i == 0 && ptx_writes_first_operand(instr) ? &step.out : &step.in);
    if (step.cost.kind == STEP_AWAIT && instr->operand_count && instr->operands[0].kind == OPERAND_INTEGER)
        step.groups = (uint32_t)instr->operands[0].bits;
    /* Only the wait for a product holds up those who use its sums. */
    if (step.cost.kind == STEP_PRODUCT)
        step.out.count = 0;
    if (builder->kept_words && instr->form->space == SPACE_LOCAL && step.cost.unit == UNIT_MEMORY) {
        step.cost = kept_access_cost(builder, instr);
        builder->code->widths[step.instr] = 1;
    }
    return step;
}

static bool is_logic(PtxOpcode op)
{
    return op == OP_AND || op == OP_OR || op == OP_XOR || op == OP_NOT;
}

/* The pairs that have one machine instruction: a multiply-add, a shifted add, a three-way add or logic, and a
 * comparison with the logic on its result. */
static bool folds_into(const PtxInstr *first, const PtxInstr *second)
{
    PtxOpcode op = first->form->op;
    bool is_float = ptx_type_class(first->form->types[0]) == CLASS_FLOAT;

    if (is_logic(second->form->op))
        return is_logic(op) || op == OP_SETP;
    if ((second->form->op != OP_ADD && second->form->op != OP_SUB) || first->operand_count != 3)
        return false;
    if (op == OP_SHL || op == OP_SHR)
        return first->operands[2].kind == OPERAND_INTEGER;
    if (is_float)
        return op == OP_MUL && !ptx_has(first->form, MOD_RN);
    return op == OP_MUL || op == OP_ADD || op == OP_SUB;
}

static bool vanishes(Builder *builder, const SimStep *step, uint32_t index)
{
    const uint32_t *block_of = builder->routine->flow->block_of;

    VEC_FOR_EACH (reg, step->out)
        if (builder->registers[*reg].writes > 1)
            return false;
    if (step->cost.issues == 0)
        return true;

    const Register *result = step->out.count == 1 ? &builder->registers[step->out.items[0]] : NULL;
    if (!result || result->reads != 1 || result->reader <= index || block_of[result->reader] != block_of[index] ||
        builder->absorbed[index] || builder->absorbed[result->reader] ||
        !folds_into(&builder->instrs[index], &builder->instrs[result->reader]))
        return false;
    builder->absorbed[result->reader] = builder->instrs[index].form->op;
    return true;
}

static void renumber(const Builder *builder, SimStep *step)
{
    Indices in = {0};

    VEC_FOR_EACH (reg, step->in) {
        const Register *known = &builder->registers[*reg];
        if (!known->vanished)
            VEC_PUSH(builder->code->arena, in, builder->first_register + *reg);
        for (size_t i = 0; i < MIN(known->sources.count, MAX_STAND_INS); i++)
            VEC_PUSH(builder->code->arena, in, known->sources.items[i]);
    }
    step->in = in;
    VEC_FOR_EACH (reg, step->out)
        *reg += builder->first_register;
}

static void add_spills(Builder *builder, SimSteps *steps, const SimStep *before)
{
    for (unsigned reload = 0; reload < 2; reload++) {
        builder->owed[reload] += builder->spills[reload];
        while (builder->owed[reload] >= 1) {
            builder->owed[reload]--;
            VEC_PUSH(builder->code->arena, *steps,
                     (SimStep){.cost = {reload ? STEP_RELOAD : STEP_SPILL, UNIT_MEMORY, 1, 1, .load = 1},
                               .instr = before->instr,
                               .arm = before->arm});
        }
    }
}

static void add_step(Builder *builder, SimSteps *steps, SimStep step, uint32_t index)
{
    const PtxForm *form = builder->instrs[index].form;
    bool joined = builder->code->widths[step.instr] == 1 && form->space == SPACE_SHARED;

    add_spills(builder, steps, &step);
    /* An atomic whose result nobody reads is only sent off. */
    if (form->op == OP_ATOM && (!step.out.count || !builder->registers[step.out.items[0]].reads)) {
        step.cost.kind = STEP_STORE;
        step.out.count = 0;
    }
    if (joined && form->op == OP_LD) {
        SimStep *carrier = &steps->items[builder->step_of[builder->carriers[index]]];
        VEC_FOR_EACH (reg, step.out)
            VEC_PUSH(builder->code->arena, carrier->out, builder->first_register + *reg);
        return;
    }
    if (joined)
        step.cost = (Cost){STEP_COMPUTE, UNIT_ANY, 0, 0, .load = 0};
    if (builder->absorbed[index] == OP_MUL && step.cost.unit == UNIT_ANY)
        step.cost = (Cost){STEP_COMPUTE, UNIT_MULTIPLY, 1, 1, .load = step.cost.load};

    bool gone = !joined && vanishes(builder, &step, index);
    renumber(builder, &step);
    for (size_t i = 0; gone && i < step.out.count; i++) {
        builder->registers[step.out.items[i] - builder->first_register].vanished = true;
        builder->registers[step.out.items[i] - builder->first_register].sources = step.in;
    }
    builder->step_of[index] = (uint32_t)steps->count;
    if (!gone)
        VEC_PUSH(builder->code->arena, *steps, step);
}

static SimStep *read_steps(Builder *builder)
{
    size_t count = builder->routine->function->instrs.count;
    SimStep *steps = ARENA_ARRAY(builder->code->arena, SimStep, count);

    for (uint32_t i = 0; i < count; i++) {
        steps[i] = plain_step(builder, i);
        VEC_FOR_EACH (reg, steps[i].out)
            builder->registers[*reg].is_fixed =
                !builder->registers[*reg].writes++ && has_fixed_result(builder, &builder->instrs[i]);
        VEC_FOR_EACH (reg, steps[i].in) {
            builder->registers[*reg].reads++;
            builder->registers[*reg].reader = i;
        }
    }
    return steps;
}

static void add_part(Builder *builder, SimSteps *steps, const SimStep *plain, const Part *part)
{
    Code *code = builder->code;
    const FlowBlock *block = &builder->routine->flow->blocks.items[part->block];
    uint32_t op = builder->routine->block_ops[part->block];

    for (uint32_t i = block->begin; i < block->end; i++) {
        SimStep step = plain[i];
        code->instrs[step.instr].block_op = op;
        code->instrs[step.instr].stretch = (uint32_t)code->stretches.count;
        code->instrs[step.instr].arm = step.arm = part->arm;
        if (part->arm && step.cost.issues)
            VEC_PUSH(code->arena, step.in, part->guard);
        if (part->keeps_jump || builder->instrs[i].form->op != OP_BRA)
            add_step(builder, steps, step, i);
    }
    if (part->arm && block->begin < block->end)
        code->entrances[op].arm = &code->instrs[builder->first_instr + block->begin];
}

/* An instruction that has no op, because it was fused into another, has the line of the one before. */
static void describe_instrs(const Builder *builder, const Program *program)
{
    const Routine *routine = builder->routine;
    Code *code = builder->code;
    SimInstr *instrs = code->instrs + builder->first_instr;

    for (uint32_t at = routine->end_op; at-- > routine->first_op;) {
        const Op *op = &program->ops.items[at];
        uint32_t index = op->instr ? (uint32_t)(op->instr - builder->instrs) : 0;
        code->instr_of_op[at] = builder->first_instr + index;
        code->entrances[at].run_length = op->ends_run ? op->run_length : code->entrances[at + 1].run_length;
        instrs[index].line = op->line;
    }
    for (uint32_t i = 0; i < routine->function->instrs.count; i++)
        instrs[i] = (SimInstr){&builder->instrs[i], routine->function,
                               instrs[i].line || !i ? instrs[i].line : instrs[i - 1].line, .block_op = NO_OP};
}

/* PTX may have small arrays that ptxas needs no stack for. */
static unsigned count_kept_words(const PtxFunction *function, const Resources *resources)
{
    uint64_t bytes = 0;

    VEC_FOR_EACH (variable, function->variables)
        bytes += (*variable)->space == SPACE_LOCAL ? (*variable)->size : 0;
    if (resources->lacks_stack || resources->stack_bytes >= bytes / 2 || bytes / 4 > resources->registers)
        return 0;
    return (unsigned)(bytes + 3) / 4;
}

static void add_routine(Builder *builder, const Program *program, const Resources *resources)
{
    Code *code = builder->code;
    const Routine *routine = builder->routine;
    const PtxFunction *function = routine->function;

    builder->instrs = function->instrs.items;
    builder->registers = ARENA_ARRAY(code->arena, Register, function->registers.count);
    builder->carriers = ARENA_ARRAY(code->arena, uint32_t, function->instrs.count);
    builder->step_of = ARENA_ARRAY(code->arena, uint32_t, function->instrs.count);
    builder->absorbed = ARENA_ARRAY(code->arena, PtxOpcode, function->instrs.count);
    builder->kept_words = count_kept_words(function, resources);
    describe_instrs(builder, program);
    code_join_accesses(routine, code->widths + builder->first_instr, builder->carriers);

    SimStep *plain = read_steps(builder);
    Stretches stretches = stretches_find(code->arena, routine);
    VEC_FOR_EACH (stretch, stretches) {
        SimSteps steps = {0};
        VEC_FOR_EACH (part, *stretch)
            add_part(builder, &steps, plain, part);
        code_schedule(code, builder->instrs, builder->first_instr, &steps, resources->registers);
        VEC_PUSH(code->arena, code->stretches, steps);
        code->entrances[routine->block_ops[stretch->items[0].block]].stretch = (uint32_t)code->stretches.count;
    }
    builder->first_instr += function->instrs.count;
    builder->first_register += function->registers.count;
}

Code *code_new(const Program *program, size_t functions, const Resources *resources)
{
    Arena *arena = arena_new();
    Code *code = ARENA_NEW(arena, Code);
    Builder builder = {.code = code};

    code->arena = arena;
    code->op_count = (uint32_t)program->ops.count;
    for (size_t f = 0; f < functions; f++) {
        code->instr_count += program->routines[f] ? program->routines[f]->function->instrs.count : 0;
        code->registers += program->routines[f] ? program->routines[f]->function->registers.count : 0;
    }

    /* The ops of an empty function still name an instruction. */
    size_t room = code->instr_count + 1;
    code->instrs = ARENA_ARRAY(arena, SimInstr, room);
    code->widths = ARENA_ARRAY(arena, uint8_t, room);
    code->instr_of_op = ARENA_ARRAY(arena, uint32_t, code->op_count);
    code->entrances = ARENA_ARRAY(arena, Entrance, code->op_count + 1);
    /* ptxas says how much it spills but not where, so the spills are spread evenly over the code. */
    builder.spills[0] = MIN(resources->spill_stores / 4.0 / (double)room, 4);
    builder.spills[1] = MIN(resources->spill_loads / 4.0 / (double)room, 4);
    for (size_t f = 0; f < functions; f++) {
        builder.routine = program->routines[f];
        if (builder.routine)
            add_routine(&builder, program, resources);
    }
    return code;
}

void code_free(Code *code)
{
    arena_free(code->arena);
}
