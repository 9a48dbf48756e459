/* A night: run the matrix, look again at what seems to have changed, judge, blame, repair, store, and tell.
 * One that cannot start is a night all the same: it is stored, reported and posted as incomplete. */
#ifndef WORKFLOWS_REGRESS_NIGHTLY_H
#define WORKFLOWS_REGRESS_NIGHTLY_H

#include "workflows/regress/config.h"

typedef struct Night Night;

/* Runs, judges and stores it. `mistake` is what was wrong with the config, or NULL; such a night only tells of that. */
Night *night_hold(const NightlyConfig *config, const Error *mistake);
const json_t *night_report(const Night *night);

/* Why it could not be held, or NULL. Its kind is ERROR_INPUT where the caller has asked for what cannot be. */
const Error *night_failure(const Night *night);

/* Writes its report files, and then sends its notices. */
bool night_publish(Night *night, Error *err);
void night_close(Night *night);

/* Runs nothing, and only sends the notices that wait. `left` is how many still do. */
bool night_deliver(const NightlyConfig *config, size_t *left, Error *err);

#endif
