#include "common/base/log.h"

#include "common/base/clock.h"
#include "common/base/printable.h"

#include <stdarg.h>
#include <stdio.h>

static LogStyle current_style;

void log_set_style(LogStyle style)
{
    current_style = style;
}

static void write_line(const char *prefix, const char *format, va_list args)
{
    char line[4096];

    vsnprintf(line, sizeof line, format, args);
    /* Peers choose some of this text, and may not forge a line or steer the terminal with it. */
    printable_replace(line, "", ' ');
    if (current_style == LOG_DAEMON)
        fprintf(stderr, "%s %s%s\n", clock_timestamp().text, prefix, line);
    else
        fprintf(stderr, "%s%s\n", prefix, line);
}

void log_info(const char *format, ...)
{
    va_list args;

    if (current_style == LOG_QUIET)
        return;
    va_start(args, format);
    write_line("", format, args);
    va_end(args);
}

void log_warning(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    write_line("warning: ", format, args);
    va_end(args);
}
