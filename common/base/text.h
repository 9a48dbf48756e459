/* A growing string or byte buffer on the heap. A zeroed one is empty. */
#ifndef COMMON_BASE_TEXT_H
#define COMMON_BASE_TEXT_H

#include "common/base/arena.h"

#include <stdbool.h>

typedef struct {
    char *data; /* NUL-terminated once anything was added */
    size_t length, capacity;
} Text;

void text_add_bytes(Text *text, const void *bytes, size_t size);
void text_add(Text *text, const char *string);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The contents so far; "" for an empty text. */
const char *text_string(const Text *text) __attribute__((returns_nonnull));

/* Moves the contents into the arena and leaves the text empty. */
char *text_finish(Text *text, Arena *arena) __attribute__((returns_nonnull));
void text_free(Text *text);

bool text_equal(const char *a, const char *b); /* either may be NULL */
bool text_starts_with(const char *string, const char *prefix);
bool text_ends_with(const char *string, const char *suffix);

/* The length of the UTF-8 byte-order mark that `string` starts with, or 0. */
size_t text_mark_length(const char *string);

#endif
