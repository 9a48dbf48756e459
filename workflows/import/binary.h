/* The kernels in cubins, fatbins, objects, archives, shared libraries and executables, and in folders of those. */
#ifndef WORKFLOWS_IMPORT_BINARY_H
#define WORKFLOWS_IMPORT_BINARY_H

#include "common/base/error.h"
#include "workflows/import/sighting.h"

bool binary_is_known(const char *path);
bool binary_read(Sightings *sightings, const char *path, Error *err);

/* Every binary below it, in the order of their names. Links and hidden folders are left out. */
bool binary_read_folder(Sightings *sightings, const char *folder, Error *err);

#endif
