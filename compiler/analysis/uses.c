/* Use lists, counted first and then filled. */
#include "compiler/analysis/uses.h"

UseList *uses_find(Arena *arena, const IrFunction *fn)
{
    UseList *uses = ARENA_ARRAY(arena, UseList, fn->value_count);
    size_t total = 0;

    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++)
            uses[instr->args[i]->id].count += instr->args[i]->def != NULL;
        total += instr->arg_count;
    }

    Use *next = ARENA_ARRAY(arena, Use, total);
    for (unsigned id = 0; id < fn->value_count; id++) {
        uses[id].items = next;
        next += uses[id].count;
        uses[id].count = 0;
    }
    FOR_ALL_INSTRS (instr, fn) {
        for (unsigned i = 0; i < instr->arg_count; i++) {
            UseList *list = &uses[instr->args[i]->id];

            if (instr->args[i]->def)
                list->items[list->count++] = (Use){instr, i};
        }
    }
    return uses;
}
