/* Dates as people and programs spell them. */
#ifndef COMMON_BASE_DATE_H
#define COMMON_BASE_DATE_H

#include "common/base/clock.h"
#include "common/base/error.h"

/* A time without a zone is UTC. 01/02/2026, which can be read two ways, is refused, and so is a date in the future. */
bool date_parse(const char *text, Timestamp *date, Error *err);

#endif
