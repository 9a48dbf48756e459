/* A pool is a .const array at module scope, with eight bytes for each entry. */
#include "compiler/transform/pool.h"

static PtxVariable *new_pool(const IrFunction *fn)
{
    IrUnit *unit = fn->unit;
    const char *name = arena_printf(unit->arena, "kfarm_constants_%u_%u", fn->source->id, unit->variable_count);

    while (ptx_find_variable(unit->module, name))
        name = arena_printf(unit->arena, "%s_", name);

    PtxVariable *variable = unit_variable(unit, name, SPACE_CONST, 0, 16);
    variable->type = TYPE_B64;
    return variable;
}

IrValue *pool_load(Pool *pool, Builder *b, const IrValue *constant)
{
    size_t index = 0;

    if (!pool->variable)
        pool->variable = new_pool(b->fn);
    while (index < pool->entries.count && pool->entries.items[index] != constant->constant)
        index++;
    if (index == pool->entries.count) {
        VEC_PUSH(b->fn->unit->arena, pool->entries, constant->constant);
        pool->variable->bytes = (uint8_t *)pool->entries.items;
        pool->variable->size = pool->variable->initialised = pool->entries.count * sizeof(uint64_t);
    }
    return build_load(b, unit_form(b->fn->unit, "ld.const.b%u", constant->bits), ir_symbol(b->fn, 64, pool->variable),
                      (int64_t)(index * sizeof(uint64_t)), constant->bits)
        ->results[0];
}
