/* Values and instructions. */
#include "compiler/ir/ir.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ROW(id, name, commutes) {name, commutes},
static const struct {
    const char *name;
    bool commutes;
} ops[] = {IR_OPS(ROW)};

const char *ir_op_name(IrOp op)
{
    return ops[op].name;
}

bool ir_commutes(IrOp op)
{
    return ops[op].commutes;
}

IrUnit *unit_new(Arena *arena, const PtxModule *module)
{
    IrUnit *unit = ARENA_NEW(arena, IrUnit);

    *unit = (IrUnit){.arena = arena, .module = module, .variable_count = module->variable_count};
    return unit;
}

IrFunction *ir_new_function(IrUnit *unit, const PtxFunction *source)
{
    Arena *arena = arena_new();
    IrFunction *fn = ARENA_NEW(arena, IrFunction);

    *fn = (IrFunction){.arena = arena, .unit = unit, .source = source, .older = unit->newest, .serial = unit->made++};
    unit->newest = fn;
    return fn;
}

void ir_free(IrFunction *fn)
{
    if (!fn)
        return;

    IrFunction **link = &fn->unit->newest;
    while (*link != fn)
        link = &(*link)->older;
    *link = fn->older;
    arena_free(fn->loop_arena);
    arena_free(fn->arena);
}

void unit_free_functions(IrUnit *unit, unsigned made, const IrFunction *kept)
{
    for (IrFunction *fn = unit->newest, *older; fn && fn->serial >= made; fn = older) {
        older = fn->older;
        if (fn != kept)
            ir_free(fn);
    }
}

const PtxForm *unit_form(IrUnit *unit, const char *format, ...)
{
    char spelling[320];
    va_list args;

    va_start(args, format);
    vsnprintf(spelling, sizeof(spelling), format, args);
    va_end(args);

    const PtxForm *form = names_get(&unit->forms, spelling);
    if (!form) {
        form = ptx_form_new(unit->arena, spelling);
        names_put(unit->arena, &unit->forms, form->spelling, (void *)form);
    }
    return form;
}

PtxVariable *unit_variable(IrUnit *unit, const char *name, PtxSpace space, uint64_t size, unsigned align)
{
    PtxVariable *variable = ARENA_NEW(unit->arena, PtxVariable);

    *variable = (PtxVariable){.name = name,
                              .space = space,
                              .type = TYPE_B8,
                              .vector = 1,
                              .align = align,
                              .is_array = true,
                              .size = size,
                              .id = unit->variable_count++};
    return variable;
}

