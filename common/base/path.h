/* File names. */
#ifndef COMMON_BASE_PATH_H
#define COMMON_BASE_PATH_H

#include "common/base/vec.h"

/* "." for a bare name. */
char *path_folder(Arena *arena, const char *path);
const char *path_name(const char *path);

/* `path` as seen from `folder`; an absolute one stays as it is. */
char *path_join(Arena *arena, const char *folder, const char *path);

/* Likewise for a path in a user's own settings, where ~/ is the home folder. */
char *path_join_typed(Arena *arena, const char *folder, const char *path);

/* Without ".", doubled slashes, or ".." other than at the start. */
char *path_normalize(Arena *arena, const char *path);

/* `path`, normalized; an absolute one is spelled as seen from `folder`. */
char *path_relative(Arena *arena, const char *folder, const char *path);

/* How many folders a normalized relative path climbs. */
unsigned path_climb(const char *path);

/* Each gives NULL when there is no such file. */
char *path_find_program(Arena *arena, const char *name);
char *path_real(Arena *arena, const char *path);

/* The matches of `pattern` below `folder`, whose own name is taken literally; in version order. */
Strings path_glob(Arena *arena, const char *folder, const char *pattern);

#endif
