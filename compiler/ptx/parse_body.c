/* The statements of a function's body. */
#include "compiler/ptx/parser.h"

#include <stdio.h>
#include <string.h>

enum { MAX_SPELLING = 256, MAX_INLINING = 256 };

/* file = ".file" number string ["," timestamp "," size] */
void parse_file(Parser *p)
{
    const char *start = p->lexer.start;
    PtxFile file;

    lexer_next(&p->lexer);
    file.number = (unsigned)parse_count(p, UINT32_MAX, "a file number");
    const char *quoted = lexer_take(&p->lexer, p->scratch, TOKEN_STRING, "a file name");
    file.path = *quoted ? arena_copy(p->arena, quoted + 1, strlen(quoted) - 2) : "";
    if (p->lexer.kind == TOKEN_STRING) {
        quoted = lexer_take(&p->lexer, p->scratch, TOKEN_STRING, "a file name");
        file.path = arena_printf(p->arena, "%s/%.*s", file.path, (int)strlen(quoted) - 2, quoted + 1);
    }
    while (lexer_accept(&p->lexer, ","))
        parse_constant(p);
    file.directive = lexer_since(&p->lexer, p->arena, start);
    VEC_PUSH(p->arena, p->module->files, file);
}

/* place = file line column; its key in p->locs goes to `key` */
static PtxLoc *parse_place(Parser *p, const char **key)
{
    PtxLoc *loc = ARENA_NEW(p->arena, PtxLoc);
    const char *start = p->lexer.start;

    loc->file = (unsigned)parse_count(p, UINT32_MAX, "a file number");
    loc->line = (unsigned)parse_count(p, UINT32_MAX, "a line");
    loc->column = (unsigned)parse_count(p, UINT32_MAX, "a column");
    *key = lexer_since(&p->lexer, p->scratch, start);
    return loc;
}

static bool is_inlined_too_deep(const PtxLoc *loc)
{
    unsigned depth = 0;

    for (; loc; loc = loc->inlined_at)
        depth++;
    return depth > MAX_INLINING;
}

/* loc = ".loc" place ["," "function_name" label [offset] "," "inlined_at" place]
 * The place after inlined_at means the latest .loc that named it. */
static void parse_loc(Parser *p)
{
    Lexer *lexer = &p->lexer;
    const char *key, *caller_key;
    PtxLoc *loc = parse_place(p, &key);

    if (lexer_accept(lexer, ",")) {
        lexer_expect(lexer, "function_name");
        const char *start = lexer->start;
        lexer_next(lexer);
        if (lexer_is(lexer, "+"))
            parse_constant(p);
        loc->function_name = lexer_since(lexer, p->arena, start);
        lexer_expect(lexer, ",");
        lexer_expect(lexer, "inlined_at");

        const PtxLoc *place = parse_place(p, &caller_key), *caller = names_get(&p->locs, caller_key);
        loc->inlined_at = caller && !is_inlined_too_deep(caller) ? caller : place;
    }
    names_put(p->scratch, &p->locs, key, loc);
    p->loc = loc;
}

/* pragma = ".pragma" string ("," string)* ";" */
static void parse_pragma(Parser *p)
{
    do {
        const char *string = lexer_take(&p->lexer, p->arena, TOKEN_STRING, "a string");

        if (p->pragma && strlen(p->pragma) > MAX_TOKEN_BYTES)
            lexer_fail(&p->lexer, p->lexer.line, "too many pragmas in a row");
        p->pragma = p->pragma ? arena_printf(p->arena, "%s, %s", p->pragma, string) : string;
    } while (lexer_accept(&p->lexer, ","));
    lexer_expect(&p->lexer, ";");
}

/* prototype = [parameters] "_" [parameters] [".noreturn"] */
static void parse_prototype(Parser *p, PtxTargets *targets)
{
    scope_open(p);
    parse_parameters(p, &targets->results);
    lexer_expect(&p->lexer, "_");
    parse_parameters(p, &targets->params);
    targets->no_return = lexer_accept(&p->lexer, ".noreturn");
    scope_close(p);
}

static void parse_target_list(Parser *p, PtxTargets *targets)
{
    PtxOperandKind kind = targets->kind == TARGETS_BRANCH ? OPERAND_LABEL : OPERAND_FUNCTION;

    do {
        PtxOperand item = parse_operand(p);

        if (item.kind != kind)
            lexer_fail(&p->lexer, p->lexer.previous_line, "'%.200s' must list %s", targets->name,
                       kind == OPERAND_LABEL ? "labels" : "declared functions");
        VEC_PUSH(p->arena, targets->items, item);
    } while (lexer_accept(&p->lexer, ","));
    VEC_FOR_EACH (item, targets->items)
        if (item->kind == OPERAND_LABEL)
            scope_use_label(p, item);
}

