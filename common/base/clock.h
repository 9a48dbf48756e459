/* Clocks. */
#ifndef COMMON_BASE_CLOCK_H
#define COMMON_BASE_CLOCK_H

/* Monotonic, from an arbitrary start. */
double clock_seconds(void);

/* The calendar time in UTC, as 2026-01-31T02:00:00Z. */
typedef struct {
    char text[24];
} Timestamp;

Timestamp clock_timestamp(void);

#endif
