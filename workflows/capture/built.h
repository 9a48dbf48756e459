/* The kernels that nvcc has put into a program's own file, found without running it. */
#ifndef WORKFLOWS_CAPTURE_BUILT_H
#define WORKFLOWS_CAPTURE_BUILT_H

#include "workflows/capture/answers.h"

/* Lists the kernels with these signatures, and examines them in `answers`, as if the program had launched each on a GPU
 * of this architecture. False unless the file holds each exactly once: only a run can then tell which code it uses. */
bool built_find_kernels(Answers *answers, const char *program, Strings signatures, unsigned sm, SeenKernels *kernels);

#endif
