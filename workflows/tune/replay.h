/* `kfarm tune --replay`. */
#ifndef WORKFLOWS_TUNE_REPLAY_H
#define WORKFLOWS_TUNE_REPLAY_H

#include "cli/options.h"

/* As a Command's `run`. */
int replay_command(const Options *options, Error *err);

#endif
