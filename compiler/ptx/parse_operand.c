/* Constants, constant expressions and operands. */
#include "compiler/ptx/parser.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum { MAX_OPERANDS = 1024, WARP_SIZE = 32 };

static PtxOperand integer(uint64_t bits)
{
    return (PtxOperand){.kind = OPERAND_INTEGER, .bits = bits};
}

static PtxOperand parse_number(Parser *p)
{
    const char *text = p->lexer.text;
    int prefix = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    PtxOperand number = integer(0);
    char *end = NULL;
    bool valid = true;

    errno = 0;
    if (prefix == 'f' || prefix == 'd') {
        number.kind = prefix == 'f' ? OPERAND_F32 : OPERAND_F64;
        number.bits = strtoull(text + 2, &end, 16);
        valid = strlen(text) == (prefix == 'f' ? 10 : 18);
    } else if (prefix != 'x' && strpbrk(text, ".eE")) {
        double value = strtod(text, &end);

        number.kind = OPERAND_F64;
        memcpy(&number.bits, &value, sizeof(value));
    } else {
        number.bits = prefix == 'b' ? strtoull(text + 2, &end, 2) : strtoull(text, &end, 0);
        valid = errno == 0;
        end += *end == 'U';
    }
    if (!valid || *end)
        lexer_fail(&p->lexer, p->lexer.line, "'%.80s' is not a number that PTX can hold", text);
    lexer_next(&p->lexer);
    return number;
}

static PtxOperand negate(PtxOperand value)
{
    if (value.kind == OPERAND_INTEGER)
        value.bits = -value.bits;
    else
        value.bits ^= UINT64_C(1) << (value.kind == OPERAND_F32 ? 31 : 63);
    return value;
}

/* unary = ("-" | "+" | "~" | "!") unary | "(" constant ")" | "WARP_SZ" | number */
static PtxOperand parse_unary(Parser *p)
{
    Lexer *lexer = &p->lexer;
    PtxOperand value = integer(0);

    if (lexer->kind == TOKEN_NUMBER)
        return parse_number(p);
    if (!scope_descend(p))
        return value;
    if (lexer_accept(lexer, "-")) {
        value = negate(parse_unary(p));
    } else if (lexer_accept(lexer, "+")) {
        value = parse_unary(p);
    } else if (lexer_accept(lexer, "~")) {
        value = integer(~parse_unary(p).bits);
    } else if (lexer_accept(lexer, "!")) {
        value = integer(!parse_unary(p).bits);
    } else if (lexer_accept(lexer, "(")) {
        value = parse_constant(p);
        lexer_expect(lexer, ")");
    } else if (lexer_accept(lexer, "WARP_SZ")) {
        value = integer(WARP_SIZE);
    } else {
        lexer_fail_expected(lexer, "a constant");
    }
    p->depth--;
    return value;
}

/* 0 if the token is no binary operator. */
static unsigned precedence(const Lexer *lexer)
{
    static const char *const levels[] = {"|", "^", "&", "<>", "+-", "*/%"};

    if (lexer->kind != TOKEN_PUNCTUATION || lexer_is(lexer, "<") || lexer_is(lexer, ">"))
        return 0;
    for (unsigned i = 0; i < COUNT_OF(levels); i++)
        if (strchr(levels[i], lexer->text[0]))
            return i + 1;
    return 0;
}

static uint64_t apply(Parser *p, char op, uint64_t a, uint64_t b)
{
    switch (op) {
    case '|':
        return a | b;
    case '^':
        return a ^ b;
    case '&':
        return a & b;
    case '<':
        return a << (b & 63);
    case '>':
        return (uint64_t)((int64_t)a >> (b & 63));
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    default:
        if (b == 0) {
            lexer_fail(&p->lexer, p->lexer.previous_line, "a constant is divided by zero");
            return 0;
        }
        if (op == '%')
            return a % b;
        return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
    }
}

static PtxOperand parse_binary(Parser *p, unsigned above)
{
    PtxOperand left = parse_unary(p);

    while (precedence(&p->lexer) > above) {
        unsigned level = precedence(&p->lexer);
        char op = p->lexer.text[0];

        lexer_next(&p->lexer);
        PtxOperand right = parse_binary(p, level);
        if (left.kind != OPERAND_INTEGER || right.kind != OPERAND_INTEGER)
            lexer_fail(&p->lexer, p->lexer.previous_line, "only integer constants can be combined");
        left.bits = apply(p, op, left.bits, right.bits);
    }
    return left;
}

/* constant = unary (operator unary)* */
PtxOperand parse_constant(Parser *p)
{
    return parse_binary(p, 0);
}

uint64_t parse_count(Parser *p, uint64_t most, const char *what)
{
    PtxOperand value = parse_constant(p);

    if (value.kind == OPERAND_INTEGER && value.bits <= most)
        return value.bits;
    lexer_fail(&p->lexer, p->lexer.previous_line, "%s must be a whole number from 0 to %llu", what,
               (unsigned long long)most);
    return 0;
}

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
        .kind = kind, .count = (unsigned)count, .items = arena_copy(p->arena, items, count * sizeof(*items))};
}

/* list = [operand ("," operand)*] closer */
static PtxOperand parse_list(Parser *p, PtxOperandKind kind, const char *closer, bool of_call)
{
    VEC(PtxOperand) items = {0};

    while (lexer_until(&p->lexer, closer)) {
        if (items.count && !lexer_accept(&p->lexer, ",")) {
            lexer_expect(&p->lexer, closer);
        } else if (items.count == MAX_OPERANDS) {
            lexer_fail(&p->lexer, p->lexer.line, "more than %d operands", MAX_OPERANDS);
        } else {
            bool nested = of_call && lexer_accept(&p->lexer, "(");

            VEC_PUSH(NULL, items, nested ? parse_list(p, OPERAND_LIST, ")", false) : parse_operand(p));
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
    return address;
}

static PtxOperand parse_single(Parser *p)
{
    Lexer *lexer = &p->lexer;

    if (lexer->kind == TOKEN_NAME && !lexer_is(lexer, "WARP_SZ"))
        return parse_name(p);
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
        return integer(0);

    PtxOperand operand = parse_single(p);
    if (lexer_accept(&p->lexer, "|"))
        operand = group(p, OPERAND_PAIR, (PtxOperand[]){operand, parse_single(p)}, 2);
    p->depth--;
    return operand;
}

void parse_operands(Parser *p, PtxInstr *instr)
{
    PtxOperand list = parse_list(p, OPERAND_NONE, ";", instr->form->op == OP_CALL);

    instr->operands = list.items;
    instr->operand_count = list.count;
    for (unsigned i = 0; i < list.count; i++)
        if (list.items[i].kind == OPERAND_LABEL)
            scope_use_label(p, &list.items[i]);
}
