/* What failed, where, and what to do. A function that can fail fills the last argument and returns false or NULL. */
#ifndef COMMON_BASE_ERROR_H
#define COMMON_BASE_ERROR_H

#include <stdbool.h>

/* The values are the exit statuses that they lead to. */
typedef enum { ERROR_INPUT = 2, ERROR_SYSTEM = 3 } ErrorKind;

typedef struct {
    ErrorKind kind;
    bool located; /* the text begins FILE:LINE: */
    char text[2048];
} Error;

void error_format(Error *err, ErrorKind kind, const char *file, unsigned line, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* These give false, for `return error_input(...)`. They are macros so that the static analyser sees that. */
#define error_input(err, ...) (error_format(err, ERROR_INPUT, 0, 0, __VA_ARGS__), error_false())
#define error_at(err, file, line, ...) (error_format(err, ERROR_INPUT, file, line, __VA_ARGS__), error_false())
#define error_system(err, ...) (error_format(err, ERROR_SYSTEM, 0, 0, __VA_ARGS__), error_false())

static inline bool error_false(void)
{
    return false;
}

#endif
