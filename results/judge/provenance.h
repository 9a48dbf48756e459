/* What two results' stored fields say about them, with nothing built again. */
#ifndef RESULTS_JUDGE_PROVENANCE_H
#define RESULTS_JUDGE_PROVENANCE_H

#include "common/base/json.h"
#include "common/data/status.h"

bool result_has_status(const json_t *result, Status status);

/* Neither missing, not-run nor skipped. */
bool result_was_tried(const json_t *result);

bool results_agree(const json_t *a, const json_t *b, const char *field);

/* The same machine code, under the same launch. */
bool results_share_code(const json_t *a, const json_t *b);

/* The same source and headers, entry, block and sizes. */
bool results_share_source(const json_t *a, const json_t *b);

/* The stage that they prove to be the cause of a difference, or NULL. */
const char *results_stage(const json_t *old, const json_t *new);

#endif
