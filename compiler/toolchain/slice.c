#include "compiler/toolchain/slice.h"

#include "common/base/json.h"
#include "compiler/toolchain/source_text.h"

#include <ctype.h>
#include <string.h>

/* A kernel's definition or declaration. */
typedef struct {
    const char *symbol;
    size_t start, end;
    bool has_body;
} Span;

typedef VEC(Span) Spans;

static size_t name_length(const char *at)
{
    size_t length = 0;

    while (source_is_name_part(at[length]))
        length++;
    return length;
}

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

static Spans find_spans(Arena *arena, const char *code)
{
    Spans spans = {0};

    for (const char *at = code; (at = source_find_word(code, at, ".entry"));) {
        const char *name = at + strlen(".entry") + strspn(at + strlen(".entry"), " \t\r\n"), *open = end_of_head(name);
        const char *end = !open ? NULL : *open == ';' ? open + 1 : source_skip_brackets(open);
        if (!end)
            break;
        VEC_PUSH(arena, spans,
                 (Span){arena_copy(arena, name, name_length(name)), (size_t)(start_of(code, at) - code),
                        (size_t)(end - code), *open == '{'});
        at = end;
    }
    return spans;
}

Strings slice_symbols(Arena *arena, const char *ptx)
{
    Spans spans = find_spans(arena, source_code_only(arena, ptx));
    Strings symbols = {0};

    VEC_FOR_EACH (span, spans)
        if (span->has_body)
            VEC_PUSH(arena, symbols, span->symbol);
    return symbols;
}

/* Of `text`, what is left without the kernels other than `symbol`. */
static const char *cut_others(Arena *arena, const char *text, Spans spans, const char *symbol)
{
    Text kept = {0};
    size_t from = 0;

    VEC_FOR_EACH (span, spans) {
        if (text_equal(span->symbol, symbol))
            continue;
        text_add_bytes(&kept, text + from, span->start - from);
        /* A message about the PTX must still name the right line. */
        for (const char *at = text + span->start; (at = memchr(at, '\n', (size_t)(text + span->end - at))); at++)
            text_add_bytes(&kept, at, 1);
        from = span->end;
    }
    text_add(&kept, text + from);
    return text_finish(&kept, arena);
}

static bool names_any(const char *code, Spans spans, const char *except)
{
    json_t *others = json_object();
    bool found = false;

    VEC_FOR_EACH (span, spans)
        if (!text_equal(span->symbol, except))
            json_object_set_new_nocheck(others, span->symbol, json_true());
    for (const char *at = code; *at && !found; at += MAX(name_length(at), 1))
        found = name_length(at) && json_object_getn(others, at, name_length(at));
    json_decref(others);
    return found;
}

const char *slice_kernel(Arena *arena, const char *ptx, const char *symbol)
{
    const char *code = source_code_only(arena, ptx);
    Spans spans = find_spans(arena, code);

    /* Debug information points into every function. */
    return strstr(code, ".debug_info") || names_any(cut_others(arena, code, spans, symbol), spans, symbol)
               ? ptx
               : cut_others(arena, ptx, spans, symbol);
}
