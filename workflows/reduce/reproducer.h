/* The folder that `reduce` hands over: an input, the original, a script and the figures. */
#ifndef WORKFLOWS_REDUCE_REPRODUCER_H
#define WORKFLOWS_REDUCE_REPRODUCER_H

#include "workflows/reduce/script.h"
#include "workflows/regress/lineup.h"

/* What the script made of the input. */
typedef struct {
    bool shows;
    const char *old, *new;
    size_t lines;
    double seconds;
} Showing;

typedef struct {
    Arena *arena;
    Script script;
    const char *script_path, *input_path;
    Showing original;
} Reproducer;

/* Fills the folder with the whole input: the PTX if that shows the change, and else the source. */
bool reproducer_start(Reproducer *reproducer, Lineup *lineup, const Change *change, const char *folder, Error *err);

bool reproducer_show(const Reproducer *reproducer, Showing *showing, Error *err);

#endif
