/* Prints a module as PTX. A body comes out as one scope: registers are numbered anew, and any other name that
 * would then clash gets a suffix. */
#include "compiler/ptx/names.h"
#include "compiler/ptx/ptx.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { ELEMENTS_PER_LINE = 32 };

typedef struct {
    Text *out;
    Arena *scratch;
    Names module_names;

    /* For the function being printed. */
    const PtxFunction *function;
    Names taken;   /* name to the object that has it */
    Names renamed; /* an object's address, as text, to its new name */
    const char **registers;
    const PtxLoc *loc;
} Printer;

static void claim_name(Printer *p, const void *object, const char *name)
{
    const char *unique = name;

    while (names_get(&p->taken, unique) || names_get(&p->module_names, unique))
        unique = arena_printf(p->scratch, "%s_%zu", unique, p->taken.count);
    names_put(p->scratch, &p->taken, unique, (void *)object);
    if (unique != name)
        names_put(p->scratch, &p->renamed, arena_printf(p->scratch, "%p", object), (void *)unique);
}

static const char *name_of(const Printer *p, const void *object, const char *name)
{
    char key[32];

    if (!p->renamed.count || names_get(&p->taken, name) == object)
        return name;
    snprintf(key, sizeof(key), "%p", object);
    const char *unique = names_get(&p->renamed, key);
    return unique ? unique : name;
}

static void print_operand(Printer *p, const PtxOperand *operand);

static void print_operands(Printer *p, const char *open, const PtxOperand *items, size_t count, const char *close)
{
    text_add(p->out, open);
    for (size_t i = 0; i < count; i++) {
        text_add(p->out, i ? ", " : "");
        print_operand(p, &items[i]);
    }
    text_add(p->out, close);
}

static void print_offset(Printer *p, int64_t offset)
{
    if (offset)
        text_printf(p->out, "+%" PRId64, offset);
}

static void print_register(Printer *p, const PtxOperand *operand)
{
    if (operand->negated)
        text_add(p->out, p->function->registers.items[operand->reg].type == TYPE_PRED ? "!" : "-");
    text_add(p->out, p->registers[operand->reg]);
    if (operand->text)
        text_printf(p->out, ".%s", operand->text);
}

static void print_address(Printer *p, const PtxOperand *address)
{
    if (address->items[0].kind == OPERAND_NONE) {
        text_printf(p->out, "[%" PRId64 "]", address->offset);
        return;
    }
    print_operands(p, "[", address->items, 1, "");
    print_offset(p, address->offset);
    text_add(p->out, "]");
}

static void print_operand(Printer *p, const PtxOperand *operand)
{
    switch (operand->kind) {
    case OPERAND_REGISTER:
        print_register(p, operand);
        break;
    case OPERAND_NONE:
    case OPERAND_SINK:
        text_add(p->out, "_");
        break;
    case OPERAND_INTEGER:
        text_printf(p->out, "%" PRId64, (int64_t)operand->bits);
        break;
    case OPERAND_F32:
        text_printf(p->out, "0f%08" PRIX32, (uint32_t)operand->bits);
        break;
    case OPERAND_F64:
        text_printf(p->out, "0d%016" PRIX64, operand->bits);
        break;
    case OPERAND_SPECIAL:
        text_add(p->out, operand->text);
        break;
    case OPERAND_VARIABLE:
        text_add(p->out, name_of(p, operand->variable, operand->variable->name));
        print_offset(p, operand->offset);
        break;
    case OPERAND_FUNCTION:
        text_add(p->out, operand->function->name);
        break;
    case OPERAND_LABEL:
        text_add(p->out, name_of(p, operand->label, operand->label->name));
        break;
    case OPERAND_TARGETS:
        text_add(p->out, name_of(p, operand->targets, operand->targets->name));
        break;
    case OPERAND_ADDRESS:
        print_address(p, operand);
        if (operand->text)
            text_printf(p->out, ".%s", operand->text);
        break;
    case OPERAND_TEXTURE:
        print_operands(p, "[", operand->items, operand->count, "]");
        break;
    case OPERAND_VECTOR:
        print_operands(p, "{", operand->items, operand->count, "}");
        break;
    case OPERAND_PAIR:
        print_operands(p, "", operand->items, 1, "|");
        print_operand(p, &operand->items[1]);
        break;
    case OPERAND_LIST:
        print_operands(p, "(", operand->items, operand->count, ")");
        break;
    }
}

