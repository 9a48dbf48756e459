#include "plan/suite/python_list.h"

#include "common/base/text.h"
#include "common/data/expr.h"

#include <ctype.h>
#include <string.h>

enum { MOST_VALUES = 65000, MOST_DEPTH = 8 };

typedef struct {
    Arena *arena;
    unsigned depth;
    Error *err;
} Reader;

static bool read_sum(Reader *reader, const char *text, Strings *values);

static const char *trim(Arena *arena, const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return arena_copy(arena, start, (size_t)(end - start));
}

/* At each `separator` outside brackets and quotes. An empty last part, as after a trailing comma, is dropped. */
static Strings split(Arena *arena, const char *text, const char *separator)
{
    Strings parts = {0};
    const char *start = text, *at = text;
    int depth = 0;

    for (char quote = '\0'; *at; at++) {
        if (quote || *at == '"' || *at == '\'')
            quote = !quote ? *at : *at == quote ? '\0' : quote;
        else if (strchr("([])", *at))
            depth += strchr("([", *at) ? 1 : -1;
        else if (!depth && at >= start && text_starts_with(at, separator)) {
            VEC_PUSH(arena, parts, trim(arena, start, at));
            start = at + strlen(separator);
        }
    }
    if (*trim(arena, start, at))
        VEC_PUSH(arena, parts, trim(arena, start, at));
    return parts;
}

/* What stands between `open` and `close`, or NULL. */
static const char *inside(Arena *arena, const char *text, const char *open, const char *close)
{
    size_t length = strlen(text);

    return length > strlen(open) && text_starts_with(text, open) && text_ends_with(text, close)
               ? arena_copy(arena, text + strlen(open), length - strlen(open) - 1)
               : NULL;
}

static bool add(Reader *reader, Strings *values, const char *text)
{
    VEC_PUSH(reader->arena, *values, arena_strdup(reader->arena, text));
    return values->count <= MOST_VALUES ||
           error_input(reader->err, "there are over %d values, which is the limit", MOST_VALUES);
}

static bool read_item(Reader *reader, const char *text, Strings *values)
{
    const char *string = *text == '"' ? inside(reader->arena, text, "\"", "\"") : inside(reader->arena, text, "'", "'");
    Value value;

    if (string)
        return add(reader, values, string);
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return add(reader, values, strcasecmp(text, "true") == 0 ? "1" : "0");
    return expr_constant(text, &value, reader->err) && add(reader, values, value_format(value).text);
}

/* range(END), range(START, END) or range(START, END, STEP) */
static bool read_range(Reader *reader, Strings args, Strings *values)
{
    Integer bounds[] = {0, 0, 1};
    Value value;

    for (size_t i = 0; i < MIN(args.count, COUNT_OF(bounds)); i++) {
        Integer *bound = &bounds[i + (args.count == 1)];
        if (!expr_constant(args.items[i], &value, reader->err))
            return false;
        if (!value_whole(value, bound) || *bound > INT64_MAX || *bound < INT64_MIN)
            return error_input(reader->err, "range() takes whole numbers, not %s", args.items[i]);
    }
    if (!args.count || args.count > COUNT_OF(bounds) || !bounds[2])
        return error_input(reader->err, "range() takes one to three numbers, and no step of 0");
    for (Integer at = bounds[0]; bounds[2] > 0 ? at < bounds[1] : at > bounds[1]; at += bounds[2])
        if (!add(reader, values, value_format(value_of_integer(at)).text))
            return false;
    return true;
}

/* ELEMENT for NAME in SUM [if CONDITION] */
static bool read_comprehension(Reader *reader, const char *element_text, const char *loop, Strings *values)
{
    Arena *arena = reader->arena;
    Strings sides = split(arena, loop, " in "), names = {sides.items, 1, 1}, inputs = {0};
    Strings source = split(arena, sides.count == 2 ? sides.items[1] : "", " if ");

    if (!source.count || source.count > 2)
        return error_input(reader->err, "expected 'for NAME in LIST', with at most one 'if'");
    const Expr *element = expr_parse(arena, element_text, names, reader->err);
    const Expr *condition =
        element ? expr_parse(arena, source.count == 2 ? source.items[1] : "1", names, reader->err) : NULL;
    bool ok = condition && read_sum(reader, source.items[0], &inputs);
    VEC_FOR_EACH (input, inputs) {
        Value variable, kept, value;
        ok = ok && expr_constant(*input, &variable, reader->err) &&
             expr_evaluate(condition, &variable, &kept, reader->err) &&
             (!value_truth(kept) || (expr_evaluate(element, &variable, &value, reader->err) &&
                                     add(reader, values, value_format(value).text)));
    }
    return ok;
}

static bool read_term(Reader *reader, const char *text, Strings *values)
{
    Arena *arena = reader->arena;
    const char *body;

    if ((body = inside(arena, text, "list(", ")")))
        return read_sum(reader, body, values);
    if ((body = inside(arena, text, "range(", ")")))
        return read_range(reader, split(arena, body, ","), values);
    if (!(body = inside(arena, text, "[", "]")) && !(body = inside(arena, text, "(", ")")))
        return error_input(reader->err,
                           "'%.60s' is no list, range() or comprehension; write the values out, as in [1, 2, 4]", text);
    Strings loop = split(arena, body, " for "), items = split(arena, body, ",");
    if (loop.count == 2)
        return read_comprehension(reader, loop.items[0], loop.items[1], values);
    VEC_FOR_EACH (item, items)
        if (!read_item(reader, *item, values))
            return false;
    return true;
}

static bool read_sum(Reader *reader, const char *text, Strings *values)
{
    Strings terms = split(reader->arena, text, "+");
    bool ok = ++reader->depth <= MOST_DEPTH || error_input(reader->err, "lists may nest %d deep", MOST_DEPTH);

    VEC_FOR_EACH (term, terms)
        ok = ok && read_term(reader, *term, values);
    reader->depth--;
    return ok;
}

bool python_list_read(Arena *arena, const char *text, Strings *values, Error *err)
{
    return read_sum(&(Reader){.arena = arena, .err = err}, text, values);
}
