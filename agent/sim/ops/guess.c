/* Marks spread over registers without regard to the order of instructions, which is exact for the many that are
 * written once. */
#include "agent/sim/ops/guess.h"

enum {
    /* Where a value comes from. */
    OF_THREAD = 1 << 0, /* a special register */
    OF_ATOMIC = 1 << 1,
    /* Where it goes. */
    ESCAPES = 1 << 2,    /* to memory or into an address */
    IS_SWAPPED = 1 << 3, /* a compare-and-swap tests it */
    IS_PASSED = 1 << 4,  /* to another function */
    DECIDES = 1 << 5,    /* a guard */
    /* How it is written. */
    IS_WRITTEN = 1 << 6,
    IS_CHOSEN = 1 << 7, /* in several places, by a selection, or as a predicate */
};

enum { MAX_WRAPPER_DEPTH = 3, MAX_WRAPPER_INSTRS = 64 };

struct Guesses {
    const PtxFunction *function;
    uint8_t *marks; /* by register */
    uint8_t *ahead; /* by instruction: the kinds of write that can follow from there before the next barrier */
    bool changed;
};

static uint8_t marks_of(const Guesses *guesses, const PtxOperand *operand)
{
    unsigned count;
    const PtxOperand *elements = decode_elements(operand, &count);
    uint8_t marks = 0;

    for (const PtxOperand *element = elements; element < elements + count; element++) {
        if (element->kind == OPERAND_REGISTER)
            marks |= guesses->marks[element->reg];
        else if (element->kind == OPERAND_SPECIAL)
            marks |= OF_THREAD;
    }
    return marks;
}

static void add_bits(Guesses *guesses, uint8_t *bits, uint8_t more)
{
    guesses->changed |= more & ~*bits;
    *bits |= more;
}

static void mark(Guesses *guesses, const PtxOperand *operand, uint8_t marks)
{
    unsigned count;
    const PtxOperand *elements = decode_elements(operand, &count);

    for (const PtxOperand *element = elements; element < elements + count; element++) {
        if (element->kind == OPERAND_REGISTER)
            add_bits(guesses, &guesses->marks[element->reg], marks);
        else if (element->kind == OPERAND_ADDRESS)
            mark(guesses, element->items, ESCAPES);
    }
}

static bool has_result(const PtxInstr *instr)
{
    return instr->operand_count && ptx_writes_first_operand(instr);
}

static bool computes(const PtxInstr *instr)
{
    return has_result(instr) && !(instr->form->properties & PTX_MEMORY);
}

static uint8_t atomic_kind(const PtxForm *form)
{
    if (form->op != OP_ATOM && form->op != OP_RED)
        return 0;
    if (ptx_has(form, MOD_CAS) || ptx_has(form, MOD_EXCH))
        return ptx_has(form, MOD_CAS) ? WRITE_SWAP : WRITE_EXCHANGE;
    if (ptx_has(form, MOD_MIN) || ptx_has(form, MOD_MAX))
        return WRITE_EXTREME;
    return ptx_has(form, MOD_AND) || ptx_has(form, MOD_OR) || ptx_has(form, MOD_XOR) ? WRITE_BITS : WRITE_COUNT;
}

static uint8_t write_kind(const Guesses *guesses, const PtxInstr *instr)
{
    if (instr->form->op != OP_ST)
        return atomic_kind(instr->form);
    return instr->operand_count > 1 && !(marks_of(guesses, &instr->operands[1]) & OF_THREAD) ? WRITE_FLAG : 0;
}

static bool is_barrier(const PtxForm *form)
{
    return (form->op == OP_BAR || form->op == OP_BARRIER) && !ptx_has(form, MOD_WARP);
}

static const PtxFunction *short_callee(const PtxInstr *instr)
{
    for (unsigned i = 0; instr->form->op == OP_CALL && i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPERAND_FUNCTION &&
            instr->operands[i].function->instrs.count <= MAX_WRAPPER_INSTRS)
            return instr->operands[i].function;
    return NULL;
}

