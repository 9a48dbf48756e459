#include "compiler/toolchain/statement.h"

#include "common/base/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { LONGEST_FIGURE = 10 };

double statement_figure(const char *text, const char *label)
{
    const char *end = memmem(text, strcspn(text, "\n"), label, strlen(label)), *start = end;

    while (end && start > text && isdigit((unsigned char)start[-1]))
        start--;
    if (start == end || end - start > LONGEST_FIGURE)
        return NAN;
    bool is_negative = start > text && start[-1] == '-';
    const char *sign = start - is_negative;
    return sign > text && !strchr(" >]", sign[-1]) ? NAN : is_negative ? 0 : (double)strtoull(start, NULL, 10);
}

Frame statement_frame(const char *line)
{
    return (Frame){statement_figure(line, " bytes stack frame"), statement_figure(line, " bytes spill stores"),
                   statement_figure(line, " bytes spill loads")};
}

/* ptxas leaves a function that recurses out of the cumulative size, and does not always say so. Such a function has a
 * frame, and spills its return address. Others that the size leaves out are listed only since their address is taken.
 */
Frame statement_total(const CallTree *tree)
{
    Frame total = tree->own;
    double deepest = 0;

    VEC_FOR_EACH (callee, tree->callees) {
        total.spill_stores += callee->spill_stores;
        total.spill_loads += callee->spill_loads;
        if (isnan(tree->cumulative_bytes) || (!tree->is_bounded && callee->spill_stores > 0))
            deepest = fmax(deepest, callee->stack_bytes);
    }
    total.stack_bytes = fmax(tree->own.stack_bytes, tree->cumulative_bytes);
    if (tree->is_unbounded || total.stack_bytes < tree->own.stack_bytes + deepest)
        total.stack_bytes = NAN;
    return total;
}

static const char *named_function(Arena *arena, const char *line)
{
    static const char *const leads[] = {"unction '", "entry '", "for entry ", "for function "};

    for (size_t i = 0; i < COUNT_OF(leads); i++) {
        const char *name = strstr(line, leads[i]);
        if (name && *(name += strlen(leads[i])) && !text_starts_with(name, "function"))
            return arena_copy(arena, name, strcspn(name, name[-1] == '\'' ? "'" : " ,."));
    }
    return NULL;
}

static const char *behind_quote(const char *text)
{
    const char *quote = strchrnul(text, '\'');

    return *quote ? quote + 1 : quote;
}

static const char *lasting_words(Arena *arena, const char *words)
{
    static const char *const places[] = {" in the function '", " in function '", " for function '"};
    Text kept = {0};

    for (const char *at = words; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(places); i++)
            if (text_starts_with(at, places[i]))
                at = behind_quote(at + strlen(places[i]));
        if (text_starts_with(at, "line ") && isdigit((unsigned char)at[strlen("line ")])) {
            text_add(&kept, "a line");
            at += strlen("line ") + strspn(at + strlen("line "), "0123456789");
        }
        if (!*at)
            break;
        text_add_bytes(&kept, at, 1);
    }
    return text_finish(&kept, arena);
}

/* "ptxas warning : ...", "ptxas FILE, line 5; warning : ..." or "ptxas info    : (C7520) ...". */
bool statement_note(Arena *arena, const char *text, PtxasNote *note)
{
    const char *start = memmem(text, strcspn(text, "\n"), "ptxas ", strlen("ptxas "));
    const char *line = start ? arena_copy(arena, start, strcspn(start, "\n")) : "", *colon = strstr(line, " : ");

    if (!colon)
        return false;
    const char *words = colon + strlen(" : ");
    bool is_warning = memmem(line, (size_t)(colon - line), "warning", strlen("warning")) != NULL;
    bool is_loss = strstr(words, "Performance Loss") != NULL;
    if (!is_warning && !is_loss && !text_starts_with(words, "(C"))
        return false;
    *note = (PtxasNote){.text = arena_printf(arena, "ptxas %s : %s", is_warning ? "warning" : "info", words),
                        .symbol = named_function(arena, words),
                        .is_warning = is_warning,
                        .loss = is_loss ? lasting_words(arena, words) : NULL};
    return true;
}
