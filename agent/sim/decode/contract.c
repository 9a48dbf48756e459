/* ptxas fuses a product only if that does away with the mul: every use must be an add or a sub of the same basic
 * block, perhaps by way of a mov or a neg; but a product with a constant or a parameter may cross blocks. Where an add
 * has two such products, one with no other use comes first, and then the left one. These rules were read off the
 * machine code of ptxas 13.0 and checked on an H100. */
#include "agent/sim/decode/contract.h"

#include "agent/sim/ops/families.h"

/* What a register holds: a product, or its negation. */
typedef struct {
    Fusion *mul; /* NULL for anything else */
    bool negated;
} Product;

struct Fusion {
    /* Of a mul. */
    const PtxInstr *instr;
    VEC(Fusion *) sums;
    uint32_t stretch; /* see Search */
    bool needed;      /* something other than a sum uses it */
    bool absorbed;
    bool travels; /* one factor is a constant or a parameter */
    SimValue factors[2];
    /* Of an add or a sub. */
    Product terms[2];
    const Product *fused;
};

typedef struct {
    Decoder *d;
    const PtxInstr *instrs;
    Fusion *fusions;
    Product *held;     /* by register */
    bool *crosses;     /* by register: some basic block reads it without having written it */
    uint32_t *written; /* by register: the last basic block to write it, plus one */
    uint8_t *writes;   /* by register: 0, 1, or 2 for more; a read before the first write counts as one */
    bool *is_fixed;    /* by register: it only ever holds one constant or parameter */
    uint32_t block;
    uint32_t stretch; /* counts the instructions so far that ptxas turns into branches */
} Search;

typedef void (*Visit)(Search *search, unsigned reg);

static void visit_registers(Search *search, const PtxOperand *operand, Visit visit)
{
    unsigned count;
    const PtxOperand *elements = decode_elements(operand, &count);

    for (unsigned i = 0; i < count; i++)
        if (elements[i].kind == OPERAND_REGISTER)
            visit(search, elements[i].reg);
}

static void visit_instruction(Search *search, const PtxInstr *instr, Visit read, Visit write)
{
    unsigned results = instr->operand_count && ptx_writes_first_operand(instr);

    /* Under a guard, the old value may survive. */
    for (unsigned i = instr->guard.kind == OPERAND_NONE ? results : 0; i < instr->operand_count; i++)
        visit_registers(search, &instr->operands[i], read);
    if (results)
        visit_registers(search, &instr->operands[0], write);
}

static void note_read(Search *search, unsigned reg)
{
    search->crosses[reg] |= search->written[reg] != search->block + 1;
    search->writes[reg] += !search->writes[reg];
}

static void note_write(Search *search, unsigned reg)
{
    search->written[reg] = search->block + 1;
    search->writes[reg] += search->writes[reg] < 2;
}

static void need_product(Search *search, unsigned reg)
{
    if (search->held[reg].mul)
        search->held[reg].mul->needed = true;
}

static void drop_product(Search *search, unsigned reg)
{
    search->held[reg].mul = NULL;
}

static void release_product(Search *search, unsigned reg)
{
    if (search->held[reg].mul && search->held[reg].mul->travels && search->writes[reg] == 1)
        return;
    if (search->crosses[reg])
        need_product(search, reg);
    drop_product(search, reg);
}

static void ignore(Search *search __attribute__((unused)), unsigned reg __attribute__((unused)))
{
}

/* Whether it is a float `op` with `sources` sources that leaves its rounding open. */
static bool is_free(const PtxInstr *instr, PtxOpcode op, unsigned sources)
{
    const PtxForm *form = instr->form;
    unsigned allowed = ptx_has(form, MOD_FTZ) + (op != OP_MUL && ptx_has(form, MOD_SAT));

    return form->op == op && instr->operand_count == sources + 1 && instr->operands[0].kind == OPERAND_REGISTER &&
           form->modifier_count == allowed &&
           (op == OP_MOV ||
            type_among(form->types[0], TYPE_F32, TYPE_F64, TYPE_F16, TYPE_F16X2, TYPE_BF16, TYPE_BF16X2));
}

static Product product_in(const Search *search, const PtxOperand *operand)
{
    return operand->kind == OPERAND_REGISTER ? search->held[operand->reg] : (Product){0};
}

