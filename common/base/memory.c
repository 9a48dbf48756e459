#include "common/base/memory.h"

#include "common/base/error.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *or_exit(void *block)
{
    if (!block) {
        fputs("kfarm: out of memory\n", stderr);
        _exit(ERROR_SYSTEM);
    }
    return block;
}

void *memory_new(size_t count, size_t size)
{
    return or_exit(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return or_exit(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

char *memory_strdup(const char *text)
{
    return or_exit(strdup(text));
}

void *memory_for_json(size_t size)
{
    return or_exit(malloc(MAX(size, 1)));
}
