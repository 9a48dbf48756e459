#include "compiler/ir/copy.h"

IrCopier copier_new(Arena *arena, const IrFunction *from, IrFunction *to)
{
    return (IrCopier){to, ARENA_ARRAY(arena, IrValue *, from->value_count)};
}

static void copy_instrs(const IrCopier *copier, const IrBlock *block, IrBlock *twin)
{
    FOR_EACH_INSTR (instr, block) {
        ir_insert(twin, NULL, ir_copy_instr(copier->to, instr));
        for (unsigned i = 0; i < instr->result_count; i++)
            copier->values[instr->results[i]->id] = twin->last->results[i];
    }
}

static void map_arguments(const IrCopier *copier, IrInstr *first)
{
    for (IrInstr *instr = first; instr; instr = instr->next)
        for (unsigned i = 0; i < instr->arg_count; i++)
            if (copier->values[instr->args[i]->id])
                instr->args[i] = copier->values[instr->args[i]->id];
}

void copier_copy_block(const IrCopier *copier, const IrBlock *block, IrBlock *twin)
{
    const IrInstr *last = twin->last;

    copy_instrs(copier, block, twin);
    map_arguments(copier, last ? last->next : twin->first);
}

static IrBlocks map_blocks(Arena *arena, IrBlock *const *twins, const IrBlocks *list)
{
    IrBlocks mapped = {ARENA_ARRAY(arena, IrBlock *, list->count), list->count, list->count};

    for (size_t i = 0; i < list->count; i++)
        mapped.items[i] = twins[list->items[i]->id];
    return mapped;
}

IrBlock *copier_copy_body(const IrFunction *from, IrFunction *to)
{
    Arena *arena = arena_new();
    IrCopier copier = copier_new(arena, from, to);
    size_t first = to->blocks.count;

    FOR_EACH_IN (block, from->blocks)
        copy_instrs(&copier, block, cfg_new_like(to, block));

    IrBlock **twins = to->blocks.items + first;
    FOR_EACH_IN (block, from->blocks) {
        twins[block->id]->preds = map_blocks(to->arena, twins, &block->preds);
        twins[block->id]->succs = map_blocks(to->arena, twins, &block->succs);
        map_arguments(&copier, twins[block->id]->first);
    }
    arena_free(arena);
    return twins[0];
}

/* The lists lie in the unit's arena, and are shared until one side grows them. */
static IrAssumptions share(IrAssumptions assumed)
{
    assumed.buffers.capacity = assumed.buffers.count;
    assumed.aligned.capacity = assumed.aligned.count;
    assumed.tables.capacity = assumed.tables.count;
    assumed.members.capacity = assumed.members.count;
    assumed.facts.capacity = assumed.facts.count;
    return assumed;
}

IrFunction *ir_clone(const IrFunction *fn)
{
    IrFunction *copy = ir_new_function(fn->unit, fn->source);

    copy->assumed = share(fn->assumed);
    copy->register_cap = fn->register_cap;
    copy->vendor_spilling = fn->vendor_spilling;
    copier_copy_body(fn, copy);
    cfg_refresh(copy);
    return copy;
}
