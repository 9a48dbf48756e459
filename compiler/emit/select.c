/* Instruction selection: gives arithmetic its PTX spelling, and joins what import took apart (mul.wide, mad). */
#include "compiler/analysis/liveness.h"
#include "compiler/emit/emit.h"
#include "compiler/emit/emitter.h"
#include "compiler/ir/build.h"

static void become(IrFunction *fn, IrInstr *instr, const PtxForm *form, unsigned count, IrValue *const *args)
{
    instr->args = arena_copy(fn->arena, args, count * sizeof(IrValue *));
    instr->arg_count = count;
    instr->op = IR_PTX;
    instr->form = form;
}

/* The half-width value that `value` extends; NULL if there is none. */
static IrValue *narrow_source(const IrFunction *fn, IrValue *value, bool is_signed)
{
    const IrInstr *resize = ir_defined_by(value, IR_RESIZE);
    unsigned half = value->bits / 2;

    if (ir_is_constant(value)) {
        uint64_t extended = is_signed ? (uint64_t)sign_extend(value->constant, half) : value->constant & low_mask(half);

        return ir_equals(value, extended) ? ir_constant(fn, half, value->constant) : NULL;
    }
    return resize && resize->is_signed == is_signed && resize->args[0]->bits == half ? resize->args[0] : NULL;
}

static void select_wide_product(IrFunction *fn, IrInstr *instr)
{
    IrValue *right = instr->args[1];

    if (instr->op == IR_SHL && (!ir_is_constant(right) || right->constant > 30))
        return;
    if (instr->op == IR_SHL)
        right = ir_constant(fn, 64, UINT64_C(1) << right->constant);
    for (int is_signed = 0; is_signed < 2; is_signed++) {
        IrValue *args[] = {narrow_source(fn, instr->args[0], is_signed), narrow_source(fn, right, is_signed)};

        if (args[0] && args[1]) {
            become(fn, instr, unit_form(fn->unit, "mul.wide.%c32", is_signed ? 's' : 'u'), 2, args);
            return;
        }
    }
}

static void select_multiply_add(IrFunction *fn, IrInstr *add, const UseList *uses)
{
    for (unsigned i = 0; i < 2 && add->op == IR_ADD; i++) {
        const IrInstr *mul = ir_defined_by(add->args[i], IR_MUL);

        if (mul && mul->block == add->block && uses[add->args[i]->id].count == 1)
            become(fn, add, unit_form(fn->unit, "mad.lo.s%u", add->results[0]->bits), 3,
                   (IrValue *[]){mul->args[0], mul->args[1], add->args[!i]});
    }
}

/* PTX has no selp.pred. */
static void expand_predicate_select(IrFunction *fn, IrInstr *select)
{
    Builder b = build_before(fn, select);
    IrValue *then = build_binary(&b, IR_AND, false, select->args[0], select->args[1]);
    IrValue *otherwise = build_binary(&b, IR_AND, false, build_with(&b, IR_XOR, select->args[0], 1), select->args[2]);

    ir_replace(select, build_binary(&b, IR_OR, false, then, otherwise));
}

static const PtxForm *plain_form(IrUnit *unit, const IrInstr *instr)
{
    unsigned bits = instr->args[0]->bits;
    const char *name = ir_op_name(instr->op);
    char sign = instr->is_signed ? 's' : 'u';

    switch (instr->op) {
    case IR_ADD:
    case IR_SUB:
        return unit_form(unit, "%s.s%u", name, bits);
    case IR_MUL:
        return unit_form(unit, "mul.lo.s%u", bits);
    case IR_MULHI:
        return unit_form(unit, "mul.hi.%c%u", sign, bits);
    case IR_AND:
    case IR_OR:
    case IR_XOR:
    case IR_SHL:
        return bits == 1 ? unit_form(unit, "%s.pred", name) : unit_form(unit, "%s.b%u", name, bits);
    case IR_EQ:
    case IR_NE:
        return unit_form(unit, "setp.%s.s%u", name, bits);
    case IR_LT:
    case IR_LE:
        return unit_form(unit, "setp.%s.%c%u", name, sign, bits);
    case IR_RESIZE:
        return unit_form(unit, "cvt.%c%u.%c%u", sign, instr->results[0]->bits, sign, bits);
    case IR_EXTRACT:
        return unit_form(unit, "bfe.u%u", bits);
    default:
        return unit_form(unit, "%s.%c%u", name, sign, bits);
    }
}

/* ptxas 12.6 and 13.0 may do a bfi of whole bytes in place, though the old word is still needed. They get prmt right.
 */
static void select_permute(IrFunction *fn, IrInstr *insert)
{
    unsigned first = (unsigned)insert->args[2]->constant / 8, count = (unsigned)insert->args[3]->constant / 8;
    unsigned selector = 0;

    for (unsigned byte = 0; byte < 4; byte++)
        selector |= (byte - first < count ? 4 + byte - first : byte) << 4 * byte;
    become(fn, insert, unit_form(fn->unit, "prmt.b32"), 3,
           (IrValue *[]){insert->args[0], insert->args[1], ir_constant(fn, 32, selector)});
}

