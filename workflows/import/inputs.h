/* Reads the files of one import, each as what it turns out to be. */
#ifndef WORKFLOWS_IMPORT_INPUTS_H
#define WORKFLOWS_IMPORT_INPUTS_H

#include "workflows/import/import.h"

/* {"results": [...]}, with the label, commit, branch and started_at of a file that has them; NULL on failure. */
json_t *import_read_inputs(const ImportRequest *request, Error *err);

#endif
