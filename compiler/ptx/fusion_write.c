/* Writes the guess into the function. */
#include "compiler/ptx/fusion.h"
#include "compiler/ptx/names.h"

typedef struct {
    Arena *arena;
    PtxFunction *function; /* it gathers the new instructions */
    const FusionChoice *choices;
    bool only_doubts;
    PtxOperand (*factors)[2]; /* by instruction: what an absorbed product's sums multiply */
    Names forms;
    const char *pragma; /* for the next instruction */
} Writer;

/* `name`, with the flushing and the type of `like`. Only what rounds can saturate. */
static const PtxForm *form_like(Writer *w, const char *name, const PtxForm *like, bool rounds)
{
    const char *spelling =
        arena_printf(w->arena, "%s%s%s%s.%s", name, rounds ? ".rn" : "", ptx_has(like, MOD_FTZ) ? ".ftz" : "",
                     rounds && ptx_has(like, MOD_SAT) ? ".sat" : "", ptx_type_name(like->types[0]));

    if (!names_get(&w->forms, spelling))
        names_put(w->arena, &w->forms, spelling, (void *)ptx_form_new(w->arena, spelling));
    return names_get(&w->forms, spelling);
}

static void append(Writer *w, PtxInstr instr)
{
    instr.pragma = w->pragma;
    w->pragma = NULL;
    VEC_PUSH(w->arena, w->function->instrs, instr);
}

/* `form` of `source`, in a new register like the result of `at`, and on the same line. */
static PtxOperand append_unary(Writer *w, const PtxInstr *at, const PtxForm *form, PtxOperand source)
{
    PtxOperand *operands = ARENA_ARRAY(w->arena, PtxOperand, 2);
    PtxRegister like = w->function->registers.items[at->operands[0].reg];

    operands[0] = (PtxOperand){.kind = OPERAND_REGISTER, .reg = (unsigned)w->function->registers.count};
    operands[1] = source;
    VEC_PUSH(w->arena, w->function->registers, like);
    append(w, (PtxInstr){.form = form, .operands = operands, .operand_count = 2, .line = at->line, .loc = at->loc});
    return operands[0];
}

typedef struct {
    unsigned reg;
    bool is_found;
} Wanted;

static void look_for(void *context, unsigned reg)
{
    Wanted *wanted = context;

    wanted->is_found |= wanted->reg == reg;
}

/* Whether the register surely keeps its value until the product's last sum. It looks only a short way. */
static bool outlasts(const FusionChoice *product, unsigned reg)
{
    enum { MAX_DISTANCE = 64 };
    const FusionChoice *last = product->sums.items[product->sums.count - 1];
    Wanted wanted = {reg, last->stretch != product->stretch || last - product > MAX_DISTANCE};

    for (const FusionChoice *between = product + 1; between < last && !wanted.is_found; between++)
        if (ptx_writes_first_operand(between->instr))
            fusion_visit(&between->instr->operands[0], look_for, &wanted);
    return !wanted.is_found;
}

static PtxOperand keep_factor(Writer *w, const FusionChoice *product, PtxOperand factor)
{
    if (factor.kind != OPERAND_REGISTER || outlasts(product, factor.reg))
        return factor;

    const char *move = arena_printf(w->arena, "mov.b%u", ptx_type_bits(product->instr->form->types[0]));
    return append_unary(w, product->instr, ptx_form_new(w->arena, move), factor);
}

/* The product itself goes, and so do its copies and negations. */
static void write_factors(Writer *w, const FusionChoice *product)
{
    const PtxInstr *instr = product->instr;
    PtxOperand *factors = w->factors[product - w->choices];

    factors[0] = keep_factor(w, product, instr->operands[1]);
    factors[1] = instr->form->op == OP_DIV
                     ? append_unary(w, instr, form_like(w, "rcp.approx", instr->form, false), instr->operands[2])
                     : keep_factor(w, product, instr->operands[2]);
}

static PtxOperand negate(Writer *w, const PtxInstr *sum, PtxOperand operand)
{
    if (operand.kind != OPERAND_F32 && operand.kind != OPERAND_F64)
        return append_unary(w, sum, form_like(w, "neg", sum->form, false), operand);
    operand.bits ^= UINT64_C(1) << (operand.kind == OPERAND_F32 ? 31 : 63);
    return operand;
}

static void write_fma(Writer *w, const FusionChoice *sum)
{
    PtxInstr fma = *sum->instr;
    const PtxOperand *factors = w->factors[sum->fused->product - w->choices];
    bool is_left = sum->fused == &sum->terms[0], subtracts = fma.form->op == OP_SUB;
    PtxOperand *operands = ARENA_ARRAY(w->arena, PtxOperand, 4), addend = fma.operands[is_left ? 2 : 1];

    operands[0] = fma.operands[0];
    operands[1] = sum->fused->negated != (subtracts && !is_left) ? negate(w, sum->instr, factors[0]) : factors[0];
    operands[2] = factors[1];
    operands[3] = subtracts && is_left ? negate(w, sum->instr, addend) : addend;
    fma.form = form_like(w, "fma", fma.form, true);
    fma.operands = operands;
    fma.operand_count = 4;
    append(w, fma);
}

static bool is_to_go(const Writer *w, const FusionChoice *product)
{
    return product && product->is_absorbed && (!w->only_doubts || product->sums.items[0]->cannot_tell);
}

static void write_instruction(Writer *w, const FusionChoice *choice)
{
    PtxInstr instr = *choice->instr;
    bool is_sum = fusion_is_loose_sum(&instr);

    if (instr.pragma)
        w->pragma = w->pragma ? arena_printf(w->arena, "%s, %s", w->pragma, instr.pragma) : instr.pragma;
    if (choice->fused && is_to_go(w, choice->fused->product)) {
        write_fma(w, choice);
    } else if (is_to_go(w, choice)) {
        write_factors(w, choice);
    } else if (is_sum || !is_to_go(w, choice->terms[0].product)) {
        if (is_sum && (!w->only_doubts || choice->cannot_tell))
            instr.form = form_like(w, instr.form->op == OP_ADD ? "add" : "sub", instr.form, true);
        append(w, instr);
    }
}

void fusion_write_out(Arena *arena, PtxFunction *function, const FusionChoice *choices, bool only_doubts)
{
    size_t count = function->instrs.count, *moved = memory_new(count + 1, sizeof(size_t));
    Writer w = {arena, function, choices, only_doubts, .factors = memory_new(count, sizeof(*w.factors))};

    /* Room for them all at once, as an arena would keep every smaller size too. */
    size_t room = count + count / 8;
    function->instrs = (__typeof__(function->instrs)){ARENA_ARRAY(arena, PtxInstr, room), 0, room};
    function->registers.capacity = function->registers.count;
    for (size_t i = 0; i < count; i++) {
        write_instruction(&w, &choices[i]);
        moved[i + 1] = function->instrs.count;
    }
    VEC_FOR_EACH (label, function->labels)
        (*label)->instr = moved[(*label)->instr];
    free(w.factors);
    free(moved);
}
