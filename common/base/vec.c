#include "common/base/vec.h"

#include "common/base/text.h"

#include <string.h>

bool strings_have(Strings strings, const char *string)
{
    VEC_FOR_EACH (item, strings)
        if (text_equal(*item, string))
            return true;
    return false;
}

char *strings_join(Arena *arena, Strings strings, const char *separator)
{
    Text joined = {0};

    for (size_t i = 0; i < strings.count; i++)
        text_printf(&joined, "%s%s", i ? separator : "", strings.items[i]);
    return text_finish(&joined, arena);
}

void *vec_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = MAX(2 * count, 4);
    if (!arena)
        return memory_resize(items, *capacity, size);
    void *grown = arena_alloc(arena, *capacity, size);
    return count ? memcpy(grown, items, count * size) : grown;
}
