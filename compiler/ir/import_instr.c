/* Translates one PTX instruction. Each translator returns NULL or false unless it knows the exact spelling and every
 * operand is ordinary; what none takes becomes an IR_PTX. Instructions made on the way are dead, and go later. */
#include "compiler/ir/import.h"
#include "compiler/ir/slots.h"

#include <string.h>

static bool is_immediate(const PtxOperand *operand)
{
    return operand->kind == OPERAND_INTEGER || operand->kind == OPERAND_F32 || operand->kind == OPERAND_F64;
}

static bool is_stable(const PtxOperand *operand)
{
    return operand->kind == OPERAND_SPECIAL && operand->special >= SREG_TID_X && operand->special <= SREG_LANEMASK_GT;
}

static bool is_integer(PtxType type)
{
    PtxTypeClass class = ptx_type_class(type);

    return class == CLASS_BITS || class == CLASS_SIGNED || class == CLASS_UNSIGNED;
}

static bool is_signed(PtxType type)
{
    return ptx_type_class(type) == CLASS_SIGNED;
}

static bool is_ordinary_width(unsigned bits)
{
    return bits == 1 || bits == 16 || bits == 32 || bits == 64;
}

/* 0 unless the operand is a whole register of an ordinary width. */
static unsigned register_bits(const Builder *b, const PtxOperand *operand)
{
    if (operand->kind != OPERAND_REGISTER || operand->negated || operand->text)
        return 0;
    return is_ordinary_width(b->fn->slots.items[operand->reg]) ? b->fn->slots.items[operand->reg] : 0;
}

static unsigned symbol_bits(const PtxVariable *variable)
{
    return variable->space == SPACE_SHARED ? 32 : 64;
}

/* The operand as a value of `type`, or of a wider register; NULL if it is nothing so simple. */
static IrValue *read_wide(Builder *b, const PtxOperand *operand, PtxType type)
{
    unsigned bits = ptx_type_bits(type);

    if (is_immediate(operand) && (operand->kind == OPERAND_INTEGER) == (ptx_type_class(type) != CLASS_FLOAT))
        return ir_constant(b->fn, bits == 8 ? 16 : bits,
                           bits == 1 ? operand->bits != 0 : ptx_immediate_bits(operand, type));
    if ((operand->kind == OPERAND_F32 && bits == 32) || (operand->kind == OPERAND_F64 && bits == 64))
        return ir_constant(b->fn, bits, operand->bits);
    if (is_stable(operand) && bits == 32)
        return build_special(b, operand->special);
    if (operand->kind == OPERAND_VARIABLE && bits >= symbol_bits(operand->variable) &&
        ptx_type_class(operand->variable->type) != CLASS_HANDLE) {
        IrValue *symbol = ir_symbol(b->fn, bits, operand->variable);

        return operand->offset ? build_with(b, IR_ADD, symbol, (uint64_t)operand->offset) : symbol;
    }
    return register_bits(b, operand) >= bits ? slots_get(b, operand->reg) : NULL;
}

/* Reads the operands after the first, which must be as many as `types` has and exactly as wide. */
static bool read_args(Builder *b, const PtxInstr *instr, unsigned count, const PtxType *types, IrValue **args)
{
    if (instr->operand_count != count + 1)
        return false;
    for (unsigned i = 0; i < count; i++) {
        args[i] = is_ordinary_width(ptx_type_bits(types[i])) ? read_wide(b, &instr->operands[i + 1], types[i]) : NULL;
        if (!args[i] || args[i]->bits != ptx_type_bits(types[i]))
            return false;
    }
    return true;
}

static IrValue *import_product(Builder *b, const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    PtxType type = form->types[0];
    unsigned bits = ptx_type_bits(type);
    bool wide = ptx_has(form, MOD_WIDE), adds = form->op == OP_MAD;
    IrValue *args[3];

    if (form->modifier_count != 1 || !(wide || ptx_has(form, MOD_LO) || ptx_has(form, MOD_HI)) ||
        (wide && bits == 64) ||
        !read_args(b, instr, 2 + adds,
                   (PtxType[]){type, type,
                               !wide        ? type
                               : bits == 32 ? TYPE_B64
                                            : TYPE_B32},
                   args))
        return NULL;
    for (unsigned i = 0; wide && i < 2; i++)
        args[i] = build_resize(b, args[i], 2 * bits, is_signed(type));

    IrValue *product = build_binary(b, ptx_has(form, MOD_HI) ? IR_MULHI : IR_MUL, is_signed(type), args[0], args[1]);
    return adds ? build_binary(b, IR_ADD, false, product, args[2]) : product;
}

