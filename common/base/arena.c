#include "common/base/arena.h"

#include "common/base/memory.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Under ASan each allocation is a chunk of its own, so that an overrun is seen. */
#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0 };
#else
enum { CHUNK_BYTES = 16384 };
#endif

typedef struct Chunk {
    struct Chunk *next;
    max_align_t data[];
} Chunk;

struct Arena {
    Chunk *chunks;
    char *unused;
    size_t unused_bytes;
};

Arena *arena_new(void)
{
    return memory_new(1, sizeof(Arena));
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    for (Chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    free(arena);
}

static void *add_chunk(Arena *arena, size_t bytes)
{
    Chunk *chunk = memory_new(1, sizeof(Chunk) + bytes);

    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->data;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
        abort();
    if (bytes + 1 > CHUNK_BYTES / 4)
        return add_chunk(arena, bytes);
    bytes = (MAX(bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (bytes > arena->unused_bytes) {
        arena->unused = add_chunk(arena, CHUNK_BYTES);
        arena->unused_bytes = CHUNK_BYTES;
    }
    arena->unused += bytes;
    arena->unused_bytes -= bytes;
    return arena->unused - bytes;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size + 1, 1);

    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_alloc(arena, size, 1);
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}
