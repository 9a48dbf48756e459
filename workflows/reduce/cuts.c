#include "workflows/reduce/cuts.h"

#include "common/base/json.h"
#include "common/base/text.h"

#include <ctype.h>
#include <string.h>

#define BLANKS " \t\r"
#define DIGITS "0123456789"

static const char *content_of(const char *line)
{
    return line + strspn(line, BLANKS);
}

Strings cuts_split(Arena *arena, const char *ptx)
{
    Strings lines = {0};

    for (char *rest = arena_strdup(arena, ptx), *line; (line = strsep(&rest, "\n"));) {
        char *comment = strstr(line, "//");
        size_t length =
            comment && !memchr(line, '"', (size_t)(comment - line)) ? (size_t)(comment - line) : strlen(line);
        while (length && strchr(BLANKS, line[length - 1]))
            length--;
        line[length] = '\0';
        if (length)
            VEC_PUSH(arena, lines, line);
    }
    return lines;
}

static bool is_instruction(const char *line)
{
    const char *content = content_of(line);

    return (isalpha((unsigned char)*content) || *content == '@') && text_ends_with(content, ";");
}

static int depth_change(const char *line)
{
    int change = 0;

    for (; *line; line++)
        change += (*line == '{') - (*line == '}');
    return change;
}

/* The lines of the statement that starts here: to its semicolon, or to the brace that closes its body. */
static size_t statement_length(Strings lines, size_t first)
{
    size_t at = first;

    for (int depth = 0; at + 1 < lines.count; at++) {
        depth += depth_change(lines.items[at]);
        if (depth <= 0 && (text_ends_with(lines.items[at], ";") || text_ends_with(lines.items[at], "}")))
            break;
    }
    return at - first + 1;
}

static bool starts_with_any(const char *line, const char *const *words)
{
    for (; *words; words++)
        if (text_starts_with(content_of(line), *words) && strchr(BLANKS, content_of(line)[strlen(*words)]))
            return true;
    return false;
}

/* How many lines the span of this kind has that starts here; 0 if none does. */
static size_t span_length(Strings lines, size_t at, int depth, CutKind kind)
{
    static const char *const headers[] = {".version", ".target", ".address_size", ".file", NULL};
    const char *line = lines.items[at], *content = content_of(line);

    switch (kind) {
    case CUT_DEBUG:
        return starts_with_any(line, (const char *const[]){".section", NULL})
                   ? statement_length(lines, at)
                   : starts_with_any(line, (const char *const[]){".loc", ".file", NULL});
    case CUT_DEFINITIONS:
        return starts_with_any(line, headers) ? 0 : statement_length(lines, at);
    case CUT_BLOCKS:
        return depth > 0 && *content == '{' ? statement_length(lines, at) : 0;
    case CUT_INSTRUCTIONS:
        return depth > 0 && is_instruction(line);
    default:
        return !depth_change(line) && !starts_with_any(line, headers) &&
               (text_ends_with(line, ":") || (*content == '.' && !text_ends_with(line, "(")));
    }
}

Spans cuts_list(Arena *arena, Strings lines, CutKind kind)
{
    Spans spans = {0};
    int depth = 0;

    for (size_t at = 0; at < lines.count;) {
        size_t length = span_length(lines, at, depth, kind);
        if (length)
            VEC_PUSH(arena, spans, (Span){at, length});
        for (size_t end = at + MAX(length, 1); at < end; at++)
            depth += depth_change(lines.items[at]);
    }
    return spans;
}

/* An instruction's registers. Those before the first comma outside braces are written, unless that is an address. */
typedef struct {
    Strings written, read;
} Operands;

static size_t register_length(const char *at)
{
    size_t length = *at == '%';

    while (length && (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] == '$'))
        length++;
    return length;
}

static Operands operands_of(Arena *arena, const char *line)
{
    const char *opcode = content_of(line);
    Operands operands = {0};
    bool writes = true;
    int depth = 0;

    if (!is_instruction(line))
        return operands;
    if (*opcode == '@')
        opcode += strcspn(opcode, BLANKS);
    for (const char *at = line; *at; at += MAX(register_length(at), 1)) {
        depth += (*at == '{') - (*at == '}');
        writes = writes && *at != '[' && (*at != ',' || depth > 0);
        Strings *list = writes && at > opcode ? &operands.written : &operands.read;
        if (*at == '%')
            VEC_PUSH(arena, *list, arena_copy(arena, at, register_length(at)));
    }
    return operands;
}

typedef struct {
    Arena *arena;
    Strings lines;          /* a line that is cut is NULL */
    json_t *writes, *reads; /* {register: how many lines do} */
    json_t *stand_ins;      /* {register that nothing writes any more: another} */
    json_t *latest;         /* {kind: the last register of it that was written} */
} Cutting;

static void tally(json_t *counts, Strings names, int change)
{
    VEC_FOR_EACH (name, names)
        json_set_int(counts, *name, json_get_int(counts, *name) + change);
}

