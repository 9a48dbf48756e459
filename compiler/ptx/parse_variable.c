/* Declarations of registers, variables and parameters, and their initialisers. */
#include "compiler/ptx/parser.h"

#include <string.h>

enum { MAX_RANK = 8, MAX_ALIGN = 1 << 20, MAX_INITIALISER_BYTES = 1 << 28, MAX_PARAMETERS = 32768 };
#define MAX_VARIABLE_BYTES (UINT64_C(1) << 40)

typedef struct {
    uint64_t bytes[MAX_RANK + 1]; /* of the whole, of one row, and so on down to an element; 0 if unbounded */
    unsigned rank;
} Shape;

bool parse_is_declaration(const Parser *p)
{
    return p->lexer.kind == TOKEN_DIRECTIVE && ptx_space_named(p->lexer.text + 1);
}

static unsigned parse_alignment(Parser *p)
{
    unsigned align = (unsigned)parse_count(p, MAX_ALIGN, "an alignment");

    if (align == 0 || align & (align - 1))
        lexer_fail(&p->lexer, p->lexer.previous_line, "an alignment must be a power of two");
    return align;
}

/* attribute = ".ptr" [space] [".align" count] | ".attribute" "(" ... ")" */
static const char *parse_attribute(Parser *p)
{
    Lexer *lexer = &p->lexer;
    const char *start = lexer->start;

    if (lexer_accept(lexer, ".ptr")) {
        if (parse_is_declaration(p))
            lexer_next(lexer);
        if (lexer_accept(lexer, ".align"))
            parse_alignment(p);
        return lexer_since(lexer, p->arena, start);
    }
    lexer_next(lexer);
    for (int open = 0; lexer->kind != TOKEN_END && (open || lexer_is(lexer, "(")); lexer_next(lexer))
        open += lexer_is(lexer, "(") - lexer_is(lexer, ")");
    return lexer_since(lexer, p->arena, start);
}

/* specifiers = space (".align" count | ".v2" | ".v4" | attribute | type)* */
static PtxVariable parse_specifiers(Parser *p)
{
    Lexer *lexer = &p->lexer;
    PtxVariable variable = {.vector = 1, .owner = p->function, .line = lexer->line};

    if (parse_is_declaration(p))
        variable.space = ptx_space_named(lexer->text + 1);
    else
        lexer_fail_expected(lexer, "a state space such as .param");
    for (lexer_next(lexer); lexer->kind == TOKEN_DIRECTIVE;) {
        if (lexer_accept(lexer, ".align")) {
            variable.align = parse_alignment(p);
        } else if (lexer_is(lexer, ".ptr") || lexer_is(lexer, ".attribute")) {
            variable.attributes = parse_attribute(p);
        } else if (lexer_is(lexer, ".v2") || lexer_is(lexer, ".v4") || lexer_is(lexer, ".v8")) {
            variable.vector = (unsigned)(lexer->text[2] - '0');
            lexer_next(lexer);
        } else if (!variable.type && ptx_type_named(lexer->text + 1)) {
            variable.type = ptx_type_named(lexer->text + 1);
            lexer_next(lexer);
        } else {
            break;
        }
    }
    if (!variable.type)
        lexer_fail_expected(lexer, "a type");
    variable.size = (uint64_t)MAX(ptx_type_bits(variable.type) / 8, 1) * variable.vector;
    variable.align = variable.align ? variable.align : (unsigned)variable.size;
    return variable;
}

/* dimensions = ("[" [count] "]")* */
static Shape parse_dimensions(Parser *p, PtxVariable *variable)
{
    Shape shape = {0};

    for (; shape.rank < MAX_RANK - 1 && lexer_accept(&p->lexer, "["); lexer_expect(&p->lexer, "]"))
        shape.bytes[shape.rank++] = lexer_is(&p->lexer, "]") ? 0 : parse_count(p, MAX_VARIABLE_BYTES, "a length");
    variable->is_array = shape.rank > 0;
    if (variable->vector > 1)
        shape.bytes[shape.rank++] = variable->vector;
    shape.bytes[shape.rank] = variable->size / variable->vector;
    for (unsigned i = shape.rank; i-- > 0;)
        if (__builtin_mul_overflow(shape.bytes[i], shape.bytes[i + 1], &shape.bytes[i]) ||
            shape.bytes[i] > MAX_VARIABLE_BYTES)
            lexer_fail(&p->lexer, variable->line, "'%.200s' is too large", variable->name);
    variable->size = shape.bytes[0];
    return shape;
}

