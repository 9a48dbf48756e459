/* Parses expressions; expr_evaluate.c evaluates them. */
#include "common/base/expr.h"

#include "common/base/expr_tree.h"
#include "common/base/suggest.h"
#include "common/base/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef struct {
    Arena *arena;
    const char *at;
    Strings names;
    const char *loop_names[EXPR_MAX_LOOPS];
    unsigned loop_count, depth;
    Error *err;
} Parser;

typedef struct {
    const char *token;
    ValueOp op;
} Operator;

typedef const Expr *Rule(Parser *parser);
static Rule expression, disjunction, unary, negation;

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

    /* The first character of && or || is no operator. */
    if (!peek(parser) || !text_starts_with(parser->at, token) ||
        (length == 1 && strchr("&|", *token) && parser->at[1] == *token) ||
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
        return "; a power is written **, and an exclusive or xor";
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

/* Joins any number of operands. */
static const Expr *gather(Parser *parser, Expr expr, ExprList items)
{
    VEC_FOR_EACH (item, items) {
        if (!*item)
            return NULL;
        expr.depth = MAX(expr.depth, (*item)->depth + 1);
    }
    expr.items = items;
    return expr.depth > EXPR_MAX_DEPTH ? too_deep(parser) : leaf(parser, expr);
}

/* Where the `for` of a comprehension stands, if the parser is at the start of its element. */
static const char *find_for(const char *start)
{
    int depth = 0;

    for (const char *at = start; *at && depth >= 0 && (depth || *at != ','); at++) {
        if (*at == '"' || *at == '\'')
            at = strchr(at + 1, *at);
        if (!at)
            break;
        depth += !!strchr("([", *at) - !!strchr(")]", *at);
        if (!depth && at > start && !is_name_character(at[-1]) && text_starts_with(at, "for") &&
            !is_name_character(at[3]))
            return at;
    }
    return NULL;
}

/* loops = "for" name "in" disjunction ("if" disjunction)* loops?
 * The element stands first but reads the loops' names, so it is parsed last, from `element`. */
static const Expr *loops(Parser *parser, const char *element)
{
    if (!accept(parser, "for")) {
        const char *end = parser->at;
        parser->at = element;
        const Expr *expr = nested(parser, expression);
        if (expr && !accept(parser, "for"))
            return unexpected(parser, "'for'");
        parser->at = end;
        return join(parser, (Expr){.kind = YIELD}, expr, expr);
    }
    const char *name = peek(parser) ? scan_name(parser) : "";
    if (!*name || !accept(parser, "in"))
        return unexpected(parser, "'for NAME in LIST'");
    if (parser->loop_count == EXPR_MAX_LOOPS) {
        error_input(parser->err, "it has more than the limit of %d loops in each other", EXPR_MAX_LOOPS);
        return NULL;
    }
    const Expr *source = nested(parser, disjunction);
    ExprList conditions = {0};
    Expr loop = {.kind = LOOP, .slot = parser->loop_count};
    parser->loop_names[parser->loop_count++] = name;
    bool ok = source != NULL;
    while (ok && accept(parser, "if")) {
        VEC_PUSH(parser->arena, conditions, nested(parser, disjunction));
        ok = conditions.items[conditions.count - 1] != NULL;
    }
    const Expr *body = ok ? loops(parser, element) : NULL;
    parser->loop_count--;
    const Expr *joined = join(parser, loop, source, body);
    return joined ? gather(parser, *joined, conditions) : NULL;
}

/* items = (expression loops | expression ("," expression)* ","?)? close
 * A comprehension comes as the one item. `has_comma` tells (1,) from (1). */
static bool items(Parser *parser, const char *close, ExprList *list, bool *has_comma)
{
    const char *element = parser->at, *loop = find_for(element);

    *has_comma = false;
    for (bool more = true; more && peek(parser) != *close; *has_comma |= more) {
        parser->at = loop ? loop : parser->at;
        const Expr *item = loop ? loops(parser, element) : nested(parser, expression);
        if (!item)
            return false;
        VEC_PUSH(parser->arena, *list, item);
        more = !loop && accept(parser, ",");
    }
    return accept(parser, close) || unexpected(parser, *close == ')' ? "')'" : "']'");
}

static bool arguments(Parser *parser, ExprList *args)
{
    bool unused;

    return items(parser, ")", args, &unused);
}

/* A list, a tuple, a comprehension, or an expression in parentheses. */
static const Expr *bracketed(Parser *parser, const char *close)
{
    const char *start = parser->at;
    ExprList list = {0};
    bool has_comma;

    if (!items(parser, close, &list, &has_comma))
        return NULL;
    if (list.count == 1 && !has_comma && (*close == ')' || find_for(start)))
        return list.items[0];
    return gather(parser, (Expr){.kind = LIST}, list);
}

static const Expr *call(Parser *parser, const char *name)
{
    static const char *const numbers[] = {"", "one", "two", "three"};
    const ExprFunction *function = expr_functions;
    Strings names = {0};
    ExprList args = {0};

    for (; function->name && strcmp(function->name, name) != 0; function++)
        VEC_PUSH(parser->arena, names, function->name);
    if (!function->name) {
        error_input(parser->err, "unknown function '%s'%s", name, suggest(name, names).text);
        return NULL;
    }
    if (!arguments(parser, &args))
        return NULL;
    if (args.count >= function->fewest && args.count <= function->most)
        return gather(parser, (Expr){.kind = CALL, .function = function}, args);
    if (function->most == SIZE_MAX)
        error_input(parser->err, "%s takes a list, or two or more arguments", name);
    else
        error_input(parser->err, "%s takes %s%s argument%s, not %zu", name,
                    function->most > function->fewest ? "one to " : "", numbers[function->most],
                    function->most > 1 ? "s" : "", args.count);
    return NULL;
}

static const Expr *named(Parser *parser, const char *name)
{
    for (size_t slot = parser->loop_count; slot-- > 0;)
        if (strcmp(parser->loop_names[slot], name) == 0)
            return leaf(parser, (Expr){.kind = LOOP_NAME, .slot = slot});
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

/* primary = number | text | name | name "(" items | "(" items | "[" items */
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
    if (accept(parser, "["))
        return bracketed(parser, "]");
    return accept(parser, "(") ? bracketed(parser, ")") : unexpected(parser, "a number or a name");
}

/* indexed = primary ("[" expression "]")* */
static const Expr *indexed(Parser *parser)
{
    const Expr *expr = primary(parser);

    while (expr && accept(parser, "[")) {
        expr = join(parser, (Expr){.kind = INDEX}, expr, nested(parser, expression));
        if (expr && !accept(parser, "]"))
            return unexpected(parser, "']'");
    }
    return expr;
}

/* unary = ("-" | "+" | "~") unary | indexed ("**" unary)? */
static const Expr *unary(Parser *parser)
{
    if (accept(parser, "+"))
        return nested(parser, unary);
    if (accept(parser, "-") || accept(parser, "~")) {
        Expr sign = {.kind = BINARY, .op = parser->at[-1] == '-' ? VALUE_MULTIPLY : VALUE_BIT_XOR};
        return join(parser, sign, nested(parser, unary), leaf(parser, (Expr){.value = value_of_integer(-1)}));
    }
    const Expr *base = indexed(parser);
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

static const Expr *shift(Parser *parser)
{
    static const Operator operators[] = {{"<<", VALUE_SHIFT_LEFT}, {">>", VALUE_SHIFT_RIGHT}, {0}};

    return left_to_right(parser, sum, operators);
}

static const Expr *bit_and(Parser *parser)
{
    return left_to_right(parser, shift, (const Operator[]){{"&", VALUE_BIT_AND}, {0}});
}

/* Python's ^, which in a suite is more often a mistake for a power. */
static const Expr *bit_xor(Parser *parser)
{
    return left_to_right(parser, bit_and, (const Operator[]){{"xor", VALUE_BIT_XOR}, {0}});
}

static const Expr *bit_or(Parser *parser)
{
    return left_to_right(parser, bit_xor, (const Operator[]){{"|", VALUE_BIT_OR}, {0}});
}

static bool accept_relation(Parser *parser, Expr *relation)
{
    static const Operator operators[] = {{"==", VALUE_EQUAL},
                                         {"!=", VALUE_UNEQUAL},
                                         {"<=", VALUE_LESS_EQUAL},
                                         {">=", VALUE_GREATER_EQUAL},
                                         {"<", VALUE_LESS},
                                         {">", VALUE_GREATER},
                                         {0}};
    const Operator *found = accept_operator(parser, operators);
    const char *start = parser->at;

    if (found)
        *relation = (Expr){.kind = BINARY, .op = found->op};
    else
        *relation = (Expr){.kind = accept(parser, "not") ? NOT_IN : IN};
    if (found || accept(parser, "in"))
        return true;
    parser->at = start;
    return false;
}

/* comparison = bit_or (relation bit_or)*, where a < b < c means a < b and b < c */
static const Expr *comparison(Parser *parser)
{
    const Expr *left = bit_or(parser), *expr = left;

    for (Expr relation; expr && accept_relation(parser, &relation);) {
        const Expr *right = bit_or(parser), *link = join(parser, relation, left, right);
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

/* expression = disjunction ("if" disjunction "else" expression)? */
static const Expr *expression(Parser *parser)
{
    const Expr *parts[3] = {disjunction(parser)};

    if (!parts[0] || !accept(parser, "if"))
        return parts[0];
    if (!(parts[1] = disjunction(parser)))
        return NULL;
    parts[2] = accept(parser, "else") ? nested(parser, expression) : unexpected(parser, "'else'");
    return gather(parser, (Expr){.kind = CHOICE}, (ExprList){arena_copy(parser->arena, parts, sizeof parts), 3, 3});
}

const Expr *expr_parse(Arena *arena, const char *text, Strings names, Error *err)
{
    Parser parser = {.arena = arena, .at = text, .names = names, .err = err};
    const Expr *expr = expression(&parser);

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

bool expr_reads(const Expr *expr, size_t slot)
{
    if (!expr || expr->kind == NAME)
        return expr && expr->slot == slot;
    VEC_FOR_EACH (item, expr->items)
        if (expr_reads(*item, slot))
            return true;
    return expr_reads(expr->left, slot) || (expr->right != expr->left && expr_reads(expr->right, slot));
}