/* targets = (".branchtargets" | ".calltargets") name ("," name)* ";" | ".callprototype" prototype ";" */
static void parse_targets(Parser *p, const char *name)
{
    PtxTargets *targets = ARENA_NEW(p->arena, PtxTargets);

    targets->name = name;
    if (lexer_accept(&p->lexer, ".callprototype")) {
        targets->kind = TARGETS_PROTOTYPE;
        parse_prototype(p, targets);
    } else {
        targets->kind = lexer_is(&p->lexer, ".calltargets") ? TARGETS_CALL : TARGETS_BRANCH;
        lexer_next(&p->lexer);
        parse_target_list(p, targets);
    }
    lexer_expect(&p->lexer, ";");
    scope_declare(p, name, (Symbol){.operand = {.kind = OPERAND_TARGETS, .targets = targets}});
    VEC_PUSH(p->arena, p->function->targets, targets);
}

/* label = name ":" [targets] */
static void parse_label(Parser *p)
{
    Lexer *lexer = &p->lexer;
    const char *name = lexer_take(lexer, p->arena, TOKEN_NAME, "a label");

    lexer_expect(lexer, ":");
    if (lexer_is(lexer, ".branchtargets") || lexer_is(lexer, ".calltargets") || lexer_is(lexer, ".callprototype")) {
        parse_targets(p, name);
        return;
    }

    PtxLabel *label = ARENA_NEW(p->arena, PtxLabel);
    *label = (PtxLabel){name, p->function->instrs.count};
    scope_declare(p, name, (Symbol){.operand = {.kind = OPERAND_LABEL, .label = label}});
    VEC_PUSH(p->arena, p->function->labels, label);
}

static const PtxForm *parse_form(Parser *p)
{
    Lexer *lexer = &p->lexer;
    char spelling[MAX_SPELLING];
    size_t length = 0;

    if (lexer->kind != TOKEN_NAME)
        lexer_fail_expected(lexer, "an instruction");
    do {
        size_t more = strlen(lexer->text);

        if (length + more >= sizeof(spelling)) {
            lexer_fail(lexer, lexer->line, "an opcode is longer than %d bytes", MAX_SPELLING);
            break;
        }
        memcpy(spelling + length, lexer->text, more);
        length += more;
        lexer_next(lexer);
    } while (lexer->kind == TOKEN_DIRECTIVE);
    spelling[length] = '\0';

    const PtxForm *form = names_get(&p->forms, spelling);
    if (!form) {
        form = ptx_form_new(p->arena, spelling);
        names_put(p->scratch, &p->forms, form->spelling, (void *)form);
    }
    return form;
}

/* instruction = ["@" ["!"] register] opcode operands ";" */
static void parse_instruction(Parser *p)
{
    PtxInstr instr = {.line = p->lexer.line, .loc = p->loc, .pragma = p->pragma};

    if (lexer_accept(&p->lexer, "@")) {
        instr.guard = parse_operand(p);
        if (instr.guard.kind != OPERAND_REGISTER || p->function->registers.items[instr.guard.reg].type != TYPE_PRED)
            lexer_fail(&p->lexer, instr.line, "a guard must be a declared .pred register");
    }
    instr.form = parse_form(p);
    parse_operands(p, &instr);
    p->pragma = NULL;
    VEC_PUSH(NULL, p->function->instrs, instr);
}

static void parse_statement(Parser *p)
{
    Lexer *lexer = &p->lexer;

    if (lexer->kind == TOKEN_NAME && lexer_peek(lexer) == ':')
        parse_label(p);
    else if (lexer_is(lexer, "{"))
        parse_body(p);
    else if (lexer_accept(lexer, ".loc"))
        parse_loc(p);
    else if (lexer_is(lexer, ".file"))
        parse_file(p);
    else if (lexer_accept(lexer, ".pragma"))
        parse_pragma(p);
    else if (lexer_accept(lexer, ".extern"))
        parse_declaration(p, LINK_EXTERN);
    else if (parse_is_declaration(p))
        parse_declaration(p, LINK_INTERNAL);
    else if (!lexer_accept(lexer, ";"))
        parse_instruction(p);
}

/* body = "{" statement* "}" */
void parse_body(Parser *p)
{
    if (!scope_descend(p))
        return;
    lexer_expect(&p->lexer, "{");
    scope_open(p);
    while (lexer_until(&p->lexer, "}"))
        parse_statement(p);
    scope_close(p);
    p->depth--;
}