static IrValue *import_compare(Builder *b, const PtxInstr *instr)
{
    static const struct {
        PtxModifier modifier;
        IrOp op;
        bool swaps, is_unsigned;
    } tests[] = {{MOD_EQ, IR_EQ, 0, 0}, {MOD_NE, IR_NE, 0, 0}, {MOD_LT, IR_LT, 0, 0}, {MOD_LE, IR_LE, 0, 0},
                 {MOD_GT, IR_LT, 1, 0}, {MOD_GE, IR_LE, 1, 0}, {MOD_LO, IR_LT, 0, 1}, {MOD_LS, IR_LE, 0, 1},
                 {MOD_HI, IR_LT, 1, 1}, {MOD_HS, IR_LE, 1, 1}};
    PtxType type = instr->form->types[0];
    IrValue *args[2];

    for (size_t i = 0; instr->form->modifier_count == 1 && i < COUNT_OF(tests); i++)
        if (ptx_has(instr->form, tests[i].modifier) && read_args(b, instr, 2, (PtxType[]){type, type}, args))
            return build_binary(b, tests[i].op, is_signed(type) && !tests[i].is_unsigned, args[tests[i].swaps],
                                args[!tests[i].swaps]);
    return NULL;
}

static IrValue *import_conversion(Builder *b, const PtxInstr *instr)
{
    PtxType to = instr->form->types[0], from = instr->form->types[1];
    unsigned bits = ptx_type_bits(to);

    if (instr->operand_count != 2 || !is_integer(from) || bits < 16 || ptx_type_bits(from) < 8 ||
        ptx_type_bits(from) > 64)
        return NULL;

    IrValue *value = read_wide(b, &instr->operands[1], from);
    if (!value || from == TYPE_S8)
        return NULL;
    if (ptx_type_bits(from) == 8)
        return build_with(b, IR_AND, build_resize(b, value, bits, false), 0xFF);
    return build_resize(b, build_resize(b, value, ptx_type_bits(from), false), bits, is_signed(from));
}

static IrValue *import_field(Builder *b, const PtxInstr *instr)
{
    PtxType type = instr->form->types[0];
    unsigned count = instr->form->op == OP_BFE ? 3 : 4, bits = ptx_type_bits(type);
    IrValue *args[4];

    if (is_signed(type) || bits < 32 ||
        !read_args(b, instr, count, (PtxType[]){type, count == 3 ? TYPE_U32 : type, TYPE_U32, TYPE_U32}, args))
        return NULL;

    const IrValue *position = args[count - 2], *length = args[count - 1];
    if (!ir_is_constant(position) || !ir_is_constant(length) || !length->constant ||
        position->constant + length->constant > bits)
        return NULL;
    if (count == 3)
        return build_instr(b, IR_EXTRACT, bits, 3, args)->results[0];
    return build_instr(b, IR_INSERT, bits, 4, (IrValue *[]){args[1], args[0], args[2], args[3]})->results[0];
}

static IrValue *import_binary(Builder *b, const PtxInstr *instr)
{
    static const struct {
        PtxOpcode from;
        IrOp to;
    } ops[] = {{OP_ADD, IR_ADD}, {OP_SUB, IR_SUB}, {OP_DIV, IR_DIV}, {OP_REM, IR_REM},
               {OP_MIN, IR_MIN}, {OP_MAX, IR_MAX}, {OP_AND, IR_AND}, {OP_OR, IR_OR},
               {OP_XOR, IR_XOR}, {OP_SHL, IR_SHL}, {OP_SHR, IR_SHR}};
    PtxType type = instr->form->types[0];
    IrValue *args[2];

    for (size_t i = 0; i < COUNT_OF(ops); i++) {
        IrOp op = ops[i].to;

        if (instr->form->op == ops[i].from && (type != TYPE_PRED || (op >= IR_AND && op <= IR_XOR)) &&
            read_args(b, instr, 2, (PtxType[]){type, op >= IR_SHL ? TYPE_U32 : type}, args))
            return build_binary(b, op, is_signed(type), args[0], args[1]);
    }
    return NULL;
}

