/* --export: the winner in the forms that a build can use. docs/reference/tuning.md lists the files. */
#ifndef WORKFLOWS_TUNE_WINNER_H
#define WORKFLOWS_TUNE_WINNER_H

#include "workflows/tune/ranking.h"

/* The ranking must have a winner, and the folder must exist. */
bool winner_export(const Tuner *tuner, const Ranking *ranking, const char *folder, Error *err);

#endif
