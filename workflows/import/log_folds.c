#include "workflows/import/log_folds.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "compiler/toolchain/source_text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { SHORTEST_PIECE = 30, MOST_FOLDS = 200 };

static const char figure_words[] =
    "Used used registers barriers bytes cumulative stack frame size smem lmem cmem spill "
    "stores loads textures surfaces samplers target sm";

typedef struct {
    const char *start;
    size_t length;
} Line;

static const char *find(Line line, const char *words)
{
    return memmem(line.start, line.length, words, strlen(words));
}

/* Whether a quote closes what stands behind `opening`. */
static bool is_closed(Line line, const char *opening)
{
    const char *at = find(line, opening);

    return at && memchr(at + strlen(opening), '\'', line.length - (size_t)(at - line.start) - strlen(opening));
}

static bool has_only_figures(Line line)
{
    for (size_t at = 0, letters; at < line.length; at += MAX(letters, 1)) {
        letters = strspn(line.start + at, "abcdefghijklmnopqrstuvwxyz");
        if (letters ? !memmem(figure_words, sizeof figure_words, line.start + at, letters)
                    : !strchr("0123456789 ,[]-():_", line.start[at]))
            return false;
    }
    return true;
}

static bool is_of_figures(Line line)
{
    return find(line, ": Used ") || find(line, ": used ") || find(line, "bytes stack frame");
}

/* Copying may drop a blank at the fold. Between figures and their words it is plain where one belongs. */
static bool lacks_blank(Line line, const char *next)
{
    const char *end = line.start + line.length, *word = end;

    while (word > line.start && isalpha((unsigned char)word[-1]))
        word--;
    if (!isalnum((unsigned char)*next) || word == end)
        return end[-1] == ',' || (isdigit((unsigned char)end[-1]) && isalpha((unsigned char)*next));
    char joined[sizeof "cumulative" + 1];
    snprintf(joined, sizeof joined, "%.*s%c", (int)(end - word), word, *next);
    return !strstr(figure_words, joined);
}

static bool is_one_name(Line line)
{
    for (size_t at = 0; at < line.length; at++)
        if (!source_is_name_part(line.start[at]))
            return false;
    return true;
}

/* `width` is that of the last piece of `line`. */
static bool goes_on(Line line, size_t width, Line next)
{
    if (width < SHORTEST_PIECE || !next.length || find(next, "ptxas ") || find(next, "nvlink ") ||
        find(next, "bytes stack frame"))
        return false;
    if (is_of_figures(line))
        return has_only_figures(next);
    if (!find(line, "ptxas ") && !find(line, "nvlink "))
        return false;
    if (find(line, ": Compiling entry"))
        return !is_closed(line, "' for '");
    if (find(line, "nvlink info") && find(line, ": Function properties"))
        return !is_closed(line, " for '") || has_only_figures(next);
    if (find(line, ": Function properties"))
        return is_one_name(next);
    /* These name their function last, or next to last. */
    if (find(line, ": (C") || find(line, ": Stack size for") || find(line, ": Registers are spilled") ||
        find(line, ": Local memory used"))
        return !is_closed(line, "unction '") || (find(line, "warning") && has_only_figures(next));
    return false;
}

/* Without its line end. */
static Line line_at(const char *start)
{
    size_t length = strcspn(start, "\n");

    return (Line){start, length - (length && start[length - 1] == '\r')};
}

void log_unfold(char *text)
{
    char *to = text;

    for (const char *from = text; *from;) {
        Line whole = {to, 0};
        size_t ends = 0;
        for (bool is_folded = true; is_folded; ends++) {
            Line piece = line_at(from);
            from = strchrnul(from, '\n');
            from += *from == '\n';
            memmove(to + whole.length, piece.start, piece.length);
            whole.length += piece.length;
            is_folded = ends < MOST_FOLDS && goes_on(whole, piece.length, line_at(from));
            if (is_folded && is_of_figures(whole) && lacks_blank(whole, from))
                to[whole.length++] = ' ';
        }
        to += whole.length;
        ends = MIN(ends, (size_t)(from - to));
        memset(to, '\n', ends);
        to += ends;
    }
    *to = '\0';
}
