/* Operands. */
#include "compiler/ptx/parser.h"

#include <ctype.h>
#include <string.h>

enum { MAX_OPERANDS = 1024 };

static int64_t parse_offset(Parser *p)
{
    return lexer_is(&p->lexer, "+") || lexer_is(&p->lexer, "-") ? (int64_t)parse_constant(p).bits : 0;
}

static bool at_suffix(const Lexer *lexer)
{
    return lexer->kind == TOKEN_DIRECTIVE && lexer->start == lexer->previous_end;
}

/* The special registers that PTX_SPECIALS has no row for. */
static bool is_rare_special(const char *name)
{
    static const char *const prefixes[] = {
        "%envreg",        "%pm",  "%cluster", "%ncluster", "%reserved_smem", "%aggr_smem", "%is_explicit_clus",
        "%current_graph", "%tid", "%ntid",    "%ctaid",    "%nctaid"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static PtxOperand parse_undeclared(Parser *p)
{
    const char *start = p->lexer.start;

    lexer_next(&p->lexer);
    if (*start == '%' && at_suffix(&p->lexer))
        lexer_next(&p->lexer);

    const char *name = lexer_since(&p->lexer, p->arena, start);
    PtxSpecial special = ptx_special_named(name);
    if (special || is_rare_special(name))
        return (PtxOperand){.kind = OPERAND_SPECIAL, .special = special, .text = name};
    return (PtxOperand){.kind = OPERAND_LABEL, .text = name};
}

static PtxOperand select_element(Parser *p, PtxOperand vector)
{
    static const char letters[] = "xyzwrgba";
    const char *letter = p->lexer.text[2] ? NULL : strchr(letters, p->lexer.text[1]);

    if (!letter || (letter - letters) % 4 >= vector.count) {
        lexer_fail_expected(&p->lexer, "an element of the vector");
        return vector;
    }
    lexer_next(&p->lexer);
    return vector.items[(letter - letters) % 4];
}

/* A name that is not declared is taken for a label that comes later. */
static PtxOperand parse_name(Parser *p)
{
    PtxOperand operand;

    if (lexer_accept(&p->lexer, "_"))
        return (PtxOperand){.kind = OPERAND_SINK};
    if (!scope_resolve(p, p->lexer.text, &operand) || operand.kind == OPERAND_LABEL)
        return parse_undeclared(p);
    lexer_next(&p->lexer);
    if (operand.kind == OPERAND_VECTOR && at_suffix(&p->lexer))
        return select_element(p, operand);
    if (operand.kind == OPERAND_REGISTER && at_suffix(&p->lexer))
        operand.text = lexer_take(&p->lexer, p->arena, TOKEN_DIRECTIVE, "a selector") + 1;
    if (operand.kind == OPERAND_VARIABLE && lexer_accept(&p->lexer, "[")) {
        const PtxVariable *variable = operand.variable;

        operand.offset = (int64_t)(parse_constant(p).bits * variable->vector * (ptx_type_bits(variable->type) / 8));
        lexer_expect(&p->lexer, "]");
    } else if (operand.kind == OPERAND_VARIABLE) {
        operand.offset = parse_offset(p);
    }
    return operand;
}

static PtxOperand group(Parser *p, PtxOperandKind kind, const PtxOperand *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (items[i].kind == OPERAND_LABEL && kind != OPERAND_NONE)
            lexer_fail(&p->lexer, p->lexer.previous_line, "'%.200s' is not declared", items[i].text);
    return (PtxOperand){
        .kind = kind, .count = (uint16_t)count, .items = arena_copy(p->arena, items, count * sizeof(*items))};
}

/* list = [operand ("," operand)*] closer */
static PtxOperand parse_list(Parser *p, PtxOperandKind kind, const char *closer, bool of_call)
{
    VEC(PtxOperand) items = {0};

    while (lexer_until(&p->lexer, closer)) {
        if (items.count && !lexer_accept(&p->lexer, ",")) {
            lexer_expect(&p->lexer, closer);
        } else if (items.count >= MAX_OPERANDS) {
            lexer_fail(&p->lexer, p->lexer.line, "more than %d operands", MAX_OPERANDS);
        } else {
            bool nested = of_call && lexer_accept(&p->lexer, "(");
            PtxOperand item = nested ? parse_list(p, OPERAND_LIST, ")", false) : parse_operand(p);

            /* A vector is passed as its elements, as parse_parameters declares it. */
            bool is_split = kind == OPERAND_LIST && item.kind == OPERAND_VECTOR;
            for (unsigned i = 0; i < (is_split ? item.count : 1); i++)
                VEC_PUSH(NULL, items, is_split ? item.items[i] : item);
        }
    }

    PtxOperand list = group(p, kind, items.items, items.count);
    VEC_FREE(items);
    return list;
}

/* address = "[" (name [offset] | constant) "]" | "[" name ("," operand)+ "]" */
static PtxOperand parse_address(Parser *p)
{
    PtxOperand base = {.kind = OPERAND_NONE};

    if (p->lexer.kind == TOKEN_NAME)
        base = parse_name(p);
    else
        base.offset = (int64_t)parse_constant(p).bits;
    if (lexer_accept(&p->lexer, ",")) {
        PtxOperand rest = parse_list(p, OPERAND_TEXTURE, "]", false);
        PtxOperand *items = ARENA_ARRAY(p->scratch, PtxOperand, rest.count + 1);

        items[0] = base;
        memcpy(items + 1, rest.items, rest.count * sizeof(*items));
        return group(p, OPERAND_TEXTURE, items, rest.count + 1);
    }

    int64_t offset = (int64_t)((uint64_t)base.offset + (uint64_t)parse_offset(p));
    base.offset = 0;
    PtxOperand address = group(p, OPERAND_ADDRESS, &base, 1);
    address.offset = offset;
    if (base.kind != OPERAND_NONE && base.kind != OPERAND_REGISTER && base.kind != OPERAND_VARIABLE)
        lexer_fail(&p->lexer, p->lexer.previous_line, "an address starts with a register, a variable or a number");
    lexer_expect(&p->lexer, "]");
    if (lexer_accept(&p->lexer, ".unified"))
        address.text = "unified";
    return address;
}

/* "r + 1" outside an address: the sum becomes an instruction of its own, ahead of the one that is being read. */
static PtxOperand add_offset(Parser *p, PtxOperand base)
{
    if (base.kind != OPERAND_REGISTER || !lexer_is(&p->lexer, "+"))
        return base;
    PtxRegister reg = p->function->registers.items[base.reg];
    const char *spelling = arena_printf(p->arena, "add.s%u", ptx_type_bits(reg.type));
    PtxOperand operands[] = {
        {.kind = OPERAND_REGISTER, .reg = (unsigned)p->function->registers.count}, base, parse_constant(p)};

    if (ptx_type_class(reg.type) == CLASS_FLOAT || reg.type == TYPE_PRED || operands[2].kind != OPERAND_INTEGER)
        lexer_fail(&p->lexer, p->lexer.previous_line, "only a whole number can be added, to an integer register");
    VEC_PUSH(p->arena, p->function->registers, reg);
    VEC_PUSH(NULL, p->function->instrs,
             (PtxInstr){.form = ptx_form_new(p->arena, spelling),
                        .operands = arena_copy(p->arena, operands, sizeof operands),
                        .operand_count = COUNT_OF(operands),
                        .line = p->lexer.previous_line,
                        .loc = p->loc});
    return operands[0];
}

static PtxOperand parse_single(Parser *p)
{
    Lexer *lexer = &p->lexer;

    if (lexer->kind == TOKEN_NAME && !lexer_is(lexer, "WARP_SZ"))
        return add_offset(p, parse_name(p));
    if (lexer_accept(lexer, "["))
        return parse_address(p);
    if (lexer_accept(lexer, "{"))
        return parse_list(p, OPERAND_VECTOR, "}", false);
    if ((lexer_is(lexer, "!") || lexer_is(lexer, "-")) &&
        (isalpha((unsigned char)lexer_peek(lexer)) || lexer_peek(lexer) == '%' || lexer_peek(lexer) == '_')) {
        lexer_next(lexer);
        PtxOperand operand = parse_name(p);

        if (operand.kind != OPERAND_REGISTER)
            lexer_fail(lexer, lexer->previous_line, "only a declared register can be negated");
        operand.negated = true;
        return operand;
    }
    return parse_constant(p);
}

/* operand = single ["|" single] */
PtxOperand parse_operand(Parser *p)
{
    if (!scope_descend(p))
        return (PtxOperand){.kind = OPERAND_INTEGER};

    PtxOperand operand = parse_single(p);
    if (lexer_accept(&p->lexer, "|"))
        operand = group(p, OPERAND_PAIR, (PtxOperand[]){operand, parse_single(p)}, 2);
    p->depth--;
    return operand;
}

/* "a[2]" in a load or a store is [a + 8]. */
static void make_address(Parser *p, PtxOperand *operand)
{
    PtxOperand base = *operand;

    if (base.kind != OPERAND_VARIABLE)
        return;
    int64_t offset = base.offset;
    base.offset = 0;
    *operand = group(p, OPERAND_ADDRESS, &base, 1);
    operand->offset = offset;
}

void parse_operands(Parser *p, PtxInstr *instr)
{
    PtxOperand list = parse_list(p, OPERAND_NONE, ";", instr->form->op == OP_CALL);

    instr->operands = list.items;
    instr->operand_count = list.count;
    if (list.count > 1 && (instr->form->op == OP_LD || instr->form->op == OP_ST))
        make_address(p, &list.items[instr->form->op == OP_LD]);
    for (unsigned i = 0; i < list.count; i++)
        if (list.items[i].kind == OPERAND_LABEL)
            scope_use_label(p, &list.items[i]);
}
