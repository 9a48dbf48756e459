/* Makes instructions. Nothing is folded here; the simplifier does that. */
#include "compiler/ir/build.h"

#include <string.h>

Builder build_before(IrFunction *fn, IrInstr *instr)
{
    Builder b = {fn, instr->block, instr, instr->loc, instr->line};

    while (b.before->op == IR_PHI)
        b.before = b.before->next;
    return b;
}

Builder build_after(IrFunction *fn, IrInstr *instr)
{
    Builder b = build_before(fn, instr->next);

    b.loc = instr->loc;
    b.line = instr->line;
    return b;
}

void build_place(Builder *b, IrInstr *instr)
{
    instr->loc = b->loc;
    instr->line = b->line;
    instr->position = b->before ? b->before->position : 0;
    ir_insert(b->block, b->before, instr);
}

IrInstr *build_instr(Builder *b, IrOp op, unsigned bits, unsigned arg_count, IrValue *const *args)
{
    IrInstr *instr = ir_new_instr(b->fn, op, arg_count, bits != 0);

    for (unsigned i = 0; i < arg_count; i++)
        instr->args[i] = args[i];
    if (bits)
        ir_new_result(b->fn, instr, 0, bits);
    build_place(b, instr);
    return instr;
}

IrValue *build_binary(Builder *b, IrOp op, bool is_signed, IrValue *left, IrValue *right)
{
    IrInstr *instr = build_instr(b, op, ir_is_compare(op) ? 1 : left->bits, 2, (IrValue *[]){left, right});

    instr->is_signed = is_signed && ((op >= IR_MULHI && op <= IR_MAX) || op == IR_SHR || op == IR_LT || op == IR_LE);
    return instr->results[0];
}

IrValue *build_with(Builder *b, IrOp op, IrValue *left, uint64_t right)
{
    return build_binary(b, op, false, left, ir_constant(b->fn, op == IR_SHL || op == IR_SHR ? 32 : left->bits, right));
}

IrValue *build_resize(Builder *b, IrValue *value, unsigned bits, bool is_signed)
{
    if (value->bits == bits)
        return value;

    IrInstr *instr = build_instr(b, IR_RESIZE, bits, 1, &value);
    instr->is_signed = is_signed && bits > value->bits;
    return instr->results[0];
}

IrValue *build_select(Builder *b, IrValue *condition, IrValue *then, IrValue *otherwise)
{
    return build_instr(b, IR_SELECT, then->bits, 3, (IrValue *[]){condition, then, otherwise})->results[0];
}

IrValue *build_pack(Builder *b, IrValue *low, IrValue *high)
{
    return build_instr(b, IR_PACK, 2 * low->bits, 2, (IrValue *[]){low, high})->results[0];
}

IrValue *build_field(Builder *b, IrValue *value, unsigned position, unsigned length, unsigned bits, bool is_signed)
{
    if (length >= 32) {
        value = build_resize(b, position ? build_with(b, IR_SHR, value, position) : value, length, false);
        return build_resize(b, value, bits, is_signed);
    }
    value = build_resize(b, value, MAX(value->bits, 32), false);
    IrValue *args[] = {value, ir_constant(b->fn, 32, position), ir_constant(b->fn, 32, length)};
    value = build_resize(b, build_instr(b, IR_EXTRACT, value->bits, 3, args)->results[0], bits, false);
    if (!is_signed || length == bits)
        return value;
    return build_binary(b, IR_SHR, true, build_with(b, IR_SHL, value, bits - length),
                        ir_constant(b->fn, 32, bits - length));
}

IrValue *build_insert(Builder *b, IrValue *word, IrValue *field, unsigned position, unsigned length)
{
    IrValue *args[] = {word, field, ir_constant(b->fn, 32, position), ir_constant(b->fn, 32, length)};

    return build_instr(b, IR_INSERT, word->bits, 4, args)->results[0];
}

IrValue *build_special(Builder *b, PtxSpecial special)
{
    IrInstr *instr = build_instr(b, IR_SPECIAL, 32, 0, NULL);

    instr->index = special;
    return instr->results[0];
}

