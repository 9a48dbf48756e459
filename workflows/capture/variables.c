#include "workflows/capture/variables.h"

#include <string.h>

enum { ADDRESS_BYTES = 8 };

typedef struct {
    Arena *arena;
    bool *seen_functions, *seen_variables;
    Strings *names;
    Error *err;
} Walk;

static bool is_in_memory(const PtxVariable *variable)
{
    return variable->space == SPACE_GLOBAL || variable->space == SPACE_CONST;
}

static bool is_literal(const char *name)
{
    return text_starts_with(name, "$str") || text_starts_with(name, "__const_$") ||
           text_starts_with(name, "__unnamed_");
}

static bool walk_function(const Walk *walk, const PtxFunction *function);

static bool walk_variable(const Walk *walk, const PtxVariable *variable)
{
    if (!is_in_memory(variable) || walk->seen_variables[variable->id])
        return true;
    walk->seen_variables[variable->id] = true;
    if (variable->owner || !variable->size)
        return error_input(walk->err, "its variable '%s' cannot be found from outside its module", variable->name);
    if (!is_literal(variable->name))
        VEC_PUSH(walk->arena, *walk->names, variable->name);
    VEC_FOR_EACH (relocation, variable->relocations)
        if (relocation->target.kind != OPERAND_VARIABLE ||
            (relocation->target.variable->space == SPACE_CONST && !relocation->generic))
            return error_input(walk->err, "'%s' holds the address of a function or a constant", variable->name);
    return true;
}

static bool walk_operand(const Walk *walk, const PtxInstr *instr, const PtxOperand *operand)
{
    switch (operand->kind) {
    case OPERAND_VARIABLE:
        return walk_variable(walk, operand->variable);
    case OPERAND_FUNCTION:
        return instr->form->op == OP_CALL ? walk_function(walk, operand->function)
                                          : error_input(walk->err, "it takes the address of a function");
    case OPERAND_TARGETS:
        return instr->form->op != OP_CALL || error_input(walk->err, "it calls through a function pointer");
    case OPERAND_TEXTURE:
        /* A tensor map is plain bytes, which start with an address. */
        if (!ptx_has(instr->form, MOD_TENSOR))
            return error_input(walk->err, "it uses a texture or a surface");
        return walk_operand(walk, instr, &operand->items[0]);
    case OPERAND_ADDRESS:
        return walk_operand(walk, instr, &operand->items[0]);
    case OPERAND_VECTOR:
    case OPERAND_LIST:
        for (unsigned i = 0; i < operand->count; i++)
            if (!walk_operand(walk, instr, &operand->items[i]))
                return false;
        return true;
    default:
        return true;
    }
}

static bool walk_function(const Walk *walk, const PtxFunction *function)
{
    if (walk->seen_functions[function->id])
        return true;
    walk->seen_functions[function->id] = true;
    if (!function->has_body && !text_equal(function->name, "vprintf") && !text_equal(function->name, "__assertfail"))
        return error_input(walk->err, "it calls %s, whose state kfarm cannot save", function->name);
    VEC_FOR_EACH (instr, function->instrs)
        for (unsigned i = 0; i < instr->operand_count; i++)
            if (!walk_operand(walk, instr, &instr->operands[i]))
                return false;
    return true;
}

bool variables_reached(Arena *arena, const PtxModule *module, const PtxFunction *kernel, Strings *names, Error *err)
{
    Walk walk = {arena, ARENA_ARRAY(arena, bool, module->functions.count),
                 ARENA_ARRAY(arena, bool, module->variable_count), names, err};

    return walk_function(&walk, kernel);
}

typedef struct {
    Arena *arena;
    bool *is_indirect;    /* by variable id */
    bool moves_constants; /* an address in a register then never leads to constant memory */
    PtxFunction *function;
    Error *err;
} Rewriter;

/* The variable that an operand is the address of, or goes by; or NULL. */
static PtxOperand *named_variable(PtxOperand *operand)
{
    PtxOperand *base = operand->kind == OPERAND_ADDRESS ? &operand->items[0] : operand;

    return base->kind == OPERAND_VARIABLE ? base : NULL;
}

static void emit(const Rewriter *rewriter, const PtxInstr *place, const char *spelling, const PtxOperand *operands,
                 unsigned count)
{
    PtxInstr instr = {.form = ptx_form_new(rewriter->arena, spelling),
                      .operands = arena_copy(rewriter->arena, operands, count * sizeof *operands),
                      .operand_count = count,
                      .line = place->line,
                      .loc = place->loc};

    VEC_PUSH(rewriter->arena, rewriter->function->instrs, instr);
}

