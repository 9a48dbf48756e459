#include "compiler/analysis/calls.h"

#include <string.h>

typedef bool InstrTest(const PtxInstr *instr, const void *wanted);

typedef struct {
    InstrTest *test;
    const void *wanted;
    bool skips_first, fears_unknown;
} Search;

bool calls_is_runtime(const PtxFunction *function)
{
    static const char *const names[] = {"vprintf", "__assertfail", "malloc", "free"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_equal(function->name, names[i]))
            return !function->has_body;
    return false;
}

static bool is_out_of_sight(const PtxInstr *instr, const PtxOperand *operand)
{
    return instr->form->op == OP_CALL &&
           (operand->kind == OPERAND_TARGETS || (operand->kind == OPERAND_FUNCTION && !operand->function->has_body &&
                                                 !calls_is_runtime(operand->function)));
}

static bool search_from(const PtxModule *module, const PtxFunction *first, Search search)
{
    bool *seen = memory_new(module->functions.count, sizeof(bool)), found = false;
    VEC(const PtxFunction *) work = {0};

    VEC_PUSH(NULL, work, first);
    seen[first->id] = true;
    for (size_t next = 0; next < work.count && !found; next++) {
        const PtxFunction *function = work.items[next];

        VEC_FOR_EACH (instr, function->instrs) {
            found |= (next || !search.skips_first) && search.test(instr, search.wanted);
            for (const PtxOperand *at = instr->operands; at && at < instr->operands + instr->operand_count; at++) {
                found |= search.fears_unknown && is_out_of_sight(instr, at);
                if (at->kind == OPERAND_FUNCTION && !seen[at->function->id]) {
                    seen[at->function->id] = true;
                    VEC_PUSH(NULL, work, at->function);
                }
            }
        }
    }
    VEC_FREE(work);
    free(seen);
    return found;
}

static bool operand_names(const PtxOperand *operand, const PtxVariable *variable)
{
    for (unsigned i = 0; operand->kind >= OPERAND_ADDRESS && i < operand->count; i++)
        if (operand_names(&operand->items[i], variable))
            return true;
    if (operand->kind != OPERAND_VARIABLE)
        return false;
    if (!variable)
        return operand->variable->space == SPACE_SHARED;
    return operand->variable == variable || (is_dynamic_shared(variable) && is_dynamic_shared(operand->variable));
}

static bool names_variable(const PtxInstr *instr, const void *variable)
{
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (operand_names(&instr->operands[i], variable))
            return true;
    return false;
}

static bool reads_special(const PtxInstr *instr, const void *part)
{
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPERAND_SPECIAL && strstr(instr->operands[i].text, part))
            return true;
    return false;
}

static bool has_pragma(const PtxInstr *instr, const void *pragma)
{
    return instr->pragma && strstr(instr->pragma, pragma);
}

static bool has_opcode(const PtxInstr *instr, const void *op)
{
    return instr->form->op == *(const PtxOpcode *)op;
}

static bool names_function(const PtxInstr *instr, const void *function)
{
    for (unsigned i = 0; i < instr->operand_count; i++)
        if (instr->operands[i].kind == OPERAND_FUNCTION && instr->operands[i].function == function)
            return true;
    return false;
}

bool calls_may_launch(const PtxModule *module, const PtxFunction *kernel)
{
    VEC_FOR_EACH (variable, module->variables)
        VEC_FOR_EACH (relocation, (*variable)->relocations)
            if (relocation->target.kind == OPERAND_FUNCTION && relocation->target.function == kernel)
                return true;
    VEC_FOR_EACH (function, module->functions)
        VEC_FOR_EACH (instr, (*function)->instrs)
            if (names_function(instr, kernel))
                return true;
    return false;
}

bool calls_may_call(const PtxModule *module, const PtxFunction *function, const PtxFunction *callee)
{
    return search_from(module, function, (Search){names_function, callee, .fears_unknown = true});
}

bool calls_may_name(const PtxModule *module, const PtxFunction *function, const PtxVariable *variable)
{
    return function->has_body ? search_from(module, function, (Search){names_variable, variable, .fears_unknown = true})
                              : !calls_is_runtime(function);
}

bool calls_may_read_special(const PtxModule *module, const PtxFunction *function, const char *part)
{
    return search_from(module, function, (Search){reads_special, part, .fears_unknown = true});
}

bool calls_have_opcode(const PtxModule *module, const PtxFunction *function, PtxOpcode op)
{
    return search_from(module, function, (Search){has_opcode, .wanted = &op});
}

bool calls_have_pragma(const PtxModule *module, const PtxFunction *function, const char *pragma, bool callees_only)
{
    return search_from(module, function, (Search){has_pragma, pragma, .skips_first = callees_only});
}
