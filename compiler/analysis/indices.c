/* A backward slice from an address. */
#include "compiler/analysis/indices.h"

enum { MAX_SLICE = 512 };

static PtxVariable *table_read_by(const MemoryMap *memory, const IrInstr *instr)
{
    const Object *object = instr->op == IR_LOAD && !ir_has_effect(instr) ? memory_target(memory, instr->args[0]) : NULL;

    return object && object->variable->bytes && !object->variable->relocations.count ? object->variable : NULL;
}

/* Whether the slice goes on through the instruction's arguments. */
static bool note(Arena *arena, const MemoryMap *memory, const IrInstr *instr, Index *index)
{
    PtxVariable *table = table_read_by(memory, instr);

    if (table && !ir_lists_variable(&memory->fn->assumed.tables, table) && !ir_lists_variable(&index->tables, table))
        VEC_PUSH(arena, index->tables, table);
    if (instr->op == IR_PHI && instr->block->loop && instr->block->loop->header == instr->block)
        VEC_PUSH(arena, index->loops, instr->block->loop);
    if (table || instr->op == IR_PHI || instr->op == IR_CVTA || ir_is_arithmetic(instr->op))
        return true;
    if (instr->op == IR_SPECIAL && (instr->index <= SREG_NTID_Z || instr->index == SREG_LANEID))
        index->thread = instr;
    else
        index->data = instr;
    return false;
}

Index index_of(Arena *arena, const MemoryMap *memory, const IrInstr *access)
{
    const IrInstr *slice[MAX_SLICE];
    size_t count = 0;
    Index index = {0};

    if (access->args[0]->def)
        slice[count++] = access->args[0]->def;
    for (size_t next = 0; next < count && !index.data; next++) {
        const IrInstr *instr = slice[next];

        /* A select's condition only chooses between values, as a branch does for a phi. */
        for (unsigned i = instr->op == IR_SELECT, end = note(arena, memory, instr, &index) ? instr->arg_count : 0;
             i < end; i++) {
            const IrInstr *def = instr->args[i]->def;
            size_t at = 0;

            while (def && at < count && slice[at] != def)
                at++;
            if (def && at == MAX_SLICE)
                index.data = def;
            else if (def && at == count)
                slice[count++] = def;
        }
    }
    return index;
}
