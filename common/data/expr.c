#include "common/data/expr.h"

#include "common/base/suggest.h"
#include "common/base/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

struct Expr {
    enum { CONSTANT, NAME, BINARY, NEGATE, ABSOLUTE, NOT, AND, OR } kind;
    ValueOp op;
    unsigned depth;
    size_t slot;
    Value value;
    const Expr *left, *right;
};

typedef struct {
    Arena *arena;
    const char *at;
    Strings names;
    unsigned depth;
    Error *err;
} Parser;

typedef struct {
    const char *token;
    ValueOp op;
} Operator;

typedef const Expr *Rule(Parser *parser);
static Rule disjunction, unary, negation;

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static char peek(Parser *parser)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    return *parser->at;
}

static bool accept(Parser *parser, const char *token)
{
    size_t length = strlen(token);

    if (!peek(parser) || !text_starts_with(parser->at, token) ||
        (is_name_character(token[0]) && is_name_character(parser->at[length])))
        return false;
    parser->at += length;
    return true;
}

static const Operator *accept_operator(Parser *parser, const Operator *operators)
{
    for (; operators->token; operators++)
        if (accept(parser, operators->token))
            return operators;
    return NULL;
}

static const char *advice_on(char c)
{
    switch (c) {
    case '^':
    case '<':
        return "; a power is written **";
    case '=':
        return "; equality is written ==";
    case ',':
        return "; write a number as 1024 or 0.5, and a list in [ ]";
    default:
        return c & 0x80 ? "; type that character again, as plain ASCII" : "";
    }
}

static const Expr *unexpected(Parser *parser, const char *wanted)
{
    char c = peek(parser);

    if (c)
        error_input(parser->err, "expected %s before '%.20s'%s", wanted, parser->at, advice_on(c));
    else
        error_input(parser->err, "expected %s at its end", wanted);
    return NULL;
}

static const Expr *too_deep(Parser *parser)
{
    error_input(parser->err, "it is nested deeper than the limit of %d operations", EXPR_MAX_DEPTH);
    return NULL;
}

static const Expr *leaf(Parser *parser, Expr expr)
{
    return arena_copy(parser->arena, &expr, sizeof expr);
}

/* A missing operand is an error that was already reported. One-operand nodes pass theirs twice. */
static const Expr *join(Parser *parser, Expr expr, const Expr *left, const Expr *right)
{
    if (!left || !right)
        return NULL;
    expr.left = left;
    expr.right = right;
    expr.depth = MAX(left->depth, right->depth) + 1;
    return expr.depth > EXPR_MAX_DEPTH ? too_deep(parser) : leaf(parser, expr);
}

static const Expr *nested(Parser *parser, Rule *rule)
{
    const Expr *expr = ++parser->depth > EXPR_MAX_DEPTH ? too_deep(parser) : rule(parser);

    parser->depth--;
    return expr;
}

static const char *scan_name(Parser *parser)
{
    const char *start = parser->at;

    while (is_name_character(*parser->at))
        parser->at++;
    return arena_copy(parser->arena, start, (size_t)(parser->at - start));
}

/* arguments = (disjunction ("," disjunction)*)? ")" */
static bool arguments(Parser *parser, ExprList *args)
{
    if (accept(parser, ")"))
        return true;
    do {
        const Expr *arg = nested(parser, disjunction);
        if (!arg)
            return false;
        VEC_PUSH(parser->arena, *args, arg);
    } while (accept(parser, ","));
    return accept(parser, ")") || unexpected(parser, "')'");
}

static const Expr *call(Parser *parser, const char *name)
{
    static const char *const names[] = {"min", "max", "cdiv", "abs", NULL};
    static const struct {
        Expr shape;
        size_t fewest, most;
        const char *takes;
    } functions[] = {
        {{.kind = BINARY, .op = VALUE_MIN}, 2, SIZE_MAX, "two or more arguments"},
        {{.kind = BINARY, .op = VALUE_MAX}, 2, SIZE_MAX, "two or more arguments"},
        {{.kind = BINARY, .op = VALUE_CEILING_DIVIDE}, 2, 2, "two arguments"},
        {{.kind = ABSOLUTE}, 1, 1, "one argument"},
    };
    ExprList args = {0};
    size_t which = 0;

    while (names[which] && strcmp(names[which], name) != 0)
        which++;
    if (which >= COUNT_OF(functions)) {
        error_input(parser->err, "unknown function '%s'%s", name, suggest_from(name, names).text);
        return NULL;
    }
    if (!arguments(parser, &args))
        return NULL;
    if (!args.items || args.count < functions[which].fewest || args.count > functions[which].most) {
        error_input(parser->err, "%s takes %s, not %zu", name, functions[which].takes, args.count);
        return NULL;
    }
    const Expr *expr = args.items[0];
    for (size_t i = args.count > 1; i < args.count; i++)
        expr = join(parser, functions[which].shape, expr, args.items[i]);
    return expr;
}

