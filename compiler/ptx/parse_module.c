/* The top level of a PTX module: its header, functions and debug sections. */
#include "common/data/occupancy.h"
#include "compiler/ptx/parser.h"

#include <string.h>

/* header = ".version" number ".target" name ("," name)* [".address_size" number] */
static void parse_header(Parser *p)
{
    Lexer *lexer = &p->lexer;
    PtxModule *module = p->module;
    char *rest;

    if (!lexer_accept(lexer, ".version"))
        lexer_fail_expected(lexer, ".version, with which PTX begins");
    unsigned long major = strtoul(lexer->text, &rest, 10);
    if (major > 99 || rest[0] != '.' || rest[1] < '0' || rest[1] > '9' || rest[2])
        lexer_fail_expected(lexer, "a version such as 8.0");
    else
        module->version = (unsigned)major * 10 + (unsigned)(rest[1] - '0');
    lexer_next(lexer);

    lexer_expect(lexer, ".target");
    const char *start = lexer->start;
    do {
        const char *word = lexer_take(lexer, p->scratch, TOKEN_NAME, "a target such as sm_90");

        module->sm = MAX(module->sm, arch_number(word));
        module->debug |= text_equal(word, "debug");
    } while (lexer_accept(lexer, ","));
    module->target = lexer_since(lexer, p->arena, start);
    module->address_bits = lexer_accept(lexer, ".address_size") ? (unsigned)parse_count(p, 64, "an address size") : 32;
}

static Dim3 parse_extent(Parser *p)
{
    uint32_t sizes[3] = {1, 1, 1};
    unsigned count = 0;

    do
        sizes[count++] = (uint32_t)parse_count(p, UINT16_MAX, "a block dimension");
    while (count < 3 && lexer_accept(&p->lexer, ","));
    return (Dim3){sizes[0], sizes[1], sizes[2]};
}

/* A directive that the tree has no field for, up to the next one. */
static const char *parse_other_directive(Parser *p)
{
    Lexer *lexer = &p->lexer;
    const char *start = lexer->start;

    if (lexer_is(lexer, ".pragma") || lexer_is(lexer, ".alias")) {
        while (lexer_until(lexer, ";"))
            lexer_next(lexer);
    } else {
        do
            lexer_next(lexer);
        while (lexer->kind == TOKEN_NUMBER || lexer->kind == TOKEN_STRING || lexer_is(lexer, ","));
    }
    return lexer_since(lexer, p->arena, start);
}

static bool at_function_directive(const Lexer *lexer)
{
    static const char *const others[] = {
        ".pragma",         ".noreturn",          ".maxnctapersm", ".explicitcluster",      ".reqnctapercluster",
        ".maxclusterrank", ".blocksareclusters", ".abi_preserve", ".abi_preserve_control", ".language"};

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (lexer_is(lexer, others[i]))
            return true;
    return false;
}

static void parse_function_directives(Parser *p, PtxFunction *function)
{
    Lexer *lexer = &p->lexer;

    for (;;) {
        if (lexer_accept(lexer, ".maxntid"))
            function->maxntid = parse_extent(p);
        else if (lexer_accept(lexer, ".reqntid"))
            function->reqntid = parse_extent(p);
        else if (lexer_accept(lexer, ".maxnreg"))
            function->maxnreg = (unsigned)parse_count(p, UINT16_MAX, "a register limit");
        else if (lexer_accept(lexer, ".minnctapersm"))
            function->minnctapersm = (unsigned)parse_count(p, UINT16_MAX, "a block count");
        else if (at_function_directive(lexer))
            VEC_PUSH(p->arena, function->directives, parse_other_directive(p));
        else
            return;
    }
}

/* One function may be declared many times and defined once; every use points at the same record. */
static PtxFunction *merge_or_declare(Parser *p, PtxFunction *function)
{
    Scope *parameters = p->scope;
    PtxOperand earlier;

    p->scope = parameters->outer;
    if (!scope_resolve(p, function->name, &earlier) || earlier.kind != OPERAND_FUNCTION) {
        function->id = (unsigned)p->module->functions.count;
        scope_declare(p, function->name, (Symbol){.operand = {.kind = OPERAND_FUNCTION, .function = function}});
        VEC_PUSH(p->arena, p->module->functions, function);
    } else if (function->has_body) {
        if (earlier.function->has_body)
            lexer_fail(&p->lexer, function->line, "'%.200s' is defined twice", function->name);
        function->id = earlier.function->id;
        function->declared_early = true;
        *earlier.function = *function;
        function = earlier.function;
        VEC_FOR_EACH (result, function->results)
            (*result)->owner = function;
        VEC_FOR_EACH (param, function->params)
            (*param)->owner = function;
    }
    p->scope = parameters;
    return function;
}

