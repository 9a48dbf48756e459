#include "compiler/analysis/reach.h"

#include "compiler/analysis/calls.h"
#include "compiler/analysis/waits.h"

static bool is_outside(const IrInstr *instr, PtxSpace space)
{
    if (!ir_is_access(instr) && !ir_is_ptx(instr, OP_ATOM) && !ir_is_ptx(instr, OP_RED))
        return false;

    PtxSpace own = instr->form->space == SPACE_SHARED_CLUSTER ? SPACE_SHARED : instr->form->space;
    return own != space && own != SPACE_GENERIC;
}

ObjectSet reach_touched(const MemoryMap *memory, const IrInstr *instr)
{
    ObjectSet touched = is_outside(instr, SPACE_GLOBAL) ? 0 : memory_touched(memory, instr), buffers = 0, variables = 0;

    VEC_FOR_EACH (object, memory->objects) {
        buffers |= object->variable->space == SPACE_PARAM ? object->bit : 0;
        variables |= object->variable->space == SPACE_GLOBAL ? object->bit : 0;
    }
    return touched & variables ? touched | buffers : touched;
}

bool reach_conflicts(const MemoryMap *memory, const IrInstr *access, const IrInstr *other)
{
    if (!access->effects || !other->effects)
        return false;
    if (other->effects & (PTX_ORDERS | PTX_CONVERGENT | PTX_ASYNC))
        return true;
    if (!((access->effects | other->effects) & PTX_WRITES) || is_outside(other, access->form->space))
        return false;
    if (ir_is_access(other) && other->args[0] == access->args[0])
        return access->offset < other->offset + ir_access_bytes(other) &&
               other->offset < access->offset + ir_access_bytes(access);
    if (access->form->space == SPACE_SHARED)
        return memory_touched(memory, access) & memory_touched(memory, other);
    return reach_touched(memory, access) & reach_touched(memory, other);
}

bool reach_may_change(const MemoryMap *memory, const IrInstr *load, const IrInstr *other)
{
    if (other->effects & (PTX_ORDERS | PTX_CONVERGENT | PTX_ASYNC))
        return true;
    return other->effects & PTX_WRITES &&
           (reach_touched(memory, load) & reach_touched(memory, other) ||
            (load->form->space == SPACE_GENERIC && memory_touched(memory, load) & memory_touched(memory, other)));
}

ObjectSet reach_find_changing(const MemoryMap *memory)
{
    ObjectSet changing = waits_outside(memory->fn).hears_others ? ~(ObjectSet)0 : ELSEWHERE;

    /* A volatile or atomic load expects someone else to write. */
    FOR_ALL_INSTRS (instr, memory->fn)
        if (instr->effects & (PTX_WRITES | PTX_EFFECT))
            changing |= reach_touched(memory, instr);
    return changing;
}

static bool is_in_initialiser(const PtxVariables *holders, const PtxVariable *variable)
{
    VEC_FOR_EACH (holder, *holders)
        VEC_FOR_EACH (relocation, (*holder)->relocations)
            if (relocation->target.kind == OPERAND_VARIABLE && relocation->target.variable == variable)
                return true;
    return false;
}

Written reach_judge_variable(const MemoryMap *memory, const PtxVariable *variable)
{
    const PtxModule *module = memory->fn->unit->module;
    const Object *object = memory_object(memory, variable);

    if (variable->space == SPACE_CONST)
        return WRITTEN_NEVER;
    if (!object || object->escape)
        return WRITTEN_MAYBE;
    VEC_FOR_EACH (access, object->accesses)
        if ((*access)->effects & PTX_WRITES)
            return WRITTEN_MAYBE;
    VEC_FOR_EACH (item, module->functions) {
        const PtxFunction *function = *item;

        if (is_in_initialiser(&function->variables, variable) ||
            (function != memory->fn->source && calls_may_name(module, function, variable)))
            return WRITTEN_UNLESS_CONST;
    }
    return is_in_initialiser(&module->variables, variable) ? WRITTEN_UNLESS_CONST : WRITTEN_NEVER;
}
