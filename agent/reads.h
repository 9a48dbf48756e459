/* The host's headers and compilers that a build read. No key can cover them, since only the build finds out which they
 * are; so it lists them, and is taken from the cache only while they stay as they were. */
#ifndef AGENT_READS_H
#define AGENT_READS_H

#include "common/base/json.h"

/* null for none. */
json_t *reads_record(Arena *arena, Strings paths);
bool reads_are_unchanged(const json_t *record);

#endif
