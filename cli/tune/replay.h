/* `kfarm tune --replay`. */
#ifndef CLI_TUNE_REPLAY_H
#define CLI_TUNE_REPLAY_H

#include "cli/options.h"

/* As a Command's `run`. */
int replay_command(const Options *options, Error *err);

#endif
