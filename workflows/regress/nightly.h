/* A night: run the matrix, look again at what seems to have changed, judge, blame, repair, store, and tell. */
#ifndef WORKFLOWS_REGRESS_NIGHTLY_H
#define WORKFLOWS_REGRESS_NIGHTLY_H

#include "workflows/regress/config.h"

typedef struct Night Night;

/* Runs, judges and stores it. */
Night *night_hold(const NightlyConfig *config, Error *err);
const json_t *night_report(const Night *night);

/* Sends its notices and writes its report files. */
bool night_publish(Night *night, Error *err);
void night_close(Night *night);

/* Runs nothing, and only sends the notices that wait. `left` is how many still do. */
bool night_deliver(const NightlyConfig *config, size_t *left, Error *err);

#endif
