#include "compiler/toolchain/slice.h"

#include "common/base/json.h"
#include "compiler/toolchain/entry.h"
#include "compiler/toolchain/source_text.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r\n"

/* Its linkage stands before .entry. */
static const char *start_of(const char *code, const char *entry)
{
    static const char *const linkages[] = {".visible", ".weak", ".extern"};
    const char *end = entry;

    while (end > code && isspace((unsigned char)end[-1]))
        end--;
    for (size_t i = 0; i < COUNT_OF(linkages); i++)
        if ((size_t)(end - code) >= strlen(linkages[i]) && text_starts_with(end - strlen(linkages[i]), linkages[i]))
            return end - strlen(linkages[i]);
    return entry;
}

/* A .pragma between the parameters and the body ends in a semicolon too. */
static const char *end_of_head(const char *at)
{
    for (const char *end; (end = strpbrk(at, "{;")); at = end + 1)
        if (*end == '{' || !memmem(at, (size_t)(end - at), ".pragma", strlen(".pragma")))
            return end;
    return NULL;
}

/* A function's results stand between the directive and its name. */
static const char *find_name(const char *at)
{
    at += strspn(at, BLANKS);
    at = *at == '(' ? source_skip_brackets(at) : at;
    return at ? at + strspn(at, BLANKS) : "";
}

static void add_spans(Arena *arena, const char *code, const char *directive, SliceSpans *spans)
{
    for (const char *at = code; (at = source_find_word(code, at, directive));) {
        const char *name = find_name(at + strlen(directive)), *open = end_of_head(name);
        const char *end = !open ? NULL : *open == ';' ? open + 1 : source_skip_brackets(open);
        if (!end)
            break;
        VEC_PUSH(arena, *spans,
                 (SliceSpan){.symbol = arena_copy(arena, name, source_name_length(name)),
                             .start = (size_t)(start_of(code, at) - code),
                             .body = *open == '{' ? (size_t)(open - code) : 0,
                             .end = (size_t)(end - code),
                             .is_kernel = text_equal(directive, ".entry")});
        at = end;
    }
}

static SliceSpans find_spans(Arena *arena, const char *code)
{
    SliceSpans spans = {0};

    add_spans(arena, code, ".entry", &spans);
    return spans;
}

static int by_start(const void *first, const void *second)
{
    const SliceSpan *a = first, *b = second;

    return (a->start > b->start) - (a->start < b->start);
}

SliceSpans slice_functions(Arena *arena, const char *code)
{
    SliceSpans spans = find_spans(arena, code);

    add_spans(arena, code, ".func", &spans);
    if (spans.count)
        qsort(spans.items, spans.count, sizeof *spans.items, by_start);
    return spans;
}

static Strings defined_kernels(Arena *arena, const char *code)
{
    SliceSpans spans = find_spans(arena, code);
    Strings symbols = {0};

    VEC_FOR_EACH (span, spans)
        if (span->body)
            VEC_PUSH(arena, symbols, span->symbol);
    return symbols;
}

Strings slice_symbols(Arena *arena, const char *ptx)
{
    return defined_kernels(arena, source_code_only(arena, ptx));
}

static const char *cut_out(Arena *arena, const char *text, SliceSpans spans)
{
    Text kept = {0};
    size_t from = 0;

    VEC_FOR_EACH (span, spans) {
        text_add_bytes(&kept, text + from, span->start - from);
        /* A message about the PTX must still name the right line. */
        for (const char *at = text + span->start; (at = memchr(at, '\n', (size_t)(text + span->end - at))); at++)
            text_add_bytes(&kept, at, 1);
        from = span->end;
    }
    text_add(&kept, text + from);
    return text_finish(&kept, arena);
}

static void add_name(json_t *names, const char *at)
{
    json_object_setn_new_nocheck(names, at, source_name_length(at), json_true());
}

/* A declaration's name is its last word before any bracket or initialiser. Names with a $ are string literals. */
static void add_global_variables(const char *code, json_t *names)
{
    for (const char *at = code; (at = source_find_word(code, at, ".global")); at++) {
        const char *name = at + strcspn(at, "[=;,");

        while (name > at && isspace((unsigned char)name[-1]))
            name--;
        while (name > at && source_is_name_part(name[-1]))
            name--;
        if (!memchr(name, '$', source_name_length(name)))
            add_name(names, name);
    }
}

static bool names_any(const char *code, size_t start, size_t end, const json_t *names)
{
    for (const char *at = code + start; at < code + end; at += MAX(source_name_length(at), 1))
        if (source_name_length(at) && json_get_by_part(names, at, source_name_length(at)))
            return true;
    return false;
}

/* Whether a function of `code` uses a variable that kernels can write, directly or through another's initialiser. */
static bool uses_global_variable(Arena *arena, const char *code)
{
    SliceSpans functions = slice_functions(arena, code);
    json_t *variables = json_object();
    const char *declarations = cut_out(arena, code, functions);
    bool found = source_find_word(declarations, declarations, "generic");

    add_global_variables(declarations, variables);
    VEC_FOR_EACH (function, functions)
        found = found || (json_object_size(variables) && names_any(code, function->start, function->end, variables));
    json_decref(variables);
    return found;
}

static bool names_kernel(const char *code, SliceSpans kernels)
{
    json_t *names = json_object();

    VEC_FOR_EACH (kernel, kernels)
        add_name(names, kernel->symbol);
    bool found = names_any(code, 0, strlen(code), names);
    json_decref(names);
    return found;
}

static const char *keep_only(Arena *arena, const char *ptx, const char *code, Strings symbols, bool keeps_writers)
{
    SliceSpans spans = find_spans(arena, code), others = {0};

    VEC_FOR_EACH (span, spans)
        if (!strings_have(symbols, span->symbol))
            VEC_PUSH(arena, others, *span);
    /* Debug information points into every function. */
    if (!others.count || strstr(code, ".debug_info"))
        return ptx;

    const char *rest = cut_out(arena, code, others);
    return names_kernel(rest, others) || (keeps_writers && uses_global_variable(arena, rest))
               ? ptx
               : cut_out(arena, ptx, others);
}

const char *slice_kernel(Arena *arena, const char *ptx, const char *symbol)
{
    return keep_only(arena, ptx, source_code_only(arena, ptx), (Strings){&symbol, 1, 1}, false);
}

const char *slice_entries(Arena *arena, const char *ptx, Strings names)
{
    const char *code = source_code_only(arena, ptx);
    Strings all = defined_kernels(arena, code), symbols = {0};

    VEC_FOR_EACH (name, names) {
        const char *symbol = entry_choose(arena, all, *name);

        if (!symbol)
            return ptx;
        VEC_PUSH(arena, symbols, symbol);
    }
    return keep_only(arena, ptx, code, symbols, true);
}

const char *slice_outline(Arena *arena, const char *ptx)
{
    SliceSpans spans = slice_functions(arena, source_code_only(arena, ptx));
    char *outline = arena_strdup(arena, ptx);

    VEC_FOR_EACH (span, spans)
        for (size_t at = span->body + 1; span->body && at + 1 < span->end; at++)
            outline[at] = outline[at] == '\n' ? '\n' : ' ';
    return outline;
}