static IrValue *import_integer(Builder *b, const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    IrValue *arg;

    if (form->types[0] == TYPE_PRED && form->op != OP_NOT)
        return form->modifier_count ? NULL : import_binary(b, instr);
    if (form->op == OP_MUL || form->op == OP_MAD)
        return import_product(b, instr);
    if (form->op == OP_SETP)
        return import_compare(b, instr);
    if (form->op == OP_CVTA && read_args(b, instr, 1, form->types, &arg)) {
        IrInstr *cvta = build_instr(b, IR_CVTA, arg->bits, 1, &arg);

        cvta->form = form;
        return cvta->results[0];
    }
    if (form->modifier_count)
        return NULL;
    if (form->op == OP_CVT)
        return import_conversion(b, instr);
    if (form->op == OP_BFE || form->op == OP_BFI)
        return import_field(b, instr);
    if (form->op == OP_NOT && read_args(b, instr, 1, form->types, &arg))
        return build_with(b, IR_XOR, arg, UINT64_MAX);
    if (form->op == OP_NEG && read_args(b, instr, 1, form->types, &arg))
        return build_binary(b, IR_SUB, false, ir_constant(b->fn, arg->bits, 0), arg);
    return import_binary(b, instr);
}

/* Copies vanish here: the destination's slot is set to the source's value. */
static bool import_computation(Builder *b, const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    PtxType type = form->types[0];
    unsigned bits = instr->operand_count ? register_bits(b, &instr->operands[0]) : 0;
    IrValue *args[3], *result = NULL;

    if (!bits || form->vector != 1 || form->type_count != (form->op == OP_CVT ? 2 : 1))
        return false;
    if (form->op == OP_MOV && !form->modifier_count && read_args(b, instr, 1, &type, args))
        result = args[0];
    else if (form->op == OP_SELP && !form->modifier_count &&
             read_args(b, instr, 3, (PtxType[]){type, type, TYPE_PRED}, args))
        result = build_select(b, args[2], args[0], args[1]);
    else if ((is_integer(type) && is_ordinary_width(ptx_type_bits(type))) || type == TYPE_PRED)
        result = import_integer(b, instr);
    if (!result || result->bits != bits)
        return false;
    slots_set(b, instr->operands[0].reg, result);
    return true;
}

static IrValue *read_address(Builder *b, const PtxForm *form, const PtxOperand *address)
{
    if (address->kind != OPERAND_ADDRESS)
        return NULL;

    const PtxOperand *base = address->items;
    if (base->kind == OPERAND_VARIABLE && base->variable->space == form->space)
        return ir_symbol(b->fn, symbol_bits(base->variable), base->variable);
    return register_bits(b, base) >= 32 ? slots_get(b, base->reg) : NULL;
}

static bool import_access(Builder *b, const PtxInstr *instr)
{
    const PtxForm *form = instr->form;
    unsigned bits = ptx_type_bits(form->types[0]);
    bool loads = form->op == OP_LD;
    IrValue *values[4];

    if ((!loads && form->op != OP_ST) || instr->operand_count != 2 || form->type_count != 1 || form->vector > 4 ||
        bits < 8 || bits > 64 || ptx_has(form, MOD_ASYNC) || ptx_has(form, MOD_UNKNOWN))
        return false;

    const PtxOperand *data = &instr->operands[!loads], *items = data->kind == OPERAND_VECTOR ? data->items : data;
    IrValue *address = read_address(b, form, &instr->operands[loads]);
    if (!address || (data->kind == OPERAND_VECTOR ? data->count : 1) != form->vector)
        return false;
    for (unsigned i = 0; i < form->vector; i++) {
        values[i] = loads ? NULL : read_wide(b, &items[i], form->types[0]);
        if (loads ? register_bits(b, &items[i]) < bits || register_bits(b, &items[i]) != register_bits(b, items)
                  : !values[i])
            return false;
    }
    if (!loads)
        return build_store(b, form, address, instr->operands[0].offset, values);

    const IrInstr *load = build_load(b, form, address, instr->operands[1].offset, register_bits(b, items));
    for (unsigned i = 0; i < form->vector; i++)
        slots_set(b, items[i].reg, load->results[i]);
    return true;
}

