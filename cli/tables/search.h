/* What a search says at its end. */
#ifndef CLI_TABLES_SEARCH_H
#define CLI_TABLES_SEARCH_H

#include "plan/search/effects.h"
#include "workflows/tune/ranking.h"

/* The object that --json prints. */
json_t *summary_json(const Tuner *tuner, const Ranking *ranking);
void summary_print(const Tuner *tuner, const Ranking *ranking);

void summary_print_effects(Arena *arena, Effects effects);

#endif
