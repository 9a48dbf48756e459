/* Names a source file so that the name does not depend on where it was checked out. */
#ifndef WORKFLOWS_IMPORT_ORIGIN_H
#define WORKFLOWS_IMPORT_ORIGIN_H

#include "workflows/import/sighting.h"

/* `source` as a compiler was given it, in `folder` if that is known. Backslashes are taken for slashes. */
Origin origin_of_source(Arena *arena, const char *folder, const char *source);

/* CMake puts the object of DIR/SOURCE at DIR/CMakeFiles/TARGET.dir/SOURCE.o. False for any other path. */
bool origin_of_cmake_object(Arena *arena, const char *object, Origin *origin);

/* The last `depth` parts of a path. */
const char *origin_tail(const char *path, unsigned depth);

/* Whether the files' own names agree, but for punctuation and the ending, which a binary does not always keep. */
bool origin_same_stem(const char *a, const char *b);

#endif
