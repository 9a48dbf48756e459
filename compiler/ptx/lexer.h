/* PTX text as tokens. The first error is kept, and after it every token is TOKEN_END, so a parser may check late. */
#ifndef COMPILER_PTX_LEXER_H
#define COMPILER_PTX_LEXER_H

#include "common/base/arena.h"
#include "common/base/error.h"

enum { MAX_TOKEN_BYTES = 65536 };

typedef enum {
    TOKEN_END,
    TOKEN_NAME,      /* %r1, ld, $L__BB0_1 */
    TOKEN_DIRECTIVE, /* .reg, and each later word of ld.global.u32 */
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_PUNCTUATION,
} TokenKind;

typedef struct {
    const char *path;
    Error *err;
    bool failed;

    /* The current token. */
    TokenKind kind;
    char *text; /* NUL-terminated; overwritten by the next token */
    const char *start;
    unsigned line;

    const char *previous_end, *cursor;
    unsigned previous_line;
} Lexer;

void lexer_start(Lexer *lexer, Arena *arena, const char *path, const char *text, Error *err);
void lexer_next(Lexer *lexer);

bool lexer_is(const Lexer *lexer, const char *text);
bool lexer_accept(Lexer *lexer, const char *text);
void lexer_expect(Lexer *lexer, const char *text);

/* True until `text` or the end. Takes `text`; it is an error if the end comes first. */
bool lexer_until(Lexer *lexer, const char *text);

/* The character that the next token starts with. */
char lexer_peek(const Lexer *lexer);

/* Takes a token of that kind and copies it. */
const char *lexer_take(Lexer *lexer, Arena *arena, TokenKind kind, const char *what);

/* A copy of the source from `start` to the end of the last token taken. */
const char *lexer_since(const Lexer *lexer, Arena *arena, const char *start);

void lexer_fail(Lexer *lexer, unsigned line, const char *format, ...) __attribute__((format(printf, 3, 4)));
void lexer_fail_expected(Lexer *lexer, const char *what);

#endif