/* The writes ahead of an instruction's barriers and atomics, given those after it. A build for debugging makes a chain
 * of short functions of each. */
static uint8_t step_back(const PtxInstr *instr, uint8_t ahead, unsigned depth)
{
    const PtxFunction *callee = depth < MAX_WRAPPER_DEPTH ? short_callee(instr) : NULL;

    for (size_t i = callee ? callee->instrs.count : 0; i-- > 0;)
        ahead = step_back(&callee->instrs.items[i], ahead, depth + 1);
    return is_barrier(instr->form) ? 0 : ahead | atomic_kind(instr->form);
}

static bool may_be_atomics_answer(const PtxInstr *instr)
{
    const PtxOperand *base =
        instr->operand_count > 1 && instr->operands[1].kind == OPERAND_ADDRESS ? instr->operands[1].items : NULL;

    return instr->form->op == OP_ATOM ||
           (base && base->kind == OPERAND_VARIABLE && text_starts_with(base->variable->name, "retval"));
}

static void note_result(Guesses *guesses, const PtxInstr *instr)
{
    bool is_chosen = marks_of(guesses, instr->operands) & IS_WRITTEN || instr->form->op == OP_SELP ||
                     instr->form->types[0] == TYPE_PRED;

    mark(guesses, instr->operands,
         IS_WRITTEN | (is_chosen ? IS_CHOSEN : 0) | (may_be_atomics_answer(instr) ? OF_ATOMIC : 0));
}

static void spread_forward(Guesses *guesses, const PtxInstr *instr)
{
    for (unsigned i = 1; computes(instr) && i < instr->operand_count; i++)
        mark(guesses, instr->operands, marks_of(guesses, &instr->operands[i]) & (OF_THREAD | OF_ATOMIC));
}

/* A register that holds either the guess or an atomic's answer is taken to hold the answer by the time it escapes. */
static uint8_t fate_of(uint8_t marks)
{
    return marks & (IS_SWAPPED | IS_PASSED | DECIDES | (marks & OF_ATOMIC && marks & IS_CHOSEN ? 0 : ESCAPES));
}

/* A compiler that keeps a flag in a register sets the register, and then stores it. */
static bool stores_constant(const Guesses *guesses, const PtxInstr *store)
{
    const PtxInstr *before = store - (store > guesses->function->instrs.items);

    return before->form->op == OP_MOV && before->operand_count == 2 && before->operands[1].kind == OPERAND_INTEGER &&
           before->operands[0].kind == OPERAND_REGISTER && store->operands[1].kind == OPERAND_REGISTER &&
           before->operands[0].reg == store->operands[1].reg;
}

/* What an instruction does with a value in one of its inputs. */
static uint8_t fate_in(const Guesses *guesses, const PtxInstr *instr, unsigned operand)
{
    uint8_t kind = write_kind(guesses, instr);

    if (computes(instr))
        return fate_of(marks_of(guesses, instr->operands));
    if (kind == WRITE_SWAP)
        return operand == 2 ? IS_SWAPPED : 0;
    if (instr->form->op == OP_ST && instr->form->space == SPACE_PARAM)
        return IS_PASSED;
    return kind == WRITE_EXTREME || (kind == WRITE_FLAG && stores_constant(guesses, instr)) ? 0 : ESCAPES;
}

static void spread_backward(Guesses *guesses, const PtxInstr *instr)
{
    for (unsigned i = has_result(instr); i < instr->operand_count; i++)
        mark(guesses, &instr->operands[i], fate_in(guesses, instr, i));
    mark(guesses, &instr->guard, DECIDES);
}

