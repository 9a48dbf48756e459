#include "common/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(Error *err, ErrorKind kind, const char *file, unsigned line, const char *format, ...)
{
    /* Built apart, so that a caller can add context by passing err->text as an argument. */
    Error made = {.kind = kind, .located = file != NULL};
    int used = file ? snprintf(made.text, sizeof made.text, "%.1000s:%u: ", file, line) : 0;
    va_list args;

    va_start(args, format);
    vsnprintf(made.text + used, sizeof made.text - (size_t)used, format, args);
    va_end(args);
    *err = made;
}