/* Compilers number their registers within a type: %f1, %f2, %rd1. */
static const char *kind_of(Arena *arena, const char *name)
{
    return arena_copy(arena, name, strcspn(name, DIGITS));
}

static const char *with_stand_ins(Cutting *cutting, const char *line)
{
    Text text = {0};

    for (size_t length; *line; line += length) {
        length = *line == '%' ? register_length(line) : strcspn(line, "%");
        const char *stand_in = json_string_value(json_get_by_part(cutting->stand_ins, line, length));
        text_add_bytes(&text, stand_in ? stand_in : line, stand_in ? strlen(stand_in) : length);
    }
    return text_finish(&text, cutting->arena);
}

/* One of the instruction's own inputs keeps the flow of values most like it was. */
static const char *find_stand_in(Cutting *cutting, const char *name, Strings inputs)
{
    const char *kind = kind_of(cutting->arena, name);

    VEC_FOR_EACH (input, inputs)
        if (!text_equal(*input, name) && text_equal(kind_of(cutting->arena, *input), kind))
            return *input;
    return json_get_text(cutting->latest, kind);
}

static bool try_to_drop(Cutting *cutting, Operands operands)
{
    VEC_FOR_EACH (name, operands.written)
        if (json_get_int(cutting->writes, *name) == 1 && json_get_int(cutting->reads, *name) &&
            !find_stand_in(cutting, *name, operands.read))
            return false;
    tally(cutting->writes, operands.written, -1);
    VEC_FOR_EACH (name, operands.written)
        if (!json_get_int(cutting->writes, *name) && json_get_int(cutting->reads, *name))
            json_set_text(cutting->stand_ins, *name, find_stand_in(cutting, *name, operands.read));
    return true;
}

static void drop_spans(Cutting *cutting, const Span *span, const Span *end)
{
    for (size_t at = 0; at < cutting->lines.count; at++) {
        const char **line = &cutting->lines.items[at];
        span += span < end && at == span->first + span->count;
        *line = with_stand_ins(cutting, *line);
        Operands operands = operands_of(cutting->arena, *line);
        if (span < end && at >= span->first && (try_to_drop(cutting, operands) || span->count > 1))
            *line = NULL;
        for (size_t i = 0; *line && i < operands.written.count; i++)
            json_set_text(cutting->latest, kind_of(cutting->arena, operands.written.items[i]),
                          operands.written.items[i]);
    }
}

/* Only what has lost its last reader: an instruction that never had one is there for its effect. */
static void drop_unneeded(Cutting *cutting)
{
    json_t *still_read = json_object();

    VEC_FOR_EACH (line, cutting->lines)
        tally(still_read, operands_of(cutting->arena, *line ? *line : "").read, 1);
    for (size_t at = cutting->lines.count; at-- > 0;) {
        const char **line = &cutting->lines.items[at];
        Operands operands = operands_of(cutting->arena, *line ? *line : "");
        bool was_read = false, is_read = false;
        VEC_FOR_EACH (name, operands.written) {
            was_read |= json_get_int(cutting->reads, *name) > 0;
            is_read |= json_get_int(still_read, *name) > 0;
        }
        if (was_read && !is_read) {
            tally(still_read, operands.read, -1);
            *line = NULL;
        }
    }
    json_decref(still_read);
}

/* Each function has registers of its own, so the counts are made for each alone. */
static void cut_statement(Arena *arena, Strings lines, Spans spans, Strings *kept)
{
    Cutting cutting = {arena, {0}, json_object(), json_object(), json_object(), json_object()};

    VEC_FOR_EACH (line, lines) {
        Operands operands = operands_of(arena, *line);
        tally(cutting.writes, operands.written, 1);
        tally(cutting.reads, operands.read, 1);
        VEC_PUSH(arena, cutting.lines, *line);
    }
    drop_spans(&cutting, spans.items, spans.items + spans.count);
    drop_unneeded(&cutting);
    VEC_FOR_EACH (line, cutting.lines)
        if (*line)
            VEC_PUSH(arena, *kept, *line);
    json_decref(cutting.writes);
    json_decref(cutting.reads);
    json_decref(cutting.stand_ins);
    json_decref(cutting.latest);
}

Strings cuts_apply(Arena *arena, Strings lines, const Span *spans, size_t count)
{
    Strings kept = {0};

    for (size_t first = 0, length, next = 0; first < lines.count; first += length) {
        Spans own = {0};
        length = statement_length(lines, first);
        for (; next < count && spans[next].first < first + length; next++)
            VEC_PUSH(arena, own, (Span){spans[next].first - first, spans[next].count});
        for (size_t at = first; !own.count && at < first + length; at++)
            VEC_PUSH(arena, kept, lines.items[at]);
        if (own.count)
            cut_statement(arena, (Strings){lines.items + first, length, length}, own, &kept);
    }
    return kept;
}
