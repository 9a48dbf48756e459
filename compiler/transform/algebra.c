/* Identities of integer arithmetic, some of which hold only for the ranges that the arguments have. */
#include "compiler/analysis/variation.h"
#include "compiler/transform/simplify.h"

enum { MAX_NARROWING = 4 };

static Range arg_range(const Ranges *ranges, const IrInstr *instr, unsigned index)
{
    return range_absolute(ranges_in(ranges, instr->args[index], instr->block));
}

static IrValue *simplify_add(Builder *b, const IrInstr *add)
{
    IrValue *left = add->args[0], *right = add->args[1];
    const IrInstr *inner = ir_defined_by(left, IR_ADD);

    /* A loop's counter keeps its own chain, so that its old value need not stay live. */
    if (inner && ir_is_constant(right) && ir_is_constant(inner->args[1]) && inner->block->loop == add->block->loop)
        return build_with(b, IR_ADD, inner->args[0], inner->args[1]->constant + right->constant);

    /* (x + c) + y - c, as is left where an array's address was made a number. */
    for (unsigned i = 0; inner && ir_is_constant(right) && i < 2; i++) {
        const IrInstr *deeper = ir_defined_by(inner->args[i], IR_ADD);

        if (deeper && ir_equals(deeper->args[1], -right->constant))
            return build_binary(b, IR_ADD, false, deeper->args[0], inner->args[!i]);
    }
    return NULL;
}

/* Beside x / d the front end writes x % d as x - x / d * d, which hides its range and its low bits. */
static IrValue *find_remainder(Builder *b, const Ranges *ranges, const IrInstr *sub)
{
    const IrInstr *product = ir_defined_by(sub->args[1], IR_MUL);
    const IrInstr *quotient = product && ir_is_constant(product->args[1]) ? product->args[0]->def : NULL;
    uint64_t divisor;

    /* The remainder of a large doubleword is worked out so on purpose (divide.c). */
    if (!quotient || variation_dividend(quotient, &divisor) != sub->args[0] || !ir_equals(product->args[1], divisor) ||
        sub->args[0]->bits != 32 || !range_is_natural(ranges_in(ranges, sub->args[0], sub->block)))
        return NULL;
    return build_with(b, IR_REM, sub->args[0], divisor);
}

static IrValue *simplify_sub(Builder *b, const Ranges *ranges, const IrInstr *sub)
{
    int64_t left_added, right_added;
    const IrInstr *sum = ir_defined_by(sub->args[0], IR_ADD);

    if (ir_is_constant(sub->args[1]))
        return build_with(b, IR_ADD, sub->args[0], -sub->args[1]->constant);
    if (ranges_strip_addends(sub->args[0], &left_added) == ranges_strip_addends(sub->args[1], &right_added))
        return ir_constant(b->fn, sub->args[0]->bits, (uint64_t)left_added - (uint64_t)right_added);
    for (unsigned i = 0; sum && i < 2; i++)
        if (sum->args[i] == sub->args[1])
            return sum->args[!i];
    return find_remainder(b, ranges, sub);
}

static IrValue *simplify_extreme(const Ranges *ranges, const IrInstr *instr)
{
    Range left = arg_range(ranges, instr, 0), right = arg_range(ranges, instr, 1);

    if (!instr->is_signed && (left.low < 0 || right.low < 0))
        return NULL;
    if (left.high <= right.low)
        return instr->args[instr->op == IR_MAX];
    return right.high <= left.low ? instr->args[instr->op == IR_MIN] : NULL;
}