static void print_relocation(Printer *p, const PtxRelocation *relocation)
{
    PtxOperand target = relocation->target;

    if (relocation->size == 1)
        text_printf(p->out, "0x%" PRIX64 "(", UINT64_C(0xFF) << relocation->shift);
    target.offset = 0;
    print_operands(p, relocation->generic ? "generic(" : "", &target, 1, relocation->generic ? ")" : "");
    print_offset(p, relocation->target.offset);
    text_add(p->out, relocation->size == 1 ? ")" : "");
}

static void print_initialiser(Printer *p, const PtxVariable *variable)
{
    unsigned size = MAX(ptx_type_bits(variable->type) / 8, 1), vector = variable->vector;
    uint64_t count = MAX((variable->initialised / size + vector - 1) / vector, 1) * vector;
    size_t relocated = 0;

    text_add(p->out, variable->is_array ? " = {" : " = ");
    for (uint64_t i = 0; i < count; i++) {
        PtxOperand value = {.kind = variable->type == TYPE_F32   ? OPERAND_F32
                                    : variable->type == TYPE_F64 ? OPERAND_F64
                                                                 : OPERAND_INTEGER};

        text_add(p->out, i == 0 ? "" : i % ELEMENTS_PER_LINE ? ", " : ",\n\t");
        text_add(p->out, vector > 1 && i % vector == 0 ? "{" : "");
        if (i * size < variable->initialised)
            memcpy(&value.bits, variable->bytes + i * size, MIN(size, sizeof(value.bits)));
        if (relocated < variable->relocations.count && variable->relocations.items[relocated].at == i * size)
            print_relocation(p, &variable->relocations.items[relocated++]);
        else
            print_operand(p, &value);
        text_add(p->out, vector > 1 && i % vector == vector - 1 ? "}" : "");
    }
    text_add(p->out, variable->is_array ? "}" : "");
}

static void print_linkage(Printer *p, PtxLinkage linkage)
{
    if (linkage != LINK_INTERNAL)
        text_printf(p->out, "%s ", ptx_linkage_name(linkage));
}

static void print_variable(Printer *p, const PtxVariable *variable, const char *name)
{
    uint64_t element = (uint64_t)MAX(ptx_type_bits(variable->type) / 8, 1) * variable->vector;
    bool pointer = variable->attributes && text_starts_with(variable->attributes, ".ptr");

    print_linkage(p, variable->linkage);
    text_printf(p->out, ".%s", ptx_space_name(variable->space));
    if (variable->attributes && !pointer)
        text_printf(p->out, " %s", variable->attributes);
    if (variable->align != element || variable->is_array)
        text_printf(p->out, " .align %u", variable->align);
    if (variable->vector > 1)
        text_printf(p->out, " .v%u", variable->vector);
    text_printf(p->out, " .%s %s%s%s", ptx_type_name(variable->type), pointer ? variable->attributes : "",
                pointer ? " " : "", name);
    if (variable->is_array)
        text_printf(p->out, variable->size ? "[%" PRIu64 "]" : "[]", variable->size / element);
    if (variable->bytes)
        print_initialiser(p, variable);
}

