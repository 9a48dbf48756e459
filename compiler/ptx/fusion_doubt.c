/* Which guesses are sure. Only two kinds are: an add that no product can reach, however ptxas moves and simplifies
 * the code; and a product whose adds follow it in a straight line, with nothing to rival it.
 *
 * ptxas inlines calls and turns local arrays into registers, so a value may come through either. It forwards nothing
 * through global, shared or constant memory. */
#include "common/base/hash.h"
#include "compiler/ptx/fusion.h"

typedef struct {
    bool may_be_product;
    bool may_be_constant; /* to ptxas */
    uint64_t number;      /* equal if ptxas may find the values equal */
} Register;

typedef struct {
    const PtxFunction *function;
    Register *registers;
    bool has_stack, stack_holds_product;
    bool changed;
    Register result; /* for `assign` */
} Doubter;

static Register facts_of(const Doubter *d, const PtxOperand *operand)
{
    Register all = {.number = hash_mix(operand->kind + (uint64_t)operand->offset)};

    if (operand->kind == OPERAND_REGISTER)
        return d->registers[operand->reg];
    if (operand->kind < OPERAND_ADDRESS)
        return (Register){false, true, operand->kind == OPERAND_SPECIAL ? operand->special : hash_mix(operand->bits)};
    for (unsigned i = 0; i < operand->count; i++) {
        Register item = facts_of(d, &operand->items[i]);

        all.may_be_product |= item.may_be_product;
        all.may_be_constant |= item.may_be_constant;
        all.number = hash_mix(all.number + item.number);
    }
    return all;
}

static bool is_float(PtxType type)
{
    return ptx_type_class(type) == CLASS_FLOAT;
}

static bool may_touch_stack(const Doubter *d, const PtxInstr *instr)
{
    PtxSpace space = instr->form->space;

    return space == SPACE_LOCAL || (space == SPACE_GENERIC && d->has_stack);
}

/* A callee's parameter, or the result of a call. */
static bool comes_through_call(const Doubter *d, const PtxInstr *load)
{
    const PtxOperand *address = &load->operands[1];

    if (load->form->space != SPACE_PARAM)
        return false;
    if (!d->function->is_entry || address->kind != OPERAND_ADDRESS)
        return true;
    VEC_FOR_EACH (param, d->function->params)
        if (address->items->kind == OPERAND_REGISTER || address->items->variable == *param)
            return false;
    return true;
}

/* ptxas drops a multiply by one, whatever its rounding mode. */
static bool may_be_one(const Doubter *d, const PtxInstr *instr, unsigned index)
{
    const PtxOperand *factor = &instr->operands[index];

    if (factor->kind != OPERAND_F32 && factor->kind != OPERAND_F64)
        return facts_of(d, factor).may_be_constant;
    return ptx_immediate_bits(factor, TYPE_F64) << 1 == UINT64_C(0x3FF0000000000000) << 1;
}

static bool may_pass_factor_on(const Doubter *d, const PtxInstr *mul)
{
    return (facts_of(d, &mul->operands[1]).may_be_product && may_be_one(d, mul, 2)) ||
           (facts_of(d, &mul->operands[2]).may_be_product && may_be_one(d, mul, 1));
}

/* Whether ptxas keeps the instruction, whatever it knows of the other operands. */
static bool always_computes(const PtxForm *form)
{
    switch (form->op) {
    case OP_ADD:
    case OP_SUB:
    case OP_FMA:
    case OP_MAD:
    case OP_SQRT:
    case OP_RSQRT:
    case OP_EX2:
    case OP_LG2:
    case OP_SIN:
    case OP_COS:
    case OP_TANH:
        return is_float(form->types[0]);
    case OP_CVT:
        return is_float(form->types[0]) != is_float(form->types[1]);
    default:
        return form->op == OP_SETP || form->op == OP_MMA;
    }
}

static Register compute(const Doubter *d, const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    bool is_mul = form->op == OP_MUL && is_float(form->types[0]) && instr->operand_count == 3;
    bool any_product = false, any_constant = false, all_constant = true;

    if (form->op == OP_LD && instr->operand_count == 2) {
        bool is_passed = comes_through_call(d, instr), is_stacked = may_touch_stack(d, instr);

        return (Register){is_passed || (is_stacked && d->stack_holds_product), is_passed || is_stacked, 0};
    }
    for (unsigned i = 1; i < instr->operand_count; i++) {
        Register source = facts_of(d, &instr->operands[i]);

        any_product |= source.may_be_product;
        any_constant |= source.may_be_constant;
        all_constant &= source.may_be_constant;
    }
    if (is_mul || always_computes(form))
        any_product = is_mul && may_pass_factor_on(d, instr);

    /* Integers have too many identities, such as x & 0, to be followed. A float has none that gives a constant. */
    bool is_followed = is_float(form->types[form->op == OP_CVT]) || form->op == OP_MOV;
    bool needs_all = is_mul || form->op == OP_DIV || always_computes(form);
    return (Register){any_product || fusion_is_product(instr) || form->op == OP_CALL,
                      !is_followed || (needs_all ? all_constant : any_constant), 0};
}

