#include "compiler/transform/atomics.h"

#include "compiler/analysis/uses.h"
#include "compiler/transform/simplify.h"

enum { MAX_LOOK_BACK = 256 };

static const struct {
    PtxModifier modifier;
    IrOp op;
} operations[] = {{MOD_ADD, IR_ADD}, {MOD_MIN, IR_MIN}, {MOD_MAX, IR_MAX},
                  {MOD_AND, IR_AND}, {MOD_OR, IR_OR},   {MOD_XOR, IR_XOR}};

static const PtxOperand *last_operand(const IrInstr *atomic)
{
    return &atomic->source->operands[atomic->source->operand_count - 1];
}

/* With no modifier but its operation, an atomic orders nothing. */
static bool can_merge(const UseList *uses, const IrInstr *instr, IrOp *op)
{
    if ((!ir_is_ptx(instr, OP_ATOM) && !ir_is_ptx(instr, OP_RED)) || instr->form->modifier_count != 1 ||
        ptx_type_class(instr->form->types[0]) == CLASS_FLOAT || !instr->source ||
        instr->arg_count != (last_operand(instr)->kind == OPERAND_INTEGER ? 1 : 2) ||
        (instr->result_count && uses[instr->results[0]->id].count))
        return false;
    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        *op = operations[i].op;
        if (ptx_has(instr->form, operations[i].modifier))
            return true;
    }
    return false;
}

/* Only copies of one instruction are looked for. They commute with each other, and have one offset. */
static IrInstr *find_previous(const UseList *uses, const IrInstr *atomic)
{
    IrInstr *other = atomic->previous;
    IrOp op;

    for (int distance = 0; other && distance < MAX_LOOK_BACK; distance++, other = other->previous) {
        if (other->effects && (other->source != atomic->source || !can_merge(uses, other, &op)))
            break;
        if (other->effects && other->args[0] == atomic->args[0])
            return other;
    }
    return NULL;
}

static IrValue *value_of(const IrFunction *fn, const IrInstr *atomic)
{
    return atomic->arg_count == 2 ? atomic->args[1]
                                  : ir_constant(fn, ptx_type_bits(atomic->form->types[0]), last_operand(atomic)->bits);
}

/* An immediate operand becomes an argument. */
static void set_value(IrFunction *fn, IrInstr *atomic, IrValue *value)
{
    PtxInstr *source = arena_copy(fn->unit->arena, atomic->source, sizeof *source);
    PtxOperand *operands = arena_copy(fn->unit->arena, source->operands, source->operand_count * sizeof *operands);

    operands[source->operand_count - 1] = (PtxOperand){.kind = OPERAND_REGISTER};
    source->operands = operands;
    atomic->source = source;
    atomic->args = arena_copy(fn->arena, (IrValue *[]){atomic->args[0], value}, 2 * sizeof(IrValue *));
    atomic->arg_count = 2;
}

void atomics_merge(IrFunction *fn)
{
    Arena *arena = arena_new();
    const UseList *uses = uses_find(arena, fn);
    IrValue **totals = ARENA_ARRAY(arena, IrValue *, fn->instr_count); /* by position */
    IrInstrs merged = {0};
    IrOp op;

    FOR_ALL_INSTRS (instr, fn) {
        IrInstr *previous = can_merge(uses, instr, &op) ? find_previous(uses, instr) : NULL;

        if (!previous)
            continue;

        Builder b = build_before(fn, instr);
        IrValue *earlier = totals[previous->position] ? totals[previous->position] : value_of(fn, previous);
        bool is_signed = (op == IR_MIN || op == IR_MAX) && ptx_type_class(instr->form->types[0]) == CLASS_SIGNED;
        totals[instr->position] = build_binary(&b, op, is_signed, earlier, value_of(fn, instr));
        totals[previous->position] = NULL;
        ir_remove(previous);
        VEC_PUSH(arena, merged, instr);
    }
    VEC_FOR_EACH (atomic, merged)
        if (totals[(*atomic)->position])
            set_value(fn, *atomic, totals[(*atomic)->position]);
    if (merged.count)
        simplify(fn);
    arena_free(arena);
}
