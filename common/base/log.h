/* Messages on standard error. */
#ifndef COMMON_BASE_LOG_H
#define COMMON_BASE_LOG_H

typedef enum {
    LOG_PLAIN,  /* a command: everything, as it is */
    LOG_DAEMON, /* a coordinator or an agent: everything, with the time */
    LOG_QUIET,  /* the private ones of a local run: warnings alone */
} LogStyle;

void log_set_style(LogStyle style);
void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
