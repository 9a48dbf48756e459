/* Constants and constant expressions. */
#include "compiler/ptx/parser.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum { WARP_SIZE = 32 };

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

/* unary = ("-" | "+" | "~" | "!") unary | cast unary | "(" constant ")" | "WARP_SZ" | number */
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
        bool is_cast = lexer_accept(lexer, ".s64") || lexer_accept(lexer, ".u64");
        value = is_cast ? value : parse_constant(p);
        lexer_expect(lexer, ")");
        value = is_cast ? parse_unary(p) : value;
    } else if (lexer_accept(lexer, "WARP_SZ")) {
        value = integer(WARP_SIZE);
    } else {
        lexer_fail_expected(lexer, "a constant");
    }
    p->depth--;
    return value;
}

/* name, spelling, precedence, value of the signed a and b, or the unsigned x and y */
/* clang-format off */
#define OPERATORS(X) \
    X(OR_ELSE, "||", 1, x || y) X(AND_THEN, "&&", 2, x && y) \
    X(OR, "|", 3, x | y) X(XOR, "^", 4, x ^ y) X(AND, "&", 5, x & y) \
    X(EQUAL, "==", 6, x == y) X(UNEQUAL, "!=", 6, x != y) \
    X(BELOW, "<", 7, a < b) X(ABOVE, ">", 7, a > b) X(AT_MOST, "<=", 7, a <= b) X(AT_LEAST, ">=", 7, a >= b) \
    X(LEFT, "<<", 8, x << (y & 63)) X(RIGHT, ">>", 8, (uint64_t)(a >> (y & 63))) \
    X(PLUS, "+", 9, x + y) X(MINUS, "-", 9, x - y) \
    X(TIMES, "*", 10, x * y) X(OVER, "/", 10, b == -1 ? -x : (uint64_t)(a / b)) X(MODULO, "%", 10, x % y)
/* clang-format on */

#define X(name, ...) BINARY_##name,
typedef enum { OPERATORS(X) BINARY_NONE } Binary;
#undef X

enum { COMPARISON_LEVEL = 7 };

static const struct {
    const char *spelling;
    unsigned level;
} binaries[] = {
#define X(name, spelling, level, value) {spelling, level},
    OPERATORS(X)
#undef X
        {"", 0}};

static Binary binary_at(const Lexer *lexer)
{
    Binary op = lexer->kind == TOKEN_PUNCTUATION ? 0 : BINARY_NONE;

    while (op < BINARY_NONE && !lexer_is(lexer, binaries[op].spelling))
        op++;
    return op;
}

static uint64_t apply(Parser *p, Binary op, uint64_t x, uint64_t y)
{
    int64_t a = (int64_t)x, b = (int64_t)y;

    if ((op == BINARY_OVER || op == BINARY_MODULO) && y == 0) {
        lexer_fail(&p->lexer, p->lexer.previous_line, "a constant is divided by zero");
        return 0;
    }
    switch (op) {
#define X(name, spelling, level, value) \
    case BINARY_##name:                 \
        return value;
        OPERATORS(X)
#undef X
    default:
        return 0;
    }
}

static double real_of(PtxOperand value)
{
    double real = (double)(int64_t)value.bits;

    if (value.kind == OPERAND_F64)
        memcpy(&real, &value.bits, sizeof(real));
    return real;
}

/* PTX works these out as doubles. A constant that is written 0f keeps its bits, and so stands alone. */
static PtxOperand apply_to_reals(Parser *p, Binary op, PtxOperand left, PtxOperand right)
{
    double a = real_of(left), b = real_of(right);
    double real = op == BINARY_PLUS ? a + b : op == BINARY_MINUS ? a - b : op == BINARY_TIMES ? a * b : a / b;
    bool compares = op >= BINARY_EQUAL && op <= BINARY_AT_LEAST;
    PtxOperand result = {.kind = OPERAND_F64};

    if (left.kind == OPERAND_F32 || right.kind == OPERAND_F32 ||
        !(compares || (op >= BINARY_PLUS && op <= BINARY_OVER)))
        lexer_fail(&p->lexer, p->lexer.previous_line, "only integer constants can be combined in this way");
    memcpy(&result.bits, &real, sizeof(real));
    return compares ? integer(apply(p, op, a > b, a < b)) : result;
}

static PtxOperand parse_binary(Parser *p, unsigned above)
{
    PtxOperand left = parse_unary(p);

    for (Binary op; binaries[op = binary_at(&p->lexer)].level > above;) {
        lexer_next(&p->lexer);
        PtxOperand right = parse_binary(p, binaries[op].level);
        bool are_whole = left.kind == OPERAND_INTEGER && right.kind == OPERAND_INTEGER;
        left = are_whole ? integer(apply(p, op, left.bits, right.bits)) : apply_to_reals(p, op, left, right);
    }
    return left;
}

/* constant = unary (operator unary)* ["?" constant ":" constant] */
PtxOperand parse_constant(Parser *p)
{
    PtxOperand condition = parse_binary(p, 0);

    if (!lexer_accept(&p->lexer, "?") || !scope_descend(p))
        return condition;
    PtxOperand if_true = parse_constant(p);
    lexer_expect(&p->lexer, ":");
    PtxOperand if_false = parse_constant(p);
    p->depth--;
    return condition.bits ? if_true : if_false;
}

/* A count may stand before the > of %r<N>, so a comparison in one needs parentheses. */
uint64_t parse_count(Parser *p, uint64_t most, const char *what)
{
    PtxOperand value = parse_binary(p, p->lexer.previous_end[-1] == '<' ? COMPARISON_LEVEL : 0);

    if (value.kind == OPERAND_INTEGER && value.bits <= most)
        return value.bits;
    lexer_fail(&p->lexer, p->lexer.previous_line, "%s must be a whole number from 0 to %llu", what,
               (unsigned long long)most);
    return 0;
}
