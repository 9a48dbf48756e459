#include "common/base/clock.h"

#include <time.h>

double clock_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

Timestamp clock_timestamp(void)
{
    Timestamp stamp;
    struct tm fields;
    time_t now = time(NULL);

    strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &fields));
    return stamp;
}
