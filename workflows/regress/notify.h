/* Webhooks. A night's notices are stored with its verdict, and leave the database only once their hook took them. */
#ifndef WORKFLOWS_REGRESS_NOTIFY_H
#define WORKFLOWS_REGRESS_NOTIFY_H

#include "workflows/regress/config.h"
#include "workflows/runs/client.h"

/* [{"hook", "payload"}...]; empty unless the night has news. `previous` is the last night's report, or NULL. */
json_t *notify_compose(const NightlyConfig *config, const json_t *report, const json_t *previous);

/* Sends the config's waiting notices, oldest first, and tries again for `retry_seconds`. Counts those still left. */
bool notify_deliver(Client *client, const NightlyConfig *config, size_t *left, Error *err);

#endif