static IrValue **find_leaf(const IrUnit *unit, const IrValue *key)
{
    uint64_t hash = (key->constant + (key->variable ? key->variable->id : 0) + key->bits) * 0x9E3779B97F4A7C15U;

    for (size_t i = (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9U >> 40;; i++) {
        IrValue **slot = &unit->leaves[i & (unit->leaf_capacity - 1)];
        const IrValue *leaf = *slot;

        if (!leaf || (leaf->kind == key->kind && leaf->bits == key->bits && leaf->constant == key->constant &&
                      leaf->variable == key->variable))
            return slot;
    }
}

static IrValue *intern(IrUnit *unit, IrValue key)
{
    if (2 * unit->leaf_count >= unit->leaf_capacity) {
        IrValue **old = unit->leaves;
        size_t capacity = unit->leaf_capacity;

        unit->leaf_capacity = MAX(4 * capacity, 256);
        unit->leaves = ARENA_ARRAY(unit->arena, IrValue *, unit->leaf_capacity);
        for (size_t i = 0; i < capacity; i++)
            if (old[i])
                *find_leaf(unit, old[i]) = old[i];
    }

    IrValue **slot = find_leaf(unit, &key);
    if (!*slot) {
        *slot = arena_copy(unit->arena, &key, sizeof(key));
        unit->leaf_count++;
    }
    return *slot;
}

IrValue *ir_constant(const IrFunction *fn, unsigned bits, uint64_t constant)
{
    return intern(fn->unit, (IrValue){.kind = VALUE_CONSTANT, .bits = bits, .constant = constant & low_mask(bits)});
}

IrValue *ir_symbol(const IrFunction *fn, unsigned bits, PtxVariable *variable)
{
    return intern(fn->unit, (IrValue){.kind = VALUE_SYMBOL, .bits = bits, .variable = variable});
}

IrValue *ir_undefined(const IrFunction *fn, unsigned bits)
{
    return intern(fn->unit, (IrValue){.kind = VALUE_UNDEFINED, .bits = bits});
}

IrInstr *ir_new_instr(IrFunction *fn, IrOp op, unsigned arg_count, unsigned result_count)
{
    IrInstr *instr = arena_alloc(fn->arena, 1, sizeof(IrInstr) + (arg_count + result_count) * sizeof(IrValue *));

    instr->op = op;
    instr->arg_count = arg_count;
    instr->result_count = result_count;
    instr->args = (IrValue **)(instr + 1);
    instr->results = instr->args + arg_count;
    return instr;
}

IrValue *ir_new_result(IrFunction *fn, IrInstr *instr, unsigned index, unsigned bits)
{
    IrValue *value = ARENA_NEW(fn->arena, IrValue);

    *value = (IrValue){.kind = VALUE_RESULT, .bits = bits, .id = fn->value_count++, .def = instr};
    instr->results[index] = value;
    return value;
}

IrInstr *ir_copy_instr(IrFunction *fn, const IrInstr *instr)
{
    IrInstr *copy = ir_new_instr(fn, instr->op, instr->arg_count, instr->result_count);
    IrValue **args = copy->args, **results = copy->results;

    *copy = *instr;
    copy->args = args;
    copy->results = results;
    memcpy(args, instr->args, instr->arg_count * sizeof(IrValue *));
    for (unsigned i = 0; i < instr->result_count; i++)
        ir_new_result(fn, copy, i, instr->results[i]->bits);
    return copy;
}

void ir_insert(IrBlock *block, IrInstr *before, IrInstr *instr)
{
    instr->block = block;
    instr->next = before;
    instr->previous = before ? before->previous : block->last;
    *(instr->previous ? &instr->previous->next : &block->first) = instr;
    *(before ? &before->previous : &block->last) = instr;
}

void ir_remove(IrInstr *instr)
{
    *(instr->previous ? &instr->previous->next : &instr->block->first) = instr->next;
    *(instr->next ? &instr->next->previous : &instr->block->last) = instr->previous;
    instr->block = NULL;
}

void ir_replace(IrInstr *instr, IrValue *value)
{
    instr->results[0]->replacement = value;
    ir_remove(instr);
}

IrValue *ir_follow_replacements(IrValue *value)
{
    IrValue *end = value;

    while (end->replacement)
        end = end->replacement;
    for (IrValue *next; value != end; value = next) {
        next = value->replacement;
        value->replacement = end;
    }
    return end;
}

bool ir_lists_variable(const PtxVariables *list, const PtxVariable *variable)
{
    VEC_FOR_EACH (item, *list)
        if (*item == variable)
            return true;
    return false;
}

unsigned ir_element_bytes(const IrInstr *instr)
{
    return ptx_type_bits(instr->form->types[0]) / 8;
}

unsigned ir_access_bytes(const IrInstr *instr)
{
    return ir_element_bytes(instr) * instr->form->vector;
}

const char *ir_cache_hint(const IrInstr *access)
{
    /* In global memory, .lu means .cs. */
    if (access->form->space != SPACE_GLOBAL)
        return "";
    return ptx_has(access->form, MOD_CS) || ptx_has(access->form, MOD_LU) ? ".cs"
           : ptx_has(access->form, MOD_CA)                                ? ".ca"
                                                                          : "";
}

bool ir_is_plain_access(const IrInstr *instr)
{
    return ir_is_access(instr) &&
           instr->form->modifier_count == (unsigned)ptx_has(instr->form, MOD_NC) + (*ir_cache_hint(instr) != 0);
}

bool ir_reads_constant_bank(const IrInstr *instr)
{
    return instr->op == IR_LOAD && !instr->effects && instr->args[0]->variable && instr->form->space != SPACE_GLOBAL;
}

bool ir_takes_float_constants(const PtxForm *form)
{
    static const PtxOpcode takers[] = {OP_ADD, OP_SUB, OP_MUL, OP_FMA, OP_MAD, OP_DIV, OP_MIN, OP_MAX, OP_SETP};

    if (form->type_count != 1 || (form->types[0] != TYPE_F32 && form->types[0] != TYPE_F64))
        return false;
    for (size_t i = 0; i < COUNT_OF(takers); i++)
        if (form->op == takers[i])
            return true;
    return false;
}

PtxFunction *ir_callee(const IrInstr *instr)
{
    for (unsigned i = 0; ir_is_ptx(instr, OP_CALL) && i < instr->source->operand_count; i++)
        if (instr->source->operands[i].kind == OPERAND_FUNCTION)
            return instr->source->operands[i].function;
    return NULL;
}
