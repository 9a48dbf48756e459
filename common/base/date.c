#include "common/base/date.h"

#include "common/base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { FIRST_YEAR = 1990, LAST_YEAR = 2200, TM_YEAR_BASE = 1900, DAY_SECONDS = 86400, LONGEST_DATE = 80 };

/* The readings of a day. A text that fits two of them differently is ambiguous. */
static const char *const day_formats[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y",
                                          "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%d-%b-%Y", "%b %d %Y", "%Y %b %d"};
static const char *const time_formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", "%H%M%S"};

/* Without commas, a weekday, the "st" of "1st", or the fraction of a second. */
static void simplify(const char *text, char *plain)
{
    const char *start = text + strspn(text, " \t"), *after_weekday = strptime(start, "%a", &(struct tm){0});
    bool in_time = false;
    size_t length = 0;

    for (const char *at = after_weekday ? after_weekday : start; *at; at++) {
        bool after_digit = length && isdigit((unsigned char)plain[length - 1]);
        in_time |= *at == ':';
        if (in_time && after_digit && strchr(".,", *at) && isdigit((unsigned char)at[1]))
            at += strspn(at + 1, "0123456789");
        else if (after_digit &&
                 (!strncmp(at, "st", 2) || !strncmp(at, "nd", 2) || !strncmp(at, "rd", 2) || !strncmp(at, "th", 2)))
            at++;
        else if (length || !strchr(", ", *at))
            plain[length++] = (char)(*at == ',' || isspace((unsigned char)*at) ? ' ' : *at);
    }
    plain[length] = '\0';
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " ");
}

static const char *read_time(const char *text, struct tm *when)
{
    for (size_t i = 0; i < COUNT_OF(time_formats); i++) {
        struct tm trial = *when;
        const char *rest = strptime(text + (*text && strchr("Tt_", *text)), time_formats[i], &trial);
        if (rest) {
            *when = trial;
            return rest;
        }
    }
    return text;
}

static const char *read_zone(const char *text, struct tm *when)
{
    text = skip_blanks(text);
    text += !strncasecmp(text, "UTC", 3) || !strncasecmp(text, "GMT", 3) ? 3 : *text == 'z';
    const char *rest = strptime(text, "%z", when);
    return skip_blanks(rest ? rest : text);
}

/* timegm would turn 31 February into a day of March. */
static bool to_seconds(struct tm when, time_t *seconds)
{
    long offset = when.tm_gmtoff;
    int day = when.tm_mday, year = when.tm_year + TM_YEAR_BASE;

    *seconds = timegm(&when) - offset;
    return when.tm_mday == day && year >= FIRST_YEAR && year <= LAST_YEAR;
}

static bool read_day_first(const char *text, const char *format, time_t *seconds)
{
    struct tm when = {0};
    const char *rest = strptime(text, format, &when);

    return rest && !isdigit((unsigned char)*rest) && !*read_zone(read_time(skip_blanks(rest), &when), &when) &&
           to_seconds(when, seconds);
}

/* As `date` and `git log` print it: Jan 31 02:00:00 UTC 2026, or Jan 31 02:00:00 2026 +0100. */
static bool read_year_last(const char *text, time_t *seconds)
{
    struct tm when = {0};
    const char *rest = strptime(text, "%b %d %H:%M:%S", &when);

    rest = rest ? strptime(read_zone(rest, &when), "%Y", &when) : NULL;
    return rest && !*read_zone(rest, &when) && to_seconds(when, seconds);
}

static bool read_other(const char *text, time_t *seconds)
{
    const char *number = text + (*text == '@');
    size_t digits = strspn(number, "0123456789");
    bool yesterday = strcasecmp(text, "yesterday") == 0;

    if (yesterday || strcasecmp(text, "today") == 0 || strcasecmp(text, "now") == 0)
        *seconds = time(NULL) - (yesterday ? DAY_SECONDS : 0);
    else if (!number[digits] && (digits == 9 || digits == 10))
        *seconds = (time_t)strtoll(number, NULL, 10);
    else
        return digits == strlen("YYYYMMDD") ? read_day_first(text, "%Y%m%d", seconds) : read_year_last(text, seconds);
    return true;
}

bool date_parse(const char *text, Timestamp *date, Error *err)
{
    char plain[LONGEST_DATE + 1] = "";
    time_t seconds = 0, reading;
    struct tm utc;

    if (strlen(text) <= LONGEST_DATE)
        simplify(text, plain);
    bool found = read_other(plain, &seconds);
    for (size_t i = 0; i < COUNT_OF(day_formats); i++) {
        if (!read_day_first(plain, day_formats[i], &reading))
            continue;
        if (found && reading != seconds)
            return error_input(err, "the date '%s' is ambiguous: its day or its month may come first; write YYYY-MM-DD",
                               text);
        found = true;
        seconds = reading;
    }
    if (!found)
        return error_input(err, "'%.100s' is no date that kfarm can read; write 2026-01-31, or 2026-01-31 14:00 +01:00",
                           text);
    /* A day's grace, since a date with no zone may be meant in any. */
    if (seconds > time(NULL) + DAY_SECONDS)
        return error_input(err, "the date '%s' is in the future: it is now %s; check the year", text,
                           clock_timestamp().text);
    strftime(date->text, sizeof date->text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&seconds, &utc));
    return true;
}
