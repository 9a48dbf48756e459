#include "plan/search/spelling.h"

#include "common/base/text.h"
#include "common/base/vec.h"

#include <string.h>

#define DIGITS "0123456789"
enum { GROUP_DIGITS = 3 };

/* The length of the thousands separator at `at`, if a whole group follows it. */
static size_t separator_length(const char *at, char mark)
{
    const char *const separators[] = {mark == '.' ? "," : ".", " ", "'", "_", "\xc2\xa0", "\xe2\x80\xaf"};

    for (size_t i = 0; i < COUNT_OF(separators); i++)
        if (text_starts_with(at, separators[i]) && strspn(at + strlen(separators[i]), DIGITS) == GROUP_DIGITS)
            return strlen(separators[i]);
    return 0;
}

const char *spelling_plain(Arena *arena, const char *cell, char mark)
{
    const char *whole = cell + (*cell == '-' || *cell == '+');
    size_t lead = strspn(whole, DIGITS);
    const char *at = whole + lead;
    char *plain = arena_strdup(arena, cell), *to = plain + (at - cell), *end;

    for (size_t gap; lead && lead <= GROUP_DIGITS && *whole != '0' && (gap = separator_length(at, mark));) {
        to = mempcpy(to, at + gap, GROUP_DIGITS);
        at += gap + GROUP_DIGITS;
    }
    if (strchr(at, mark == '.' ? ',' : '.'))
        return NULL;
    memcpy(to, at, strlen(at) + 1);
    if (*to == mark)
        *to = '.';
    strtod(plain, &end);
    return end > plain && !*end ? plain : NULL;
}

char spelling_mark(Arena *arena, const char *cell)
{
    bool with_point = spelling_plain(arena, cell, '.'), with_comma = spelling_plain(arena, cell, ',');

    return (char)(with_point == with_comma ? 0 : with_point ? '.' : ',');
}
