/* What a search of a table says at its end. */
#ifndef CLI_TABLES_REPLAY_H
#define CLI_TABLES_REPLAY_H

#include "workflows/tune/replay.h"

void replay_print(Arena *arena, const Replay *replay, bool as_json);

#endif
