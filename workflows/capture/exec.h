/* Runs a program with a plan's winners in place of its kernels. */
#ifndef WORKFLOWS_CAPTURE_EXEC_H
#define WORKFLOWS_CAPTURE_EXEC_H

#include "workflows/capture/records.h"

typedef struct {
    Arena *arena;
    const char *plan;
    Strings program;
    unsigned verify; /* how many launches of each winner to compare with the original */
} ExecRequest;

typedef struct {
    const char *kernel;
    Reason reason;
    uint64_t count;
} Declined;

typedef struct {
    int status;              /* the program's, as waitpid gives it */
    const char *other_kfarm; /* the version that made the plan, if it is not this one */
    uint64_t launches, substituted, verified;
    VEC(Declined) declined;
} Execution;

bool exec_program(const ExecRequest *request, Execution *execution, Error *err);

#endif
