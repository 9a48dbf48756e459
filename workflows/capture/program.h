/* Runs a user's program with kfarm's library preloaded. Its streams are ours, and signals that we get go on to it. */
#ifndef WORKFLOWS_CAPTURE_PROGRAM_H
#define WORKFLOWS_CAPTURE_PROGRAM_H

#include "common/base/error.h"
#include "common/base/vec.h"
#include "preload/format.h"

typedef struct {
    Strings words;
    const char *folder; /* for the library's files; an absolute path */
    unsigned verify;
    /* Must write the answer's file. NULL under a plan. */
    void (*answer)(void *context, Digest kernel);
    void *context;
} Program;

/* `status` is waitpid's. As in a shell, it is 127 or 126 for a program that could not be started. */
bool program_run(Arena *arena, const Program *program, int *status, Error *err);

#endif
