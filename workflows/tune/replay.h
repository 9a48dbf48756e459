/* A search of a table of measured times, in place of a device. */
#ifndef WORKFLOWS_TUNE_REPLAY_H
#define WORKFLOWS_TUNE_REPLAY_H

#include "plan/search/effects.h"
#include "plan/search/recording.h"
#include "workflows/tune/settings.h"

typedef struct {
    Recording recording;
    Search *search;
    Effects effects;
    size_t best; /* a trial */
    bool has_winner;
} Replay;

/* Close it whatever happens. */
bool replay_table(Arena *arena, const char *path, const Settings *settings, Replay *replay, Error *err);
void replay_close(Replay *replay);

#endif
