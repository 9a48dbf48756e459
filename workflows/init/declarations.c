#include "workflows/init/declarations.h"

#include "common/base/text.h"
#include "compiler/toolchain/source_text.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\n"
enum { MOST_ALIASES = 8, MOST_THREADS = 1024 };

static const char *const qualifiers[] = {"const",  "volatile",   "restrict",     "__restrict",  "__restrict__",
                                         "static", "extern",     "struct",       "enum",        "constexpr",
                                         "inline", "__device__", "__constant__", "__managed__", "__grid_constant__",
                                         "typedef"};
static const char *const number_words[] = {"int",    "long",  "short",  "char", "unsigned",
                                           "signed", "float", "double", "bool"};

#define IS_AMONG(word, list) strings_have((Strings){(const char **)(list), COUNT_OF(list), 0}, word)

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

/* With its namespaces and template arguments. */
static const char *end_of_name(const char *at, const char *end)
{
    while (at < end && (source_is_name_part(*at) || *at == ':' || *at == '<')) {
        const char *next = *at == '<' ? source_skip_brackets(at) : at + 1;
        at = next && next < end ? next : end;
    }
    return at;
}

/* The name that ends just before `end`, blanks aside. */
static const char *name_before(Arena *arena, const char *code, const char *end)
{
    while (end > code && isspace((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > code && source_is_name_part(start[-1]))
        start--;
    return arena_copy(arena, start, (size_t)(end - start));
}

/* What follows `name` where a #define, a constant or a `using` gives it its meaning. */
static const char *definition_of(Arena *arena, const char *code, const char *name)
{
    for (const char *at = code; (at = source_find_word(code, at, name)); at++) {
        const char *rest = skip_blanks(at + strlen(name)), *before = name_before(arena, code, at);
        if (text_equal(before, "define"))
            return arena_copy(arena, rest, strcspn(rest, "\r\n"));
        if (*rest == '=' && *before)
            return arena_copy(arena, skip_blanks(rest + 1), strcspn(skip_blanks(rest + 1), ";"));
    }
    return NULL;
}

static uint64_t read_length(Arena *arena, const char *code, const char *text)
{
    for (int hops = 0; text && hops < MOST_ALIASES; hops++) {
        char *end;
        uint64_t length = strtoull(text = skip_blanks(text), &end, 0);
        if (length && !end[strspn(end, "uUlL" BLANKS)])
            return length;
        text = definition_of(arena, code, arena_copy(arena, text, strcspn(text, BLANKS)));
    }
    return UNKNOWN_LENGTH;
}

static Declaration read_declaration(Arena *arena, const char *code, const char *at, const char *end, bool named)
{
    Declaration declared = {0};
    Strings words = {0};

    while (at < end && *at != '=' && *at != '{') {
        const char *next = strchr("[(", *at) ? source_skip_brackets(at) : MAX(end_of_name(at, end), at + 1);
        next = next && next < end ? next : end;
        const char *word = arena_copy(arena, at, (size_t)(next - at));
        if (*at == '[') {
            uint64_t length = read_length(arena, code, arena_copy(arena, at + 1, (size_t)MAX(next - at - 2, 0)));
            declared.length =
                MAX(length, declared.length) > UINT32_MAX ? UNKNOWN_LENGTH : length * MAX(declared.length, 1);
        }
        /* __align__(16) */
        if (*at == '(' && words.count && text_starts_with(words.items[words.count - 1], "__"))
            words.count--;
        /* A demangled pointer to rows is float (*) [16]. */
        declared.stars += *at == '*' || text_starts_with(at, "(*) [");
        declared.is_reference |= *at == '&';
        declared.is_const |= !declared.stars && text_equal(word, "const");
        if (source_is_name_part(*at) && !IS_AMONG(word, qualifiers))
            VEC_PUSH(arena, words, word);
        at = next;
    }
    if (named && words.count > 1 && !IS_AMONG(words.items[words.count - 1], number_words))
        declared.name = words.items[--words.count];
    declared.type = strings_join(arena, words, " ");
    return declared;
}

static const char *next_comma(const char *at, const char *end)
{
    while (at && at < end && *at != ',')
        at = strchr("(<[{", *at) ? source_skip_brackets(at) : at + 1;
    return at && at < end ? at : end;
}

Declarations declarations_split(Arena *arena, const char *code, const char *list, const char *end, bool named)
{
    Declarations all = {0};

    for (const char *at = list; at < end; at = next_comma(at, end) + 1) {
        Declaration one = read_declaration(arena, code, at, next_comma(at, end), named);
        if (*one.type && (one.stars || !text_equal(one.type, "void")))
            VEC_PUSH(arena, all, one);
    }
    return all;
}

static const char *start_of_statement(const char *code, const char *at)
{
    while (at > code && !strchr(";{}", at[-1]))
        at--;
    /* Behind any directive. */
    for (const char *directive; *(directive = skip_blanks(at)) == '#';)
        at = directive + strcspn(directive, "\n");
    return at;
}

/* Of the declaration in which `at` stands. */
static Declarations template_parameters(Arena *arena, const char *code, const char *at)
{
    const char *head = source_find_word(code, start_of_statement(code, at), "template");
    const char *open = head && head < at ? strchr(head, '<') : NULL, *end = open ? source_skip_brackets(open) : NULL;

    return end ? declarations_split(arena, code, open + 1, end - 1, true) : (Declarations){0};
}

/* "outer::inner::" */
static const char *scope_at(Arena *arena, const char *code, const char *place)
{
    Text scope = {0};

    for (const char *at = code; (at = source_find_word(code, at, "namespace")) && at < place; at++) {
        const char *name = skip_blanks(at + strlen("namespace")), *open = name + strcspn(name, "{;");
        if (*open == '{' && open > name && source_skip_brackets(open) > place)
            text_printf(&scope, "%.*s::", (int)strcspn(name, "{" BLANKS), name);
    }
    return text_finish(&scope, arena);
}

DeclaredKernels declarations_of_kernels(Arena *arena, const char *code)
{
    DeclaredKernels kernels = {0};

    for (const char *at = code; (at = source_find_word(code, at, "__global__")); at++) {
        const char *open = strchr(at, '('), *name = NULL, *end = NULL;
        /* __launch_bounds__(256) and its kin come first. */
        while (open && (end = source_skip_brackets(open)) &&
               text_starts_with(name = name_before(arena, code, open), "__") && text_ends_with(name, "__"))
            open = strchr(end, '(');
        if (!open || !end || !*name || *skip_blanks(end) != '{')
            continue;
        DeclaredKernel kernel = {name, scope_at(arena, code, at),
                                 declarations_split(arena, code, open + 1, end - 1, true),
                                 template_parameters(arena, code, at)};
        VEC_PUSH(arena, kernels, kernel);
    }
    return kernels;
}

/* The bracket before the extents in dim3(16, 16), or in `dim3 block(16, 16)` if `text` names that variable. */
static const char *extents_of(Arena *arena, const char *code, const char *text)
{
    const char *name = arena_copy(arena, text, strcspn(text, BLANKS));

    if (text_starts_with(text, "dim3"))
        return strpbrk(text, "({");
    for (const char *at = code; (at = source_find_word(code, at, name)); at++) {
        const char *open = at + strcspn(at, "({;,)");
        const char *type = source_find_word(code, start_of_statement(code, at), "dim3");
        if (*open && strchr("({", *open) && type && type < at)
            return open;
    }
    return NULL;
}

static Dim3 read_block(Arena *arena, const char *code, const char *text)
{
    const char *open = extents_of(arena, code, text), *end = open ? source_skip_brackets(open) : NULL;
    char *rest = end ? arena_copy(arena, open + 1, (size_t)(end - open - 2)) : arena_strdup(arena, text);
    unsigned extents[] = {1, 1, 1};

    for (size_t i = 0; rest && i < COUNT_OF(extents); i++) {
        uint64_t extent = read_length(arena, code, strsep(&rest, ","));
        extents[i] = extent > MOST_THREADS ? 0 : (unsigned)extent;
    }
    Dim3 block = {extents[0], extents[1], extents[2]};
    return dim3_count(block) && dim3_count(block) <= MOST_THREADS ? block : (Dim3){0};
}

Dim3 declarations_launched_block(Arena *arena, const char *code, const char *name)
{
    Dim3 block = {0};

    for (const char *at = code; !block.x && (at = source_find_word(code, at, name)); at++) {
        const char *end = at + strcspn(at, ";{"), *open = memmem(at, (size_t)(end - at), "<<", 2);
        const char *close = open ? memmem(open, (size_t)(end - open), ">>", 2) : NULL;
        const char *comma = close ? next_comma(open + strspn(open, "<" BLANKS), close) : NULL;
        if (comma && comma < close) {
            const char *start = skip_blanks(comma + 1);
            block = read_block(arena, code, arena_copy(arena, start, (size_t)(next_comma(start, close) - start)));
        }
    }
    return block;
}

/* float x, *y, z[3] */
static Declarations read_statement(Arena *arena, const char *code, const char *start, const char *end)
{
    Declarations all = declarations_split(arena, code, start, end, true);

    for (size_t i = 1; i < all.count; i++) {
        all.items[i].name = all.items[i].type;
        all.items[i].type = all.items[0].type;
        all.items[i].is_const = all.items[0].is_const;
    }
    return all;
}

/* In the first statement that declares `name` and holds `word` before it. */
static bool find_declaration(Arena *arena, const char *code, const char *word, const char *name, Declaration *found)
{
    for (const char *at = code; (at = source_find_word(code, at, name)); at++) {
        const char *start = start_of_statement(code, at),
                   *mark = start < at ? source_find_word(code, start, word) : NULL;
        Declarations all =
            mark && mark < at ? read_statement(arena, code, start, at + strcspn(at, ";")) : (Declarations){0};
        VEC_FOR_EACH (one, all) {
            *found = *one;
            if (text_equal(one->name, name))
                return true;
        }
    }
    return false;
}

bool declarations_of_variable(Arena *arena, const char *code, const char *name, Declaration *variable)
{
    return find_declaration(arena, code, "__constant__", name, variable) ||
           find_declaration(arena, code, "__device__", name, variable) ||
           find_declaration(arena, code, "__managed__", name, variable);
}

bool declarations_of_alias(Arena *arena, const char *code, const char *name, Declaration *meaning)
{
    if (find_declaration(arena, code, "typedef", name, meaning))
        return !text_equal(meaning->type, name);
    const char *text = definition_of(arena, code, name);
    if (text)
        *meaning = read_declaration(arena, code, text, text + strlen(text), false);
    return text != NULL;
}

static Declarations read_members(Arena *arena, const char *code, const char *at)
{
    Declarations members = {0};

    while (at && *(at = skip_blanks(at))) {
        const char *end = at + strcspn(at, ";{");
        if (text_starts_with(at, "public:") || text_starts_with(at, "private:") || text_starts_with(at, "protected:")) {
            at = strchr(at, ':') + 1;
            continue;
        }
        bool is_data = !memchr(at, '(', (size_t)(end - at)) && !text_starts_with(at, "static ") &&
                       !text_starts_with(at, "using ") && !text_starts_with(at, "typedef ");
        Declarations line = is_data ? read_statement(arena, code, at, end) : (Declarations){0};
        VEC_FOR_EACH (member, line)
            VEC_PUSH(arena, members, *member);
        at = *end == '{' ? source_skip_brackets(end) : end + (*end != '\0');
    }
    return members;
}

/* The `keyword` of struct NAME {...}, or of typedef struct {...} NAME; */
static const char *find_definition(Arena *arena, const char *code, const char *keyword, const char *name)
{
    for (const char *at = code; (at = source_find_word(code, at, keyword)); at++) {
        const char *open = at + strcspn(at, "{;>"), *end = *open == '{' ? source_skip_brackets(open) : NULL;
        if (end && (text_equal(name_before(arena, code, at + strcspn(at, "{:")), name) ||
                    text_equal(name_before(arena, code, end + strcspn(end, ";")), name)))
            return at;
    }
    return NULL;
}

bool declarations_of_enum(Arena *arena, const char *code, const char *name, Declaration *underlying)
{
    const char *head = find_definition(arena, code, "enum", name), *colon = head ? head + strcspn(head, "{:") : NULL;

    *underlying = colon && *colon == ':' ? read_declaration(arena, code, colon + 1, strchr(colon, '{'), false)
                                         : (Declaration){.type = "int"};
    return head != NULL;
}

/* Members are read only where they are all there is: with no base class and no virtual function. */
bool declarations_of_struct(Arena *arena, const char *code, const char *name, DeclaredStruct *found)
{
    const char *head = find_definition(arena, code, "struct", name);

    head = head ? head : find_definition(arena, code, "class", name);
    const char *open = head ? head + strcspn(head, "{:") : "";
    if (*open != '{')
        return false;
    const char *body = arena_copy(arena, open + 1, (size_t)(source_skip_brackets(open) - open - 2));
    const char *align = memchr(head, '(', (size_t)(open - head));

    *found = (DeclaredStruct){.members = read_members(arena, code, body),
                              .align = align ? strtoul(align + 1, NULL, 0) : 0,
                              .template_parameters = template_parameters(arena, code, head)};
    return found->members.count && !source_find_word(body, body, "virtual");
}
