/* Spells one instruction. Registers are untyped (.b32), since one value may be read as a float and as an integer. */
#include "compiler/emit/emitter.h"
#include "compiler/ir/import.h"

#include <string.h>

PtxInstr *emit_ptx(Emitter *e, const PtxForm *form, unsigned count, const PtxOperand *operands)
{
    VEC_PUSH(e->arena, e->out->instrs,
             (PtxInstr){.form = form,
                        .operands = arena_copy(e->arena, operands, count * sizeof(*operands)),
                        .operand_count = count,
                        .loc = e->loc,
                        .pragma = e->pragma});
    e->pragma = NULL;
    return &e->out->instrs.items[e->out->instrs.count - 1];
}

static PtxType type_of_width(unsigned bits)
{
    PtxType type = TYPE_PRED;

    while (type < TYPE_B128 && ptx_type_bits(type) < bits)
        type++;
    return type;
}

PtxOperand emit_new_register(Emitter *e, unsigned bits)
{
    VEC_PUSH(e->arena, e->out->registers, (PtxRegister){"", type_of_width(bits)});
    return (PtxOperand){.kind = OPERAND_REGISTER, .reg = (unsigned)e->out->registers.count - 1};
}

void emit_move(Emitter *e, unsigned bits, PtxOperand to, PtxOperand from)
{
    IrUnit *unit = e->fn->unit;
    const PtxForm *form = bits == 8 ? unit_form(unit, "cvt.u8.u8")
                          : from.kind == OPERAND_VARIABLE
                              ? unit_form(unit, "mov.u%u", bits)
                              : unit_form(unit, "mov.%s", ptx_type_name(type_of_width(bits)));

    emit_ptx(e, form, 2, (PtxOperand[]){to, from});
}

/* A kernel declares only the variables that it still uses. */
static void declare(Emitter *e, PtxVariable *variable)
{
    bool is_new = variable->id >= e->fn->unit->module->variable_count;

    if (e->declared[variable->id])
        return;
    e->declared[variable->id] = true;
    if (is_new && (variable->space == SPACE_CONST || variable->space == SPACE_GLOBAL))
        VEC_PUSH(e->arena, e->module->variables, variable);
    else if (is_new || (variable->owner && !ir_lists_variable(&e->fn->source->params, variable)))
        VEC_PUSH(e->arena, e->out->variables, variable);
}

PtxOperand emit_operand(Emitter *e, const IrValue *value)
{
    if (ir_is_constant(value))
        return (PtxOperand){.kind = OPERAND_INTEGER,
                            .bits = value->bits == 1 ? value->constant
                                                     : (uint64_t)sign_extend(value->constant, value->bits)};
    if (value->variable) {
        declare(e, value->variable);
        return (PtxOperand){.kind = OPERAND_VARIABLE, .variable = value->variable};
    }
    if (!value->def)
        return emit_new_register(e, value->bits);

    unsigned *reg = &e->registers[e->webs[value->id]->id];
    if (!*reg)
        *reg = emit_new_register(e, value->bits).reg + 1;
    return (PtxOperand){.kind = OPERAND_REGISTER, .reg = *reg - 1};
}

PtxOperand emit_register(Emitter *e, const IrValue *value)
{
    PtxOperand operand = emit_operand(e, value);

    if (operand.kind == OPERAND_REGISTER)
        return operand;

    PtxOperand reg = emit_new_register(e, value->bits);
    emit_move(e, value->bits, reg, operand);
    return reg;
}

static PtxOperand argument(Emitter *e, const IrInstr *instr, const IrValue *value)
{
    const PtxForm *form = instr->form;

    if (ir_is_constant(value) && ir_takes_float_constants(form) && value->bits > 1)
        return (PtxOperand){.kind = value->bits == 32 ? OPERAND_F32 : OPERAND_F64, .bits = value->constant};
    if (value->variable && !instr->source && form->op == OP_MOV)
        return emit_operand(e, value);
    if (ir_is_constant(value) && (!instr->source || form->op == OP_SHFL || form->op == OP_SHF || form->op == OP_PRMT) &&
        value->bits > 1 && form->op != OP_CVT && form->op != OP_CVTA && ptx_type_class(form->types[0]) != CLASS_FLOAT)
        return emit_operand(e, value);
    return emit_register(e, value);
}

