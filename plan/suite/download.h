/* Sources given as {url, sha256}. The submitting machine fetches them; coordinators and agents never do. */
#ifndef PLAN_SUITE_DOWNLOAD_H
#define PLAN_SUITE_DOWNLOAD_H

#include "common/base/yaml.h"

/* Fetches and verifies it, unless `folder` has it already. `name` is the last part of the URL's path. */
bool download_source(Arena *arena, const Yaml *source, const char *folder, const char **name, const char **disk_path,
                     Error *err);

#endif
