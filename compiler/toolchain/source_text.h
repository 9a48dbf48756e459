/* Looks at C++ or PTX as text. */
#ifndef COMPILER_TOOLCHAIN_SOURCE_TEXT_H
#define COMPILER_TOOLCHAIN_SOURCE_TEXT_H

#include "common/base/arena.h"
#include "common/base/error.h"

/* Without a byte-order mark, and with a line feed for each lone carriage return, which NVRTC takes for no line end. */
const char *source_read(Arena *arena, const char *path, size_t limit, Error *err);

/* A copy with spaces for comments and literals. Everything else stays where it was, line ends too. */
char *source_code_only(Arena *arena, const char *text);

/* The first `word` from `from` on that is no part of a longer name, or NULL. `text` is where the text starts. */
const char *source_find_word(const char *text, const char *from, const char *word);

/* Behind the bracket that closes the one at `open`, which is one of ( [ { <; NULL if none does. */
const char *source_skip_brackets(const char *open);

bool source_is_name_part(char c);
size_t source_name_length(const char *at);

#endif
