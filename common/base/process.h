/* Child processes. No shell is involved, and no child outlives its parent. */
#ifndef COMMON_BASE_PROCESS_H
#define COMMON_BASE_PROCESS_H

#include "common/base/error.h"
#include "common/base/text.h"

#include <sys/types.h>

/* This program, even after its file was replaced. */
#define PROCESS_SELF "/proc/self/exe"

enum { PROCESS_CHANNEL_FD = 3 };

typedef struct {
    const char *program;
    const char *const *argv; /* ends with NULL */
    int output;              /* its standard output and error; 0 sends both to our standard error */
    int channel;             /* becomes its PROCESS_CHANNEL_FD; 0 for none */
    bool own_group;          /* out of reach of the terminal's Ctrl-C, and to be killed with its children */
    int orphan_signal;       /* what it gets when this process dies; 0 for SIGKILL */
} ProcessSpec;

/* -1 on failure. */
pid_t process_start(const ProcessSpec *spec, Error *err);

/* fork, for a child that must die with its parent. */
pid_t process_fork(int orphan_signal);

/* Gives waitpid's status. */
int process_wait(pid_t pid);

/* Runs argv[0] to its end and collects the first megabytes of what it prints. */
bool process_run(const char *const *argv, Text *output, int *status, Error *err);

typedef struct {
    char text[96];
} ProcessEnd;

/* "exited with status 1" or "was killed by signal 11 (Segmentation fault)". */
ProcessEnd process_describe_end(int status);

/* The cores that this process may use. */
unsigned process_core_count(void);

#endif
