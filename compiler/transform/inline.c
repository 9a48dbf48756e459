/* A callee is imported afresh for each call and spliced in. Arguments and results travel through .param variables,
 * which then become registers like any other private memory. */
#include "compiler/transform/inline.h"

#include "compiler/analysis/calls.h"
#include "compiler/ir/copy.h"
#include "compiler/ir/import.h"
#include "compiler/ir/slots.h"
#include "compiler/transform/cells.h"
#include "compiler/transform/simplify.h"

enum { MAX_DEPTH = 6, MAX_INSTRS = 20000, LIBRARY_FRAME_BYTES = 16 };

static bool lists_parameters(const PtxOperand *list, const PtxVariables *params)
{
    for (unsigned i = 0; list && i < MIN(list->count, params->count); i++)
        if (list->items[i].kind != OPERAND_VARIABLE || params->items[i]->space != SPACE_PARAM)
            return false;
    return (list ? list->count : 0) == params->count;
}

static const PtxOperand *result_list(const IrInstr *call)
{
    return ptx_writes_first_operand(call->source) ? call->source->operands : NULL;
}

static const PtxOperand *argument_list(const IrInstr *call)
{
    const PtxOperand *last = &call->source->operands[call->source->operand_count - 1];

    return last->kind == OPERAND_LIST ? last : NULL;
}

/* Only its return frees what it takes from the stack. */
static bool uses_alloca(const PtxFunction *function)
{
    VEC_FOR_EACH (instr, function->instrs)
        if (instr->form->op == OP_ALLOCA)
            return true;
    return false;
}

/* There must be only one of a variable that outlasts the call. */
static bool has_lasting_variable(const PtxFunction *function)
{
    VEC_FOR_EACH (variable, function->variables)
        if ((*variable)->space == SPACE_GLOBAL || (*variable)->space == SPACE_CONST)
            return true;
    return false;
}

/* The callee has a copy of each, so it may write its result before it has read its argument. */
static bool passes_variable_twice(const IrInstr *call)
{
    for (unsigned i = 0; i < call->arg_count; i++)
        for (unsigned j = 0; j < i; j++)
            if (call->args[i] == call->args[j])
                return true;
    return false;
}

static bool can_inline(const IrInstr *call)
{
    const PtxFunction *callee = ir_callee(call);

    return callee && callee->has_body && !callee->is_entry && !ir_find_obstacle(callee) && !uses_alloca(callee) &&
           !has_lasting_variable(callee) && !passes_variable_twice(call) &&
           lists_parameters(result_list(call), &callee->results) &&
           lists_parameters(argument_list(call), &callee->params);
}

static PtxVariable *passed_as(const IrInstr *call, const PtxVariable *param)
{
    const PtxFunction *callee = ir_callee(call);

    for (size_t i = 0; i < callee->params.count; i++)
        if (callee->params.items[i] == param)
            return argument_list(call)->items[i].variable;
    for (size_t i = 0; i < callee->results.count; i++)
        if (callee->results.items[i] == param)
            return result_list(call)->items[i].variable;
    return NULL;
}

static void splice(IrFunction *fn, IrInstr *call, const IrFunction *body)
{
    IrBlock *before = call->block, *after = cfg_split_block(fn, call);
    unsigned span = 2 * (unsigned)body->source->instrs.count + 3;

    FOR_EACH_IN (block, fn->blocks)
        block->rank += block == after || block->rank > before->rank ? span : 0;

    IrBlock *entry = copier_copy_body(body, fn);
    for (size_t id = entry->id; id < fn->blocks.count; id++) {
        IrBlock *block = fn->blocks.items[id];

        block->rank += before->rank;
        FOR_EACH_INSTR (instr, block) {
            for (unsigned i = 0; i < instr->arg_count; i++) {
                PtxVariable *passed = instr->args[i]->variable ? passed_as(call, instr->args[i]->variable) : NULL;

                instr->args[i] = passed ? ir_symbol(fn, 64, passed) : instr->args[i];
            }
        }
        if (block->last->op == IR_LEAVE && block->last->form->op == OP_RET) {
            ir_remove(block->last);
            cfg_end_with_jump(fn, block, after);
        }
    }
    ir_remove(call);
    cfg_end_with_jump(fn, before, entry);
}

