/* The guess. ptxas fuses a product only if that does away with the multiply: every use must be an add or a sub of the
 * same basic block, perhaps by way of a mov or a neg; but a product with a constant or a parameter may cross blocks.
 * Where an add has two such products, one with no other use comes first, and then the left one. These rules were read
 * off the machine code of ptxas 12.6 and 13.0. */
#include "compiler/ptx/fusion.h"

#include "compiler/ptx/leaders.h"

typedef struct {
    FusionTerm held;
    unsigned written_in; /* the last basic block to write it */
    uint8_t writes;      /* 0, 1, or 2 for more; a read before the first write counts as one */
    bool crosses;        /* some basic block reads it without having written it */
    bool is_fixed;       /* it only ever holds one constant or parameter */
} Register;

typedef struct {
    Arena *arena;
    const PtxFunction *function;
    FusionChoice *choices;
    Register *registers;
    bool *leads; /* by instruction: a basic block starts there */
    unsigned block, stretch;
    size_t first; /* of the basic block in hand */
} Search;

typedef void (*Visit)(void *search, unsigned reg);

static bool has_shape(const PtxInstr *instr, PtxOpcode op, unsigned sources)
{
    return instr->form->op == op && instr->operand_count == sources + 1 && instr->operands[0].kind == OPERAND_REGISTER;
}

static bool is_float(const PtxInstr *instr)
{
    return ptx_type_class(instr->form->types[0]) == CLASS_FLOAT;
}

static bool is_loose(const PtxInstr *instr, PtxOpcode op)
{
    const PtxForm *form = instr->form;

    return has_shape(instr, op, 2) && is_float(instr) && form->type_count == 1 &&
           form->modifier_count == (unsigned)ptx_has(form, MOD_FTZ) + ptx_has(form, MOD_SAT);
}

bool fusion_is_loose_sum(const PtxInstr *instr)
{
    return is_loose(instr, OP_ADD) || is_loose(instr, OP_SUB);
}

/* An approximate division multiplies by a reciprocal, and rcp scales its result back unless it flushes. */
bool fusion_is_product(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;

    if (has_shape(instr, OP_DIV, 2))
        return ptx_has(form, MOD_APPROX) || ptx_has(form, MOD_FULL);
    if (has_shape(instr, OP_RCP, 1))
        return ptx_has(form, MOD_APPROX) && !ptx_has(form, MOD_FTZ);
    return is_loose(instr, OP_MUL) && !ptx_has(form, MOD_SAT);
}

void fusion_visit(const PtxOperand *operand, Visit visit, void *context)
{
    if (operand->kind == OPERAND_REGISTER)
        visit(context, operand->reg);
    for (unsigned i = 0; operand->kind >= OPERAND_ADDRESS && i < operand->count; i++)
        fusion_visit(&operand->items[i], visit, context);
}

static void visit_instruction(Search *search, const PtxInstr *instr, Visit read, Visit write)
{
    unsigned results = ptx_writes_first_operand(instr);

    /* Under a guard, the old value may survive. */
    for (unsigned i = instr->guard.kind == OPERAND_NONE ? results : 0; read && i < instr->operand_count; i++)
        fusion_visit(&instr->operands[i], read, search);
    if (results)
        fusion_visit(&instr->operands[0], write, search);
}

static Register *register_of(void *search, unsigned reg)
{
    return &((Search *)search)->registers[reg];
}

static void note_read(void *search, unsigned reg)
{
    Register *r = register_of(search, reg);

    r->crosses |= r->written_in != ((Search *)search)->block;
    r->writes += !r->writes;
}

static void note_write(void *search, unsigned reg)
{
    Register *r = register_of(search, reg);

    r->written_in = ((Search *)search)->block;
    r->writes += r->writes < 2;
}

static void need_product(void *search, unsigned reg)
{
    if (register_of(search, reg)->held.product)
        register_of(search, reg)->held.product->is_needed = true;
}