IrValue *build_ptx(Builder *b, const PtxForm *form, unsigned bits, unsigned arg_count, IrValue *const *args)
{
    IrInstr *instr = build_instr(b, IR_PTX, bits, arg_count, args);

    instr->form = form;
    instr->effects = form->properties & ~PTX_DEST;
    return bits ? instr->results[0] : NULL;
}

unsigned build_access_effects(const PtxForm *form)
{
    static const PtxModifier ordered[] = {MOD_VOLATILE, MOD_RELAXED, MOD_ACQUIRE, MOD_RELEASE, MOD_ACQ_REL,
                                          MOD_MMIO,     MOD_CV,      MOD_CG,      MOD_UNKNOWN};
    unsigned effects = form->properties & ~PTX_DEST;

    /* .cg and .cv are how programs see other blocks' stores without `volatile`. */
    for (size_t i = 0; i < COUNT_OF(ordered); i++)
        if (ptx_has(form, ordered[i]))
            return effects | PTX_ORDERS | PTX_EFFECT;
    return form->op == OP_LD && (form->space == SPACE_CONST || ptx_has(form, MOD_NC)) ? 0 : effects;
}

static IrInstr *build_access(Builder *b, IrInstr *instr, const PtxForm *form, IrValue *address, int64_t offset)
{
    instr->form = form;
    instr->args[0] = address;
    instr->addresses = 1;
    instr->offset = offset;
    instr->effects = build_access_effects(form);
    build_place(b, instr);
    return instr;
}

IrInstr *build_load(Builder *b, const PtxForm *form, IrValue *address, int64_t offset, unsigned bits)
{
    IrInstr *instr = build_access(b, ir_new_instr(b->fn, IR_LOAD, 1, form->vector), form, address, offset);

    for (unsigned i = 0; i < form->vector; i++)
        ir_new_result(b->fn, instr, i, bits);
    instr->is_signed = ptx_type_class(form->types[0]) == CLASS_SIGNED && bits > ptx_type_bits(form->types[0]);
    if (form->space == SPACE_PARAM && address->variable &&
        ir_lists_variable(&b->fn->source->params, address->variable) && b->fn->source->is_entry)
        instr->effects = 0;
    return instr;
}

IrInstr *build_store(Builder *b, const PtxForm *form, IrValue *address, int64_t offset, IrValue *const *values)
{
    IrInstr *instr = build_access(b, ir_new_instr(b->fn, IR_STORE, 1 + form->vector, 0), form, address, offset);

    memcpy(instr->args + 1, values, form->vector * sizeof(IrValue *));
    return instr;
}

void build_element_access(Builder *b, IrInstr *access, unsigned element, const char *space, IrValue *address,
                          int64_t offset, unsigned high_word)
{
    bool loads = access->op == IR_LOAD, is_split = high_word && ir_element_bytes(access) == 8;
    const PtxForm *form = unit_form(b->fn->unit, "%s%s.%s", loads ? "ld" : "st", space,
                                    is_split ? "b32" : ptx_type_name(access->form->types[0]));
    IrValue *whole = loads ? access->results[element] : access->args[1 + element], *halves[2] = {0};

    for (unsigned half = 0; half <= is_split; half++, offset += high_word) {
        if (loads)
            halves[half] = build_load(b, form, address, offset, is_split ? 32 : whole->bits)->results[0];
        else
            build_store(b, form, address, offset,
                        (IrValue *[]){is_split ? build_field(b, whole, 32 * half, 32, 32, false) : whole});
    }
    if (loads)
        whole->replacement = is_split ? build_pack(b, halves[0], halves[1]) : halves[0];
}

void build_relocation(IrFunction *fn, const PtxVariable *from, PtxVariable *to, int64_t offset)
{
    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++) {
            if (instr->args[i]->variable != from)
                continue;

            Builder b = build_before(fn, instr->op == IR_PHI ? instr->block->preds.items[i]->last : instr);
            instr->args[i] = build_with(&b, IR_ADD, ir_symbol(fn, instr->args[i]->bits, to), (uint64_t)offset);
        }
    }
}