/* A register parameter is named after its register only where the body follows. */
static void print_parameters(Printer *p, const PtxVariables *params, bool of_body)
{
    text_add(p->out, "(");
    for (size_t i = 0; i < params->count; i++) {
        const PtxVariable *param = params->items[i];

        text_add(p->out, params->count == 1 ? "" : i ? ",\n\t" : "\n\t");
        print_variable(
            p, param, of_body && param->space == SPACE_REG ? p->registers[param->reg] : name_of(p, param, param->name));
    }
    text_add(p->out, ")");
}

static void print_signature(Printer *p, const PtxFunction *function, bool of_body)
{
    const Dim3 *most = &function->maxntid, *exact = &function->reqntid;

    print_linkage(p, function->linkage);
    text_add(p->out, function->is_entry ? ".entry " : ".func ");
    if (function->results.count) {
        print_parameters(p, &function->results, of_body);
        text_add(p->out, " ");
    }
    text_add(p->out, function->name);
    print_parameters(p, &function->params, of_body);
    if (most->x && of_body)
        text_printf(p->out, "\n.maxntid %u, %u, %u", most->x, most->y, most->z);
    if (exact->x && of_body)
        text_printf(p->out, "\n.reqntid %u, %u, %u", exact->x, exact->y, exact->z);
    if (function->minnctapersm && of_body)
        text_printf(p->out, "\n.minnctapersm %u", function->minnctapersm);
    if (function->maxnreg && of_body)
        text_printf(p->out, "\n.maxnreg %u", function->maxnreg);
    VEC_FOR_EACH (directive, function->directives)
        if (of_body || text_equal(*directive, ".noreturn"))
            text_printf(p->out, "\n%s", *directive);
}

static void print_targets(Printer *p, const PtxTargets *targets)
{
    text_printf(p->out, "%s: ", name_of(p, targets, targets->name));
    if (targets->kind != TARGETS_PROTOTYPE) {
        print_operands(p, targets->kind == TARGETS_BRANCH ? ".branchtargets " : ".calltargets ", targets->items.items,
                       targets->items.count, ";\n");
        return;
    }
    text_add(p->out, ".callprototype ");
    print_parameters(p, &targets->results, false);
    text_add(p->out, " _ ");
    print_parameters(p, &targets->params, false);
    text_add(p->out, targets->no_return ? " .noreturn;\n" : ";\n");
}

/* inlined_at names a place that an earlier .loc must have described. */
static void print_loc(Printer *p, const PtxLoc *loc)
{
    const PtxLoc *caller = loc->inlined_at, *shown = p->loc;

    while (shown && shown != caller)
        shown = shown->inlined_at;
    if (caller && !shown)
        print_loc(p, caller);
    text_printf(p->out, "\t.loc %u %u %u", loc->file, loc->line, loc->column);
    if (caller)
        text_printf(p->out, ", function_name %s, inlined_at %u %u %u", loc->function_name, caller->file, caller->line,
                    caller->column);
    text_add(p->out, "\n");
    p->loc = loc;
}

static void print_instr(Printer *p, const PtxInstr *instr)
{
    if (instr->pragma)
        text_printf(p->out, "\t.pragma %s;\n", instr->pragma);
    if (instr->loc && instr->loc != p->loc)
        print_loc(p, instr->loc);
    text_add(p->out, "\t");
    if (instr->guard.kind == OPERAND_REGISTER)
        print_operands(p, "@", &instr->guard, 1, " ");
    text_add(p->out, instr->form->spelling);
    print_operands(p, instr->operand_count ? " " : "", instr->operands, instr->operand_count, ";\n");
}

static const char *register_prefix(Printer *p, PtxType type)
{
    static const char *const usual[TYPE_COUNT] = {[TYPE_PRED] = "%p", [TYPE_B16] = "%rs", [TYPE_B32] = "%r",
                                                  [TYPE_B64] = "%rd", [TYPE_F32] = "%f",  [TYPE_F64] = "%fd"};

    return usual[type] ? usual[type] : arena_printf(p->scratch, "%%%s_", ptx_type_name(type));
}