static void scan_sum(Search *search, const PtxInstr *instr, Fusion *sum)
{
    for (unsigned i = 0; i < 2; i++)
        sum->terms[i] = product_in(search, &instr->operands[i + 1]);
    for (unsigned i = 0; i < 2; i++) {
        Fusion *mul = sum->terms[i].mul;
        if (!mul)
            continue;
        VEC_PUSH(search->d->scratch, mul->sums, sum);
        mul->needed |= (mul->stretch != search->stretch && !mul->travels) || mul == sum->terms[1 - i].mul ||
                       mul->instr->form->types[0] != instr->form->types[0] ||
                       ptx_has(mul->instr->form, MOD_FTZ) != ptx_has(instr->form, MOD_FTZ);
    }
    if (instr->guard.kind != OPERAND_NONE)
        need_product(search, instr->operands[0].reg);
    drop_product(search, instr->operands[0].reg);
}

/* These have a slow path, which ends the basic block in machine code. */
static bool hides_a_branch(const PtxForm *form)
{
    bool divides = form->op == OP_DIV || form->op == OP_REM || form->op == OP_RCP || form->op == OP_SQRT;

    if (ptx_type_class(form->types[0]) != CLASS_FLOAT)
        return form->op == OP_CALL || (divides && ptx_type_bits(form->types[0]) == 64);
    return divides && !ptx_has(form, MOD_APPROX) && !ptx_has(form, MOD_FULL);
}

/* ptxas knows that a square is its own absolute value. */
static bool passes_product(const Search *search, const PtxInstr *instr)
{
    if (!is_free(instr, OP_ABS, 1))
        return (is_free(instr, OP_NEG, 1) || is_free(instr, OP_MOV, 1)) && instr->operands[1].kind == OPERAND_REGISTER;

    Product source = product_in(search, &instr->operands[1]);
    const PtxOperand *factors = source.mul && !source.negated ? source.mul->instr->operands + 1 : NULL;
    return factors && factors[0].kind == OPERAND_REGISTER && factors[1].kind == OPERAND_REGISTER &&
           factors[0].reg == factors[1].reg;
}

static bool is_fixed(const Search *search, const PtxOperand *operand)
{
    return operand->kind == OPERAND_REGISTER ? search->is_fixed[operand->reg]
                                             : operand->kind == OPERAND_F32 || operand->kind == OPERAND_F64;
}

static bool is_kernel_parameter(const PtxFunction *function, const PtxVariable *variable)
{
    VEC_FOR_EACH (param, function->params)
        if (*param == variable)
            return function->is_entry;
    return false;
}

static void note_fixed(Search *search, const PtxInstr *instr)
{
    const PtxOperand *to = instr->operands, *from = to + 1;
    PtxSpace space = instr->form->space;

    if (instr->operand_count != 2 || to->kind != OPERAND_REGISTER || search->writes[to->reg] != 1)
        return;
    if (instr->form->op == OP_LD && from->kind == OPERAND_ADDRESS && from->items->kind == OPERAND_VARIABLE)
        search->is_fixed[to->reg] =
            space == SPACE_CONST || is_kernel_parameter(search->d->routine->function, from->items->variable);
    else if (instr->form->op == OP_MOV || instr->form->op == OP_NEG)
        search->is_fixed[to->reg] = is_fixed(search, from);
}

static void scan_instruction(Search *search, uint32_t index)
{
    const PtxInstr *instr = &search->instrs[index];
    Fusion *fusion = &search->fusions[index];
    bool always = instr->guard.kind == OPERAND_NONE, negates = is_free(instr, OP_NEG, 1);

    fusion->instr = instr;
    search->stretch += hides_a_branch(instr->form) || (!always && instr->form->properties & PTX_MEMORY);
    fusion->stretch = search->stretch;
    fusion->travels =
        is_free(instr, OP_MUL, 2) && (is_fixed(search, &instr->operands[1]) || is_fixed(search, &instr->operands[2]));
    note_fixed(search, instr);
    if (is_free(instr, OP_ADD, 2) || is_free(instr, OP_SUB, 2)) {
        scan_sum(search, instr, fusion);
    } else if (always && passes_product(search, instr)) {
        Product source = product_in(search, &instr->operands[1]);
        search->held[instr->operands[0].reg] = (Product){source.mul, source.negated != negates};
    } else {
        visit_instruction(search, instr, need_product, drop_product);
        if (always && is_free(instr, OP_MUL, 2))
            search->held[instr->operands[0].reg] = (Product){fusion, false};
    }
}

static void try_to_absorb(Fusion *mul, bool shared)
{
    if (!mul || mul->needed || (mul->sums.count > 1 && !shared))
        return;
    VEC_FOR_EACH (sum, mul->sums)
        if ((*sum)->fused)
            return;
    VEC_FOR_EACH (sum, mul->sums)
        (*sum)->fused = &(*sum)->terms[(*sum)->terms[0].mul != mul];
    mul->absorbed = true;
}

