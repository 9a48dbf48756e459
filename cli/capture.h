/* What the commands that run a user's program share. */
#ifndef CLI_CAPTURE_H
#define CLI_CAPTURE_H

#include "cli/options.h"
#include "workflows/capture/capture.h"

/* Captures the program that the operands name, and prints the summary. */
bool capture_from_options(const Options *options, Capture *capture, Error *err);

/* The program's exit status. If a signal ended the program, it ends this process too. */
int status_of_program(int wait_status);

#endif
