#include "workflows/explain/cause.h"

#include <math.h>
#include <string.h>

#define X(id, name, unit) {name, unit},
static const struct {
    const char *name, *unit;
} kinds[CAUSE_COUNT] = {CAUSE_KINDS(X)};
#undef X

static double rounded(const Cause *cause, double figure)
{
    double scale = cause->kind == CAUSE_OCCUPANCY ? 10000 : figure < 100 ? 10 : 1;

    return round(figure * scale) / scale;
}

const char *cause_format_figure(Arena *arena, double figure)
{
    Text text = {0};

    if (figure < 100)
        return arena_printf(arena, "%g", round(figure * 10) / 10);
    for (const char *digit = arena_printf(arena, "%.0f", figure); *digit; digit++)
        text_printf(&text, "%s%c", text.length && strlen(digit) % 3 == 0 ? "," : "", *digit);
    return text_finish(&text, arena);
}

static const char *figure_text(Arena *arena, const Cause *cause, double figure)
{
    return cause->kind == CAUSE_OCCUPANCY ? arena_printf(arena, "%.*f%%", figure < 0.01 ? 2 : 0, 100 * figure)
                                          : cause_format_figure(arena, figure);
}

static void add_figures(Arena *arena, const Cause *cause, Text *text)
{
    const char *unit = cause->unit ?: kinds[cause->kind].unit, *new = figure_text(arena, cause, cause->new);
    const char *old = isnan(cause->old) ? NULL : figure_text(arena, cause, cause->old);

    if (cause->kind == CAUSE_DIVERGENCE || cause->kind == CAUSE_UNCOALESCED)
        text_add(text, cause->kind == CAUSE_DIVERGENCE ? "divergent branches: " : "uncoalesced accesses: ");
    if (!old)
        text_printf(text, "%s %s", new, cause->kind == CAUSE_LAUNCHES && cause->new == 1 ? "kernel launch" : unit);
    else if (text_equal(old, new))
        text_printf(text, "the time for %s %s changed", new, unit);
    else
        text_printf(text, "%s %s from %s to %s", unit, cause->new > cause->old ? "rose" : "fell", old, new);
}

static const char *describe(Arena *arena, const Cause *cause)
{
    Text text = {0};

    add_figures(arena, cause, &text);
    if (cause->at.line)
        text_printf(&text, ", %s %s:%u", cause->is_spread ? "on several lines and most at" : "at",
                    cause->at.source->path, cause->at.line);
    if (cause->detail)
        text_printf(&text, " (%s)", cause->detail);
    return text_finish(&text, arena);
}

static json_t *figure_json(double figure)
{
    return figure == floor(figure) && fabs(figure) < 0x1p62 ? json_integer((json_int_t)figure) : json_figure(figure);
}

json_t *cause_to_json(Arena *arena, const Cause *cause)
{
    return json_pack("{sssosososososo}", "kind", kinds[cause->kind].name, "file",
                     json_text(cause->at.source ? cause->at.source->path : NULL), "line",
                     cause->at.line ? json_integer(cause->at.line) : json_null(), "old",
                     figure_json(rounded(cause, cause->old)), "new", figure_json(rounded(cause, cause->new)), "share",
                     json_figure(round(cause->share * 100) / 100), "message", json_text(describe(arena, cause)));
}
