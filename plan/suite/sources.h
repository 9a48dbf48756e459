/* Cases that stand for many: the key `sources`, and the entry "*". */
#ifndef PLAN_SUITE_SOURCES_H
#define PLAN_SUITE_SOURCES_H

#include "common/base/yaml.h"

/* The suite with a case for each file in place of each case with `sources`, and then one for each shape. */
const Yaml *sources_expand(Arena *arena, const Yaml *root, const char *folder, Error *err);

/* By its ending: a .cu, .cuh or .ptx file. */
bool sources_is_kernel(const char *path);

/* What the command line says of such a file. */
typedef struct {
    Strings flags;
    const char *block; /* X,Y,Z, or NULL */
} KernelSettings;

/* The suite that it stands for: all its kernels, compiled only. */
const Yaml *sources_suite_of(Arena *arena, const char *path, const KernelSettings *settings, Error *err);

/* The words of a command line as the items of `flags` in a suite that lies in `folder`. */
Strings sources_flag_items(Arena *arena, Strings words, const char *folder);

#endif
