/* What two results' stored fields say about them, with nothing built again. */
#ifndef RESULTS_JUDGE_PROVENANCE_H
#define RESULTS_JUDGE_PROVENANCE_H

#include "common/data/result.h"

/* False if either is NULL. */
bool results_agree(const Result *a, const Result *b, ResultField field);

/* The same machine code, under the same launch. */
bool results_share_code(const Result *a, const Result *b);

/* The same source and headers. */
bool results_share_files(const Result *a, const Result *b);

/* The same files, params, flags, entry, block and sizes. */
bool results_share_source(const Result *a, const Result *b);

/* The version counts too: it names the agent's Triton, which is no part of the hash. */
bool results_share_toolchain(const Result *a, const Result *b);

/* The stage that they prove to be the cause of a difference, or NULL. */
const char *results_stage(const Result *old, const Result *new);

bool result_ran_on_gpu(const Result *result);
bool result_ran_on_simulator(const Result *result);

/* It was skipped because its case says so, and not because the toolchain cannot build it. */
bool result_is_excluded(const Result *result);

/* These fields on a line each, texts as they are, to find like results by. The list ends with RESULT_FIELD_COUNT. */
const char *result_key(Arena *arena, const Result *result, const ResultField *fields);
#define RESULT_KEY(arena, result, ...) result_key(arena, result, (const ResultField[]){__VA_ARGS__, RESULT_FIELD_COUNT})

/* What names a variant on an architecture. */
#define VARIANT_FIELDS RESULT_SUITE, RESULT_CASE, RESULT_VARIANT, RESULT_ARCH

#endif