static void search_block(Search *search, const FlowBlock *block)
{
    for (uint32_t i = block->begin; i < block->end; i++)
        scan_instruction(search, i);
    for (uint32_t i = block->begin; i < block->end; i++)
        visit_instruction(search, &search->instrs[i], ignore, release_product);
}

static void absorb_all(Search *search, size_t count)
{
    for (unsigned shared = 0; shared < 2; shared++) {
        for (Fusion *sum = search->fusions; sum < search->fusions + count; sum++) {
            try_to_absorb(sum->terms[0].mul, shared);
            try_to_absorb(sum->terms[1].mul, shared);
        }
    }
}

/* Whether it has a mul and an add that ptxas is free to fuse, whatever these rules make of them. */
static bool leaves_a_choice(const PtxFunction *function)
{
    bool multiplies = false, adds = false;

    VEC_FOR_EACH (instr, function->instrs) {
        multiplies |= is_free(instr, OP_MUL, 2);
        adds |= is_free(instr, OP_ADD, 2) || is_free(instr, OP_SUB, 2);
    }
    return multiplies && adds;
}

Fusion *contract_find(Decoder *d)
{
    const PtxFunction *function = d->routine->function;
    const Flow *flow = d->routine->flow;
    size_t registers = function->registers.count;

    if (!d->sim->options.contract || !leaves_a_choice(function))
        return NULL;

    Search search = {.d = d,
                     .instrs = function->instrs.items,
                     .fusions = ARENA_ARRAY(d->scratch, Fusion, function->instrs.count),
                     .held = ARENA_ARRAY(d->scratch, Product, registers),
                     .crosses = ARENA_ARRAY(d->scratch, bool, registers),
                     .written = ARENA_ARRAY(d->scratch, uint32_t, registers),
                     .writes = ARENA_ARRAY(d->scratch, uint8_t, registers),
                     .is_fixed = ARENA_ARRAY(d->scratch, bool, registers)};
    d->program->contracted = true;
    for (size_t i = 0; i < function->instrs.count; i++) {
        search.block = flow->block_of[i];
        visit_instruction(&search, &search.instrs[i], note_read, note_write);
    }
    VEC_FOR_EACH (block, flow->blocks)
        search_block(&search, block);
    absorb_all(&search, function->instrs.count);
    return search.fusions;
}

static SimValue negated(Decoder *d, SimValue value)
{
    SimValue result = decode_temporary(d, value.bits);
    uint32_t signs = d->form->types[0] == TYPE_F32 ? 0x80000000 : 0x80008000;

    if (value.bits > 32)
        decode_as(d, "neg.f64", result, value);
    else
        decode_as(d, "xor.b32", result, value, decode_constant(d, signs, value.bits))->taint = TAINT_BITWISE;
    return result;
}

static void decode_fused(Decoder *d, const Fusion *sum)
{
    PtxType type = d->form->types[0];
    bool is_left = sum->fused == &sum->terms[0], subtracts = d->form->op == OP_SUB;
    SimValue args[3] = {sum->fused->mul->factors[0], sum->fused->mul->factors[1],
                        decode_input(d, is_left ? 2 : 1, type)};

    if (sum->fused->negated != (subtracts && !is_left))
        args[0] = negated(d, args[0]);
    if (subtracts && is_left)
        args[2] = negated(d, args[2]);
    d->form =
        ptx_form_new(d->program->arena, arena_printf(d->program->arena, "fma.rn%s", strchr(d->form->spelling, '.')));
    d->taken = (uint32_t)low_bits(d->form->modifier_count);

    SimValue result = decode_result(d, decode_operand(d, 0), type);
    (type == TYPE_F32 || type == TYPE_F64 ? float_decode_fma : half_decode_fma)(d, result, args);
}

bool contract_decode(Decoder *d)
{
    Fusion *fusion = d->fusions ? &d->fusions[d->instr - d->routine->function->instrs.items] : NULL;

    /* The factors' registers may change before the sums come. */
    for (unsigned i = 0; fusion && fusion->absorbed && i < 2; i++) {
        SimValue factor = decode_input(d, i + 1, d->form->types[0]);
        fusion->factors[i] = decode_temporary(d, factor.bits);
        decode_move(d, fusion->factors[i], factor);
    }
    if (fusion && fusion->fused)
        decode_fused(d, fusion);
    return fusion && fusion->fused;
}