/* address = (name | "generic" "(" name ")") [offset] */
static void parse_relocation(Parser *p, PtxVariable *variable, PtxRelocation relocation)
{
    Lexer *lexer = &p->lexer;

    relocation.generic = lexer_peek(lexer) == '(' && lexer_accept(lexer, "generic") && lexer_accept(lexer, "(");
    relocation.target = parse_operand(p);
    if (relocation.generic) {
        lexer_expect(lexer, ")");
        if (lexer_is(lexer, "+") || lexer_is(lexer, "-"))
            relocation.target.offset = (int64_t)parse_constant(p).bits;
    }
    if (relocation.target.kind != OPERAND_VARIABLE && relocation.target.kind != OPERAND_FUNCTION)
        lexer_fail(lexer, lexer->previous_line, "an initialiser can name only a declared variable or function");
    VEC_PUSH(p->arena, variable->relocations, relocation);
}

/* element = constant | address | mask "(" (address | constant) ")" */
static void parse_element(Parser *p, PtxVariable *variable, unsigned size, Text *bytes)
{
    Lexer *lexer = &p->lexer;
    PtxRelocation relocation = {.at = bytes->length, .size = size};
    bool masked = lexer->kind == TOKEN_NUMBER && lexer_peek(lexer) == '(';
    uint64_t bits[2] = {0};

    if (masked) {
        relocation.shift = (unsigned)__builtin_ctzll(parse_constant(p).bits | UINT64_C(1) << 56);
        lexer_expect(lexer, "(");
    }
    if (lexer->kind == TOKEN_NAME) {
        parse_relocation(p, variable, relocation);
    } else {
        PtxOperand value = parse_constant(p);

        bits[0] = ptx_immediate_bits(&value, variable->type) >> relocation.shift;
    }
    if (masked)
        lexer_expect(lexer, ")");
    text_add_bytes(bytes, bits, MIN(size, sizeof(bits)));
}

static void pad(Parser *p, Text *bytes, uint64_t length)
{
    static const char zeros[256];

    if (length > MAX_INITIALISER_BYTES)
        lexer_fail(&p->lexer, p->lexer.line, "an initialiser is longer than %d bytes", MAX_INITIALISER_BYTES);
    while (!p->lexer.failed && bytes->length < length)
        text_add_bytes(bytes, zeros, MIN(sizeof(zeros), length - bytes->length));
}

/* initialiser = element | "{" initialiser ("," initialiser)* "}" */
static void parse_rows(Parser *p, PtxVariable *variable, const Shape *shape, unsigned level, Text *bytes)
{
    uint64_t start = bytes->length;

    if (level == shape->rank || (level > 0 && !lexer_is(&p->lexer, "{"))) {
        parse_element(p, variable, (unsigned)shape->bytes[shape->rank], bytes);
        return;
    }
    lexer_expect(&p->lexer, "{");
    for (uint64_t row = 0; lexer_until(&p->lexer, "}"); row++) {
        if (row)
            lexer_expect(&p->lexer, ",");
        if (lexer_is(&p->lexer, "{"))
            pad(p, bytes, start + row * shape->bytes[level + 1]);
        parse_rows(p, variable, shape, level + 1, bytes);
    }
    if (shape->bytes[level] && bytes->length - start > shape->bytes[level])
        lexer_fail(&p->lexer, p->lexer.previous_line, "too many initialisers for '%.200s'", variable->name);
}

static void parse_initialiser(Parser *p, PtxVariable *variable, const Shape *shape)
{
    Text bytes = {0};

    parse_rows(p, variable, shape, 0, &bytes);
    variable->initialised = bytes.length;
    variable->bytes = (uint8_t *)text_finish(&bytes, p->arena);
    if (!variable->size && shape->bytes[1])
        variable->size = (variable->initialised + shape->bytes[1] - 1) / shape->bytes[1] * shape->bytes[1];
    if (variable->initialised > variable->size)
        lexer_fail(&p->lexer, variable->line, "too many initialisers for '%.200s'", variable->name);
}

