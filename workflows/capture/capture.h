/* Runs a program as it is, and writes a suite of its hottest kernels. Each case is proved by a replay. */
#ifndef WORKFLOWS_CAPTURE_CAPTURE_H
#define WORKFLOWS_CAPTURE_CAPTURE_H

#include "workflows/capture/leeway.h"
#include "workflows/runs/request.h"

enum { DEFAULT_TOP_KERNELS = 8 };

typedef struct {
    RunRequest run; /* where the replays run; it names no suite */
    Strings program;
    const char *folder;
    unsigned top;
    bool keeps_inputs;       /* the folder's suite only gets the program's new code, if the program succeeds */
    Strings wanted, skipped; /* globs of kernels' names or symbols */
} CaptureRequest;

typedef struct {
    const SeenKernel *seen;
    Strings cases;
    Strings problems;  /* why a shape of it, or all of it, has no case */
    LeewayKind leeway; /* the widest that its cases need */
    bool is_hot, lacks_ptx;
} CapturedKernel;

typedef struct {
    int status;                  /* the program's, as waitpid gives it */
    const char *suite;           /* NULL if none was written */
    VEC(CapturedKernel) kernels; /* the longest first; none if the program was killed */
    uint64_t launches, data_bytes;
    double gpu_us;
} Capture;

bool capture_program(const CaptureRequest *request, Capture *capture, Error *err);

#endif
