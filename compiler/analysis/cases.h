/* Sharper address ranges, by cases. Intervals cannot see that `while (i < 64) a[i++] = 0`, once the front end has
 * turned it into 64 - i stores from a + i, stays below 64. With each possible i taken in turn, they can. */
#ifndef COMPILER_ANALYSIS_CASES_H
#define COMPILER_ANALYSIS_CASES_H

#include "compiler/analysis/ranges.h"

/* Narrows ranges_of_address for these loads and stores, where their addresses come from a value with few cases. */
void cases_sharpen(const IrFunction *fn, Ranges *ranges, const IrInstrs *accesses);

#endif