static PtxVariable *new_variable(Parser *p, const PtxVariable *specifiers)
{
    PtxVariable *variable = arena_copy(p->arena, specifiers, sizeof(*specifiers));

    variable->name = lexer_take(&p->lexer, p->arena, TOKEN_NAME, "a name");
    variable->id = p->module->variable_count++;
    return variable;
}

static Symbol symbol_for(PtxVariable *variable)
{
    return (Symbol){.operand = {.kind = OPERAND_VARIABLE, .variable = variable}};
}

/* register = name ["<" count ">"] */
static void parse_register(Parser *p, const PtxVariable *specifiers)
{
    const char *name = lexer_take(&p->lexer, p->scratch, TOKEN_NAME, "a register's name");
    Symbol symbol = {.type = specifiers->type, .vector = specifiers->vector};

    if (lexer_accept(&p->lexer, "<")) {
        symbol.range = parse_count(p, UINT32_MAX, "a register count");
        lexer_expect(&p->lexer, ">");
    }
    scope_declare(p, name, symbol);
}

/* A module may declare a variable .extern more than once, and define it too. */
static PtxVariable *merge_or_declare(Parser *p, PtxVariable *variable)
{
    PtxOperand earlier;

    if (!p->function && scope_resolve(p, variable->name, &earlier) && earlier.kind == OPERAND_VARIABLE) {
        if (variable->linkage == LINK_EXTERN)
            return variable;
        if (earlier.variable->linkage == LINK_EXTERN) {
            variable->id = earlier.variable->id;
            *earlier.variable = *variable;
            return earlier.variable;
        }
    }
    scope_declare(p, variable->name, symbol_for(variable));

    PtxVariables *list = p->function ? &p->function->variables : &p->module->variables;
    VEC_PUSH(p->arena, *list, variable);
    return variable;
}

/* variable = name dimensions ["=" initialiser] */
static void parse_variable(Parser *p, const PtxVariable *specifiers)
{
    PtxVariable *variable = new_variable(p, specifiers);
    Shape shape = parse_dimensions(p, variable);

    variable = merge_or_declare(p, variable);
    if (lexer_accept(&p->lexer, "="))
        parse_initialiser(p, variable, &shape);
}

/* declaration = specifiers declarator ("," declarator)* ";" */
void parse_declaration(Parser *p, PtxLinkage linkage)
{
    PtxVariable specifiers = parse_specifiers(p);

    specifiers.linkage = linkage;
    do {
        if (specifiers.space == SPACE_REG)
            parse_register(p, &specifiers);
        else
            parse_variable(p, &specifiers);
    } while (lexer_accept(&p->lexer, ","));
    lexer_expect(&p->lexer, ";");
}

/* A vector register becomes a parameter for each element. */
static void declare_parameter(Parser *p, PtxVariable *param, PtxVariables *params)
{
    PtxOperand operand = {0};

    if (param->space != SPACE_REG) {
        scope_declare(p, param->name, symbol_for(param));
        VEC_PUSH(p->arena, *params, param);
        return;
    }
    scope_declare(p, param->name, (Symbol){.type = param->type, .vector = param->vector});
    scope_resolve(p, param->name, &operand);
    for (unsigned i = 0; i < param->vector; i++) {
        PtxVariable *element = arena_copy(p->arena, param, sizeof *param);

        element->name = i ? arena_printf(p->arena, "%s$%u", param->name, i) : param->name;
        element->id = i ? p->module->variable_count++ : param->id;
        element->reg = operand.kind == OPERAND_VECTOR ? operand.items[i].reg : operand.reg;
        element->size /= param->vector;
        element->align = param->vector == 1 ? param->align : (unsigned)element->size;
        element->vector = 1;
        VEC_PUSH(p->arena, *params, element);
    }
}

/* parameters = ["(" [specifiers name dimensions ("," ...)*] ")"] */
void parse_parameters(Parser *p, PtxVariables *params)
{
    if (!lexer_accept(&p->lexer, "("))
        return;
    while (lexer_until(&p->lexer, ")")) {
        if (params->count)
            lexer_expect(&p->lexer, ",");
        if (params->count >= MAX_PARAMETERS)
            lexer_fail(&p->lexer, p->lexer.line, "more than %d parameters", MAX_PARAMETERS);

        PtxVariable specifiers = parse_specifiers(p);
        PtxVariable *param = new_variable(p, &specifiers);
        parse_dimensions(p, param);
        declare_parameter(p, param, params);
    }
}
