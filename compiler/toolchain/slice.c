#include "compiler/toolchain/slice.h"

#include "common/base/json.h"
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

Strings slice_symbols(Arena *arena, const char *ptx)
{
    SliceSpans spans = find_spans(arena, source_code_only(arena, ptx));
    Strings symbols = {0};

    VEC_FOR_EACH (span, spans)
        if (span->body)
            VEC_PUSH(arena, symbols, span->symbol);
    return symbols;
}

/* Of `text`, what is left without the kernels other than `symbol`. */
static const char *cut_others(Arena *arena, const char *text, SliceSpans spans, const char *symbol)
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

static bool names_any(const char *code, SliceSpans spans, const char *except)
{
    json_t *others = json_object();
    bool found = false;

    VEC_FOR_EACH (span, spans)
        if (!text_equal(span->symbol, except))
            json_object_set_new_nocheck(others, span->symbol, json_true());
    for (const char *at = code; *at && !found; at += MAX(source_name_length(at), 1))
        found = source_name_length(at) && json_get_by_part(others, at, source_name_length(at));
    json_decref(others);
    return found;
}

const char *slice_kernel(Arena *arena, const char *ptx, const char *symbol)
{
    const char *code = source_code_only(arena, ptx);
    SliceSpans spans = find_spans(arena, code);

    /* Debug information points into every function. */
    return strstr(code, ".debug_info") || names_any(cut_others(arena, code, spans, symbol), spans, symbol)
               ? ptx
               : cut_others(arena, ptx, spans, symbol);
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
