/* Names and their scopes. A register gets its index on first use, so `%r<1000000>` costs nothing. */
#include "compiler/ptx/parser.h"

#include <ctype.h>
#include <string.h>

enum { MAX_RANGE_PREFIX = 256, MAX_RANGE_DIGITS = 10 };

bool scope_descend(Parser *p)
{
    if (p->depth == MAX_NESTING) {
        lexer_fail(&p->lexer, p->lexer.line, "nested more than %d deep", MAX_NESTING);
        return false;
    }
    p->depth++;
    return true;
}

void scope_open(Parser *p)
{
    Scope *scope = ARENA_NEW(p->scratch, Scope);

    scope->outer = p->scope;
    p->scope = scope;
}

static void defer(Parser *p, Scope *scope, PtxOperand *operand, unsigned line)
{
    VEC_PUSH(p->scratch, scope->forward_uses, operand);
    VEC_PUSH(p->scratch, scope->forward_lines, line);
}

void scope_use_label(Parser *p, PtxOperand *operand)
{
    defer(p, p->scope, operand, p->lexer.previous_line);
}

void scope_close(Parser *p)
{
    Scope *scope = p->scope;

    p->scope = scope->outer;
    for (size_t i = 0; i < scope->forward_uses.count; i++) {
        PtxOperand *use = scope->forward_uses.items[i];
        const Symbol *symbol = names_get(&scope->symbols, use->text);

        if (symbol && (symbol->operand.kind == OPERAND_LABEL || symbol->operand.kind == OPERAND_TARGETS))
            *use = symbol->operand;
        else if (scope->outer)
            defer(p, scope->outer, use, scope->forward_lines.items[i]);
        else
            lexer_fail(&p->lexer, scope->forward_lines.items[i], "'%.200s' is not declared", use->text);
    }
}

Symbol *scope_declare(Parser *p, const char *name, Symbol symbol)
{
    Names *names = symbol.range ? &p->scope->ranges : &p->scope->symbols;
    Symbol *copy = ARENA_NEW(p->scratch, Symbol);

    if (names_get(names, name) && !text_equal(name, "_"))
        lexer_fail(&p->lexer, p->lexer.previous_line, "'%.200s' is declared twice", name);
    *copy = symbol;
    names_put(p->scratch, names, name, copy);
    return copy;
}

/* %r12 may be number 12 of %r<N> or number 2 of %r1<N>. */
static Symbol *find_in_range(Parser *p, Scope *scope, const char *name)
{
    char prefix[MAX_RANGE_PREFIX];
    size_t length = strlen(name);

    if (!scope->ranges.count || length >= sizeof(prefix))
        return NULL;
    memcpy(prefix, name, length + 1);
    for (size_t at = length; at > 1 && length - at < MAX_RANGE_DIGITS && isdigit((unsigned char)name[at - 1]);) {
        prefix[--at] = '\0';
        const Symbol *range = names_get(&scope->ranges, prefix);

        if (range && strtoull(name + at, NULL, 10) < range->range && (name[at] != '0' || at + 1 == length)) {
            Symbol *member = arena_copy(p->scratch, range, sizeof(*range));

            names_put(p->scratch, &scope->symbols, arena_strdup(p->scratch, name), member);
            return member;
        }
    }
    return NULL;
}

static PtxOperand new_register(Parser *p, const char *name, PtxType type)
{
    VEC_PUSH(p->arena, p->function->registers, (PtxRegister){arena_strdup(p->arena, name), type});
    return (PtxOperand){.kind = OPERAND_REGISTER, .reg = (unsigned)p->function->registers.count - 1};
}

static void allocate_register(Parser *p, const char *name, Symbol *symbol)
{
    if (symbol->vector == 1) {
        symbol->operand = new_register(p, name, symbol->type);
        return;
    }
    symbol->operand = (PtxOperand){.kind = OPERAND_VECTOR, .count = symbol->vector};
    symbol->operand.items = ARENA_ARRAY(p->arena, PtxOperand, symbol->vector);
    for (unsigned i = 0; i < symbol->vector; i++)
        symbol->operand.items[i] = new_register(p, name, symbol->type);
}

static bool is_local(const Symbol *symbol)
{
    return symbol->operand.kind == OPERAND_VARIABLE && symbol->operand.variable->space == SPACE_LOCAL;
}

static void move_into_function(Parser *p, PtxVariable *variable)
{
    for (size_t i = p->module->variables.count; i-- > 0;)
        if (p->module->variables.items[i] == variable)
            VEC_REMOVE(p->module->variables, i);
    variable->owner = p->function;
    VEC_PUSH(p->arena, p->function->variables, variable);
}

/* Old PTX may declare a register or a local variable at module scope. It becomes the one function's that uses it. */
static bool adopt(Parser *p, const char *name, Symbol *symbol)
{
    if (p->function && !symbol->user && is_local(symbol))
        move_into_function(p, symbol->operand.variable);
    symbol->user = symbol->user ? symbol->user : p->function;
    if (p->function && symbol->user == p->function)
        return true;
    lexer_fail(&p->lexer, p->lexer.line, "kfarm lets only one function use '%.200s', a .reg or .local of the module",
               name);
    return false;
}

bool scope_resolve(Parser *p, const char *name, PtxOperand *operand)
{
    for (Scope *scope = p->scope; scope; scope = scope->outer) {
        Symbol *symbol = names_get(&scope->symbols, name);

        if (!symbol)
            symbol = find_in_range(p, scope, name);
        if (!symbol)
            continue;
        if ((symbol->vector || is_local(symbol)) && !scope->outer && !adopt(p, name, symbol))
            return false;
        if (symbol->operand.kind == OPERAND_NONE)
            allocate_register(p, name, symbol);
        *operand = symbol->operand;
        return true;
    }
    return false;
}
