/* LLVM keeps the depot's address in %SP and %SPL, and reaches each object by `add.u64 %rd, %SP, START`. Offsets
 * within an object are added to that result. So an object ends where the next one starts. */
#include "agent/sim/ops/local_arrays.h"

#include "agent/sim/frame.h"

static bool starts_object(const PtxFunction *function, const PtxInstr *instr)
{
    if (!text_equal(instr->form->spelling, "add.u64") || instr->operand_count != 3 ||
        instr->operands[1].kind != OPERAND_REGISTER || instr->operands[2].kind != OPERAND_INTEGER)
        return false;

    const char *base = function->registers.items[instr->operands[1].reg].name;
    return text_equal(base, "%SP") || text_equal(base, "%SPL");
}

/* The place in the program's list of the current routine's array at `start`, or the list's length. */
static size_t array_at(const Decoder *d, uint64_t start)
{
    const Program *program = d->program;

    for (size_t i = 0; i < program->local_arrays.count; i++)
        if (program->local_arrays.items[i].routine == d->routine &&
            program->local_arrays.items[i].slot.offset == d->depot->offset + start)
            return i;
    return program->local_arrays.count;
}

void local_arrays_find(Decoder *d)
{
    Program *program = d->program;
    size_t first = program->local_arrays.count;

    d->depot = NULL;
    VEC_FOR_EACH (object, d->routine->objects)
        if (text_starts_with(object->name, "__local_depot"))
            d->depot = object;
    if (!d->depot)
        return;
    VEC_FOR_EACH (instr, d->routine->function->instrs) {
        uint64_t start = starts_object(d->routine->function, instr) ? instr->operands[2].bits : UINT64_MAX;
        if (start >= d->depot->size || array_at(d, start) < program->local_arrays.count ||
            program->local_arrays.count == MAX_LOCAL_ARRAYS)
            continue;
        SimSlot slot = {d->depot->offset + (uint32_t)start, d->depot->size - (uint32_t)start, "a local array"};
        VEC_PUSH(program->arena, program->local_arrays, (LocalArray){d->routine, slot});
    }
    for (size_t i = first; i < program->local_arrays.count; i++) {
        SimSlot *slot = &program->local_arrays.items[i].slot;
        for (size_t k = first; k < program->local_arrays.count; k++)
            if (program->local_arrays.items[k].slot.offset > slot->offset)
                slot->size = MIN(slot->size, program->local_arrays.items[k].slot.offset - slot->offset);
    }
}

bool local_arrays_decode(Decoder *d)
{
    if (!d->depot || !starts_object(d->routine->function, d->instr))
        return false;

    uint64_t start = d->instr->operands[2].bits;
    size_t array = array_at(d, start);
    if (array == d->program->local_arrays.count)
        return false;
    decode_as(d, "add.u64", decode_result(d, decode_operand(d, 0), TYPE_U64), decode_input(d, 1, TYPE_U64),
              decode_constant(d, local_array_tag((uint32_t)array) + start, 64));
    return true;
}
