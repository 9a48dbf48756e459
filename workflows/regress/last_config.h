/* A copy of each nightly's config as it last was without a mistake. It lies in the cache, because a config that cannot
 * be read names no database. */
#ifndef WORKFLOWS_REGRESS_LAST_CONFIG_H
#define WORKFLOWS_REGRESS_LAST_CONFIG_H

#include "common/base/yaml.h"

/* A night is worth holding without the copy, so a failure is only a warning. */
void last_config_remember(Arena *arena, const char *cache, const char *path);

/* It reads as if it stood at `path`. NULL if there is none. */
const Yaml *last_config_recall(Arena *arena, const char *cache, const char *path);

#endif
