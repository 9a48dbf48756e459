/* Whether what `kfarm tune` last found best for a case still is, under tonight's toolchain and source. */
#ifndef WORKFLOWS_REGRESS_WINNERS_H
#define WORKFLOWS_REGRESS_WINNERS_H

#include "workflows/regress/inquiry.h"

/* Times each winner against its search's runners-up. Gives [{"suite", "case", "arch", "toolchain", "search", "winner",
 * "still_best", "best", "speedup", "time_from"}...]; `best` is null if none of them runs any more. */
json_t *winners_check(Inquiry *inquiry, const Rules *rules, Error *err);

#endif