static const Expr *named(Parser *parser, const char *name)
{
    for (size_t slot = 0; slot < parser->names.count; slot++)
        if (strcmp(parser->names.items[slot], name) == 0)
            return leaf(parser, (Expr){.kind = NAME, .slot = slot});
    if (strcasecmp(name, "true") == 0 || strcasecmp(name, "false") == 0)
        return leaf(parser, (Expr){.value = value_of_integer(strcasecmp(name, "true") == 0)});
    if (strcasecmp(name, "inf") == 0 || strcasecmp(name, "nan") == 0)
        return leaf(parser, (Expr){.value = value_of_real(strcasecmp(name, "inf") == 0 ? INFINITY : NAN)});
    error_input(parser->err, "unknown name '%s'%s", name, suggest(name, parser->names).text);
    return NULL;
}

static const Expr *quoted(Parser *parser)
{
    const char *start = parser->at + 1, *end = strchr(start, *parser->at);

    parser->at = end ? end + 1 : start + strlen(start);
    if (!end)
        return unexpected(parser, "a closing quote");
    return leaf(parser,
                (Expr){.value = {.kind = VALUE_TEXT, .text = arena_copy(parser->arena, start, (size_t)(end - start))}});
}

/* primary = number | text | name | name "(" arguments | "(" disjunction ")" */
static const Expr *primary(Parser *parser)
{
    unsigned char c = (unsigned char)peek(parser);
    Expr constant = {.kind = CONSTANT};

    /* YAML spells them .inf and .nan. */
    if (c == '.' && isalpha((unsigned char)parser->at[1]))
        c = (unsigned char)*++parser->at;
    if (isdigit(c) || c == '.')
        return value_scan(parser->at, &constant.value, &parser->at, parser->err) ? leaf(parser, constant) : NULL;
    if (c == '"' || c == '\'')
        return quoted(parser);
    if (is_name_character((char)c)) {
        const char *name = scan_name(parser);
        return accept(parser, "(") ? call(parser, name) : named(parser, name);
    }
    if (!accept(parser, "("))
        return unexpected(parser, "a number or a name");
    const Expr *inner = nested(parser, disjunction);
    return !inner || accept(parser, ")") ? inner : unexpected(parser, "')'");
}

/* unary = ("-" | "+") unary | primary ("**" unary)? */
static const Expr *unary(Parser *parser)
{
    if (accept(parser, "+"))
        return nested(parser, unary);
    if (accept(parser, "-")) {
        const Expr *operand = nested(parser, unary);
        return join(parser, (Expr){.kind = NEGATE}, operand, operand);
    }
    const Expr *base = primary(parser);
    if (!base || !accept(parser, "**"))
        return base;
    return join(parser, (Expr){.kind = BINARY, .op = VALUE_POWER}, base, nested(parser, unary));
}

static const Expr *left_to_right(Parser *parser, Rule *operand, const Operator *operators)
{
    const Expr *expr = operand(parser);

    for (const Operator *found; expr && (found = accept_operator(parser, operators));)
        expr = join(parser, (Expr){.kind = BINARY, .op = found->op}, expr, operand(parser));
    return expr;
}

static const Expr *product(Parser *parser)
{
    static const Operator operators[] = {
        {"*", VALUE_MULTIPLY}, {"//", VALUE_FLOOR_DIVIDE}, {"/", VALUE_DIVIDE}, {"%", VALUE_MODULO}, {0}};

    return left_to_right(parser, unary, operators);
}

static const Expr *sum(Parser *parser)
{
    static const Operator operators[] = {{"+", VALUE_ADD}, {"-", VALUE_SUBTRACT}, {0}};

    return left_to_right(parser, product, operators);
}