static void assign(void *context, unsigned reg)
{
    Doubter *d = context;
    Register *r = &d->registers[reg];

    d->changed |=
        (d->result.may_be_product && !r->may_be_product) || (d->result.may_be_constant && !r->may_be_constant);
    r->may_be_product |= d->result.may_be_product;
    r->may_be_constant |= d->result.may_be_constant;
}

static void follow(Doubter *d, const PtxInstr *instr)
{
    bool stores_product = instr->form->op == OP_ST && instr->operand_count > 1 && may_touch_stack(d, instr) &&
                          facts_of(d, &instr->operands[1]).may_be_product;

    if (!d->stack_holds_product && (stores_product || instr->form->op == OP_CALL))
        d->changed = d->stack_holds_product = true;
    if (ptx_writes_first_operand(instr)) {
        d->result = compute(d, instr);
        fusion_visit(&instr->operands[0], assign, d);
    }
}

/* Facts hold for a register, not for a place. False if they take too long to settle. */
static bool find_facts(Doubter *d)
{
    enum { MAX_ROUNDS = 64 };

    d->has_stack = d->stack_holds_product = !d->function->is_entry;
    VEC_FOR_EACH (variable, d->function->variables)
        d->has_stack |= (*variable)->space == SPACE_LOCAL;
    VEC_FOR_EACH (param, d->function->params)
        if ((*param)->space == SPACE_REG)
            d->registers[(*param)->reg] = (Register){true, true, 0};
    d->changed = true;
    for (int round = 0; round < MAX_ROUNDS && d->changed; round++) {
        d->changed = false;
        VEC_FOR_EACH (instr, d->function->instrs)
            follow(d, instr);
    }
    return !d->changed;
}

static void give_number(void *context, unsigned reg)
{
    Doubter *d = context;

    d->registers[reg].number = d->result.number;
    d->result.number = hash_mix(d->result.number + HASH_STEP);
}

/* It goes by the order of the text, and ignores signs and the order of operands: two values too many may look equal. */
static void number_results(Doubter *d, const PtxInstr *instr)
{
    PtxOpcode op = instr->form->op;

    if (!ptx_writes_first_operand(instr))
        return;
    d->result.number = 0;
    for (unsigned i = 1; i < instr->operand_count; i++)
        d->result.number += facts_of(d, &instr->operands[i]).number;
    if (op != OP_MOV && op != OP_NEG && op != OP_ABS)
        d->result.number = hash_mix(d->result.number + op);
    fusion_visit(&instr->operands[0], give_number, d);
}

/* The left of two products wins, unless ptxas finds them to be one and the same. */
static bool has_rival(const Doubter *d, const FusionChoice *sum)
{
    bool is_left = sum->fused == &sum->terms[0];
    Register own = facts_of(d, &sum->instr->operands[is_left ? 1 : 2]),
             other = facts_of(d, &sum->instr->operands[is_left ? 2 : 1]);

    return other.may_be_product &&
           (!is_left || sum->fused->product->sums.count > 1 || !sum->terms[1].product || own.number == other.number);
}

static bool is_plain_multiply(const Doubter *d, const PtxInstr *mul)
{
    return (mul->form->types[0] == TYPE_F32 || mul->form->types[0] == TYPE_F64) &&
           !(facts_of(d, &mul->operands[1]).may_be_constant && facts_of(d, &mul->operands[2]).may_be_constant) &&
           !may_pass_factor_on(d, mul);
}

/* Whether ptxas might make more than straight code of it. */
static bool may_branch(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;

    return instr->guard.kind != OPERAND_NONE || form->properties & ~(PTX_DEST | PTX_MEMORY) ||
           (form->properties & PTX_MEMORY) == PTX_MEMORY;
}

/* `straight` is the first instruction from which the code runs straight to the sum. */
static bool is_surely_fused(const Doubter *d, const FusionChoice *sum, const FusionChoice *straight)
{
    const FusionChoice *product = sum->fused->product;

    return product >= straight && product->stretch == sum->stretch && is_plain_multiply(d, product->instr) &&
           !has_rival(d, sum);
}

static void spread_doubt(const FusionChoice *product)
{
    bool any = false;

    VEC_FOR_EACH (sum, product->sums)
        any |= (*sum)->cannot_tell;
    VEC_FOR_EACH (sum, product->sums)
        (*sum)->cannot_tell = any;
}

void fusion_doubt(Arena *arena, const PtxFunction *function, FusionChoice *choices)
{
    Doubter d = {.function = function, .registers = ARENA_ARRAY(arena, Register, function->registers.count)};
    const FusionChoice *straight = choices, *end = choices + function->instrs.count;
    bool has_facts = find_facts(&d);

    for (FusionChoice *choice = choices; choice < end; choice++) {
        const PtxInstr *instr = choice->instr;

        straight = may_branch(instr) ? choice + 1 : straight;
        if (choice->fused)
            choice->cannot_tell = !has_facts || !is_surely_fused(&d, choice, straight);
        else if (fusion_is_loose_sum(instr))
            choice->cannot_tell = !has_facts || facts_of(&d, &instr->operands[1]).may_be_product ||
                                  facts_of(&d, &instr->operands[2]).may_be_product;
        number_results(&d, instr);
    }
    for (const FusionChoice *product = choices; product < end; product++)
        if (product->is_absorbed)
            spread_doubt(product);
}