static PtxOperand vector(Emitter *e, IrValue *const *values, unsigned count)
{
    PtxOperand *items = ARENA_ARRAY(e->arena, PtxOperand, count);

    for (unsigned i = 0; i < count; i++)
        items[i] = emit_register(e, values[i]);
    return count == 1 ? items[0] : (PtxOperand){.kind = OPERAND_VECTOR, .count = count, .items = items};
}

static void emit_access(Emitter *e, const IrInstr *instr)
{
    const IrValue *pointer = instr->args[0];
    bool direct = pointer->variable && pointer->variable->space == instr->form->space;
    PtxOperand base = direct ? emit_operand(e, pointer) : emit_register(e, pointer);
    PtxOperand address = {.kind = OPERAND_ADDRESS,
                          .count = 1,
                          .items = arena_copy(e->arena, &base, sizeof(base)),
                          .offset = instr->offset};

    if (instr->op == IR_LOAD)
        emit_ptx(e, instr->form, 2, (PtxOperand[]){vector(e, instr->results, instr->result_count), address});
    else
        emit_ptx(e, instr->form, 2, (PtxOperand[]){address, vector(e, instr->args + 1, instr->arg_count - 1)});
}

static void declare_targets(Emitter *e, PtxTargets *targets)
{
    VEC_FOR_EACH (known, e->out->targets)
        if (*known == targets)
            return;
    VEC_PUSH(e->arena, e->out->targets, targets);
}

typedef struct {
    const IrInstr *instr;
    unsigned args, results; /* how many have been placed */
} Cursor;

/* The operand as it came, with the instruction's values where its registers were. */
static PtxOperand fill(Emitter *e, Cursor *cursor, PtxOperand operand, bool is_written)
{
    const IrInstr *instr = cursor->instr;

    if (operand.kind >= OPERAND_ADDRESS) {
        operand.items = arena_copy(e->arena, operand.items, operand.count * sizeof(operand));
        for (unsigned i = 0; i < operand.count; i++)
            operand.items[i] = fill(e, cursor, operand.items[i], is_written);
    }
    if (operand.kind == OPERAND_TARGETS)
        declare_targets(e, operand.targets);
    if (!ir_is_value_operand(instr->form, &operand))
        return operand;

    bool is_result = is_written && operand.kind == OPERAND_REGISTER;
    const IrValue *value = is_result ? instr->results[cursor->results++] : instr->args[cursor->args++];
    PtxOperand filled = operand.kind == OPERAND_VARIABLE ? emit_operand(e, value) : argument(e, instr, value);
    if (operand.negated || operand.text)
        filled = emit_register(e, value);
    filled.negated = operand.negated;
    filled.text = operand.text;
    filled.offset = operand.offset;
    return filled;
}

static void emit_verbatim(Emitter *e, const IrInstr *instr)
{
    const PtxInstr *source = instr->source;
    unsigned count = source ? source->operand_count : instr->result_count + instr->arg_count;
    PtxOperand *operands = ARENA_ARRAY(e->scratch, PtxOperand, count);
    bool is_tied = ir_is_tied(instr); /* its first arguments are then written as its results */
    Cursor cursor = {instr, is_tied ? instr->result_count : 0, 0};

    for (unsigned i = 0; i < count; i++) {
        if (source)
            operands[i] =
                fill(e, &cursor, source->operands[i], i == 0 && (is_tied || ptx_writes_first_operand(source)));
        else if (i < instr->result_count)
            operands[i] = emit_operand(e, instr->results[i]);
        else
            operands[i] = argument(e, instr, instr->args[i - instr->result_count]);
    }

    PtxInstr *out = emit_ptx(e, instr->form, count, operands);
    if (source && source->pragma && strstr(source->pragma, "used_bytes_mask"))
        out->pragma = source->pragma;
}

void emit_instr(Emitter *e, const IrInstr *instr)
{
    IrUnit *unit = e->fn->unit;

    if (ir_is_access(instr)) {
        emit_access(e, instr);
    } else if (instr->op == IR_SPECIAL) {
        PtxOperand special = {.kind = OPERAND_SPECIAL, .special = instr->index, .text = ptx_special_name(instr->index)};

        emit_ptx(e, unit_form(unit, "mov.u32"), 2, (PtxOperand[]){emit_operand(e, instr->results[0]), special});
    } else if (instr->op == IR_PACK) {
        emit_move(e, instr->results[0]->bits, emit_operand(e, instr->results[0]), vector(e, instr->args, 2));
    } else if (!ir_is_hold(instr)) {
        emit_verbatim(e, instr);
    }
}
