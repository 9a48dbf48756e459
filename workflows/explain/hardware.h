/* The hardware's counters for results that were stored without them. */
#ifndef WORKFLOWS_EXPLAIN_HARDWARE_H
#define WORKFLOWS_EXPLAIN_HARDWARE_H

#include "workflows/explain/choose.h"

/* Launches the stored binaries on a GPU, and sets counters.hardware in the pair's results. Nothing is stored. */
bool hardware_count(Client *archive, const RunRequest *request, const ExplainPair *pair, Error *err);

#endif
