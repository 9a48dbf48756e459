/* A report of results/judge/compare.h or results/store/nights.h, in words. */
#ifndef RESULTS_FORMATS_CHANGES_H
#define RESULTS_FORMATS_CHANGES_H

#include "results/judge/verdict.h"

/* The variants that have an open regression. */
size_t changes_count_open(const json_t *report);

/* "blas/gemm TILE=16 vendor sm_90", of a change or a result. */
const char *change_variant(Arena *arena, const json_t *change);

/* Its "old" or "new", marked if it is an estimate. */
const char *change_figure(Arena *arena, const json_t *change, const char *side);

/* Its rule, and what else is known: since when, the ratio when measured again, a repair, an acceptance. */
const char *change_remark(Arena *arena, const json_t *change, int64_t run);

/* All of it on one line. */
const char *change_sentence(Arena *arena, const json_t *change);

/* "Run 4 to run 5: 12 compared, 1 helped, 2 hurt, 0 lost, 0 gained", with a night's name and verdict. */
const char *changes_headline(Arena *arena, const json_t *report);

/* "Variants: 12 fine, 1 regressed, 2 not compared" */
const char *changes_counts(Arena *arena, const json_t *report);

/* Lines that say why it is incomplete, and what was not compared or not checked; one for each variant that is missing,
 * is added or has other outputs, up to `most` of a kind; and one for each winner that has lost its place. */
Strings changes_notes(Arena *arena, const json_t *report, size_t most);

#endif
