#include "common/memory.h"

#include <stdio.h>
#include <string.h>

static void *or_abort(void *block)
{
    if (!block) {
        fputs("kfarm: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_new(size_t count, size_t size)
{
    return or_abort(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return or_abort(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

char *memory_strdup(const char *text)
{
    return or_abort(strdup(text));
}