static void drop_product(void *search, unsigned reg)
{
    register_of(search, reg)->held.product = NULL;
}

/* At the end of a basic block. A copy that was made in a later block than its product may outlive the factors. */
static void release_product(void *search, unsigned reg)
{
    const Search *s = search;
    const Register *r = &s->registers[reg];

    if (r->held.product && r->held.product->travels && r->writes == 1 && r->held.product >= s->choices + s->first)
        return;
    if (r->crosses)
        need_product(search, reg);
    drop_product(search, reg);
}

static FusionTerm term_in(const Search *search, const PtxOperand *operand)
{
    return operand->kind == OPERAND_REGISTER ? search->registers[operand->reg].held : (FusionTerm){0};
}

static bool can_join(const FusionChoice *product, const FusionChoice *sum)
{
    const PtxForm *a = product->instr->form, *b = sum->instr->form;

    return (product->stretch == sum->stretch || product->travels) && sum->terms[0].product != sum->terms[1].product &&
           a->types[0] == b->types[0] && ptx_has(a, MOD_FTZ) == ptx_has(b, MOD_FTZ);
}

static void scan_sum(Search *search, FusionChoice *sum)
{
    const PtxInstr *instr = sum->instr;

    for (unsigned i = 0; i < 2; i++)
        sum->terms[i] = term_in(search, &instr->operands[i + 1]);
    for (unsigned i = 0; i < 2; i++) {
        FusionChoice *product = sum->terms[i].product;

        if (product) {
            VEC_PUSH(search->arena, product->sums, sum);
            product->is_needed |= !can_join(product, sum);
        }
    }
    if (instr->guard.kind != OPERAND_NONE)
        need_product(search, instr->operands[0].reg);
    drop_product(search, instr->operands[0].reg);
}

/* Calls, instructions with a slow path, and guarded accesses end the basic block in machine code. */
static bool hides_a_branch(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    bool divides = form->op == OP_DIV || form->op == OP_REM || form->op == OP_RCP || form->op == OP_SQRT;

    if (form->op == OP_CALL || (instr->guard.kind != OPERAND_NONE && form->properties & PTX_MEMORY))
        return true;
    if (!is_float(instr))
        return divides && ptx_type_bits(form->types[0]) == 64;
    return divides && !ptx_has(form, MOD_APPROX) && !ptx_has(form, MOD_FULL);
}

/* Whether the result is its source's product again, or the negation. A square is its own absolute value. */
static bool passes_product(const Search *search, const PtxInstr *instr)
{
    if (instr->guard.kind != OPERAND_NONE || !has_shape(instr, instr->form->op, 1))
        return false;

    FusionTerm source = term_in(search, &instr->operands[1]);
    if (!source.product || instr->form->op == OP_MOV)
        return source.product;

    const PtxInstr *product = source.product->instr;
    const PtxOperand *factors = product->operands + 1;
    if (instr->form->types[0] != product->form->types[0] ||
        ptx_has(instr->form, MOD_FTZ) != ptx_has(product->form, MOD_FTZ))
        return false;
    return instr->form->op == OP_NEG || (instr->form->op == OP_ABS && !source.negated && product->form->op == OP_MUL &&
                                         factors[0].kind == OPERAND_REGISTER && factors[1].kind == OPERAND_REGISTER &&
                                         factors[0].reg == factors[1].reg);
}

static bool is_fixed(const Search *search, const PtxOperand *operand)
{
    return operand->kind == OPERAND_REGISTER ? search->registers[operand->reg].is_fixed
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
    if (!has_shape(instr, instr->form->op, 1) || search->registers[instr->operands[0].reg].writes != 1)
        return;

    const PtxOperand *from = &instr->operands[1];
    bool *fixed = &search->registers[instr->operands[0].reg].is_fixed;
    if (instr->form->op == OP_LD && from->kind == OPERAND_ADDRESS && from->items->kind == OPERAND_VARIABLE)
        *fixed = instr->form->space == SPACE_CONST || is_kernel_parameter(search->function, from->items->variable);
    else if (instr->form->op == OP_MOV || instr->form->op == OP_NEG)
        *fixed = is_fixed(search, from);
}

