/* Affine forms, worked out on demand. */
#include "compiler/analysis/linear.h"

enum { MAX_DEPTH = 48, MAX_LOOK_BACK = 64 };

Linears linears_new(Arena *arena, const IrFunction *fn, const Ranges *ranges)
{
    return (Linears){arena, ranges, ARENA_ARRAY(arena, Linear *, fn->value_count), .depth = 0};
}

static Linear atom(const IrValue *value, bool is_unsigned)
{
    return (Linear){{{value, is_unsigned, 1}}, 1, 0};
}

static unsigned find_term(const Linear *form, const Term *like)
{
    unsigned i = 0;

    while (i < form->count && (form->terms[i].atom != like->atom || form->terms[i].is_unsigned != like->is_unsigned))
        i++;
    return i;
}

/* sum += factor * form. False if that makes too many terms. */
static bool accumulate(Linear *sum, Linear form, uint64_t factor, unsigned bits)
{
    sum->constant = sign_extend((uint64_t)sum->constant + factor * (uint64_t)form.constant, bits);
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        unsigned at = find_term(sum, term);

        if (at == MAX_TERMS)
            return false;
        if (at == sum->count)
            sum->terms[sum->count++] = (Term){term->atom, term->is_unsigned, 0};
        sum->terms[at].scale = sign_extend((uint64_t)sum->terms[at].scale + factor * (uint64_t)term->scale, bits);
        if (!sum->terms[at].scale)
            sum->terms[at] = sum->terms[--sum->count];
    }
    return true;
}

/* The value and the form agree modulo 2^bits, so they are equal if both lie in one window of that size. */
static bool is_exact(const Linears *linears, const Linear *form, const IrValue *value, bool is_signed)
{
    Range range = range_absolute(ranges_of(linears->ranges, value));
    __int128 low = form->constant, high = low, window = (__int128)1 << value->bits;

    for (const Term *term = form->terms; term < form->terms + form->count; term++) {
        Range part = range_absolute(ranges_of(linears->ranges, term->atom));

        if (term->is_unsigned && part.low < 0)
            return false;
        low += (__int128)term->scale * (term->scale < 0 ? part.high : part.low);
        high += (__int128)term->scale * (term->scale < 0 ? part.low : part.high);
    }
    if (!is_signed && range.low < 0)
        return low >= 0 && high < window;
    return MAX(high, range.high) - MIN(low, range.low) < window;
}

static bool is_disjoint_or(const Linears *linears, const IrInstr *instr)
{
    if (instr->op != IR_OR && instr->op != IR_ADD)
        return false;

    Range a = range_absolute(ranges_of(linears->ranges, instr->args[0])),
          b = range_absolute(ranges_of(linears->ranges, instr->args[1]));
    return ((a.known & ~a.ones) | (b.known & ~b.ones)) == low_mask(a.bits);
}

/* Neighbours in a row whose start comes from data differ in their low bits alone, so they wrap together. The first that
 * is asked for becomes the atom of all. */
static Linear extend_like_neighbour(Linears *linears, const Linear *form, const IrValue *value, bool is_signed)
{
    Range range = range_absolute(ranges_of(linears->ranges, value));
    uint64_t mask = low_mask(MIN(range_low_known(range), value->bits - 1));

    if (!mask || !value->def)
        return atom(value, !is_signed);
    for (size_t count = linears->extended.count, i = count - MIN(count, MAX_LOOK_BACK); i < count; i++) {
        const IrValue *other = linears->extended.items[i];
        const Linear *known = linears->known[other->id];
        uint64_t gap = (uint64_t)form->constant - (uint64_t)known->constant;

        if (other->bits == value->bits && linear_same_terms(form, known) && (range.ones & mask) - gap <= mask &&
            (other == value || cfg_precedes(other->def, value->def))) {
            Linear found = atom(other, !is_signed);

            found.constant = (int64_t)gap;
            return found;
        }
    }
    if (linears->known[value->id])
        VEC_PUSH(linears->arena, linears->extended, value);
    return atom(value, !is_signed);
}

static Linear extend(Linears *linears, const IrValue *value, bool is_signed)
{
    Linear form = linear_of(linears, value);
    const IrInstr *def = value->def;

    if (is_exact(linears, &form, value, is_signed))
        return form;

    /* A constant that only fills clear bits causes no carry. */
    if (!def || !is_disjoint_or(linears, def) || !ir_is_constant(def->args[1]) ||
        sign_extend(def->args[1]->constant, value->bits) < 0)
        return extend_like_neighbour(linears, &form, value, is_signed);
    form = linear_of(linears, def->args[0]);
    form = extend_like_neighbour(linears, &form, def->args[0], is_signed);
    form.constant += (int64_t)def->args[1]->constant;
    return form;
}

static bool derive(Linears *linears, const IrInstr *def, Linear *sum)
{
    unsigned bits = def->results[0]->bits;
    const IrValue *left = def->args[0], *right = def->arg_count > 1 ? def->args[1] : left;

    if (def->op == IR_RESIZE)
        return accumulate(sum, bits < left->bits ? linear_of(linears, left) : extend(linears, left, def->is_signed), 1,
                          bits);
    if (def->op == IR_ADD || def->op == IR_SUB || is_disjoint_or(linears, def))
        return accumulate(sum, linear_of(linears, left), 1, bits) &&
               accumulate(sum, linear_of(linears, right), def->op == IR_SUB ? UINT64_MAX : 1, bits);
    if (def->op == IR_MUL && ir_is_constant(right))
        return accumulate(sum, linear_of(linears, left), right->constant, bits);
    if (def->op == IR_SHL && ir_is_constant(right) && right->constant < bits)
        return accumulate(sum, linear_of(linears, left), UINT64_C(1) << right->constant, bits);
    sum->constant = -1;
    return def->op == IR_XOR && ir_equals(right, UINT64_MAX) &&
           accumulate(sum, linear_of(linears, left), UINT64_MAX, bits);
}

Linear linear_of(Linears *linears, const IrValue *value)
{
    Linear form = {0};

    if (ir_is_constant(value))
        return (Linear){.constant = sign_extend(value->constant, value->bits)};
    /* A global address is its own generic address, and inline assembly uses the one for the other. */
    if (ir_defined_by(value, IR_CVTA) && value->def->form->space == SPACE_GLOBAL)
        return linear_of(linears, value->def->args[0]);
    if (!value->def || !ir_is_arithmetic(value->def->op))
        return atom(value, false);
    if (linears->known[value->id])
        return *linears->known[value->id];
    if (++linears->depth > MAX_DEPTH || !derive(linears, value->def, &form))
        form = atom(value, false);
    linears->depth--;
    linears->known[value->id] = arena_copy(linears->arena, &form, sizeof(form));
    return form;
}

bool linear_same_terms(const Linear *a, const Linear *b)
{
    for (const Term *term = a->terms; term < a->terms + a->count; term++) {
        unsigned at = find_term(b, term);

        if (at == b->count || b->terms[at].scale != term->scale)
            return false;
    }
    return a->count == b->count;
}

uint64_t linear_hash_terms(const Linear *form)
{
    uint64_t hash = 0;

    for (const Term *term = form->terms; term < form->terms + form->count; term++)
        hash += ((uint64_t)term->atom->id * 0x9E3779B97F4A7C15U + (uint64_t)term->scale) * 0xBF58476D1CE4E5B9U >> 32;
    return hash;
}