/* False if the variable's address is taken, which only a real parameter allows. */
static bool promote_parameter(IrFunction *fn, const PtxVariable *variable)
{
    PlacedList accesses = {0};
    bool is_plain = true;

    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++) {
            if (instr->args[i]->variable != variable)
                continue;
            is_plain &=
                i == 0 && ir_is_access(instr) && instr->offset >= 0 && instr->offset % ir_element_bytes(instr) == 0;
            VEC_PUSH(NULL, accesses, (Placed){instr, instr->offset, 1, 0});
        }
    }
    if (is_plain)
        cells_replace(fn, &accesses);
    VEC_FREE(accesses);
    return is_plain;
}

/* Inlines one level. False if the function is left in a state that cannot be used. */
static bool inline_calls(IrFunction *fn, const IrInstrs *calls)
{
    PtxVariables passed = {0};
    size_t size = fn->instr_count;

    VEC_FOR_EACH (call, *calls) {
        size += ir_callee(*call)->instrs.count;
        if (size > MAX_INSTRS)
            return false;
        for (unsigned i = 0; i < (*call)->arg_count; i++)
            if (!ir_lists_variable(&passed, (*call)->args[i]->variable))
                VEC_PUSH(fn->arena, passed, (*call)->args[i]->variable);

        IrFunction *body = ir_import(fn->unit, ir_callee(*call));
        bool keeps_bits = !prepare_function(body);

        if (keeps_bits)
            splice(fn, *call, body);
        ir_free(body);
        if (!keeps_bits)
            return false;
    }
    VEC_FOR_EACH (variable, passed)
        if (!promote_parameter(fn, *variable))
            return false;
    slots_promote(fn);
    ir_check(fn, "inlining");
    return true;
}

static bool uses_shared_memory(const IrFunction *fn, const IrInstr *call)
{
    return !ir_callee(call) || calls_may_name(fn->unit->module, ir_callee(call), NULL);
}

static bool inline_all(IrFunction *fn)
{
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        IrInstrs calls = {0};
        bool hides_shared = false;

        FOR_ALL_INSTRS (instr, fn) {
            if (can_inline(instr))
                VEC_PUSH(fn->arena, calls, instr);
            else
                hides_shared |= ir_is_ptx(instr, OP_CALL) && uses_shared_memory(fn, instr);
        }
        /* A function's own shared array must not come to exist both here and in a copy that is still called. */
        if (hides_shared || !calls.count)
            return !hides_shared;
        if (!inline_calls(fn, &calls))
            return false;
    }
    return false;
}

IrFunction *inline_for(const IrFunction *kernel, PtxSpace space)
{
    bool has_call = false, calls_own = false, callee_has_array = false;
    uint64_t largest = 0;

    FOR_ALL_INSTRS (instr, kernel) {
        for (unsigned i = 0; i < instr->arg_count; i++) {
            const PtxVariable *variable = instr->args[i]->variable;

            if (variable && variable->space == space)
                largest = MAX(largest, MAX(variable->size, 1));
        }
        if (can_inline(instr)) {
            has_call = true;
            calls_own |= !text_starts_with(ir_callee(instr)->name, "__internal");
            callee_has_array |= space == SPACE_SHARED && uses_shared_memory(kernel, instr);
        }
    }
    if (!largest && !callee_has_array)
        return NULL;

    IrFunction *fn = ir_clone(kernel);
    /* The math library's slow paths are cold, and what they are handed is small. */
    if (!has_call || (!calls_own && largest <= LIBRARY_FRAME_BYTES) ||
        !(callee_has_array || memory_has_escape(fn, space)))
        return fn;
    if (!inline_all(fn)) {
        ir_free(fn);
        return ir_clone(kernel);
    }
    simplify(fn);
    return fn;
}