/* ptxas fuses other products too, but no PTX is known to give the same bits. */
static bool can_be_written_as_fma(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;

    if (form->op == OP_DIV)
        return ptx_has(form, MOD_APPROX) && ptx_has(form, MOD_FTZ);
    return form->op == OP_MUL && form->types[0] != TYPE_F32X2;
}

static void scan_instruction(Search *search, FusionChoice *choice)
{
    const PtxInstr *instr = choice->instr;

    search->stretch += hides_a_branch(instr);
    choice->stretch = search->stretch;
    note_fixed(search, instr);
    if (fusion_is_loose_sum(instr)) {
        scan_sum(search, choice);
    } else if (passes_product(search, instr)) {
        choice->terms[0] = term_in(search, &instr->operands[1]);
        choice->terms[0].negated ^= instr->form->op == OP_NEG;
        search->registers[instr->operands[0].reg].held = choice->terms[0];
    } else {
        visit_instruction(search, instr, need_product, drop_product);
        if (instr->guard.kind == OPERAND_NONE && fusion_is_product(instr) && can_be_written_as_fma(instr)) {
            choice->travels = is_fixed(search, &instr->operands[2]) ||
                              (instr->form->op == OP_MUL && is_fixed(search, &instr->operands[1]));
            search->registers[instr->operands[0].reg].held = (FusionTerm){choice, false};
        }
    }
}

static void scan_blocks(Search *search)
{
    const PtxInstr *instrs = search->function->instrs.items;
    size_t count = search->function->instrs.count;

    for (size_t i = 0; i < count; i++) {
        search->block += search->leads[i];
        visit_instruction(search, &instrs[i], note_read, note_write);
    }
    for (size_t i = 0; i < count; i++) {
        search->stretch += search->leads[i];
        search->choices[i].instr = &instrs[i];
        scan_instruction(search, &search->choices[i]);
        if (!search->leads[i + 1])
            continue;
        for (size_t at = search->first; at <= i; at++)
            visit_instruction(search, &instrs[at], NULL, release_product);
        search->first = i + 1;
    }
}

static void try_to_absorb(FusionChoice *product, size_t most_sums)
{
    if (!product || product->is_needed || product->sums.count > most_sums)
        return;
    VEC_FOR_EACH (sum, product->sums)
        if ((*sum)->fused)
            return;
    VEC_FOR_EACH (sum, product->sums)
        (*sum)->fused = &(*sum)->terms[(*sum)->terms[0].product != product];
    product->is_absorbed = true;
}

static void absorb_all(FusionChoice *choices, size_t count, size_t most_sums)
{
    for (FusionChoice *sum = choices; sum < choices + count; sum++)
        for (unsigned i = 0; i < 2 && fusion_is_loose_sum(sum->instr); i++)
            try_to_absorb(sum->terms[i].product, most_sums);
}

bool fusion_has_sums(const PtxFunction *function)
{
    VEC_FOR_EACH (instr, function->instrs)
        if (fusion_is_loose_sum(instr))
            return true;
    return false;
}

FusionChoice *fusion_find(Arena *arena, const PtxFunction *function)
{
    if (!fusion_has_sums(function))
        return NULL;

    Search search = {.arena = arena,
                     .function = function,
                     .choices = ARENA_ARRAY(arena, FusionChoice, function->instrs.count),
                     .registers = ARENA_ARRAY(arena, Register, function->registers.count),
                     .leads = ptx_find_leaders(arena, function)};
    scan_blocks(&search);
    absorb_all(search.choices, function->instrs.count, 1);
    absorb_all(search.choices, function->instrs.count, SIZE_MAX);
    fusion_doubt(arena, function, search.choices);
    return search.choices;
}