static void select_plain(IrFunction *fn, IrInstr *instr)
{
    IrUnit *unit = fn->unit;
    IrValue **args = instr->args;
    unsigned bits = instr->results[0]->bits;

    if (instr->op == IR_SELECT)
        become(fn, instr, unit_form(unit, "selp.b%u", bits), 3, (IrValue *[]){args[1], args[2], args[0]});
    else if (instr->op == IR_INSERT && bits == 32 && (args[2]->constant | args[3]->constant) % 8 == 0)
        select_permute(fn, instr);
    else if (instr->op == IR_INSERT)
        become(fn, instr, unit_form(unit, "bfi.b%u", bits), 4, (IrValue *[]){args[1], args[0], args[2], args[3]});
    else if (instr->op == IR_XOR && ir_equals(args[1], UINT64_MAX))
        become(fn, instr, bits == 1 ? unit_form(unit, "not.pred") : unit_form(unit, "not.b%u", bits), 1, args);
    else if (instr->op == IR_SUB && ir_equals(args[0], 0))
        become(fn, instr, unit_form(unit, "neg.s%u", bits), 1, args + 1);
    else if ((instr->op == IR_LT || instr->op == IR_LE) && ir_is_constant(args[0]))
        become(fn, instr,
               unit_form(unit, "setp.%s.%c%u", instr->op == IR_LT ? "gt" : "ge", instr->is_signed ? 's' : 'u',
                         args[0]->bits),
               2, (IrValue *[]){args[1], args[0]});
    else if (instr->op != IR_PACK)
        become(fn, instr, plain_form(unit, instr), instr->arg_count, args);
}

/* Takes each variable's address once, at the entry: a mov in a loop counts against it when ptxas decides to unroll. */
static void hoist_addresses(IrFunction *fn, Arena *arena)
{
    IrValue **taken = ARENA_ARRAY(arena, IrValue *, 2 * (size_t)fn->unit->variable_count);
    Builder entry = build_before(fn, fn->blocks.items[0]->first);

    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count && !instr->source && instr->block->loop; i++) {
            IrValue *symbol = instr->args[i];

            if (!symbol->variable || (ir_is_access(instr) && i == 0))
                continue;

            IrValue **address = &taken[2 * symbol->variable->id + (symbol->bits == 64)];
            if (!*address)
                *address = build_ptx(&entry, unit_form(fn->unit, "mov.u%u", symbol->bits), symbol->bits, 1, &symbol);
            instr->args[i] = *address;
        }
    }
}

static bool is_repeated(const IrInstr *instr, unsigned index)
{
    for (unsigned i = index + 1; i < instr->arg_count; i++)
        if (instr->args[i] == instr->args[index])
            return true;
    return false;
}

/* A tied result overwrites its argument, so that must be a register which nothing else needs. */
static void copy_tied_arguments(IrFunction *fn, Arena *arena)
{
    Liveness liveness = {0};

    FOR_ALL_INSTRS (instr, fn) {
        if (ir_is_tied(instr) && !liveness.fn)
            liveness = liveness_find(arena, fn);
        for (unsigned i = 0; ir_is_tied(instr) && i < instr->result_count; i++) {
            IrValue *arg = instr->args[i];
            Builder b = build_before(fn, instr);

            if (arg->def ? liveness_is_after(&liveness, arg, instr) || is_repeated(instr, i)
                         : arg->kind != VALUE_UNDEFINED)
                instr->args[i] = build_ptx(&b, unit_form(fn->unit, "mov.u32"), 32, 1, &arg);
        }
    }
    if (liveness.fn)
        cfg_refresh(fn);
}

IrFunction *emit_select(const IrFunction *fn)
{
    IrFunction *copy = ir_clone(fn);
    Arena *arena = arena_new();
    const UseList *uses = uses_find(arena, copy);

    FOR_ALL_INSTRS (instr, copy) {
        if ((instr->op == IR_MUL || instr->op == IR_SHL) && instr->results[0]->bits == 64)
            select_wide_product(copy, instr);
        else if (instr->op == IR_ADD)
            select_multiply_add(copy, instr, uses);
        else if (instr->op == IR_SELECT && instr->results[0]->bits == 1)
            expand_predicate_select(copy, instr);
    }
    FOR_ALL_INSTRS (instr, copy)
        ir_resolve_args(instr);
    emit_part_pairs(copy);
    FOR_ALL_INSTRS (instr, copy)
        if (ir_is_arithmetic(instr->op))
            select_plain(copy, instr);
    ir_remove_dead(copy);
    hoist_addresses(copy, arena);
    cfg_refresh(copy);
    copy_tied_arguments(copy, arena);
    arena_free(arena);
    return copy;
}