/* Gives a new register with the address that `named` stood for. */
static PtxOperand load_address(const Rewriter *rewriter, const PtxInstr *place, PtxOperand named)
{
    PtxFunction *function = rewriter->function;
    PtxOperand reg = {.kind = OPERAND_REGISTER, .reg = (unsigned)function->registers.count};
    PtxOperand base = {.kind = OPERAND_VARIABLE, .variable = named.variable};
    PtxOperand from = {.kind = OPERAND_ADDRESS, .count = 1, .items = arena_copy(rewriter->arena, &base, sizeof base)};

    VEC_PUSH(rewriter->arena, function->registers,
             (PtxRegister){arena_printf(rewriter->arena, "%%kfarm_address%u", reg.reg), TYPE_B64});
    emit(rewriter, place, "ld.const.u64", (PtxOperand[]){reg, from}, 2);
    if (named.offset)
        emit(rewriter, place, "add.s64",
             (PtxOperand[]){reg, reg, {.kind = OPERAND_INTEGER, .bits = (uint64_t)named.offset}}, 3);
    return reg;
}

/* No kernel writes a constant, so its loads may take the read-only path. */
static bool make_global(const Rewriter *rewriter, PtxInstr *instr)
{
    const char *spelling = instr->form->spelling, *space = strstr(spelling, ".const");
    bool is_load = instr->form->op == OP_LD;
    const PtxOperand *base = is_load && instr->operand_count > 1 ? instr->operands[1].items : NULL;

    if (!space || (!is_load && instr->form->op != OP_CVTA) ||
        (is_load && (!base || base->kind != OPERAND_REGISTER ||
                     ptx_type_bits(rewriter->function->registers.items[base->reg].type) != 64)))
        return error_input(rewriter->err, "its '%s' cannot be made to reach the program's constants", spelling);
    instr->form =
        ptx_form_new(rewriter->arena, arena_printf(rewriter->arena, "%.*s.global%s%s", (int)(space - spelling),
                                                   spelling, is_load ? ".nc" : "", space + strlen(".const")));
    return true;
}

static bool rewrite_instr(const Rewriter *rewriter, PtxInstr instr)
{
    bool stays_constant = false;

    for (PtxOperand *operand = instr.operands; operand < instr.operands + instr.operand_count; operand++) {
        PtxOperand *named = named_variable(operand);
        if (named && !rewriter->is_indirect[named->variable->id])
            stays_constant |= named->variable->space == SPACE_CONST;
        if (!named || !rewriter->is_indirect[named->variable->id])
            continue;
        if (named == operand && ptx_type_bits(instr.form->types[0]) != 64)
            return error_input(rewriter->err, "it keeps the address of '%s' in 32 bits", named->variable->name);
        *named = load_address(rewriter, &instr, *named);
    }
    if (rewriter->moves_constants && instr.form->space == SPACE_CONST && !stays_constant &&
        !make_global(rewriter, &instr))
        return false;
    VEC_PUSH(rewriter->arena, rewriter->function->instrs, instr);
    return true;
}

static bool rewrite_function(const Rewriter *rewriter)
{
    PtxFunction *function = rewriter->function, old = *function;
    size_t *places = ARENA_ARRAY(rewriter->arena, size_t, old.instrs.count + 1);

    memset(&function->instrs, 0, sizeof function->instrs);
    for (size_t i = 0; i < old.instrs.count; i++) {
        if (!rewrite_instr(rewriter, old.instrs.items[i]))
            return false;
        places[i + 1] = function->instrs.count;
    }
    VEC_FOR_EACH (label, function->labels)
        (*label)->instr = places[(*label)->instr];
    return true;
}

/* A constant that stays the module's own must follow the others to global memory if its address is taken. */
static void move_addressed_constants(const PtxFunction *function, const bool *is_indirect)
{
    VEC_FOR_EACH (instr, function->instrs)
        for (const PtxOperand *operand = instr->operands; operand < instr->operands + instr->operand_count; operand++)
            if (operand->kind == OPERAND_VARIABLE && operand->variable->space == SPACE_CONST &&
                !is_indirect[operand->variable->id])
                operand->variable->space = SPACE_GLOBAL;
}

bool variables_make_indirect(Arena *arena, PtxModule *module, Strings names, Error *err)
{
    Rewriter rewriter = {arena, ARENA_ARRAY(arena, bool, module->variable_count), .err = err};

    VEC_FOR_EACH (name, names) {
        PtxVariable *variable = ptx_find_variable(module, *name);
        if (!variable)
            return error_input(err, "the code has no variable '%s'", *name);
        rewriter.is_indirect[variable->id] = true;
        rewriter.moves_constants |= variable->space == SPACE_CONST;
        *variable =
            (PtxVariable){variable->name,         SPACE_CONST,           TYPE_U64,          LINK_VISIBLE, .vector = 1,
                          .align = ADDRESS_BYTES, .size = ADDRESS_BYTES, .id = variable->id};
    }
    VEC_FOR_EACH (function, module->functions)
        if (rewriter.moves_constants)
            move_addressed_constants(*function, rewriter.is_indirect);
    VEC_FOR_EACH (function, module->functions) {
        rewriter.function = *function;
        if (!rewrite_function(&rewriter))
            return false;
    }
    return true;
}
