/* What one night hands on to the next: the regressions that are known, and the standards that stay behind. */
#ifndef RESULTS_JUDGE_LEDGER_H
#define RESULTS_JUDGE_LEDGER_H

#include "results/judge/compare.h"

/* Gives the results of `run` their "standards", from what nights_standards gave. */
void ledger_attach_standards(const json_t *run, const json_t *stored);

/* Gives each change its "since", and a known one its stage and repair again. An open regression that could not be
 * judged tonight is added to the report as it was. `previous` is the last night's report, or NULL. */
void ledger_carry_over(Arena *arena, const Comparison *comparison, const json_t *previous);

/* Marks the changes that go no further than what was accepted. `acceptances` is from nights_acceptances. */
void ledger_accept(const Comparison *comparison, const json_t *acceptances);

/* The standards that tonight's results do not replace, as nights_add takes them. */
json_t *ledger_standards(const Comparison *comparison);

#endif