static void find_writes_ahead(Guesses *guesses, const Flow *flow, const FlowBlock *block)
{
    uint8_t ahead = 0;

    VEC_FOR_EACH (next, block->successors)
        ahead |= guesses->ahead[flow->blocks.items[*next].begin];
    for (uint32_t i = block->end; i-- > block->begin;) {
        const PtxInstr *instr = &guesses->function->instrs.items[i];
        ahead = step_back(instr, ahead, 0) | write_kind(guesses, instr);
        add_bits(guesses, &guesses->ahead[i], ahead);
    }
}

const Guesses *guess_analyse(const Decoder *d)
{
    const PtxFunction *function = d->routine->function;
    const Flow *flow = d->routine->flow;
    Guesses *guesses = ARENA_NEW(d->scratch, Guesses);

    *guesses = (Guesses){function, ARENA_ARRAY(d->scratch, uint8_t, function->registers.count),
                         ARENA_ARRAY(d->scratch, uint8_t, function->instrs.count + 1), false};
    VEC_FOR_EACH (instr, function->instrs)
        if (has_result(instr))
            note_result(guesses, instr);
    do {
        guesses->changed = false;
        VEC_FOR_EACH (instr, function->instrs)
            spread_forward(guesses, instr);
    } while (guesses->changed);
    do {
        guesses->changed = false;
        for (size_t i = function->instrs.count; i-- > 0;)
            spread_backward(guesses, &function->instrs.items[i]);
        for (size_t i = flow->order.count; i-- > 0;)
            find_writes_ahead(guesses, flow, &flow->blocks.items[flow->order.items[i]]);
    } while (guesses->changed);
    return guesses;
}

/* Whether the loaded register is stored later in its basic block, before any atomic could have answered. */
static bool escapes_at_once(const Decoder *d, const PtxOperand *loaded)
{
    const PtxInstr *instrs = d->routine->function->instrs.items;
    const Flow *flow = d->routine->flow;
    const PtxInstr *end = instrs + flow->blocks.items[flow->block_of[d->instr - instrs]].end;

    for (const PtxInstr *instr = d->instr + 1; instr < end && instr->form->op != OP_ATOM; instr++)
        for (unsigned i = has_result(instr); i < instr->operand_count; i++)
            if (instr->operands[i].kind == OPERAND_REGISTER && loaded->kind == OPERAND_REGISTER &&
                instr->operands[i].reg == loaded->reg && fate_in(d->guesses, instr, i) & ESCAPES)
                return true;
    return false;
}

static uint8_t tolerance(const Decoder *d)
{
    const Guesses *guesses = d->guesses;
    uint8_t marks = has_result(d->instr) ? marks_of(guesses, d->instr->operands) : ESCAPES;
    uint8_t ahead = guesses->ahead[d->instr - guesses->function->instrs.items];

    if (fate_of(marks) & ESCAPES || (marks & ESCAPES && escapes_at_once(d, d->instr->operands)))
        return 0;
    if (marks & IS_SWAPPED)
        return ATOMIC_WRITES;
    /* The function that gets it may hold the loop. */
    if (marks & IS_PASSED)
        return WRITE_SWAP | (ahead & WRITE_EXTREME);
    /* Two threads may both pass the test and set the flag, which is harmless only if neither counts. */
    return ahead & WRITE_COUNT ? ahead & ~WRITE_FLAG : ahead;
}

void guess_describe_load(const Decoder *d, MemoryUse *use)
{
    use->tolerates = tolerance(d);
    use->is_data = use->strength == ACCESS_VOLATILE && has_result(d->instr) &&
                   !(marks_of(d->guesses, d->instr->operands) & (DECIDES | IS_SWAPPED | IS_PASSED));
}

void guess_describe_write(const Decoder *d, MemoryUse *use)
{
    use->write_kind = write_kind(d->guesses, d->instr);
    use->is_signal =
        use->write_kind & ATOMIC_WRITES ||
        (use->write_kind && (d->instr->operands[1].kind == OPERAND_INTEGER || stores_constant(d->guesses, d->instr)));
}
