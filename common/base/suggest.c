#include "common/base/suggest.h"

#include "common/base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 96, MOST_LISTED = 40, FAR = 1000 };

static int folded(char c)
{
    return c == '-' ? '_' : tolower((unsigned char)c);
}

/* Edit distance, where a swap of neighbours is one edit and letter case is none. */
static size_t distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b);
    unsigned char cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {0};

    if (rows > LONGEST_NAME || columns > LONGEST_NAME)
        return FAR;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
            if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) && folded(a[i - 2]) == folded(b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

static const char *nearest(const char *unknown, Strings known)
{
    size_t length = strlen(unknown), least = length < 3 ? 1 : (length + 1) / 3 + 1;
    const char *best = NULL, *longer = NULL;

    VEC_FOR_EACH (name, known) {
        size_t edits = distance(unknown, *name);
        if (edits < least) {
            least = edits;
            best = *name;
        }
        if (!longer && length >= 3 && strlen(*name) >= 3 &&
            (text_starts_with(*name, unknown) || text_starts_with(unknown, *name)))
            longer = *name;
    }
    return best ? best : longer;
}

Suggestion suggest(const char *unknown, Strings known)
{
    Suggestion suggestion;
    Text text = {0};
    const char *near = nearest(unknown, known);

    if (near)
        text_printf(&text, "; did you mean '%s'?", near);
    for (size_t i = 0; !near && i < known.count && i <= MOST_LISTED; i++)
        text_printf(&text, "%s%s", i ? ", " : "; known: ", i < MOST_LISTED ? known.items[i] : "...");
    snprintf(suggestion.text, sizeof suggestion.text, "%s", text_string(&text));
    text_free(&text);
    return suggestion;
}

Suggestion suggest_from(const char *unknown, const char *const *known)
{
    Strings names = {.items = (const char **)known};

    while (known[names.count])
        names.count++;
    return suggest(unknown, names);
}
