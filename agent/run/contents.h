/* What a buffer or a struct holds before a launch, made on the host. A struct by value counts as a buffer of one. */
#ifndef AGENT_RUN_CONTENTS_H
#define AGENT_RUN_CONTENTS_H

#include "common/data/launch.h"

/* Whether it, or a field, comes from a file. */
bool contents_need_file(const Arg *arg);

/* Writes elements `first` to `first + count - 1` from the fills alone. A struct's padding is zero. */
void contents_fill(const Arg *arg, uint64_t first, size_t count, void *elements);

/* Writes all of it. `folder` holds the .npy files under their hashes. */
bool contents_load(const Arg *arg, const char *folder, void *elements, Error *err);

/* A copy whose pointers have their values. `passed` has, for each launch_arg, what stands for it. */
Arg contents_link(Arena *arena, const Arg *arg, const Passed *passed);

/* What one that relocates must have as its `moves`; none for any other. */
AddressMoves contents_moves(Arena *arena, const Launch *launch, const Arg *arg, const Passed *passed);

/* Copies one field of `count` structs into an array of its own. */
void contents_gather(const Arg *owner, const Arg *field, const void *structs, size_t count, void *elements);

#endif
