/* Whether a kernel's time on a GPU has moved, by its stored samples or by those of a second look. */
#ifndef RESULTS_JUDGE_TIME_RULE_H
#define RESULTS_JUDGE_TIME_RULE_H

#include "results/judge/rules.h"

/* `old` has a time. `rounds` is a SecondLook's, or NULL. */
Finding time_rule_judge(const Rules *rules, const Result *old, const Result *new, const json_t *rounds);

/* Whether a time moved enough to be worth measuring again. Either may be NULL. */
bool time_rule_suspects(const Rules *rules, const Result *old, const Result *new);

/* How many times as long the new binary took as the old: the median over the rounds. NaN without any. */
double time_rule_ratio(const json_t *rounds);

#endif
