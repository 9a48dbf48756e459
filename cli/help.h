/* What kfarm says of itself, all of it drawn from the tables of commands and options. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

#define HELP_PURPOSE "makes GPU kernels faster, and tells you when they get worse"

void help_print_overview(FILE *stream);
void help_print_command(Arena *arena, const Command *command);

/* "kfarm run SUITE... [OPTION...]" */
const char *help_usage(Arena *arena, const Command *command);

#endif
