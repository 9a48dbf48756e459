/* The shared libraries that this process got, which may be older than those it was built with. */
#ifndef CLI_LIBRARIES_H
#define CLI_LIBRARIES_H

#include "common/base/error.h"

/* Fails if one is older than docs/reference/installing.md allows. SQLite is checked when a database is opened, since
 * an agent needs none. */
bool libraries_check(Error *err);

#endif