bool ir_is_value_operand(const PtxForm *form, const PtxOperand *operand)
{
    return operand->kind == OPERAND_REGISTER || operand->kind == OPERAND_VARIABLE ||
           ((operand->kind == OPERAND_F32 || operand->kind == OPERAND_F64) && ir_takes_float_constants(form));
}

typedef struct {
    IrValues args;
    VEC(unsigned) written;
    uint64_t addresses;
    bool reads_changing_special;
} Leaves;

static void collect(Builder *b, const PtxForm *form, const PtxOperand *operand, bool is_written, Leaves *leaves)
{
    if (operand->kind >= OPERAND_ADDRESS) {
        if (operand->kind == OPERAND_ADDRESS && operand->items->kind != OPERAND_NONE && leaves->args.count < 64)
            leaves->addresses |= UINT64_C(1) << leaves->args.count;
        for (unsigned i = 0; i < operand->count; i++)
            collect(b, form, &operand->items[i], is_written, leaves);
    } else if (operand->kind == OPERAND_REGISTER && is_written) {
        VEC_PUSH(NULL, leaves->written, operand->reg);
    } else if (operand->kind == OPERAND_REGISTER) {
        VEC_PUSH(NULL, leaves->args, slots_get(b, operand->reg));
    } else if (operand->kind == OPERAND_VARIABLE) {
        VEC_PUSH(NULL, leaves->args, ir_symbol(b->fn, symbol_bits(operand->variable), operand->variable));
    } else if (ir_is_value_operand(form, operand)) {
        VEC_PUSH(NULL, leaves->args,
                 ir_constant(b->fn, ptx_type_bits(form->types[0]), ptx_immediate_bits(operand, form->types[0])));
    } else {
        leaves->reads_changing_special |= operand->kind == OPERAND_SPECIAL;
    }
}

static void import_verbatim(Builder *b, const PtxInstr *source)
{
    const PtxForm *form = source->form;
    Leaves leaves = {0};

    for (unsigned i = 0; i < source->operand_count; i++)
        collect(b, form, &source->operands[i], i == 0 && ptx_writes_first_operand(source), &leaves);
    /* A wgmma writes the sums that it reads. */
    if (form->op == OP_WGMMA && source->operand_count)
        collect(b, form, &source->operands[0], true, &leaves);

    IrInstr *instr = ir_new_instr(b->fn, IR_PTX, (unsigned)leaves.args.count, (unsigned)leaves.written.count);
    instr->form = form;
    instr->source = source;
    instr->addresses = leaves.addresses;
    instr->effects = form->properties & PTX_MEMORY ? build_access_effects(form) : form->properties & ~PTX_DEST;
    if (leaves.reads_changing_special || ptx_has(form, MOD_CC) || ptx_has(form, MOD_UNKNOWN))
        instr->effects |= PTX_EFFECT;
    if (ptx_has(form, MOD_ASYNC))
        instr->effects |= PTX_ASYNC;
    if (form->op == OP_ATOM || form->op == OP_RED)
        instr->effects |= PTX_ORDERS;
    for (size_t i = 0; i < leaves.args.count; i++)
        instr->args[i] = leaves.args.items[i];
    build_place(b, instr);
    for (unsigned i = 0; i < leaves.written.count; i++) {
        unsigned slot = leaves.written.items[i];

        slots_set(b, slot, ir_new_result(b->fn, instr, i, b->fn->slots.items[slot]));
    }
    VEC_FREE(leaves.args);
    VEC_FREE(leaves.written);
}

void ir_import_instr(Builder *b, const PtxInstr *instr)
{
    /* Such a pragma speaks of the very instruction that follows it. */
    bool annotated = instr->pragma && strstr(instr->pragma, "used_bytes_mask");

    if (annotated || !(import_computation(b, instr) || import_access(b, instr)))
        import_verbatim(b, instr);
}