/* The instructions gather on the heap, since the arena would keep every size that their list has outgrown. */
static void parse_definition(Parser *p)
{
    PtxFunction *function = p->function;

    parse_body(p);

    PtxInstr *gathered = function->instrs.items;
    function->instrs.items = arena_copy(p->arena, gathered, function->instrs.count * sizeof(PtxInstr));
    function->instrs.capacity = function->instrs.count;
    free(gathered);
}

/* function = (".entry" | ".func" [parameters]) name [parameters] directive* (body | ";") */
static void parse_function(Parser *p, PtxLinkage linkage)
{
    Lexer *lexer = &p->lexer;
    PtxFunction *function = ARENA_NEW(p->arena, PtxFunction);

    *function = (PtxFunction){.is_entry = lexer_is(lexer, ".entry"), .linkage = linkage, .line = lexer->line};
    lexer_next(lexer);
    p->function = function;
    p->loc = NULL;
    p->pragma = NULL;
    p->locs = (Names){0};
    scope_open(p);
    if (!function->is_entry)
        parse_parameters(p, &function->results);
    function->name = lexer_take(lexer, p->arena, TOKEN_NAME, "the function's name");
    parse_parameters(p, &function->params);
    parse_function_directives(p, function);
    function->has_body = lexer_is(lexer, "{");
    p->function = merge_or_declare(p, function);
    if (function->has_body)
        parse_definition(p);
    else if (!lexer_accept(lexer, ";") && lexer->kind != TOKEN_DIRECTIVE)
        lexer_fail_expected(lexer, "'{' or ';'");
    scope_close(p);
    p->function = NULL;
}

/* section = ".section" name "{" ... "}" */
static void parse_section(Parser *p)
{
    Lexer *lexer = &p->lexer;
    PtxSection section = {.name = lexer_take(lexer, p->arena, TOKEN_DIRECTIVE, "a section's name")};

    lexer_expect(lexer, "{");
    const char *start = lexer->start;
    while (lexer->kind != TOKEN_END && !lexer_is(lexer, "}"))
        lexer_next(lexer);
    section.body = lexer_since(lexer, p->arena, start);
    lexer_expect(lexer, "}");
    VEC_PUSH(p->arena, p->module->sections, section);
}

static PtxLinkage parse_linkage(Parser *p)
{
    for (PtxLinkage linkage = LINK_VISIBLE; linkage <= LINK_COMMON; linkage++)
        if (lexer_accept(&p->lexer, ptx_linkage_name(linkage)))
            return linkage;
    return LINK_INTERNAL;
}

static void parse_item(Parser *p)
{
    Lexer *lexer = &p->lexer;
    PtxLinkage linkage = parse_linkage(p);

    if (lexer_is(lexer, ".entry") || lexer_is(lexer, ".func"))
        parse_function(p, linkage);
    else if (parse_is_declaration(p))
        parse_declaration(p, linkage);
    else if (lexer_is(lexer, ".file"))
        parse_file(p);
    else if (lexer_accept(lexer, ".section"))
        parse_section(p);
    else if (lexer_is(lexer, ".pragma") || lexer_is(lexer, ".alias"))
        VEC_PUSH(p->arena, p->module->directives, parse_other_directive(p));
    else if (!lexer_accept(lexer, ";"))
        lexer_fail_expected(lexer, "a function or a variable");
}

PtxModule *ptx_parse(Arena *arena, const char *path, const char *text, Error *err)
{
    Parser p = {.arena = arena, .scratch = arena_new(), .module = ARENA_NEW(arena, PtxModule)};

    p.module->path = arena_strdup(arena, path);
    lexer_start(&p.lexer, p.scratch, path, text, err);
    scope_open(&p);
    parse_header(&p);
    while (p.lexer.kind != TOKEN_END)
        parse_item(&p);
    scope_close(&p);
    arena_free(p.scratch);
    return p.lexer.failed ? NULL : p.module;
}
