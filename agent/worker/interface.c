#include "agent/worker/interface.h"

#include "compiler/ptx/cluster.h"
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/param_reads.h"

#include <string.h>

static BuiltKernel describe_kernel(Arena *arena, const char *entry, const PtxFunction *function)
{
    BuiltKernel kernel = {.entry = entry,
                          .symbol = function->name,
                          .max_block = function->maxntid,
                          .required_block = function->reqntid,
                          .required_cluster = ptx_required_cluster(function)};
    uint64_t reads = param_reads(function);

    for (size_t i = 0; i < function->params.count; i++) {
        const PtxVariable *param = function->params.items[i];
        VEC_PUSH(arena, kernel.parameters,
                 (Parameter){.bytes = (unsigned)param->size,
                             .is_float = ptx_type_class(param->type) == CLASS_FLOAT,
                             .is_integer = ptx_type_class(param->type) == CLASS_SIGNED ||
                                           ptx_type_class(param->type) == CLASS_UNSIGNED,
                             .is_struct = param->is_array,
                             .may_be_read = (reads & param_bit(i)) != 0});
    }
    return kernel;
}

static bool find_kernels(Arena *arena, const PtxModule *module, Strings entries, Strings symbols, Build *build,
                         const char **missing, Error *err)
{
    for (size_t i = 0; i < entries.count; i++) {
        const PtxFunction *function = entry_find(arena, module, symbols.items[i], err);
        *missing = entries.items[i];
        if (!function)
            return false;
        /* Each spelling would be optimised for its own launches alone. */
        VEC_FOR_EACH (earlier, build->kernels)
            if (text_equal(earlier->symbol, function->name))
                return error_input(err, "'%s' and '%s' are one kernel; spell it one way", earlier->entry, *missing);
        VEC_PUSH(arena, build->kernels, describe_kernel(arena, entries.items[i], function));
    }
    return true;
}

static const char *listed_name(const Build *build, const char *symbol)
{
    VEC_FOR_EACH (variable, build->variables)
        if (text_equal(variable->symbol, symbol))
            return variable->name;
    return NULL;
}

static bool find_variables(Arena *arena, const PtxModule *module, const Variant *variant, Build *build,
                           const char **missing, Error *err)
{
    Strings listed = {0};

    VEC_FOR_EACH (global, variant->launch.globals) {
        const PtxVariable *variable = entry_find_variable(arena, module, global->name, err);
        *missing = global->name;
        if (!variable)
            return false;
        VEC_PUSH(arena, build->variables, (ModuleVariable){variable->name, global->name, variable->size});
        VEC_PUSH(arena, listed, variable->name);
    }
    /* A launch may change these too, and the next one must not see that. Names with a $ are string literals. */
    VEC_FOR_EACH (variable, module->variables)
        if ((*variable)->space == SPACE_GLOBAL && (*variable)->size && !strchr((*variable)->name, '$') &&
            !strings_have(listed, (*variable)->name))
            VEC_PUSH(arena, build->variables,
                     (ModuleVariable){.symbol = (*variable)->name, .bytes = (*variable)->size});
    return true;
}

static void reach(const PtxFunction *function, bool *reached)
{
    if (reached[function->id])
        return;
    reached[function->id] = true;
    VEC_FOR_EACH (instr, function->instrs)
        for (unsigned i = 0; i < instr->operand_count; i++)
            if (instr->operands[i].kind == OPERAND_FUNCTION)
                reach(instr->operands[i].function, reached);
}

/* The variables without an initialiser that the kernels read and surely never write. */
static void find_blank_variables(Arena *arena, const PtxModule *module, const bool *reached, Build *build)
{
    PtxVariables blank = {0};
    VariableUses all = {0};

    VEC_FOR_EACH (variable, module->variables)
        if (((*variable)->space == SPACE_GLOBAL || (*variable)->space == SPACE_CONST) && !(*variable)->bytes &&
            !(*variable)->relocations.count && blank.count < TRACKED_PARAMS)
            VEC_PUSH(arena, blank, *variable);
    VEC_FOR_EACH (function, module->functions) {
        VariableUses uses =
            blank.count && reached[(*function)->id] ? variable_uses(*function, blank) : (VariableUses){0};
        all.reads |= uses.reads;
        all.writes |= uses.writes;
    }
    for (size_t i = 0; i < blank.count; i++) {
        const char *symbol = blank.items[i]->name, *listed = listed_name(build, symbol);
        if (all.reads & param_bit(i) && (blank.items[i]->space == SPACE_CONST || !(all.writes & param_bit(i))))
            VEC_PUSH(arena, build->blank_variables, listed ? listed : entry_source_name(arena, symbol));
    }
}

static void find_texture_reads(const PtxFunction *function, Build *build)
{
    VEC_FOR_EACH (instr, function->instrs) {
        if (instr->form->op != OP_TEX || !strstr(instr->form->spelling, ".1d."))
            continue;
        bool by_index = text_ends_with(instr->form->spelling, ".s32");
        build->has_tex1d_fetch |= by_index;
        build->has_tex1d |= !by_index;
    }
}

bool interface_read(Arena *arena, const PtxModule *module, const Variant *variant, Strings symbols, Build *build,
                    const char **missing, Error *err)
{
    if (!find_kernels(arena, module, variant_entries(arena, variant), symbols, build, missing, err) ||
        !find_variables(arena, module, variant, build, missing, err))
        return false;
    bool *reached = ARENA_ARRAY(arena, bool, module->functions.count);
    VEC_FOR_EACH (kernel, build->kernels)
        reach(ptx_find_function(module, kernel->symbol), reached);
    VEC_FOR_EACH (function, module->functions)
        if (reached[(*function)->id])
            find_texture_reads(*function, build);
    find_blank_variables(arena, module, reached, build);
    build->symbol = build->kernels.items->symbol;
    *missing = NULL;
    return true;
}
