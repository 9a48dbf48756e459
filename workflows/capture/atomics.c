#include "workflows/capture/atomics.h"

/* DTYPE_COUNT for all but floats. */
static DType float_type(PtxType type)
{
    return type == TYPE_F64                           ? DTYPE_F64
           : type == TYPE_F32                         ? DTYPE_F32
           : type == TYPE_F16 || type == TYPE_F16X2   ? DTYPE_F16
           : type == TYPE_BF16 || type == TYPE_BF16X2 ? DTYPE_BF16
                                                      : DTYPE_COUNT;
}

bool atomics_adds_floats(const PtxForm *form)
{
    bool is_atomic =
        form && (form->op == OP_ATOM || form->op == OP_RED || text_starts_with(form->spelling, "cp.reduce"));

    return is_atomic && ptx_has(form, MOD_ADD) && float_type(form->types[0]) != DTYPE_COUNT;
}

static bool names_register(const PtxOperand *operands, unsigned count, unsigned reg)
{
    for (const PtxOperand *operand = operands; operand < operands + count; operand++)
        if ((operand->kind == OPERAND_REGISTER && operand->reg == reg) ||
            (operand->kind >= OPERAND_ADDRESS && names_register(operand->items, operand->count, reg)))
            return true;
    return false;
}

/* Compilers write `atom` even where nothing reads its result. */
static bool gives_result(const PtxFunction *function, const PtxInstr *atom)
{
    if (ptx_has(atom->form, MOD_EXCH) || ptx_has(atom->form, MOD_CAS) || atom->operands[0].kind != OPERAND_REGISTER)
        return true;
    VEC_FOR_EACH (other, function->instrs)
        if (other != atom && names_register(other->operands, other->operand_count, atom->operands[0].reg))
            return true;
    return false;
}

Atomics atomics_find(const PtxModule *module)
{
    Atomics atomics = {0};

    VEC_FOR_EACH (function, module->functions) {
        VEC_FOR_EACH (instr, (*function)->instrs) {
            if (atomics_adds_floats(instr->form))
                atomics.float_types |= 1U << float_type(instr->form->types[0]);
            if (!atomics.give_results && instr->form->op == OP_ATOM && instr->operand_count)
                atomics.give_results = gives_result(*function, instr);
        }
    }
    return atomics;
}

bool atomics_are_reordered_by(PassId pass)
{
    return pass == PASS_COARSEN || pass == PASS_REORDER_THREADS || pass == PASS_REORDER_BLOCKS;
}
