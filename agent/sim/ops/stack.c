/* A frame holds the function's results and parameters, then those of its calls, then its local variables. */
#include "agent/sim/ops/stack.h"

#include "agent/sim/frame.h"

enum { MAX_PARAM_BYTES = 32764, MAX_STACK_ALIGN = 4096 };

/* Puts a variable at or after `*top`, which it moves on. One that is too large only makes `*top` so. */
static SimSlot place(Decoder *d, const PtxVariable *variable, uint64_t *top, unsigned least_align)
{
    unsigned align = MIN(MAX(variable->align, least_align), MAX_STACK_ALIGN);
    SimSlot slot = {(uint32_t)round_up(*top, align), (uint32_t)MIN(variable->size, MAX_STACK_BYTES + 1),
                    variable->name};

    d->routine->stack_align = MAX(d->routine->stack_align, align);
    d->places[variable->id] = slot.offset;
    *top = round_up(*top, align) + slot.size;
    return slot;
}

static void place_all(Decoder *d, const PtxVariables *variables, SimSlots *slots, uint64_t *top, unsigned least_align)
{
    VEC_FOR_EACH (variable, *variables)
        VEC_PUSH(d->program->arena, *slots, place(d, *variable, top, least_align));
}

static unsigned most_registers_passed(const PtxFunction *function)
{
    unsigned most = 0;

    VEC_FOR_EACH (instr, function->instrs) {
        unsigned count = 0;
        for (unsigned i = 0; instr->form->op == OP_CALL && i < instr->operand_count; i++)
            for (unsigned k = 0; instr->operands[i].kind == OPERAND_LIST && k < instr->operands[i].count; k++)
                count += instr->operands[i].items[k].kind != OPERAND_VARIABLE;
        most = MAX(most, count);
    }
    return most;
}

bool sim_lay_out_stack(Decoder *d, Error *err)
{
    Routine *routine = d->routine;
    const PtxFunction *function = routine->function;
    uint64_t top = 0;

    if (function->is_entry) {
        place_all(d, &function->params, &d->program->params, &top, 1);
        if (top > MAX_PARAM_BYTES)
            return error_input(err, "the parameters of %s exceed %d bytes", function->name, MAX_PARAM_BYTES);
        d->program->param_bytes = (uint32_t)round_up(top, 16);
    }
    top = STACK_GAP;
    routine->stack_align = 16;
    if (!function->is_entry) {
        place_all(d, &function->results, &routine->results, &top, 16);
        place_all(d, &function->params, &routine->params, &top, 16);
    }
    VEC_FOR_EACH (variable, function->variables)
        if ((*variable)->space == SPACE_PARAM)
            place(d, *variable, &top, 8);
    d->spare_stack = (uint32_t)MIN(round_up(top, REGISTER_SLOT_BYTES), MAX_STACK_BYTES + 1);
    top = d->spare_stack + (uint64_t)most_registers_passed(function) * REGISTER_SLOT_BYTES;
    if (top > STACK_GAP)
        VEC_PUSH(d->program->arena, routine->objects,
                 (SimSlot){STACK_GAP, (uint32_t)top - STACK_GAP, "the parameters"});
    VEC_FOR_EACH (variable, function->variables) {
        if ((*variable)->space == SPACE_LOCAL) {
            top += STACK_GAP;
            VEC_PUSH(d->program->arena, routine->objects, place(d, *variable, &top, 16));
        }
    }
    if (top > MAX_STACK_BYTES)
        return error_input(err, "%s needs more than the %d bytes of local memory that a thread can have",
                           function->name, MAX_STACK_BYTES);
    routine->stack_bytes = routine->objects.count ? (uint32_t)round_up(top, 16) : 0;
    return true;
}
