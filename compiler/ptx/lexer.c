/* Splits PTX text into tokens. */
#include "compiler/ptx/lexer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lexer_fail(Lexer *lexer, unsigned line, const char *format, ...)
{
    char message[512];
    va_list args;

    if (lexer->failed)
        return;
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    error_format(lexer->err, ERROR_INPUT, lexer->path, line, "%s", message);
    lexer->failed = true;
    lexer->kind = TOKEN_END;
    lexer->text[0] = '\0';
}

void lexer_fail_expected(Lexer *lexer, const char *what)
{
    if (lexer->kind == TOKEN_END)
        lexer_fail(lexer, lexer->previous_line, "expected %s, but the file ends", what);
    else
        lexer_fail(lexer, lexer->line, "expected %s, found '%.80s'", what, lexer->text);
}

/* "#line 7" or "# 7", as a preprocessor leaves them. Messages name the file's own lines. */
static bool is_line_marker(const char *at)
{
    const char *word = *at == '#' ? at + 1 + strspn(at + 1, " \t") : "";

    return isdigit((unsigned char)*word) || strncmp(word, "line", strlen("line")) == 0;
}

/* An unclosed comment is left for the caller to find. */
static const char *skip_blanks(const char *at, unsigned *line)
{
    for (;;) {
        const char *end;

        if (isspace((unsigned char)*at))
            end = at + 1;
        else if ((at[0] == '/' && at[1] == '/') || is_line_marker(at))
            end = at + strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*' && (end = strstr(at + 2, "*/")) != NULL) // NOLINT(bugprone-assignment*)
            end += 2;
        else
            return at;
        for (; at < end; at++)
            *line += *at == '\n';
    }
}

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$';
}

static const char *end_of_word(const char *at, bool qualified)
{
    for (at++;; at += 2) {
        while (is_word_char(*at))
            at++;
        if (!qualified || at[0] != ':' || at[1] != ':')
            return at;
    }
}

static const char *end_of_number(const char *at)
{
    bool decimal = at[0] != '0' || !isalpha((unsigned char)at[1]);

    for (at++; isalnum((unsigned char)*at) || *at == '.'; at++)
        if (decimal && tolower((unsigned char)*at) == 'e' && (at[1] == '+' || at[1] == '-'))
            at++;
    return at;
}

static const char *end_of_string(const char *at)
{
    for (at++; *at && *at != '\n'; at++) {
        if (*at == '"')
            return at + 1;
        if (*at == '\\' && at[1] && at[1] != '\n')
            at++;
    }
    return NULL;
}

/* NULL if no token starts here. */
static const char *scan(const char *at, TokenKind *kind)
{
    if (isdigit((unsigned char)*at)) {
        *kind = TOKEN_NUMBER;
        return end_of_number(at);
    }
    if (is_word_char(*at) || ((*at == '%' || *at == '.') && is_word_char(at[1]))) {
        *kind = *at == '.' ? TOKEN_DIRECTIVE : TOKEN_NAME;
        return end_of_word(at, *at == '.');
    }
    if (*at == '"') {
        *kind = TOKEN_STRING;
        return end_of_string(at);
    }
    *kind = *at ? TOKEN_PUNCTUATION : TOKEN_END;
    if (*at && ((strchr("<>&|", *at) && at[1] == *at) || (strchr("<>=!", *at) && at[1] == '=')))
        return at + 2;
    if (at[0] == '/' && at[1] == '*')
        return NULL;
    return strchr(",;:{}[]()<>+-*/%&|^~!=@?", *at) ? at + (*at != '\0') : NULL;
}

void lexer_next(Lexer *lexer)
{
    if (lexer->failed)
        return;
    lexer->previous_end = lexer->cursor;
    lexer->previous_line = lexer->line;
    lexer->start = skip_blanks(lexer->cursor, &lexer->line);

    const char *end = scan(lexer->start, &lexer->kind);
    unsigned char first = (unsigned char)*lexer->start;
    if (!end && (first == '"' || first == '/')) {
        lexer_fail(lexer, lexer->line, "this %s is never closed", first == '"' ? "string" : "comment");
    } else if (!end) {
        lexer_fail(lexer, lexer->line, isprint(first) ? "stray '%c'" : "stray byte 0x%02x: this is not PTX text",
                   first);
    } else if (end - lexer->start >= MAX_TOKEN_BYTES) {
        lexer_fail(lexer, lexer->line, "a word is longer than %d bytes", MAX_TOKEN_BYTES);
    } else {
        memcpy(lexer->text, lexer->start, (size_t)(end - lexer->start));
        lexer->text[end - lexer->start] = '\0';
        lexer->cursor = end;
    }
}

void lexer_start(Lexer *lexer, Arena *arena, const char *path, const char *text, Error *err)
{
    *lexer = (Lexer){.path = path, .err = err, .cursor = text, .line = 1};
    lexer->text = arena_alloc(arena, MAX_TOKEN_BYTES, 1);
    lexer_next(lexer);
}

bool lexer_is(const Lexer *lexer, const char *text)
{
    return lexer->text[0] == text[0] && strcmp(lexer->text, text) == 0;
}

bool lexer_accept(Lexer *lexer, const char *text)
{
    if (!lexer_is(lexer, text))
        return false;
    lexer_next(lexer);
    return true;
}

void lexer_expect(Lexer *lexer, const char *text)
{
    char quoted[32];

    if (lexer_accept(lexer, text))
        return;
    snprintf(quoted, sizeof(quoted), "'%s'", text);
    /* What is missing belongs to the line that should have held it. */
    lexer->line = lexer->previous_line;
    lexer_fail_expected(lexer, quoted);
}

bool lexer_until(Lexer *lexer, const char *text)
{
    if (lexer->kind != TOKEN_END && !lexer_is(lexer, text))
        return true;
    lexer_expect(lexer, text);
    return false;
}

char lexer_peek(const Lexer *lexer)
{
    unsigned line = 0;

    return *skip_blanks(lexer->cursor, &line);
}

const char *lexer_take(Lexer *lexer, Arena *arena, TokenKind kind, const char *what)
{
    if (lexer->kind != kind)
        lexer_fail_expected(lexer, what);
    const char *copy = arena_strdup(arena, lexer->text);
    lexer_next(lexer);
    return copy;
}

const char *lexer_since(const Lexer *lexer, Arena *arena, const char *start)
{
    return arena_copy(arena, start, lexer->previous_end > start ? (size_t)(lexer->previous_end - start) : 0);
}
