/* One sweep finds where each byte of each value comes from. */
#include "compiler/transform/bytes.h"

#include "compiler/ir/build.h"

enum { IN_ORDER = 0x3210 };

typedef struct {
    IrValue *value; /* NULL for a byte that is zero */
    unsigned index;
} Byte;

typedef struct {
    Byte (*of)[8]; /* by value id */
    unsigned count;
} Bytes;

static Byte byte_of(const Bytes *bytes, IrValue *value, uint64_t index)
{
    if (value->bits > 64)
        return (Byte){value, 0};
    if (index >= value->bits / 8 || (ir_is_constant(value) && !(value->constant >> 8 * index & 0xFF)))
        return (Byte){0};
    return value->def && value->id < bytes->count && value->def->op <= IR_LOAD ? bytes->of[value->id][index]
                                                                               : (Byte){value, (unsigned)index};
}

/* A constant argument in bytes; negative if it is no whole number of them. */
static int whole_bytes(const IrInstr *instr, unsigned index)
{
    const IrValue *arg = instr->args[index];

    return ir_is_constant(arg) && arg->constant % 8 == 0 && arg->constant <= 64 ? (int)arg->constant / 8 : -1;
}

static Byte trace_field(const Bytes *bytes, const IrInstr *instr, int i, Byte own)
{
    int start = whole_bytes(instr, instr->arg_count - 2), length = whole_bytes(instr, instr->arg_count - 1);

    if (start < 0 || length < 0 || instr->is_signed)
        return own;
    if (instr->op == IR_EXTRACT)
        return i < length ? byte_of(bytes, instr->args[0], start + i) : (Byte){0};
    return i >= start && i < start + length ? byte_of(bytes, instr->args[1], i - start)
                                            : byte_of(bytes, instr->args[0], i);
}

static Byte trace(const Bytes *bytes, const IrInstr *instr, Byte own)
{
    unsigned i = own.index;
    IrValue *const *args = instr->args;

    switch (instr->op) {
    case IR_LOAD:
        return i < ir_element_bytes(instr) || instr->is_signed ? own : (Byte){0};
    case IR_EXTRACT:
    case IR_INSERT:
        return trace_field(bytes, instr, (int)i, own);
    case IR_RESIZE:
        return args[0]->bits < 8 || (instr->is_signed && 8 * i >= args[0]->bits) ? own : byte_of(bytes, args[0], i);
    case IR_PACK:
        return 8 * i < args[0]->bits ? byte_of(bytes, args[0], i) : byte_of(bytes, args[1], i - args[0]->bits / 8);
    case IR_SHL:
    case IR_SHR:
        if (whole_bytes(instr, 1) < 0 || instr->is_signed)
            return own;
        return byte_of(bytes, args[0], (int64_t)i + (instr->op == IR_SHR ? 1 : -1) * (int64_t)whole_bytes(instr, 1));
    case IR_AND:
        if (ir_is_constant(args[1]) && (args[1]->constant >> 8 * i & 0xFF) == 0xFF)
            return byte_of(bytes, args[0], i);
        return byte_of(bytes, args[1], i).value ? own : (Byte){0};
    case IR_OR:
        if (!byte_of(bytes, args[0], i).value)
            return byte_of(bytes, args[1], i);
        return byte_of(bytes, args[1], i).value ? own : byte_of(bytes, args[0], i);
    default:
        return own;
    }
}

/* The selector of a prmt that makes these four bytes from one loaded word; negative if there is none. */
static int find_selector(const Byte *four)
{
    int selector = 0;

    for (unsigned i = 0; i < 4; i++) {
        if (!four[i].value || four[i].value != four[0].value || four[i].value->bits != 32 ||
            !ir_defined_by(four[i].value, IR_LOAD))
            return -1;
        selector |= (int)four[i].index << 4 * i;
    }
    return selector;
}

static IrValue *build_word(Builder *b, const Byte *four)
{
    int selector = find_selector(four);
    IrValue *args[] = {four->value, ir_constant(b->fn, 32, 0), ir_constant(b->fn, 32, (uint64_t)selector)};

    return selector == IN_ORDER ? four->value : build_ptx(b, unit_form(b->fn->unit, "prmt.b32"), 32, 3, args);
}

void bytes_reassemble(IrFunction *fn)
{
    Bytes bytes = {memory_new(fn->value_count, sizeof(*bytes.of)), fn->value_count};

    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned r = 0; r < instr->result_count; r++)
            for (unsigned i = 0; i < MIN(instr->results[r]->bits / 8, 8); i++)
                bytes.of[instr->results[r]->id][i] = instr->results[r]->bits > 64
                                                         ? (Byte){instr->results[r], i}
                                                         : trace(&bytes, instr, (Byte){instr->results[r], i});
        if (instr->op != IR_INSERT && instr->op != IR_OR)
            continue;

        const Byte *own = bytes.of[instr->results[0]->id];
        unsigned bits = instr->results[0]->bits;
        if (bits < 32 || find_selector(own) < 0 || (bits == 64 && find_selector(own + 4) < 0))
            continue;

        Builder b = build_before(fn, instr);
        IrValue *low = build_word(&b, own);
        ir_replace(instr, bits == 64 ? build_pack(&b, low, build_word(&b, own + 4)) : low);
    }
    free(bytes.of);
}
