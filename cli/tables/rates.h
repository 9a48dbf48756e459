/* A result's rates and hardware counters in tables. */
#ifndef CLI_TABLES_RATES_H
#define CLI_TABLES_RATES_H

#include "cli/tables/output.h"

#define RATE_HEADINGS ">GB/s", ">TFLOP/s", ">of peak"

/* The cells under RATE_HEADINGS. */
void rates_add_cells(Table *table, const json_t *result);

/* Whether the simulator counted any of its work. */
bool rates_are_counted(const json_t *result);

/* A table of those results that have hardware counters, if any do. */
void rates_print_hardware(Arena *arena, const json_t *results);

#endif
