/* Questions about a parsed module. */
#include "compiler/ptx/ptx.h"

#include <string.h>

PtxFunction *ptx_find_function(const PtxModule *module, const char *name)
{
    VEC_FOR_EACH (function, module->functions)
        if (text_equal((*function)->name, name))
            return *function;
    return NULL;
}

PtxVariable *ptx_find_variable(const PtxModule *module, const char *name)
{
    VEC_FOR_EACH (variable, module->variables)
        if (text_equal((*variable)->name, name))
            return *variable;
    return NULL;
}

const char *ptx_file_path(const PtxModule *module, unsigned number)
{
    VEC_FOR_EACH (file, module->files)
        if (file->number == number)
            return file->path;
    return NULL;
}

const char *ptx_linkage_name(PtxLinkage linkage)
{
    static const char *const names[] = {"", ".visible", ".extern", ".weak", ".common"};

    return names[linkage];
}

bool ptx_writes_first_operand(const PtxInstr *instr)
{
    const PtxForm *form = instr->form;

    if (instr->operand_count == 0 || instr->operands[0].kind == OPERAND_ADDRESS)
        return false;
    if (form->op == OP_CALL)
        return instr->operands[0].kind == OPERAND_LIST;
    if (form->op == OP_BAR || form->op == OP_BARRIER)
        return ptx_has(form, MOD_RED);
    return form->properties & PTX_DEST;
}

uint64_t ptx_immediate_bits(const PtxOperand *operand, PtxType type)
{
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)operand->bits};
    union {
        uint64_t bits;
        double value;
    } wide = {operand->bits};

    if (operand->kind == OPERAND_INTEGER && (type == TYPE_F32 || type == TYPE_F64))
        wide.value = (double)(int64_t)operand->bits;
    else if (operand->kind == OPERAND_F32 && type == TYPE_F64)
        wide.value = narrow.value;
    else if (operand->kind != OPERAND_F64)
        return operand->bits;
    if (ptx_type_bits(type) != 32)
        return wide.bits;
    narrow.value = (float)wide.value;
    return narrow.bits;
}
