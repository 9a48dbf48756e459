/* T4, the results format of Kernel Tuner and KTT, as records for results/store/import.h. */
#ifndef RESULTS_FORMATS_T4_IMPORT_H
#define RESULTS_FORMATS_T4_IMPORT_H

#include "common/base/json.h"

bool t4_is_document(const json_t *document);

/* T4 names no suite, case or architecture, so a record has them only if kfarm wrote the file. NULL on failure. */
json_t *t4_import_result(const json_t *document, const json_t *entry, Error *err);

#endif