static void claim_parameters(Printer *p, const PtxVariables *params)
{
    VEC_FOR_EACH (param, *params) {
        if ((*param)->space == SPACE_REG)
            p->registers[(*param)->reg] = arena_printf(p->scratch, "%%arg%u", (*param)->reg);
        else
            claim_name(p, *param, (*param)->name);
    }
}

static void choose_names(Printer *p, const PtxFunction *function, unsigned counts[TYPE_COUNT])
{
    p->registers = ARENA_ARRAY(p->scratch, const char *, function->registers.count);
    claim_parameters(p, &function->results);
    claim_parameters(p, &function->params);
    for (size_t i = 0; i < function->registers.count; i++) {
        PtxType type = function->registers.items[i].type;

        if (!p->registers[i])
            p->registers[i] = arena_printf(p->scratch, "%s%u", register_prefix(p, type), counts[type]++);
    }
    VEC_FOR_EACH (variable, function->variables)
        claim_name(p, *variable, (*variable)->name);
    VEC_FOR_EACH (label, function->labels)
        claim_name(p, *label, (*label)->name);
    VEC_FOR_EACH (targets, function->targets)
        claim_name(p, *targets, (*targets)->name);
}

static void print_definition(Printer *p, const PtxFunction *function)
{
    unsigned counts[TYPE_COUNT] = {0};
    size_t label = 0;

    p->function = function;
    p->taken = p->renamed = (Names){0};
    p->loc = NULL;
    choose_names(p, function, counts);
    text_add(p->out, "\n");
    print_signature(p, function, true);
    text_add(p->out, "\n{\n");
    for (PtxType type = 0; type < TYPE_COUNT; type++)
        if (counts[type])
            text_printf(p->out, "\t.reg .%s %s<%u>;\n", ptx_type_name(type), register_prefix(p, type), counts[type]);
    VEC_FOR_EACH (variable, function->variables) {
        text_add(p->out, "\t");
        print_variable(p, *variable, name_of(p, *variable, (*variable)->name));
        text_add(p->out, ";\n");
    }
    VEC_FOR_EACH (targets, function->targets)
        print_targets(p, *targets);
    for (size_t i = 0; i <= function->instrs.count; i++) {
        for (; label < function->labels.count && function->labels.items[label]->instr == i; label++)
            text_printf(p->out, "%s:\n",
                        name_of(p, function->labels.items[label], function->labels.items[label]->name));
        if (i < function->instrs.count)
            print_instr(p, &function->instrs.items[i]);
    }
    text_add(p->out, "}\n");
}

static void print_declarations(Printer *p, const PtxModule *module)
{
    VEC_FOR_EACH (item, module->functions) {
        PtxFunction *function = *item;

        names_put(p->scratch, &p->module_names, function->name, function);
        if (!function->is_entry || !function->has_body || function->declared_early) {
            print_signature(p, function, false);
            text_add(p->out, ";\n");
        }
    }
    VEC_FOR_EACH (variable, module->variables) {
        names_put(p->scratch, &p->module_names, (*variable)->name, *variable);
        print_variable(p, *variable, (*variable)->name);
        text_add(p->out, ";\n");
    }
}

void ptx_print(const PtxModule *module, Text *out)
{
    Printer p = {.out = out, .scratch = arena_new()};

    text_printf(out, ".version %u.%u\n.target %s\n.address_size %u\n\n", module->version / 10, module->version % 10,
                module->target, module->address_bits);
    print_declarations(&p, module);
    VEC_FOR_EACH (function, module->functions)
        if ((*function)->has_body)
            print_definition(&p, *function);
    VEC_FOR_EACH (directive, module->directives)
        text_printf(out, "%s\n", *directive);
    VEC_FOR_EACH (file, module->files)
        text_printf(out, "%s\n", file->directive);
    VEC_FOR_EACH (section, module->sections)
        text_printf(out, ".section %s\n{\n%s\n}\n", section->name, section->body);
    arena_free(p.scratch);
}