/* comparison = sum (operator sum)*, where a < b < c means a < b and b < c */
static const Expr *comparison(Parser *parser)
{
    static const Operator operators[] = {{"==", VALUE_EQUAL},
                                         {"!=", VALUE_UNEQUAL},
                                         {"<=", VALUE_LESS_EQUAL},
                                         {">=", VALUE_GREATER_EQUAL},
                                         {"<", VALUE_LESS},
                                         {">", VALUE_GREATER},
                                         {0}};
    const Expr *left = sum(parser), *expr = left;

    for (const Operator *found; expr && (found = accept_operator(parser, operators));) {
        const Expr *right = sum(parser), *link = join(parser, (Expr){.kind = BINARY, .op = found->op}, left, right);
        /* A middle operand is evaluated twice, so chains within chains would take exponential time. */
        if (expr != left && link)
            link = left->depth > EXPR_MAX_DEPTH / 8 ? too_deep(parser) : link;
        expr = expr == left ? link : join(parser, (Expr){.kind = AND}, expr, link);
        left = right;
    }
    return expr;
}

/* negation = ("not" | "!") negation | comparison */
static const Expr *negation(Parser *parser)
{
    if (!accept(parser, "not") && !accept(parser, "!"))
        return comparison(parser);
    const Expr *operand = nested(parser, negation);
    return join(parser, (Expr){.kind = NOT}, operand, operand);
}

static const Expr *conjunction(Parser *parser)
{
    const Expr *expr = negation(parser);

    while (expr && (accept(parser, "and") || accept(parser, "&&")))
        expr = join(parser, (Expr){.kind = AND}, expr, negation(parser));
    return expr;
}

static const Expr *disjunction(Parser *parser)
{
    const Expr *expr = conjunction(parser);

    while (expr && (accept(parser, "or") || accept(parser, "||")))
        expr = join(parser, (Expr){.kind = OR}, expr, conjunction(parser));
    return expr;
}

const Expr *expr_parse(Arena *arena, const char *text, Strings names, Error *err)
{
    Parser parser = {.arena = arena, .at = text, .names = names, .err = err};
    const Expr *expr = disjunction(&parser);

    return expr && peek(&parser) ? unexpected(&parser, "an operator") : expr;
}

bool expr_parse_call(Arena *arena, const char *text, Strings names, const char **name, ExprList *args, Error *err)
{
    Parser parser = {.arena = arena, .at = text, .names = names, .err = err};

    peek(&parser);
    *name = scan_name(&parser);
    if (accept(&parser, "(") && !arguments(&parser, args))
        return false;
    return !peek(&parser) || unexpected(&parser, "nothing more");
}

static bool apply_sign(const Expr *expr, Value *value, Error *err)
{
    bool flip = expr->kind == NEGATE || signbit(value_real(*value));

    return value_apply(VALUE_MULTIPLY, *value, value_of_integer(flip ? -1 : 1), value, err);
}

bool expr_evaluate(const Expr *expr, const Value *values, Value *result, Error *err)
{
    Value right;

    if (expr->kind == CONSTANT || expr->kind == NAME) {
        *result = expr->kind == NAME ? values[expr->slot] : expr->value;
        return true;
    }
    if (!expr_evaluate(expr->left, values, result, err))
        return false;
    if (expr->kind == AND || expr->kind == OR)
        return value_truth(*result) == (expr->kind == OR) || expr_evaluate(expr->right, values, result, err);
    if (expr->kind == NOT) {
        *result = value_of_integer(!value_truth(*result));
        return true;
    }
    if (expr->kind != BINARY)
        return apply_sign(expr, result, err);
    return expr_evaluate(expr->right, values, &right, err) && value_apply(expr->op, *result, right, result, err);
}

bool expr_constant(const char *text, Value *result, Error *err)
{
    Arena *arena = arena_new();
    const Expr *expr = expr_parse(arena, text, (Strings){0}, err);
    bool ok = expr && expr_evaluate(expr, &(Value){0}, result, err) &&
              (result->kind != VALUE_TEXT || error_input(err, "'%s' is not a number", result->text));

    arena_free(arena);
    return ok;
}

bool expr_reads(const Expr *expr, size_t slot)
{
    if (!expr || expr->kind == NAME)
        return expr && expr->slot == slot;
    return expr_reads(expr->left, slot) || (expr->right != expr->left && expr_reads(expr->right, slot));
}
