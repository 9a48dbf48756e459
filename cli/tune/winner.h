/* --export: the winner in the forms that a build can use. docs/tuning.md lists the files. */
#ifndef CLI_TUNE_WINNER_H
#define CLI_TUNE_WINNER_H

#include "cli/tune/verdict.h"

/* The verdict must have a winner, and the folder must exist. */
bool winner_export(const Tuner *tuner, const Verdict *verdict, const char *folder, Error *err);

#endif
