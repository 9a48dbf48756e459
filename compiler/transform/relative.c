/* A loop's counter is read as its start plus a new counter that starts at zero. */
#include "compiler/transform/relative.h"

#include "compiler/analysis/linear.h"
#include "compiler/transform/simplify.h"

typedef struct {
    IrFunction *fn;
    const Ranges *ranges;
    Linears linears;
} Canceller;

/* The terms of a sum. There is room for two forms, with a form in the place of each of their terms. */
typedef struct {
    Term terms[2 * MAX_TERMS * (MAX_TERMS + 1)];
    unsigned count;
    uint64_t constant;
    bool cancels;
} Sum;

/* The index of the edge into the loop, if the value is a counter with a constant step; else negative. */
static int entry_of_counter(const IrValue *value, int64_t *step)
{
    const IrInstr *phi = ir_defined_by(value, IR_PHI);
    const IrLoop *loop = phi ? phi->block->loop : NULL;

    if (!loop || loop->header != phi->block || phi->arg_count != 2)
        return -1;

    int entry = loop_contains(loop, phi->block->preds.items[0]);
    return ranges_strip_addends(phi->args[!entry], step) == value ? entry : -1;
}

static void add_term(Sum *sum, Term term)
{
    for (Term *old = sum->terms; old < sum->terms + sum->count; old++) {
        if (old->atom == term.atom && old->is_unsigned == term.is_unsigned) {
            old->scale = (int64_t)((uint64_t)old->scale + (uint64_t)term.scale);
            sum->cancels |= !old->scale;
            return;
        }
    }
    sum->terms[sum->count++] = term;
}

/* A counter of the full width stays among the terms, and then stands for how far it has come from its start. */
static bool add_form(Canceller *c, Sum *sum, const IrValue *value, uint64_t factor, bool opens_counters)
{
    Linear form = linear_of(&c->linears, value);

    sum->constant += factor * (uint64_t)form.constant;
    for (Term *term = form.terms; term < form.terms + form.count; term++) {
        int64_t step;
        int entry = term->atom->bits == value->bits ? entry_of_counter(term->atom, &step) : -1;

        term->scale = (int64_t)(factor * (uint64_t)term->scale);
        add_term(sum, *term);
        if (entry >= 0 &&
            (!opens_counters || !add_form(c, sum, term->atom->def->args[entry], (uint64_t)term->scale, false)))
            return false;
    }
    return true;
}

static IrValue *build_travel(IrFunction *fn, const IrInstr *counter, int entry, int64_t step)
{
    IrInstr *phi = ir_new_instr(fn, IR_PHI, 2, 1);
    IrValue *travel = ir_new_result(fn, phi, 0, counter->results[0]->bits);
    Builder back = build_before(fn, counter->block->preds.items[!entry]->last);

    phi->loc = counter->loc;
    phi->line = counter->line;
    ir_insert(counter->block, counter->block->first, phi);
    phi->args[entry] = ir_constant(fn, travel->bits, 0);
    phi->args[!entry] = build_with(&back, IR_ADD, travel, (uint64_t)step);
    return travel;
}

static IrValue *build_sum(Builder *b, const Sum *sum, unsigned bits)
{
    IrValue *total = ir_constant(b->fn, bits, sum->constant);

    for (const Term *term = sum->terms; term < sum->terms + sum->count; term++) {
        int64_t step;
        int entry = term->atom->bits == bits ? entry_of_counter(term->atom, &step) : -1;

        if (!term->scale)
            continue;

        IrValue *atom = entry >= 0 ? build_travel(b->fn, term->atom->def, entry, step) : (IrValue *)term->atom;
        atom = build_resize(b, atom, bits, !term->is_unsigned);
        total = build_binary(b, IR_ADD, false, build_with(b, IR_MUL, atom, (uint64_t)term->scale), total);
    }
    return total;
}

/* Whether a < b just when a - b is negative: for natural numbers, and for places in one buffer. */
static bool cannot_wrap(const Canceller *c, const IrInstr *test)
{
    Range a = ranges_in(c->ranges, test->args[0], test->block), b = ranges_in(c->ranges, test->args[1], test->block);

    return (range_is_natural(a) && range_is_natural(b)) ||
           (a.base && a.base == b.base && a.base->space == SPACE_PARAM && a.bits == 64 && !test->is_signed &&
            MIN(a.high, b.high) < INT64_MAX / 2 && MAX(a.low, b.low) >= 0);
}

void relative_cancel(IrFunction *fn)
{
    Arena *arena = arena_new();
    Canceller c = {fn, .ranges = ranges_find(arena, fn)};
    VEC(Sum) sums = {0};
    IrInstrs tests = {0};

    c.linears = linears_new(arena, fn, c.ranges);
    FOR_ALL_INSTRS (test, fn) {
        if ((test->op != IR_LT && test->op != IR_LE) || test->args[0]->bits < 32 || !cannot_wrap(&c, test))
            continue;

        Sum sum = {0};
        if (add_form(&c, &sum, test->args[0], 1, true) && add_form(&c, &sum, test->args[1], UINT64_MAX, true) &&
            sum.cancels) {
            VEC_PUSH(arena, tests, test);
            VEC_PUSH(arena, sums, sum);
        }
    }
    for (size_t i = 0; i < tests.count; i++) {
        IrInstr *test = tests.items[i];
        Builder b = build_before(fn, test);

        test->args[0] = build_sum(&b, &sums.items[i], test->args[1]->bits);
        test->args[1] = ir_constant(fn, test->args[1]->bits, 0);
        test->is_signed = true;
    }
    if (tests.count)
        simplify(fn);
    arena_free(arena);
}