static IrValue *simplify_mask(Builder *b, const Ranges *ranges, const IrInstr *instr)
{
    for (unsigned i = 0; i < 2; i++) {
        Range value = arg_range(ranges, instr, i), mask = arg_range(ranges, instr, !i);

        if (((value.known & ~value.ones) | mask.ones) == low_mask(value.bits))
            return instr->args[i];
    }

    /* (blockIdx.x * 256 + threadIdx.x) % 32 is the lane, whatever the block. */
    const IrInstr *sum = ir_is_constant(instr->args[1]) ? ir_defined_by(instr->args[0], IR_ADD) : NULL;
    uint64_t kept = instr->args[1]->constant, low = kept ? low_mask(64 - (unsigned)__builtin_clzll(kept)) : 0;
    for (unsigned i = 0; sum && i < 2; i++) {
        Range addend = arg_range(ranges, sum, i);

        if ((addend.known & ~addend.ones & low) == low)
            return build_with(b, IR_AND, sum->args[!i], kept);
    }
    return NULL;
}

static IrValue *simplify_select(Builder *b, const IrInstr *select)
{
    IrValue *then = select->args[1], *otherwise = select->args[2];
    const IrInstr *test = select->args[0]->def;

    if (then == otherwise)
        return then;
    if (test && test->op == IR_XOR && ir_equals(test->args[1], 1))
        return build_select(b, test->args[0], otherwise, then);
    for (unsigned i = 0; test && (test->op == IR_LT || test->op == IR_LE) && i < 2; i++)
        if (test->args[i] == then && test->args[!i] == otherwise)
            return build_binary(b, i ? IR_MAX : IR_MIN, test->is_signed, then, otherwise);
    return NULL;
}

/* Whether the low word of a doubleword can be had by the same few steps on words. */
static bool can_narrow(const IrValue *value, unsigned depth)
{
    const IrInstr *def = value->def;

    if (!def || def->op == IR_RESIZE)
        return def || ir_is_constant(value);
    return depth > 0 &&
           (def->op == IR_ADD || def->op == IR_MUL || def->op == IR_AND || def->op == IR_OR || def->op == IR_SHL) &&
           can_narrow(def->args[0], depth - 1) && (def->op == IR_SHL || can_narrow(def->args[1], depth - 1));
}

static IrValue *narrow(Builder *b, IrValue *value)
{
    const IrInstr *def = value->def;

    if (!def || def->op == IR_RESIZE)
        return def ? build_resize(b, def->args[0], 32, def->is_signed) : ir_constant(b->fn, 32, value->constant);

    IrValue *left = narrow(b, def->args[0]);
    return build_binary(b, def->op, false, left, def->op == IR_SHL ? def->args[1] : narrow(b, def->args[1]));
}

static IrValue *simplify_resize(Builder *b, const Ranges *ranges, const IrInstr *resize)
{
    const IrInstr *inner = resize->args[0]->def;
    unsigned bits = resize->results[0]->bits, middle = resize->args[0]->bits;

    if (inner && inner->op == IR_PACK && bits == middle / 2)
        return inner->args[0];
    if (inner && bits == 32 && middle == 64 && can_narrow(resize->args[0], MAX_NARROWING))
        return narrow(b, resize->args[0]);
    if (!inner || inner->op != IR_RESIZE)
        return NULL;

    IrValue *source = inner->args[0];
    if (bits < middle || (source->bits < middle && (!inner->is_signed || resize->is_signed)))
        return build_resize(b, source, bits, inner->is_signed);

    Range range = ranges_in(ranges, source, resize->block);
    return range_is_natural(range) && (uint64_t)range.high <= low_mask(middle - 1)
               ? build_resize(b, source, bits, false)
               : NULL;
}

/* Looks through the insertions that lie elsewhere, to the one that wrote the field. */
static IrValue *simplify_extract(Builder *b, const IrInstr *extract)
{
    IrValue *word = extract->args[0];
    unsigned position = (unsigned)extract->args[1]->constant, length = (unsigned)extract->args[2]->constant;

    for (const IrInstr *insert; ir_defined_by(word, IR_INSERT); word = insert->args[0]) {
        insert = word->def;
        unsigned start = (unsigned)insert->args[2]->constant, end = start + (unsigned)insert->args[3]->constant;

        if (start <= position && position + length <= end)
            return build_field(b, insert->args[1], position - start, length, word->bits, false);
        if (start < position + length && position < end)
            break;
    }
    if (word != extract->args[0])
        return build_field(b, word, position, length, word->bits, false);
    return position == 0 ? build_with(b, IR_AND, word, low_mask(length)) : NULL;
}

