/* Copies a function, so that a pass can try something and throw it away. */
#include "compiler/ir/cfg.h"

/* The lists are shared until one side grows them. */
static IrAssumptions share(IrAssumptions assumed)
{
    assumed.buffers.capacity = assumed.buffers.count;
    assumed.tables.capacity = assumed.tables.count;
    assumed.notes.capacity = assumed.notes.count;
    return assumed;
}

static IrBlocks map_blocks(const IrFunction *copy, const IrBlocks *list)
{
    IrBlocks mapped = {ARENA_ARRAY(copy->unit->arena, IrBlock *, list->count), list->count, list->count};

    for (size_t i = 0; i < list->count; i++)
        mapped.items[i] = copy->blocks.items[list->items[i]->id];
    return mapped;
}

IrFunction *ir_clone(const IrFunction *fn)
{
    IrFunction *copy = ARENA_NEW(fn->unit->arena, IrFunction);
    IrValue **values = memory_new(fn->value_count, sizeof(IrValue *));

    *copy = (IrFunction){.unit = fn->unit,
                         .source = fn->source,
                         .assumed = share(fn->assumed),
                         .register_cap = fn->register_cap,
                         .vendor_spilling = fn->vendor_spilling};
    FOR_EACH_IN (block, fn->blocks)
        cfg_new_like(copy, block);
    FOR_EACH_IN (twin, copy->blocks) {
        const IrBlock *block = fn->blocks.items[twin->id];

        twin->preds = map_blocks(copy, &block->preds);
        twin->succs = map_blocks(copy, &block->succs);
        FOR_EACH_INSTR (instr, block) {
            ir_insert(twin, NULL, ir_copy_instr(copy, instr));
            for (unsigned i = 0; i < instr->result_count; i++)
                values[instr->results[i]->id] = twin->last->results[i];
        }
    }
    FOR_ALL_INSTRS (instr, copy)
        for (unsigned i = 0; i < instr->arg_count; i++)
            if (instr->args[i]->def)
                instr->args[i] = values[instr->args[i]->id];
    free(values);
    cfg_refresh(copy);
    return copy;
}
