#include "common/base/text.h"

#include "common/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void make_room(Text *text, size_t size)
{
    if (text->data && text->length + size < text->capacity)
        return;
    text->capacity = MAX(2 * text->capacity, text->length + size + 64);
    text->data = memory_resize(text->data, text->capacity, 1);
}

void text_add_bytes(Text *text, const void *bytes, size_t size)
{
    make_room(text, size);
    if (size)
        memcpy(text->data + text->length, bytes, size);
    text->length += size;
    text->data[text->length] = '\0';
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_printf(Text *text, const char *format, ...)
{
    for (size_t size = 0;;) {
        va_list args;

        make_room(text, size);
        va_start(args, format);
        size = (size_t)vsnprintf(text->data + text->length, text->capacity - text->length, format, args);
        va_end(args);
        if (text->length + size < text->capacity) {
            text->length += size;
            return;
        }
    }
}

const char *text_string(const Text *text)
{
    return text->data ? text->data : "";
}

char *text_finish(Text *text, Arena *arena)
{
    char *copy = arena_copy(arena, text->data, text->length);

    text_free(text);
    return copy;
}

void text_free(Text *text)
{
    free(text->data);
    *text = (Text){0};
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), tail = strlen(suffix);

    return length >= tail && strcmp(string + length - tail, suffix) == 0;
}

size_t text_mark_length(const char *string)
{
    return text_starts_with(string, "\xef\xbb\xbf") ? 3 : 0;
}
