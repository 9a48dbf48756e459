/* Lines whose text stands once in each version are paired first, and then their equal neighbours. That takes time in
 * proportion to the files, and finds moved lines too. */
#include "workflows/explain/line_match.h"

#include "common/base/json.h"

#include <ctype.h>

#define UNPAIRED SIZE_MAX

typedef struct {
    Strings texts;
    size_t *partners;
    json_t *unique; /* text: its line, or -1 if it has several */
} Version;

static const char *without_blanks(Arena *arena, const char *line)
{
    char *text = arena_strdup(arena, line), *end = text;

    for (; *line; line++)
        if (!isspace((unsigned char)*line))
            *end++ = *line;
    *end = '\0';
    return text;
}

static Version read_version(Arena *arena, Strings lines)
{
    Version version = {.partners = ARENA_ARRAY(arena, size_t, lines.count), .unique = json_object()};

    for (size_t i = 0; i < lines.count; i++) {
        const char *text = without_blanks(arena, lines.items[i]);
        VEC_PUSH(arena, version.texts, text);
        version.partners[i] = UNPAIRED;
        json_object_set_new_nocheck(version.unique, text,
                                    json_integer(json_object_get(version.unique, text) ? -1 : (json_int_t)i));
    }
    return version;
}

static bool pair(Version *old, Version *new, size_t o, size_t n)
{
    if (o >= old->texts.count || n >= new->texts.count || old->partners[o] != UNPAIRED ||
        new->partners[n] != UNPAIRED || !text_equal(old->texts.items[o], new->texts.items[n]))
        return false;
    old->partners[o] = n;
    new->partners[n] = o;
    return true;
}

static void pair_lines(Version *old, Version *new)
{
    for (size_t n = 0; n < new->texts.count; n++) {
        const json_t *o = json_object_get(old->unique, new->texts.items[n]);
        if (o && json_get_int(new->unique, new->texts.items[n]) >= 0)
            pair(old, new, (size_t)json_integer_value(o), n);
    }
    pair(old, new, 0, 0);
    for (size_t n = 0; n < new->texts.count; n++)
        if (new->partners[n] != UNPAIRED)
            pair(old, new, new->partners[n] + 1, n + 1);
    for (size_t n = new->texts.count; n-- > 1;)
        if (new->partners[n] != UNPAIRED)
            pair(old, new, new->partners[n] - 1, n - 1);
}

void line_match(Arena *arena, Strings old, Strings new, unsigned *old_places, unsigned *new_places)
{
    Version before = read_version(arena, old), after = read_version(arena, new);

    pair_lines(&before, &after);
    /* A place has the number of its first old line. One that is only in the new version comes after those. */
    for (size_t o = 0; o < old.count; o++) {
        bool goes_on = o && before.partners[o] == UNPAIRED && before.partners[o - 1] == UNPAIRED;
        old_places[o] = goes_on ? old_places[o - 1] : (unsigned)o;
    }
    for (size_t n = 0; n < new.count; n++) {
        size_t next = n ? after.partners[n - 1] + 1 : 0;
        if (after.partners[n] != UNPAIRED)
            new_places[n] = (unsigned)after.partners[n];
        else if (n && after.partners[n - 1] == UNPAIRED)
            new_places[n] = new_places[n - 1];
        else
            new_places[n] = (unsigned)(next < old.count && before.partners[next] == UNPAIRED ? next : old.count + n);
    }
    json_decref(before.unique);
    json_decref(after.unique);
}