/* Once every bit of a word has been overwritten, what it held before need not stay live. */
static IrValue *simplify_insert(Builder *b, const IrInstr *last)
{
    enum { MAX_FIELDS = 4 };
    const IrInstr *chain[MAX_FIELDS];
    unsigned count = 0, bits = last->results[0]->bits;
    uint64_t written = 0;

    for (const IrInstr *insert = last; insert && count < MAX_FIELDS && written != low_mask(bits);
         insert = ir_defined_by(insert->args[0], IR_INSERT)) {
        written |= low_mask((unsigned)insert->args[3]->constant) << insert->args[2]->constant;
        chain[count++] = insert;
    }
    if (!count || written != low_mask(bits) || ir_is_constant(chain[count - 1]->args[0]))
        return NULL;

    IrValue *word = ir_constant(b->fn, bits, 0);
    while (count-- > 0) {
        IrValue *const *args = chain[count]->args;

        word = build_insert(b, word, args[1], (unsigned)args[2]->constant, (unsigned)args[3]->constant);
    }
    return word;
}

static IrValue *simplify_pack(const IrInstr *pack)
{
    const IrInstr *low = ir_defined_by(pack->args[0], IR_RESIZE), *high = ir_defined_by(pack->args[1], IR_RESIZE);
    const IrInstr *shift = high ? ir_defined_by(high->args[0], IR_SHR) : NULL;

    if (!low || !shift || shift->args[0] != low->args[0] || !ir_equals(shift->args[1], pack->args[0]->bits))
        return NULL;
    return low->args[0]->bits == pack->results[0]->bits ? low->args[0] : NULL;
}

static IrValue *simplify_identity(const Builder *b, const IrInstr *instr)
{
    IrOp op = instr->op;
    IrValue *left = instr->args[0], *right = instr->args[1];

    if (ir_equals(right, 0) && (op == IR_ADD || op == IR_OR || op == IR_XOR || op == IR_SHL || op == IR_SHR))
        return left;
    if (ir_equals(right, 1) && (op == IR_MUL || op == IR_DIV))
        return left;
    if (left != right)
        return NULL;
    if (op == IR_AND || op == IR_OR || op == IR_MIN || op == IR_MAX)
        return left;
    return op == IR_XOR || ir_is_compare(op) ? ir_constant(b->fn, instr->results[0]->bits, op == IR_EQ || op == IR_LE)
                                             : NULL;
}

IrValue *simplify_arithmetic(Builder *b, const Ranges *ranges, IrInstr *instr)
{
    IrValue *first = instr->args[0];

    if (ir_commutes(instr->op) && ir_is_constant(first)) {
        instr->args[0] = instr->args[1];
        instr->args[1] = first;
    }

    IrValue *simpler = instr->arg_count == 2 ? simplify_identity(b, instr) : NULL;
    if (simpler)
        return simpler;
    switch (instr->op) {
    case IR_ADD:
        return simplify_add(b, instr);
    case IR_SUB:
        return simplify_sub(b, ranges, instr);
    case IR_DIV:
    case IR_REM:
        return simplify_division(b, ranges, instr);
    case IR_MIN:
    case IR_MAX:
        return simplify_extreme(ranges, instr);
    case IR_AND:
        return simplify_mask(b, ranges, instr);
    case IR_SHR:
        if (ir_defined_by(first, IR_PACK) && !instr->is_signed && ir_equals(instr->args[1], first->bits / 2))
            return build_resize(b, first->def->args[1], first->bits, false);
        return NULL;
    case IR_SELECT:
        return simplify_select(b, instr);
    case IR_RESIZE:
        return simplify_resize(b, ranges, instr);
    case IR_EXTRACT:
        return simplify_extract(b, instr);
    case IR_INSERT:
        return simplify_insert(b, instr);
    case IR_PACK:
        return simplify_pack(instr);
    default:
        return NULL;
    }
}
